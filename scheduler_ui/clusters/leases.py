"""One worker at a time for each cluster. A killed worker's lease runs out, and its work is due again."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import DatabaseError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from scheduler_ui.clusters.models import Cluster

LEASE = timedelta(seconds=12)


class LeaseLost(Exception):
    """Another worker has taken over, or the cluster is gone."""


def unleased() -> QuerySet[Cluster]:
    return Cluster.objects.filter(leased_until__lte=timezone.now())


@contextmanager
def leased(candidate: QuerySet[Cluster]) -> Iterator[Cluster | None]:
    """Yields the one cluster that `candidate` matches, or None if there is none or it is taken."""
    lease = uuid.uuid4()
    cluster = _claim(candidate & unleased(), lease)
    if cluster is None:
        yield None
        return
    ours, done = Cluster.objects.filter(pk=cluster.pk, lease=lease), threading.Event()
    if not connection.in_atomic_block:  # Otherwise the row stays locked, and no other connection can take or renew it.
        threading.Thread(target=_renew, args=(ours, lease, done), daemon=True).start()
    try:
        with suppress(LeaseLost, Cluster.DoesNotExist):
            yield cluster
    finally:
        done.set()
    # Not reached after an error, so that work which keeps failing is retried at the pace of leases.
    ours.update(lease=None, leased_until=timezone.now())


@contextmanager
def holding_lease(cluster: Cluster) -> Iterator[None]:
    """A transaction on the reloaded cluster, entered only if its lease is still ours."""
    lease = cluster.lease
    with transaction.atomic():
        cluster.lock()
        if cluster.lease != lease:
            raise LeaseLost
        yield
        cluster.update(leased_until=timezone.now() + LEASE)  # It could not be renewed while the row was locked.


def _claim(candidate: QuerySet[Cluster], lease: uuid.UUID) -> Cluster | None:
    """Skips a locked row, lest one cluster's long transaction hold up every thread that is sent to it."""
    with transaction.atomic():
        if cluster := candidate.select_for_update(no_key=True, skip_locked=True).first():
            cluster.lease, cluster.leased_until = lease, timezone.now() + LEASE
            cluster.save(update_fields=["lease", "leased_until"])
        return cluster


def _renew(ours: QuerySet[Cluster], lease: uuid.UUID, done: threading.Event) -> None:
    while not done.wait(LEASE.total_seconds() / 4):
        with suppress(DatabaseError):
            _claim(ours, lease)
        connection.close()
