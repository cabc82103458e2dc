"""The Celery tasks. The database knows what is due, so a lost message or a killed worker only delays it."""

import logging
import threading
from datetime import timedelta
from typing import Any

from celery import Task
from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal, receiver
from django.utils import timezone
from kombu.exceptions import OperationalError

from scheduler_ui.celery import app
from scheduler_ui.clusters.changes import timed
from scheduler_ui.clusters.deletion import purge
from scheduler_ui.clusters.leases import leased, unleased
from scheduler_ui.clusters.models import Cluster, EarlierText, Replay, TimedChange
from scheduler_ui.clusters.models.cluster import inputs_changed
from scheduler_ui.clusters.notices import delivery
from scheduler_ui.clusters.replays import launching
from scheduler_ui.clusters.sync.poll import sync
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.clusters.sync.schedule import due_for_sync

logger = logging.getLogger(__name__)

MESSAGE_LIFE_SECONDS = 10  # Work that is still due after that has been sent again.
EXAMPLE_REFRESH_INTERVAL = timedelta(hours=1)

example_outdated = Signal()  # Sent when an example cluster needs its activity brought up to the present.


def _to_purge() -> QuerySet[Cluster]:
    return Cluster.including_deleted.filter(is_deleted=True)


def _planned_with_due_changes() -> QuerySet[Cluster]:
    return Cluster.objects.planned().filter(pk__in=TimedChange.objects.due().values("cluster"))


def _with_expired_rows() -> QuerySet[Cluster]:
    has_texts = Q(pk__in=EarlierText.objects.expired().values("cluster"))
    has_replays = Q(pk__in=Replay.objects.expired().values("cluster"))
    return Cluster.objects.filter(has_texts | has_replays)


def _examples_to_refresh() -> QuerySet[Cluster]:
    return Cluster.objects.planned().filter(is_example=True, sync_due_at__lte=timezone.now())


@app.task
def recompute_cluster(cluster_id: int) -> None:
    """Recomputes a cluster until it is up to date. A task for a later edit would find the cluster leased."""
    due = Cluster.objects.recomputing().filter(pk=cluster_id)
    while due.exists():
        with leased(due) as cluster:
            if cluster is None:
                return
            recompute(cluster)


@app.task
def sync_cluster(cluster_id: int) -> None:
    with leased(due_for_sync().filter(pk=cluster_id)) as cluster:
        if cluster:
            timed.cancel_if_late(cluster)
            sync(cluster)
            if not cluster.sync_error:  # A timed change is merged into a config that we have just read.
                timed.run_due(cluster)


@app.task
def run_timed_changes(cluster_id: int) -> None:
    with leased(_planned_with_due_changes().filter(pk=cluster_id)) as cluster:
        if cluster:
            timed.run_due(cluster)


@app.task
def purge_cluster(cluster_id: int) -> None:
    with leased(_to_purge().filter(pk=cluster_id)) as cluster:
        if cluster:
            purge(cluster)


@app.task
def forget_expired(cluster_id: int) -> None:
    """Deletes a cluster's old replays, and the earlier texts of its drafts."""
    EarlierText.objects.expired().filter(cluster=cluster_id).delete()
    Replay.objects.expired().filter(cluster=cluster_id).delete()


@app.task
def refresh_example(cluster_id: int) -> None:
    with leased(_examples_to_refresh().filter(pk=cluster_id)) as cluster:
        if cluster:
            cluster.update(sync_due_at=timezone.now() + EXAMPLE_REFRESH_INTERVAL)
            example_outdated.send(Cluster, cluster=cluster)


@app.task
def run_replay(replay_id: int) -> None:
    """Runs a replay under a lease of its own, so that its cluster goes on syncing."""
    with leased(launching.due_replays().filter(pk=replay_id)) as replay:
        if replay:
            launching.run(replay)


@app.task
def tell_receiver(receiver_id: int) -> None:
    """Sends a receiver its notices under a lease of its own, so that a dead one holds up nothing else."""
    with leased(delivery.due_receivers().filter(pk=receiver_id)) as notified:
        if notified:
            delivery.take_turn(notified)


def due_work() -> "list[tuple[Task[[int], None], int]]":
    """Returns each task that should run now, with the id of its row. The most overdue sync is first."""
    due: list[tuple[Task[[int], None], QuerySet[Any]]] = [
        (sync_cluster, due_for_sync().order_by("sync_due_at")),
        (run_timed_changes, _planned_with_due_changes()),
        (recompute_cluster, Cluster.objects.recomputing()),
        (purge_cluster, _to_purge()),
        (forget_expired, _with_expired_rows()),
        (refresh_example, _examples_to_refresh()),
        (run_replay, launching.due_replays()),
        (tell_receiver, delivery.due_receivers()),
    ]
    return [(task, pk) for task, rows in due for pk in unleased(rows).values_list("pk", flat=True)]


@app.task
def dispatch() -> None:
    """Sends the work that is due to the Celery workers. Beat runs it every second."""
    for task, row_id in due_work():
        task.apply_async((row_id,), expires=MESSAGE_LIFE_SECONDS)


@receiver(inputs_changed)
def recompute_after_commit(cluster_id: int, **context: Any) -> None:
    """Queues a recompute once an edit is saved. A thread sends it, so that a dead broker cannot hold up the edit."""
    if settings.REDIS_URL:
        transaction.on_commit(threading.Thread(target=_send, args=(cluster_id,), daemon=True).start, robust=True)


def _send(cluster_id: int) -> None:
    try:
        with app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            recompute_cluster.apply_async((cluster_id,), producer=app.amqp.Producer(broker), retry=False)
    except OperationalError as error:
        logger.warning("Redis is unavailable, so the edit of cluster %s waits for beat: %s", cluster_id, error)
