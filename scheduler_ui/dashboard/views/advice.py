"""The button that turns a waiting application's fix into a draft."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from scheduler_ui.clusters.advice.fixes import Fixer
from scheduler_ui.clusters.applications import find_application
from scheduler_ui.clusters.changes import editing
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.permissions import require_operator
from scheduler_ui.dashboard.views.base import cluster_view, errors_as_messages
from scheduler_ui.schedulers.changes.merge import MergeConflict
from scheduler_ui.schedulers.model import UnusableInput


@require_POST
@cluster_view
def draft_fix(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Saves the fix into the user's draft. It is worked out again, since the page may be older than the config."""
    require_operator(cluster, request.user)
    application = find_application(cluster, request.POST.get("application", ""), ask_scheduler=False)
    if application is None:
        raise Http404("There is no application with this id.")
    with errors_as_messages(request):
        edits = Fixer(cluster).find_fix(application)
        if not edits or cluster.version is None:
            raise UnusableInput("Nothing was drafted, because this application has no fix any more.")
        shown = cluster.version.config
        edited = cluster.scheduler.edit(shown, edits)
        has_draft = cluster.versions.own_draft(request.user) is not None
        note = "" if has_draft else f"Let {application.application_id} go on"
        try:
            draft = editing.save(cluster, request.user, shown, edited, note=note)
        except MergeConflict:
            return redirect(editing.conflict_url(cluster, shown, edited))
        return redirect("version", cluster, draft.number)
    return redirect("application", cluster, application.application_id)
