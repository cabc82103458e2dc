"""The pages that merge changes, and that ask the user wherever two changes disagree."""

from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from scheduler_ui.clusters.changes import editing
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.permissions import require_proposer
from scheduler_ui.dashboard.presenters.conflicts import build_questions
from scheduler_ui.dashboard.views.base import cluster_view, errors_as_messages, render_cluster_page
from scheduler_ui.dashboard.views.versions import get_version_or_404
from scheduler_ui.schedulers.changes.merge import Disagreement, MergeConflict


class Sides(NamedTuple):
    """What the page calls the user's side, the version that it is merged into, and the button's label."""

    mine: str
    theirs: ConfigVersion
    button: str


@cluster_view
def settle_conflicts(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Asks about a form's changes that could not be merged, and then saves them. See `editing.conflict_url`."""
    require_proposer(cluster, request.user)
    draft = get_version_or_404(cluster, request.GET["draft"]) if "draft" in request.GET else None
    note = request.GET.get("note", "")
    applies = "applies" in request.GET and cluster.applies_on_save
    choices = request.POST.dict()
    with errors_as_messages(request):
        shown = editing.text_with_digest(cluster, request.GET.get("shown", ""))
        edited = editing.text_with_digest(cluster, request.GET.get("edited", ""))
        target = editing.version_in_force(cluster) if applies else editing.merge_target(cluster, request.user, draft)
        sides = Sides("Your change", target, "Save and apply" if applies else "Save")
        try:
            if request.method != "POST":
                editing.merge_into(target, shown, edited)
                return _ask(request, [], sides)
            if applies:
                saved = editing.save_and_apply(cluster, request.user, shown, edited, note, choices)
            else:
                saved = editing.save(cluster, request.user, shown, edited, draft, note, choices)
        except MergeConflict as conflict:
            return _ask(request, conflict.disagreements, sides)
        return redirect("version", cluster, saved.number)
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
            sides = Sides(f"Draft {number}", editing.version_in_force(cluster), "Update the draft")
            return _ask(request, conflict.disagreements, sides)
    return redirect("version", cluster, number)


@require_POST
@cluster_view
def revert_version(request: HttpRequest, cluster: Cluster, number: int) -> HttpResponse:
    """Makes a draft that undoes one version, and keeps the later ones."""
    require_proposer(cluster, request.user)
    version = get_object_or_404(cluster.versions, number=number)
    with errors_as_messages(request):
        try:
            draft = editing.create_once(editing.revert(version, request.POST.dict()), request.user)
        except MergeConflict as conflict:
            sides = Sides(f"Reverting {version}", editing.version_in_force(cluster), "Make the draft")
            return _ask(request, conflict.disagreements, sides)
        return redirect("version", cluster, draft.number)
    return redirect("version", cluster, number)


def _ask(request: HttpRequest, disagreements: list[Disagreement], sides: Sides) -> HttpResponse:
    """Shows both values of each disagreement, in a form that posts the user's choices to the same address."""
    cluster = sides.theirs.cluster
    context = {"questions": build_questions(cluster, disagreements, request.POST), "sides": sides}
    return render_cluster_page(request, cluster, "merging/conflicts.html", context)
