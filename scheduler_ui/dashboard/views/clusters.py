"""The home page, the list of clusters, and a cluster's overview and nodes."""

from datetime import datetime
from typing import NamedTuple

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import OuterRef, Q, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from scheduler_ui.clusters.changes.stopped_queues import left_stopped
from scheduler_ui.clusters.models import Cluster, ConfigVersion, Node, Queue
from scheduler_ui.clusters.usage.status import StatusRule
from scheduler_ui.dashboard.presenters.capacity_bar import Usage
from scheduler_ui.dashboard.presenters.queue_summary import COLUMNS, QueueSummary, summarize_queue, worst_first
from scheduler_ui.dashboard.presenters.selection import Selection
from scheduler_ui.dashboard.views.base import cluster_view, render_cluster_page, site_view
from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.model import Share
from scheduler_ui.schedulers.resources import format_amount

MAX_WORST_QUEUES = 10
MAX_RECENT_VERSIONS = 5
NODES_PER_PAGE = 50
MAX_SEARCH_LENGTH = 200


class ClusterRow(NamedTuple):
    cluster: Cluster
    root: Queue | None  # None until the first sync, and so is `memory`.
    memory: Usage | None


@site_view
def home(request: HttpRequest) -> HttpResponse:
    """Opens the user's only cluster, or lists several. An admin who has none is asked to add one."""
    names = Cluster.objects.visible_to(request.user).values_list("name", flat=True)[:2]
    if len(names) == 1:
        return redirect("overview", names[0])
    if not names and request.user.is_superuser:
        return redirect("add")
    return cluster_list(request)


@site_view
def cluster_list(request: HttpRequest) -> HttpResponse:
    """Lists the clusters that the user may see: stale ones first, then by their longest wait."""
    clusters = list(Cluster.objects.visible_to(request.user).order_by("name"))
    roots = {root.cluster_id: root for root in Queue.objects.filter(cluster__in=clusters, path="root")}
    now = timezone.now()

    def most_urgent_first(row: ClusterRow) -> tuple[bool, datetime]:
        waiting_since = row.root.waiting_since if row.root else None
        return not row.cluster.is_stale, waiting_since or now

    rows = [_build_cluster_row(cluster, roots.get(cluster.pk)) for cluster in clusters]
    return render(request, "clusters/list.html", {"rows": sorted(rows, key=most_urgent_first)})


def _build_cluster_row(cluster: Cluster, root: Queue | None) -> ClusterRow:
    if root is None:
        return ClusterRow(cluster, root=None, memory=None)
    share = root.partitions.get(Selection(cluster).partition) or Share()
    return ClusterRow(cluster, root, Usage.from_root_share(share, cluster.scheduler.memory))


@cluster_view
def overview(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Shows the queues that wait, the worst first, with the cluster's use and its recent changes."""
    selection = Selection.from_query(cluster, request.GET)
    root, waiting_queues = _load_root_and_waiting_leaves(cluster, selection)
    worst_queues = sorted(waiting_queues, key=worst_first)[:MAX_WORST_QUEUES]
    explanations = _explain_waits(cluster, worst_queues)
    applied = cluster.versions.filter(status=ConfigVersion.Status.APPLIED).defer(*ConfigVersion.LARGE_FIELDS)
    context = {
        "selection": selection,
        "stopped_queues": left_stopped(cluster),
        "root": root,
        "worst_queues": [(queue, explanations.get(queue.path)) for queue in worst_queues],
        "waiting_queue_count": len(waiting_queues),
        "starved_count": sum(queue.status == "starved" for queue in waiting_queues),
        "recent_versions": applied.order_by("-applied_at")[:MAX_RECENT_VERSIONS],
    }
    if root:
        context["usages"] = [Usage.from_root_share(root.share, resource) for resource in selection.resources]
        context["headline"] = _describe_waits(cluster, root, len(waiting_queues))
    return render_cluster_page(request, cluster, "clusters/overview.html", context)


def _load_root_and_waiting_leaves(
    cluster: Cluster, selection: Selection
) -> tuple[QueueSummary | None, list[QueueSummary]]:
    rule = StatusRule(cluster)
    queues = cluster.queues.present().filter(Q(path="root") | Q(type="leaf", waiting_count__gt=0))
    rows_by_path = {row[0]: row for row in queues.values_list(*COLUMNS)}
    root_row = rows_by_path.pop("root", None)
    root = summarize_queue(root_row, selection, rule) if root_row else None
    leaves = [summarize_queue(row, selection, rule, show_waiting_partition=True) for row in rows_by_path.values()]
    return root, leaves


def _explain_waits(cluster: Cluster, queues: list[QueueSummary]) -> dict[str, Waiting | None]:
    """Returns, by queue path, the explanation of the oldest application that waits for that queue's main reason."""
    same_reason = cluster.applications.filter(
        queue=OuterRef("path"), reason=OuterRef("waiting_reason"), waiting_since__isnull=False
    )
    oldest_explanation = Subquery(same_reason.order_by("waiting_since").values("waiting")[:1])
    paths = [queue.path for queue in queues]
    return dict(cluster.queues.present().filter(path__in=paths).values_list("path", oldest_explanation))


def _describe_waits(cluster: Cluster, root: QueueSummary, queue_count: int) -> str:
    """Returns a headline such as `63 applications wait in 2 queues while 2.4 TiB is free`."""
    applications = "application waits" if root.waiting_count == 1 else "applications wait"
    headline = f"{root.waiting_count:,} {applications} in {format_count(queue_count, 'queue')}"
    free = root.usage.maximum - root.usage.used
    if free <= 0 or not cluster.runs_applications:
        return headline
    verb = "is" if root.usage.resource == cluster.scheduler.memory else "are"
    return f"{headline} while {format_amount(root.usage.resource, free)} {verb} free"


@cluster_view
def node_list(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    nodes = cluster.nodes.order_by("name")
    for term in request.GET.get("search", "")[:MAX_SEARCH_LENGTH].split():
        nodes = nodes.filter(Q(name__icontains=term) | Q(rack=term) | Q(partition=term) | Q(state__iexact=term))
    page = Paginator(nodes, NODES_PER_PAGE).get_page(request.GET.get("page"))
    scheduler = cluster.scheduler
    rows = [(node, _node_usage(node, scheduler.memory), _node_usage(node, scheduler.cores)) for node in page]
    return render_cluster_page(request, cluster, "clusters/nodes.html", {"page": page, "rows": rows})


def _node_usage(node: Node, resource: str) -> Usage:
    return Usage(resource, used=node.used.get(resource, 0), maximum=node.capacity.get(resource, 0))


@require_POST
@cluster_view
def retry_sync(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Makes the next sync due now, if the last one failed. Nobody can hurry a scheduler that answers."""
    if cluster.sync_error:
        cluster.update(sync_due_at=timezone.now())
    messages.success(request, "Asking the scheduler again.")
    return redirect("overview", cluster)
