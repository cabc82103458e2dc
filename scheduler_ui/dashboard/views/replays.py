"""The pages that ask for replays and suggested changes, follow their progress, and show their results."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from scheduler_ui.clusters.forms.helpers import errors_on
from scheduler_ui.clusters.models import Cluster, Replay
from scheduler_ui.clusters.permissions import require_operator
from scheduler_ui.clusters.replays import actions
from scheduler_ui.clusters.replays.workload import MAX_APPLICATIONS
from scheduler_ui.dashboard.forms.replays import ReplayForm, SuggestForm
from scheduler_ui.dashboard.presenters.replay import ReplayPage, list_replays
from scheduler_ui.dashboard.views.base import cluster_view, errors_as_messages, reload_page, render_cluster_page


@cluster_view
def replay_list(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Shows the forms for a replay and a search, above the earlier ones. A POST of either form starts it."""
    initial = request.GET.dict() | {"pinned_settings": request.GET.getlist("pinned_settings")}
    is_search = "suggest" in request.POST
    is_replay = request.method == "POST" and not is_search
    suggest_form = SuggestForm(cluster, request.POST if is_search else None, initial=initial)
    replay_form = ReplayForm(cluster, request.user, request.POST if is_replay else None, initial=initial)
    if request.method == "POST":
        require_operator(cluster, request.user)
        form = suggest_form if is_search else replay_form
        if form.is_valid():
            with errors_on(form, None):
                return redirect("replay", cluster, actions.submit(form.propose(), request.user).pk)
    context = {
        "suggest_form": suggest_form,
        "replay_form": replay_form,
        "has_source": actions.sources_for(cluster, request.user).exists(),
        "replays": list_replays(cluster.replays.all(), request.user),
        "max_days": actions.MAX_DAYS,
        "max_applications": MAX_APPLICATIONS,
    }
    return render_cluster_page(request, cluster, "replays/list.html", context)


@cluster_view
def replay_detail(request: HttpRequest, cluster: Cluster, replay_id: int) -> HttpResponse:
    """Shows a replay's progress, and then its result."""
    replay = _get_replay_or_404(request, cluster, replay_id)
    if request.headers.get("X-Part") == "latest":
        return render_cluster_page(request, cluster, "replays/latest.html", {"version": replay.version})
    if request.headers.get("X-Part") == "progress" and not replay.is_unfinished:
        return reload_page()  # Its chart needs the page's scripts to run.
    template = "replays/result.html" if replay.status == Replay.Status.DONE else "replays/progress.html"
    return render_cluster_page(request, cluster, template, {"replay": replay, "page": ReplayPage(replay)})


@require_POST
@cluster_view
def run_replay_action(request: HttpRequest, cluster: Cluster, replay_id: int) -> HttpResponse:
    """Cancels a replay, or opens its suggestions as a draft."""
    require_operator(cluster, request.user)
    replay = _get_replay_or_404(request, cluster, replay_id)
    with errors_as_messages(request):
        match request.POST.get("action"):
            case "cancel":
                actions.cancel(replay, request.user)
            case "draft":
                return redirect("version", cluster, actions.open_as_draft(replay, request.user).number)
    return redirect("replay", cluster, replay_id)


def _get_replay_or_404(request: HttpRequest, cluster: Cluster, replay_id: int) -> Replay:
    return get_object_or_404(cluster.replays.visible_to(request.user), pk=replay_id)
