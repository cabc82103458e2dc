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
    if not (candidate & unleased()).update(lease=lease, leased_until=timezone.now() + LEASE):
        yield None
        return
    done = threading.Event()
    threading.Thread(target=_renew, args=(lease, done), daemon=True).start()
    try:
        with suppress(LeaseLost, Cluster.DoesNotExist):
            yield Cluster.objects.get(lease=lease)
    finally:
        done.set()
    # Not reached after an error, so that work which keeps failing is retried at the pace of leases.
    Cluster.objects.filter(lease=lease).update(lease=None, leased_until=timezone.now())


@contextmanager
def holding_lease(cluster: Cluster) -> Iterator[None]:
    """A transaction on the reloaded cluster, entered only if its lease is still ours."""
    lease = cluster.lease
    with transaction.atomic():
        cluster.lock()
        if cluster.lease != lease:
            raise LeaseLost
        yield


def _renew(lease: uuid.UUID, done: threading.Event) -> None:
    while not done.wait(LEASE.total_seconds() / 4):
        with suppress(DatabaseError):
            Cluster.objects.filter(lease=lease).update(leased_until=timezone.now() + LEASE)
        connection.close()
