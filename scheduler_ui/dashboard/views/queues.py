"""The queue tree, and the page of one queue."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone

from scheduler_ui.clusters.applications import submit_application
from scheduler_ui.clusters.changes.preview import next_queues
from scheduler_ui.clusters.forms.submission import SubmissionForm
from scheduler_ui.clusters.models import Cluster, Queue
from scheduler_ui.clusters.permissions import require_operator
from scheduler_ui.clusters.scenarios import placement_of
from scheduler_ui.clusters.usage.status import StatusRule
from scheduler_ui.dashboard.forms.drafts import WhatIfForm
from scheduler_ui.dashboard.presenters.capacity_bar import Usage
from scheduler_ui.dashboard.presenters.effects import build_effects_table
from scheduler_ui.dashboard.presenters.history import DEFAULT_RANGE, RANGE_LABELS
from scheduler_ui.dashboard.presenters.queue_summary import summarize_queue
from scheduler_ui.dashboard.presenters.queue_tree import QueueTree
from scheduler_ui.dashboard.presenters.selection import Selection
from scheduler_ui.dashboard.presenters.week import build_weeks
from scheduler_ui.dashboard.views.base import cluster_view, errors_as_messages, render_cluster_page
from scheduler_ui.schedulers.live import NO_LIMIT, Limit
from scheduler_ui.schedulers.model import Setting

MAX_QUEUE_LIMITS = 12
MAX_USERS = 20
MAX_SETTINGS = 100
EFFECTS_PER_PAGE = 10


@cluster_view
def queue_tree(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    selection = Selection.from_query(cluster, request.GET)
    context = {"selection": selection, "tree": QueueTree(cluster, selection, request.GET)}
    return render_cluster_page(request, cluster, "queues/list.html", context)


@cluster_view
def queue_detail(request: HttpRequest, cluster: Cluster, path: str) -> HttpResponse:
    """Shows one queue. A POST submits an application to a planned cluster."""
    queue = get_object_or_404(cluster.queues, path=path)
    if request.method == "POST":
        return _submit_application(request, cluster, path)

    partition = request.GET.get("partition", _main_partition(cluster, queue))
    selection = Selection(cluster, partition, request.GET.get("resource"))
    summary = summarize_queue(queue, selection.partition, selection.resource, StatusRule(cluster))
    waiting = cluster.applications.longest_waiting(path, selection.partition, summary.waiting_reason)
    context = {
        "queue": queue,
        "summary": summary,
        "selection": selection,
        "usages": [Usage.from_share(summary.share, resource) for resource in selection.resources],
        "oldest_waiting": waiting.defer("document").first(),
        "arithmetic": queue.explanation.arithmetic.get(selection.partition) if queue.explanation else None,
        "settings_in_words": _describe_settings(cluster, queue),
        "templates": {kind: queue.templates.get(kind) for kind in cluster.scheduler.template_prefixes},
        "template_property_count": sum(len(properties) for properties in queue.templates.values()),
        "range_labels": RANGE_LABELS,
        "current_range": request.GET.get("range") or DEFAULT_RANGE,
        "findings": [finding for finding in cluster.findings if path in finding.all_queues],
        "now": timezone.now(),
    }
    context |= _limits_context(queue, selection.partition, user_search=request.GET.get("person", ""))
    if "X-Seen" not in request.headers:  # A poll replaces none of these, and two of them may run the engine.
        in_force = cluster.versions.filter(pk=cluster.version_id or 0)
        context["digest_in_force"] = in_force.values_list("digest", flat=True).first()
        context |= _week_context(cluster, queue, selection)
        context |= _placement_context(request, cluster, queue)
        context |= _auto_creation_context(request, cluster, queue, selection)
    return render_cluster_page(request, cluster, "queues/detail.html", context)


def _main_partition(cluster: Cluster, queue: Queue) -> str | None:
    """Returns the default partition, or the queue's first one if it is not in the default."""
    if cluster.scheduler.default_partition in queue.partitions:
        return cluster.scheduler.default_partition
    return next(iter(queue.partitions), None)


def _describe_settings(cluster: Cluster, queue: Queue) -> list[tuple[Setting, str]]:
    """Returns a queue's settings, each with its value in words, such as "No limit" for -1."""
    settings = queue.explanation.settings[:MAX_SETTINGS] if queue.explanation else []
    definitions = cluster.scheduler.definitions
    return [(setting, definitions.find(queue.path, setting.name).describe(setting.value)) for setting in settings]


def _limits_context(queue: Queue, partition: str, user_search: str) -> dict[str, Any]:
    """Returns the queue's own limits and each user's tightest limit in one partition, with the fullest first."""
    limits = [limit for limit in queue.limits if limit.allowed < NO_LIMIT and _holds_in(partition, limit)]
    limits.sort(key=_fraction_used, reverse=True)
    tightest_by_user: dict[str, Limit] = {}
    for limit in limits:
        if limit.user and user_search.lower() in limit.user.lower():
            tightest_by_user.setdefault(limit.user, limit)
    return {
        "queue_limits": [limit for limit in limits if not limit.user][:MAX_QUEUE_LIMITS],
        "user_limits": list(tightest_by_user.values())[:MAX_USERS],
        "has_user_limits": any(limit.user for limit in limits),
    }


def _holds_in(partition: str, limit: Limit) -> bool:
    """Returns whether a limit holds in this partition. A count that names no partition holds in all of them."""
    return limit.partition == partition or not (limit.resource or limit.partition)


def _fraction_used(limit: Limit) -> float:
    return limit.used / limit.allowed if limit.allowed else 1


def _week_context(cluster: Cluster, queue: Queue, selection: Selection) -> dict[str, Any]:
    week = build_weeks(cluster, selection, [queue.pk], timezone.now())[queue.pk]
    query = {"partition": selection.partition, "resource": selection.resource, **week.period.query}
    return {"week": week, "week_query": urlencode(query)}


def _placement_context(request: HttpRequest, cluster: Cluster, queue: Queue) -> dict[str, Any]:
    """Returns the "Where would a job land?" form, and its answer once it is filled in."""
    requested_queue = queue.path if queue.type == "leaf" else ""  # A parent takes no applications.
    form = SubmissionForm(request.GET if "user" in request.GET else None, initial={"asks": requested_queue})
    if not form.is_valid():
        return {"placement_form": form}
    placed_in, reason = placement_of(cluster, form.submission())
    return {"placement_form": form, "placement": {"queue": placed_in, "reason": reason}}


def _auto_creation_context(
    request: HttpRequest, cluster: Cluster, parent: Queue, selection: Selection
) -> dict[str, Any]:
    """Returns the size of the next auto-created queues and what their siblings lose, if the address asks for it."""
    form = WhatIfForm(request.GET)
    count = form.cleaned_data["new"] if form.is_valid() else None
    if not count or cluster.version is None:
        return {}
    changes = next_queues(cluster, parent.path, count).changes
    changes = [change for change in changes if change.partition == selection.partition]
    new_sizes = [change.after for change in changes if not change.before]
    resized = [change for change in changes if change.before]
    page_number = request.GET.get("page")
    return {
        "new_queue_count": count,
        "new_queue_size": new_sizes[0] if new_sizes else None,
        "effects": build_effects_table(cluster, cluster.version.config, resized, page_number, EFFECTS_PER_PAGE),
    }


def _submit_application(request: HttpRequest, cluster: Cluster, path: str) -> HttpResponse:
    require_operator(cluster, request.user)
    form = SubmissionForm(request.POST)
    if form.is_valid():
        with errors_as_messages(request):
            application = submit_application(cluster, form.submission(), request.user)
            messages.success(request, f"{application} was placed here.")
            return redirect("queue", cluster, application.queue)
    return redirect("queue", cluster, path)
