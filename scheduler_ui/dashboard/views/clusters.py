"""Which cluster needs me, who is starved in it, and adding one."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import OuterRef, Q, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from scheduler_ui.clusters import setup
from scheduler_ui.clusters.changes.stopped_queues import left_stopped
from scheduler_ui.clusters.models import Cluster, ConfigVersion, Queue
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.dashboard.demo import add_examples
from scheduler_ui.dashboard.forms import ConnectForm, ImportForm, words_of
from scheduler_ui.dashboard.presenters.queue_status import COLUMNS, Figures, Lens
from scheduler_ui.dashboard.views.base import cluster_view, show, site_view, telling_failures
from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.addresses import clean_url
from scheduler_ui.schedulers.model import Share

WORST_QUEUES = 10
RECENT = 5
NODES_PER_PAGE = 50


@site_view
def home(request: HttpRequest) -> HttpResponse:
    names = Cluster.objects.visible_to(request.user).values_list("name", flat=True)[:2]
    if len(names) == 1:
        return redirect("overview", names[0])
    return redirect("add") if not names and request.user.is_superuser else clusters(request)


@site_view
def clusters(request: HttpRequest) -> HttpResponse:
    visible = list(Cluster.objects.visible_to(request.user).order_by("name"))
    roots = {root.cluster_id: root for root in Queue.objects.filter(cluster__in=visible, path="root")}
    rows = []
    for cluster in visible:
        root, scheduler = roots.get(cluster.pk) or Queue(), cluster.scheduler
        share = root.partitions.get(scheduler.default_partition) or next(iter(root.partitions.values()), Share())
        rows.append((cluster, root, Figures.of(share, scheduler.memory)._replace(guaranteed=0)))
    rows.sort(key=lambda row: (not row[0].is_stale, row[1].waiting_since or timezone.now()))
    return render(request, "clusters/list.html", {"rows": rows})


@site_view
def add(request: HttpRequest) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied("Only admins can add clusters.")
    action = request.POST.get("action")
    connect = ConnectForm(request.POST if action in ("test", "connect") else None, auto_id="connect-%s")
    connect.fields["name"].required = action != "test"
    upload = ImportForm(request.POST, request.FILES) if action == "import" else ImportForm()
    with telling_failures(request):
        if action == "examples":
            add_examples()
            return redirect("clusters")
        if connect.is_valid():
            data, credentials = connect.cleaned_data, connect.credentials()
            urls = [clean_url(url) for url in words_of(data["address"]) or [""]]
            if action == "connect":
                return redirect(
                    "overview",
                    setup.add_live(data["name"], urls, credentials, request.user, allow_apply=data["allow_apply"]),
                )
            kind, identity = setup.discover(urls, credentials)
            edits = "Drafts can be applied through its API." if identity.writable else "Drafts are exported as files."
            messages.success(request, f"{get_scheduler(kind).title} {identity.release} answers. {edits}")
        if upload.is_valid():
            data = upload.cleaned_data
            cluster = setup.add_planned(data["name"], data["config"], [upload.size()], {}, request.user)
            recompute(cluster)
            return redirect("queues", cluster)
    return render(request, "clusters/add.html", {"connect": connect, "upload": upload})


@cluster_view
def overview(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    lens, present = Lens(cluster, request.GET), cluster.queues.present()
    rows = present.filter(Q(path="root") | Q(type="leaf", waiting_count__gt=0)).values_list(*COLUMNS)
    waiting = {row[0]: lens.standing(row, where_it_waits=row[0] != "root") for row in rows}
    root = waiting.pop("root", None)
    worst = sorted(waiting.values(), key=lambda queue: queue.urgency)[:WORST_QUEUES]
    alike = cluster.applications.filter(
        queue=OuterRef("path"), reason=OuterRef("waiting_reason"), waiting_since__isnull=False
    )
    oldest = Subquery(alike.order_by("waiting_since").values("waiting")[:1])
    why = dict(present.filter(path__in=[queue.path for queue in worst]).values_list("path", oldest))
    applied = cluster.versions.filter(status=ConfigVersion.Status.APPLIED).defer(*ConfigVersion.LARGE_FIELDS)
    return show(
        request,
        cluster,
        "clusters/overview.html",
        lens=lens,
        left_stopped=left_stopped(cluster),
        root=root,
        free=max(root.figures.maximum - root.figures.used, 0) if root else 0,
        bars=[figures._replace(guaranteed=0) for figures in lens.all_figures(root.share)] if root else [],
        worst=[(queue, why.get(queue.path)) for queue in worst],
        queue_count=len(waiting),
        starved=sum(queue.status == "starved" for queue in waiting.values()),
        recent=applied.order_by("-applied_at")[:RECENT],
    )


@cluster_view
def nodes(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    found = cluster.nodes.order_by("name")
    for term in request.GET.get("search", "")[:200].split():
        found = found.filter(Q(name__icontains=term) | Q(rack=term) | Q(partition=term) | Q(state__iexact=term))
    page = Paginator(found, NODES_PER_PAGE).get_page(request.GET.get("page"))
    main = (cluster.scheduler.memory, cluster.scheduler.cores)
    rows = [
        (node, [Figures.of(Share(used=node.used, ceiling=node.capacity), resource) for resource in main])
        for node in page
    ]
    return show(request, cluster, "clusters/nodes.html", page=page, rows=rows)


@require_POST
@cluster_view
def retry(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Brings forward only a sync that failed, so that nobody can hurry a scheduler that answers."""
    if cluster.sync_error:
        cluster.update(sync_due_at=timezone.now())
    messages.success(request, "Asking the scheduler again.")
    return redirect("overview", cluster)
