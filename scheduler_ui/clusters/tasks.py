"""Background work. The database knows what is due, so a lost message or a killed worker only delays it."""

import logging
import threading
from typing import Any

from celery import Task
from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.dispatch import receiver
from django.utils import timezone
from kombu.exceptions import OperationalError

from scheduler_ui.celery import app
from scheduler_ui.clusters.leases import leased, unleased
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.cluster import inputs_changed
from scheduler_ui.clusters.sync.poll import sync
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.operations.models import Heartbeat

logger = logging.getLogger(__name__)

MESSAGE_LIFE_SECONDS = 10  # Work that is still due after that has been sent again.


def _to_recompute() -> QuerySet[Cluster]:
    return Cluster.objects.exclude(inputs=F("computed_inputs"))


def _to_sync() -> QuerySet[Cluster]:
    return Cluster.objects.live().filter(sync_due_at__lte=timezone.now())


@app.task
def recompute_cluster(cluster_id: int) -> None:
    """Goes on while edits keep coming, since their own messages find the cluster taken."""
    due = _to_recompute().filter(pk=cluster_id)
    while due.exists():
        with leased(due) as cluster:
            if cluster is None:
                return
            recompute(cluster)


@app.task
def sync_cluster(cluster_id: int) -> None:
    with leased(_to_sync().filter(pk=cluster_id)) as cluster:
        if cluster:
            sync(cluster)


def due_work() -> "list[tuple[Task[[int], None], int]]":
    """Each task that should run now, with its cluster's id. The longest overdue comes first."""
    due = [(sync_cluster, _to_sync().order_by("sync_due_at")), (recompute_cluster, _to_recompute())]
    return [(task, pk) for task, clusters in due for pk in (clusters & unleased()).values_list("pk", flat=True)]


@app.task
def dispatch() -> None:
    Heartbeat.record()
    for task, cluster_id in due_work():
        task.apply_async((cluster_id,), expires=MESSAGE_LIFE_SECONDS)


@receiver(inputs_changed)
def recompute_after_commit(cluster_id: int, **context: Any) -> None:
    """Sends from a thread, so that a slow or dead broker can neither delay nor fail the edit."""
    if settings.REDIS_URL:
        transaction.on_commit(threading.Thread(target=_send, args=(cluster_id,), daemon=True).start, robust=True)


def _send(cluster_id: int) -> None:
    try:
        with app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            recompute_cluster.apply_async((cluster_id,), producer=app.amqp.Producer(broker), retry=False)
    except OperationalError as error:
        logger.warning("Redis is unavailable, so the edit of cluster %s waits for beat: %s", cluster_id, error)
