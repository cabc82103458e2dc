"""The list of applications, and the page of one application."""

from datetime import datetime

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from scheduler_ui.clusters.applications import find_application, kill_application, move_application, require_accepted
from scheduler_ui.clusters.filters import ApplicationFilter
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.application import UNFINISHED
from scheduler_ui.dashboard.presenters.application_list import (
    build_application_list,
    build_chips,
    oldest_submission_time,
)
from scheduler_ui.dashboard.views.base import cluster_view, errors_as_messages, render_cluster_page
from scheduler_ui.schedulers.live import UNKNOWN_TIME, ApplicationDetails, SchedulerRefused

ALLOCATIONS_PER_PAGE = 50
MAX_MATCHING_QUEUES = 5
MAX_ACTIONS = 10


@cluster_view
def application_list(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Lists the applications that match the filters. Submitting a whole id opens that application."""
    search = request.GET.get("search", "").strip()
    is_submitted = "HX-Request" not in request.headers  # htmx asks while the user is still typing, and for polls.
    if search and is_submitted and cluster.applications.filter(application_id=search).exists():
        return redirect("application", cluster, search)

    filters = ApplicationFilter(request.GET, cluster=cluster)
    listing = None
    if filters.is_valid():
        with errors_as_messages(request):
            listing = build_application_list(cluster, filters.qs, request.GET, request.headers.get("X-Newest", ""))
    context = {
        "listing": listing,
        "filter_errors": filters.errors,
        "chips": build_chips(request.GET),
        "matching_queues": _find_queues(cluster, search) if search else [],
        "get_oldest_submission_time": lambda: oldest_submission_time(cluster),
    }
    return render_cluster_page(request, cluster, "applications/list.html", context)


def _find_queues(cluster: Cluster, search: str) -> list[str]:
    """Returns the paths of a few queues that match, since the search box finds queues too."""
    matches = cluster.queues.present().filter(path__icontains=search).order_by("-waiting_count", "path")
    return list(matches.values_list("path", flat=True)[:MAX_MATCHING_QUEUES])


@cluster_view
def application_detail(request: HttpRequest, cluster: Cluster, application_id: str) -> HttpResponse:
    """Shows one application. A POST looks it up on the scheduler, and may kill or move it."""
    if request.method == "POST":
        with errors_as_messages(request):
            _kill_or_move(request, cluster, find_application(cluster, application_id, ask_scheduler=True))
        return redirect("application", cluster, application_id)
    application = find_application(cluster, application_id, ask_scheduler=False)
    if application is None:
        context = {"application_id": application_id}
        return render_cluster_page(request, cluster, "applications/not_found.html", context, status=404)

    details = application.details
    accepts_actions = cluster.is_live and cluster.allow_apply and cluster.scheduler.controls_applications
    return render_cluster_page(
        request,
        cluster,
        "applications/detail.html",
        {
            "application": application,
            "details": details,
            "timeline": _build_timeline(application, details),
            "allocations": Paginator(details.allocations, ALLOCATIONS_PER_PAGE).get_page(request.GET.get("page")),
            "log_url": details.log_url if details.log_url.startswith(("http://", "https://")) else "",
            "can_kill_or_move": accepts_actions and application.phase in UNFINISHED,
            "actions": cluster.actions.filter(application_id=application_id).order_by("-at")[:MAX_ACTIONS],
        },
    )


def _build_timeline(application: Application, details: ApplicationDetails) -> list[tuple[datetime, str]]:
    """Returns the events of an application's life, without those whose time the scheduler hides."""
    start_and_end = [(application.submitted_at, "Submitted"), (application.finished_at, "Ended")]
    events = details.timeline or start_and_end
    return [(time, event) for time, event in events if time and time != UNKNOWN_TIME]


def _kill_or_move(request: HttpRequest, cluster: Cluster, application: Application | None) -> None:
    """Sends the action that the form names to the scheduler. The "Check now" button names none."""
    if application is None:
        raise SchedulerRefused("The scheduler has no application with this id.")
    action = request.POST.get("action")
    if action == "kill":
        reply = kill_application(cluster, application.application_id, request.user)
    elif action == "move":
        queue = request.POST.get("queue", "").strip()
        reply = move_application(cluster, application.application_id, queue, request.user)
    else:
        return
    require_accepted(reply)
    messages.success(request, f"The scheduler agreed to {action} it. This page will show that after the next sync.")
