"""The page on which a draft is reviewed, approved, and applied now or at set times."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from scheduler_ui.clusters.changes import approval, by_hand, drafts, timed
from scheduler_ui.clusters.forms.timing import OnceForm, TimetableForm
from scheduler_ui.clusters.models import Cluster, Event
from scheduler_ui.clusters.permissions import require_operator
from scheduler_ui.clusters.timing import Timing
from scheduler_ui.dashboard.presenters.version import version_context
from scheduler_ui.dashboard.views.base import cluster_view, errors_as_messages, reload_page, render_cluster_page
from scheduler_ui.dashboard.views.versions import unless_done_already

Action = Event.Action

TIMING_FORMS: dict[str, type[OnceForm | TimetableForm]] = {"once": OnceForm, "repeat": TimetableForm}


@cluster_view
def review_draft(request: HttpRequest, cluster: Cluster, number: int) -> HttpResponse:
    """Shows the steps that would put a draft in force. A POST applies it, or records that it was rolled out by hand."""
    draft = get_object_or_404(cluster.versions, number=number)
    form_class = TIMING_FORMS.get(request.GET.get("when", ""))
    timing_form = form_class(request.POST or None) if form_class else None
    if request.method == "POST":
        require_operator(cluster, request.user)
        digest = request.POST.get("digest", "")
        note = request.POST.get("note", "").strip()
        done = (Action.SCHEDULE, Action.APPLY, Action.RECORD)
        with errors_as_messages(request), unless_done_already(draft, request.user, digest, *done):
            if "rolled_out" in request.POST:
                by_hand.confirm_rollout(draft, request.user, digest)
            elif timing_form is None:
                timed.apply(draft, request.user, Timing(), digest, note)
            elif timing_form.is_valid():
                timed.apply(draft, request.user, timing_form.timing(), digest, note)
        draft.refresh_from_db()
    if not draft.is_open:
        return redirect("version", cluster, number)
    poll_part = request.headers.get("X-Part")
    if poll_part == "approval" and not draft.awaits_approval:
        return reload_page()
    if poll_part in ("review", "approval"):
        return render_cluster_page(request, cluster, "cluster_base.html", {"poll_part": poll_part})

    drafts.check_placements_again(draft)
    context = version_context(draft, request.GET.get("page"), request.user)
    context["timing_form"] = timing_form
    context["overlapping_changes"] = cluster.timed_changes.overlapping(draft)
    context["can_roll_out"] = draft.valid and not context["base_has_moved"]
    if context["can_roll_out"]:
        context["exports"] = {name: drafts.export(draft, name) for name in cluster.scheduler.export_formats}
    return render_cluster_page(request, cluster, "versions/review.html", context)


@require_POST
@cluster_view
def approve_draft(request: HttpRequest, cluster: Cluster, number: int) -> HttpResponse:
    """Approves a draft, or asks for its approval."""
    draft = get_object_or_404(cluster.versions, number=number)
    digest = request.POST.get("digest", "")
    with errors_as_messages(request):
        if "ask" in request.POST:
            approval.ask(draft, request.user, digest, request.POST.get("note", "").strip())
        else:
            approval.approve(draft, request.user, digest)
    return redirect("review", cluster, number)
