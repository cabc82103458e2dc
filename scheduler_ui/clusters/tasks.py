"""Background work. The database knows what is due, so a lost message or a killed worker only delays it."""

from celery import Task
from django.db.models import F, QuerySet
from django.utils import timezone

from scheduler_ui.celery import app
from scheduler_ui.clusters.leases import leased, unleased
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.recompute import recompute
from scheduler_ui.clusters.sync import sync

MESSAGE_LIFE_SECONDS = 10  # Work that is still due after that has been sent again.


def _to_recompute() -> QuerySet[Cluster]:
    return Cluster.objects.exclude(inputs=F("computed_inputs"))


def _to_sync() -> QuerySet[Cluster]:
    return Cluster.objects.live().filter(sync_due_at__lte=timezone.now())


@app.task
def recompute_cluster(cluster_id: int) -> None:
    with leased(_to_recompute().filter(pk=cluster_id)) as cluster:
        if cluster:
            recompute(cluster)


@app.task
def sync_cluster(cluster_id: int) -> None:
    with leased(_to_sync().filter(pk=cluster_id)) as cluster:
        if cluster:
            sync(cluster)


def due_work() -> "list[tuple[Task[[int], None], int]]":
    """Each task that should run now, with its cluster's id."""
    due = [(recompute_cluster, _to_recompute()), (sync_cluster, _to_sync())]
    return [(task, pk) for task, clusters in due for pk in (clusters & unleased()).values_list("pk", flat=True)]


@app.task
def dispatch() -> None:
    for task, cluster_id in due_work():
        task.apply_async((cluster_id,), expires=MESSAGE_LIFE_SECONDS)
