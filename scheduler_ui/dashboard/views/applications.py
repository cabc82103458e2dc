"""The list of applications, and the page of one application."""

from datetime import datetime

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect

from scheduler_ui.clusters import activity
from scheduler_ui.clusters.applications import find_application, kill_application, move_application, require_accepted
from scheduler_ui.clusters.filter_base import unquote
from scheduler_ui.clusters.filters import PAST_WAIT_FILTERS, ApplicationFilter
from scheduler_ui.clusters.models import Application, Cluster, Event
from scheduler_ui.clusters.models.application import UNFINISHED, VANISHED
from scheduler_ui.dashboard.presenters.application_list import (
    build_application_list,
    filters_without_chips,
    oldest_submission_time,
)
from scheduler_ui.dashboard.presenters.application_record import (
    build_outlook,
    describe_use,
    describe_waiting,
    wait_events,
)
from scheduler_ui.dashboard.presenters.filter_bar import build_filter_bar
from scheduler_ui.dashboard.presenters.formatting import find_time_zone
from scheduler_ui.dashboard.presenters.links import query_without
from scheduler_ui.dashboard.presenters.selection import Selection
from scheduler_ui.dashboard.presenters.time_menu import build_time_menu, convert_typed_times
from scheduler_ui.dashboard.views.base import cluster_view, errors_as_messages, render_cluster_page
from scheduler_ui.schedulers.live import UNKNOWN_TIME, ApplicationDetails, SchedulerRefused

ALLOCATIONS_PER_PAGE = 50
MAX_MATCHING_QUEUES = 5
MAX_ACTIONS = 10
MAX_OTHER_RUNS = 10


@cluster_view
def application_list(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Lists the applications that match the filters."""
    if "open" in request.GET or "zone" in request.GET:
        return _redirect_submitted_form(request, cluster)

    filters = ApplicationFilter(request.GET, cluster=cluster)
    in_use = filters.values_in_use()
    listing = None
    if filters.is_valid():
        with errors_as_messages(request):
            listing = build_application_list(filters, request.headers.get("X-Newest", ""))
    search = in_use.get("search", "")
    context = {
        "listing": listing,
        "filter_bar": build_filter_bar(filters, hidden=filters_without_chips(in_use)),
        "time_menu": build_time_menu(in_use),
        "selection": Selection.from_query(cluster, request.GET),
        "states": [*cluster.scheduler.states, VANISHED],
        "is_about_the_past": bool(filters.names_with_terms() & {"alive_at", "alive_after", *PAST_WAIT_FILTERS}),
        "api_query": query_without(request.GET).urlencode(),
        "user_link": _link_that_sets(request.GET, "user"),
        "queue_link": _link_that_sets(request.GET, "queue"),
        "matching_queues": _find_queues(cluster, unquote(search)) if search else [],
        "get_unknown_terms": filters.unknown_terms,
        "get_oldest_submission_time": lambda: oldest_submission_time(cluster),
    }
    return render_cluster_page(request, cluster, "applications/list.html", context)


def _redirect_submitted_form(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Opens the application whose whole id was entered, or else the list at an address that can be shared.

    Only a form opens an application. Were the list's own address to do so, the Back button could not return to it.
    """
    search = request.GET.get("search", "").strip()
    if "open" in request.GET and search and cluster.applications.filter(application_id=search).exists():
        return redirect("application", cluster, search)
    query = query_without(request.GET, "open", "zone")
    if "zone" in request.GET:
        convert_typed_times(query, find_time_zone(request.GET["zone"]))
    return redirect(f"{request.path}?{query.urlencode(safe=':')}")


def _link_that_sets(query: QueryDict, name: str) -> str:
    """Returns the start of a link that keeps all other filters, up to where this filter's value goes."""
    others = query_without(query, name).urlencode()
    return f"?{others}&{name}=" if others else f"?{name}="


def _kills_and_moves(cluster: Cluster, application_id: str) -> list[Event]:
    events = activity.newest_first(cluster).filter(action__in=(Event.Action.KILL, Event.Action.MOVE))
    return list(events.filter(application_id=application_id)[:MAX_ACTIONS])


def _find_queues(cluster: Cluster, search: str) -> list[str]:
    """Returns the paths of a few queues that match, since the search box finds queues too."""
    matches = cluster.queues.present().filter(path__icontains=search).order_by("-waiting_count", "path")
    return list(matches.values_list("path", flat=True)[:MAX_MATCHING_QUEUES])


@cluster_view
def application_detail(request: HttpRequest, cluster: Cluster, application_id: str) -> HttpResponse:
    """Shows an application's chosen or newest run. A POST looks it up on the scheduler, and may kill or move it."""
    if request.method == "POST":
        with errors_as_messages(request):
            _kill_or_move(request, cluster, find_application(cluster, application_id, ask_scheduler=True))
        return redirect("application", cluster, application_id)
    runs = cluster.applications.runs_of(application_id)
    chosen_run = request.GET.get("run")
    application = next((run for run in runs if not chosen_run or str(run.pk) == chosen_run), None)
    if application is None:
        context = {"application_id": application_id}
        return render_cluster_page(request, cluster, "applications/not_found.html", context, status=404)

    details = application.details
    record = application.current_record
    accepts_actions = cluster.is_live and cluster.allow_apply and cluster.scheduler.controls_applications
    return render_cluster_page(
        request,
        cluster,
        "applications/detail.html",
        {
            "application": application,
            "details": details,
            "other_runs": [run for run in runs if run != application][:MAX_OTHER_RUNS],
            "has_vanished": application.phase == VANISHED,
            "has_queue_page": cluster.queues.filter(path=application.queue).exists(),
            "timeline": _build_timeline(application, details),
            "used": describe_use(record),
            "waited": describe_waiting(record),
            "outlook": build_outlook(cluster, application),
            "allocations": Paginator(details.allocations, ALLOCATIONS_PER_PAGE).get_page(request.GET.get("page")),
            "can_kill_or_move": accepts_actions and application.phase in UNFINISHED,
            "actions": _kills_and_moves(cluster, application_id),
        },
    )


def _build_timeline(application: Application, details: ApplicationDetails) -> list[tuple[datetime, str]]:
    """Returns the events of an application's life and its waits, without those whose time the scheduler hides."""
    start_and_end = [(application.submitted_at, "Submitted"), (application.finished_at, "Ended")]
    events = details.timeline or start_and_end
    known = [(time, event) for time, event in events if time and time != UNKNOWN_TIME]
    waits = wait_events(application.current_record, application.submitted_at)
    return sorted([*known, *waits], key=lambda event: event[0].replace(microsecond=0))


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
