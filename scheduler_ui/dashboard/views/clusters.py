"""The home page, the list of clusters, and a cluster's overview and nodes."""

from datetime import datetime
from typing import NamedTuple

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from scheduler_ui.clusters.changes.stopped_queues import left_stopped
from scheduler_ui.clusters.filters import NodeFilter
from scheduler_ui.clusters.models import Cluster, ConfigVersion, Node, Queue
from scheduler_ui.dashboard.presenters.agenda import build_agenda
from scheduler_ui.dashboard.presenters.capacity_bar import Usage
from scheduler_ui.dashboard.presenters.filter_bar import build_filter_bar
from scheduler_ui.dashboard.presenters.overview import Overview
from scheduler_ui.dashboard.presenters.selection import Selection
from scheduler_ui.dashboard.views.base import cluster_view, render_cluster_page, site_view
from scheduler_ui.schedulers.model import Share
from scheduler_ui.schedulers.resources import total

MAX_RECENT_VERSIONS = 5
NODES_PER_PAGE = 50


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
    shares = root.partitions.values()
    in_all_partitions = Share(
        used=total(share.used for share in shares),
        pending=total(share.pending for share in shares),
        ceiling=total(share.ceiling for share in shares),
    )
    return ClusterRow(cluster, root, Usage.from_share(in_all_partitions, cluster.scheduler.memory))


@cluster_view
def overview(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Shows the queues that wait, the worst first, with the cluster's use and its recent changes."""
    selection = Selection.from_query(cluster, request.GET)
    applied = cluster.versions.filter(status=ConfigVersion.Status.APPLIED).defer(*ConfigVersion.LARGE_FIELDS)
    context = {
        "selection": selection,
        "overview": Overview(cluster, selection),
        "agenda": build_agenda(cluster),
        "stopped_queues": left_stopped(cluster),
        "recent_versions": applied.order_by("-applied_at")[:MAX_RECENT_VERSIONS],
    }
    return render_cluster_page(request, cluster, "clusters/overview.html", context)


@cluster_view
def node_list(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    filters = NodeFilter(request.GET, cluster.nodes.order_by("name"), cluster=cluster)
    nodes = filters.qs if filters.is_valid() else cluster.nodes.none()
    page = Paginator(nodes, NODES_PER_PAGE).get_page(request.GET.get("page"))
    scheduler = cluster.scheduler
    rows = [(node, _node_usage(node, scheduler.memory), _node_usage(node, scheduler.cores)) for node in page]
    context = {"page": page, "rows": rows, "filter_bar": build_filter_bar(filters, hidden=["search"])}
    return render_cluster_page(request, cluster, "clusters/nodes.html", context)


def _node_usage(node: Node, resource: str) -> Usage:
    return Usage(resource, used=node.used.get(resource, 0), maximum=node.capacity.get(resource, 0))


@require_POST
@cluster_view
def retry_sync(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Makes the next sync due now, if the last one failed, and returns to the page that the user was on."""
    if cluster.sync_error:  # Nobody can hurry a scheduler that answers.
        cluster.update(sync_due_at=timezone.now())
        messages.success(request, "Asking the scheduler again.")
    page = request.POST.get("next", "")
    is_on_this_site = page.startswith("/") and url_has_allowed_host_and_scheme(page, allowed_hosts=None)
    return redirect(page) if is_on_this_site else redirect("overview", cluster)
