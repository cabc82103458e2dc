"""The pages that merge changes, and that ask the user wherever two changes disagree."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from scheduler_ui.clusters.changes import editing
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.permissions import require_operator
from scheduler_ui.dashboard.presenters.conflicts import build_questions
from scheduler_ui.dashboard.views.base import cluster_view, errors_as_messages, render_cluster_page
from scheduler_ui.dashboard.views.versions import get_version_or_404
from scheduler_ui.schedulers.changes.merge import Disagreement, MergeConflict


@cluster_view
def settle_conflicts(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Asks about a form's changes that could not be merged, and then saves them. See `editing.conflict_url`."""
    require_operator(cluster, request.user)
    draft = get_version_or_404(cluster, request.GET["draft"]) if "draft" in request.GET else None
    with errors_as_messages(request):
        shown = editing.text_with_digest(cluster, request.GET.get("shown", ""))
        edited = editing.text_with_digest(cluster, request.GET.get("edited", ""))
        try:
            if request.method == "POST":
                saved = editing.save(cluster, request.user, shown, edited, draft, choices=request.POST.dict())
                return redirect("version", cluster, saved.number)
            editing.merge_into(editing.merge_target(cluster, request.user, draft), shown, edited)
            disagreements = []
        except MergeConflict as conflict:
            disagreements = conflict.disagreements
        target = editing.merge_target(cluster, request.user, draft)
        return _ask(request, cluster, disagreements, "Your change", str(target).capitalize(), "Save")
    return redirect("draft", cluster)


@require_POST
@cluster_view
def rebase_draft(request: HttpRequest, cluster: Cluster, number: int) -> HttpResponse:
    """Carries an outdated draft onto the version in force."""
    draft = get_object_or_404(cluster.versions, number=number)
    with errors_as_messages(request):
        try:
            editing.rebase(draft, request.user, request.POST.dict())
        except MergeConflict as conflict:
            in_force = f"Version {cluster.version_number}"
            return _ask(request, cluster, conflict.disagreements, f"Draft {number}", in_force, "Update the draft")
    return redirect("version", cluster, number)


@require_POST
@cluster_view
def revert_version(request: HttpRequest, cluster: Cluster, number: int) -> HttpResponse:
    """Makes a draft that undoes one version, and keeps the later ones."""
    require_operator(cluster, request.user)
    version = get_object_or_404(cluster.versions, number=number)
    with errors_as_messages(request):
        try:
            draft = editing.create_once(editing.revert(version, request.POST.dict()), request.user)
        except MergeConflict as conflict:
            in_force = f"Version {cluster.version_number}"
            return _ask(request, cluster, conflict.disagreements, f"Reverting {version}", in_force, "Make the draft")
        return redirect("version", cluster, draft.number)
    return redirect("version", cluster, number)


def _ask(
    request: HttpRequest, cluster: Cluster, disagreements: list[Disagreement], mine: str, theirs: str, button: str
) -> HttpResponse:
    """Shows both values of each disagreement, in a form that posts the user's choices to the same address."""
    context = {
        "questions": build_questions(cluster, disagreements, request.POST),
        "mine": mine,
        "theirs": theirs,
        "button": button,
    }
    return render_cluster_page(request, cluster, "merging/conflicts.html", context)
