"""The button that turns a waiting application's fix into a draft."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from scheduler_ui.clusters.advice.fixes import find_fix_on
from scheduler_ui.clusters.applications import find_application
from scheduler_ui.clusters.changes import editing
from scheduler_ui.clusters.models import Application, Cluster, ConfigVersion
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.permissions import require_proposer
from scheduler_ui.dashboard.views.base import cluster_view, errors_as_messages
from scheduler_ui.schedulers.changes.merge import MergeConflict
from scheduler_ui.schedulers.limit_raiser import CannotRaise
from scheduler_ui.schedulers.model import UnusableInput

SEARCH_SECONDS = 5


@require_POST
@cluster_view
def draft_fix(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Saves an application's stored fix, which is always one for the config in force, into the user's draft."""
    require_proposer(cluster, request.user)
    application = find_application(cluster, request.POST.get("application", ""), ask_scheduler=False)
    if application is None:
        raise Http404("There is no application with this id.")
    with errors_as_messages(request):
        if not application.waiting or not application.waiting.fix or cluster.version is None:
            raise UnusableInput("Nothing was drafted, because this application has no fix any more.")
        shown = cluster.version.config
        edited = cluster.scheduler.edit(shown, application.waiting.fix)
        has_draft = cluster.versions.own_draft(request.user) is not None
        note = "" if has_draft else f"Let {application.application_id} go on"
        try:
            draft = editing.save(cluster, request.user, shown, edited, note=note)
        except MergeConflict:
            try:
                draft = _raise_further(cluster, request.user, application)
            except (CannotRaise, MergeConflict):
                return redirect(editing.conflict_url(cluster, shown, edited))
        if has_draft:
            messages.success(request, f"Draft {draft.number} now also has the fix for {application.application_id}.")
        edited_queue = application.waiting.fix[0].queue
        return redirect(reverse("version", args=[cluster, draft.number], query={"queue": edited_queue}))
    return redirect("application", cluster, application.application_id)


def _raise_further(cluster: Cluster, user: Visitor, application: Application) -> ConfigVersion:
    """Adds what the application still needs to a draft that has its own values for the same settings."""
    config = editing.merge_target(cluster, user).config
    edits = find_fix_on(config, application, SEARCH_SECONDS)
    return editing.save(cluster, user, config, cluster.scheduler.edit(config, edits))
