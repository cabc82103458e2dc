"""Who has what, and one queue in full."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from scheduler_ui.clusters.applications import submit_application
from scheduler_ui.clusters.changes.preview import next_queues
from scheduler_ui.clusters.changes.scenarios import placement_of
from scheduler_ui.clusters.models import Cluster, Queue
from scheduler_ui.clusters.permissions import require_operator
from scheduler_ui.dashboard.forms import PlacementForm, WhatIfForm
from scheduler_ui.dashboard.presenters.effects import effects_of
from scheduler_ui.dashboard.presenters.queue_status import COLUMNS, Lens
from scheduler_ui.dashboard.presenters.queue_tree import Tree
from scheduler_ui.dashboard.views.base import cluster_view, show, telling_failures
from scheduler_ui.dashboard.views.history import RANGES
from scheduler_ui.schedulers.live import NO_LIMIT, Limit

USERS_SHOWN = 20
EFFECTS_SHOWN = 10


@cluster_view
def queues(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    lens = Lens(cluster, request.GET)
    return show(request, cluster, "queues/list.html", lens=lens, tree=Tree(cluster, lens, request.GET))


@cluster_view
def queue(request: HttpRequest, cluster: Cluster, path: str) -> HttpResponse:
    found = get_object_or_404(cluster.queues, path=path)
    if request.method == "POST":
        return submit(request, cluster, path)
    lens = Lens(cluster, request.GET if "partition" in request.GET else home_partition(cluster, found, request))
    standing = lens.standing(tuple(getattr(found, column) for column in COLUMNS))
    limits = sorted((limit for limit in found.limits if limit.allowed < NO_LIMIT), key=fullness, reverse=True)
    person = request.GET.get("person", "").lower()
    held_up = cluster.applications.filter(queue=path, reason=found.waiting_reason, waiting_since__isnull=False)
    is_poll = "X-Seen" in request.headers  # It replaces neither of the engine's answers.
    return show(
        request,
        cluster,
        "queues/detail.html",
        lens=lens,
        queue=found,
        standing=standing,
        bars=lens.all_figures(standing.share),
        oldest=held_up.defer("document").order_by("waiting_since").first(),
        limits=[limit for limit in limits if not limit.user],
        has_users=any(limit.user for limit in limits),
        users=tightest_by_user([limit for limit in limits if limit.user and person in limit.user.lower()]),
        arithmetic=found.explanation.arithmetic.get(lens.partition) if found.explanation else None,
        templates={kind: found.templates.get(kind) for kind in cluster.scheduler.template_prefixes},
        template_count=sum(map(len, found.templates.values())),
        ranges=RANGES,
        **({} if is_poll else placement(request, cluster, found) | next_size(request, cluster, found, lens)),
    )


def home_partition(cluster: Cluster, queue: Queue, request: HttpRequest) -> dict[str, Any]:
    """A queue may be in other partitions only."""
    elsewhere = [] if cluster.scheduler.default_partition in queue.partitions else list(queue.partitions)
    return request.GET.dict() | {"partition": next(iter(elsewhere), None)}


def fullness(limit: Limit) -> float:
    return limit.used / limit.allowed if limit.allowed else 1


def tightest_by_user(limits: list[Limit]) -> list[Limit]:
    tightest: dict[str, Limit] = {}
    for limit in limits:
        tightest.setdefault(limit.user, limit)
    return list(tightest.values())[:USERS_SHOWN]


def placement(request: HttpRequest, cluster: Cluster, queue: Queue) -> dict[str, Any]:
    asks = queue.path if queue.type == "leaf" else ""  # A parent takes no applications.
    form = PlacementForm(request.GET if "user" in request.GET else None, initial={"asks": asks})
    return {"placing": form, "placed": placement_of(cluster, form.submission()) if form.is_valid() else None}


def next_size(request: HttpRequest, cluster: Cluster, queue: Queue, lens: Lens) -> dict[str, Any]:
    form = WhatIfForm(request.GET)
    if not (form.is_valid() and form.cleaned_data["new"] and cluster.version):
        return {}
    changes = next_queues(cluster, queue.path, form.cleaned_data["new"]).changes
    here = [change for change in changes if change.partition == lens.partition]
    others = [change for change in here if change.before]
    return {
        "asked": form.cleaned_data["new"],
        "newcomer": next((change.after for change in here if not change.before), None),
        "effects": effects_of(cluster, cluster.version.config, others, request.GET, EFFECTS_SHOWN),
    }


def submit(request: HttpRequest, cluster: Cluster, path: str) -> HttpResponse:
    require_operator(cluster, request.user)
    if (form := PlacementForm(request.POST)).is_valid():
        with telling_failures(request):
            application = submit_application(cluster, form.submission(), request.user)
            messages.success(request, f"{application} was placed here.")
            return redirect("queue", cluster, application.queue)
    return redirect("queue", cluster, path)
