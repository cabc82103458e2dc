"""Where is my job, and why does it wait?"""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.forms import DateTimeField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from scheduler_ui.clusters.applications import find_application, kill_application, move_application, require_accepted
from scheduler_ui.clusters.filters import ApplicationFilter
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.application import UNFINISHED
from scheduler_ui.clusters.paging import page_of
from scheduler_ui.dashboard.views.base import cluster_view, show, telling_failures
from scheduler_ui.schedulers.live import SchedulerRefused

PAGE_SIZE = 50
MAX_COUNT = 10_000
MAX_NARROWED_COUNT = 1000  # Rare matches lie far apart, so counting them takes a longer scan.
TABS = ("waiting", "running", "failed", "finished")
CHIPS = ("user", "queue", "reason", "state", "type", "tag", "alive_at", "submitted_after", "submitted_before")


@cluster_view
def applications(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    search = request.GET.get("search", "").strip()
    if search and "HX-Request" not in request.headers and cluster.applications.filter(application_id=search).exists():
        return redirect("application", cluster, search)
    chosen = ApplicationFilter(request.GET, cluster=cluster)
    listing: dict[str, Any] = {}
    with telling_failures(request):
        listing = list_of(request, cluster, chosen.qs) if chosen.is_valid() else {}
    named = cluster.queues.present().filter(path__icontains=search).order_by("-waiting_count", "path")
    return show(
        request,
        cluster,
        "applications/list.html",
        errors=chosen.errors,
        tab="waiting" if request.GET.get("waiting") else request.GET.get("phase", ""),
        chips=[chip(request, name) for name in CHIPS if request.GET.get(name)],
        queues=named.values_list("path", flat=True)[:5] if search else [],
        first_record=cluster.applications.order_by("submitted_at").values_list("submitted_at", flat=True).first,
        **listing,
    )


def list_of(request: HttpRequest, cluster: Cluster, chosen: QuerySet[Application]) -> dict[str, Any]:
    """One capped scan counts every tab. A poll keeps to the rows that it began with, and counts the new ones."""
    narrowing = {name: request.GET[name] for name in (*CHIPS, "search") if request.GET.get(name)}
    cap = MAX_NARROWED_COUNT if narrowing else MAX_COUNT
    sample = list(ApplicationFilter(narrowing, cluster=cluster).qs.values_list("pk", "phase", "reason")[: cap + 1])
    counts = Counter(phase for _, phase, _ in sample)
    counts["waiting"] = sum(bool(reason) for _, _, reason in sample)
    if narrowing and len(sample) <= cap:  # All matches are known, which spares a second scan.
        rest = {name: value for name, value in request.GET.items() if name not in narrowing}
        matches = Application.objects.filter(pk__in=[pk for pk, _, _ in sample])
        chosen = ApplicationFilter(rest, matches, cluster=cluster).qs
    newest, arrived = DateTimeField(required=False).clean(request.headers.get("X-Newest")), 0
    if newest:
        arrived = chosen.filter(submitted_at__gt=newest)[:MAX_COUNT].count()
        chosen = chosen.filter(submitted_at__lte=newest)
    page = page_of(chosen, request.GET.get("cursor"), PAGE_SIZE, Application.NOT_IN_TABLES)
    if not newest and page.rows and not {"cursor", "ordering"} & set(request.GET):
        newest = page.rows[0].submitted_at
    return {
        "page": page,
        "total": min(len(sample), cap),
        "more": "+" * (len(sample) > cap),
        "counts": {tab: min(counts[tab], cap) for tab in TABS},
        "newest": newest,
        "arrived": arrived,
    }


def chip(request: HttpRequest, name: str) -> tuple[str, str, str]:
    """A filter's name, its value, and the query without it."""
    rest = request.GET.copy()
    rest.pop("cursor", None)
    return name.replace("_", " "), rest.pop(name)[-1], rest.urlencode()


@cluster_view
def application(request: HttpRequest, cluster: Cluster, id: str) -> HttpResponse:
    found = find_application(cluster, id, ask_scheduler=request.method == "POST")
    if request.method == "POST":
        with telling_failures(request):
            act(request, cluster, found)
        return redirect("application", cluster, id)
    if found is None:
        return show(request, cluster, "applications/not_found.html", 404, id=id)
    details = found.details
    ends = [(found.submitted_at, "Submitted"), (found.finished_at, "Ended")]
    return show(
        request,
        cluster,
        "applications/detail.html",
        application=found,
        details=details,
        timeline=details.timeline or [(time, event) for time, event in ends if time],
        page=Paginator(details.allocations, PAGE_SIZE).get_page(request.GET.get("page")),
        log_url=details.log_url if details.log_url.startswith(("http://", "https://")) else "",
        can_act=cluster.is_live
        and cluster.allow_apply
        and cluster.scheduler.controls_applications
        and found.phase in UNFINISHED,
        actions=cluster.actions.filter(application_id=id).order_by("-at")[:10],
    )


def act(request: HttpRequest, cluster: Cluster, found: Application | None) -> None:
    if found is None:
        raise SchedulerRefused("The scheduler gave no application with this id.")
    action = request.POST.get("action")
    if action == "kill":
        reply = kill_application(cluster, found.application_id, request.user)
    elif action == "move":
        queue = request.POST.get("queue", "").strip().replace("\0", "")
        reply = move_application(cluster, found.application_id, queue, request.user)
    else:
        return
    require_accepted(reply)
    messages.success(request, f"The scheduler agreed to {action} it. This page follows at the next sync.")
