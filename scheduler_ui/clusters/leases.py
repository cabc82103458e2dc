"""Gives each cluster, replay and receiver to one worker at a time. A killed worker's lease runs out."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TypeVar

from django.db import DatabaseError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from scheduler_ui.clusters.models import Cluster, Receiver, Replay

LEASE = timedelta(seconds=12)
CLOCK_SKEW = timedelta(seconds=10)  # How far the clocks of two machines may differ.

Row = TypeVar("Row", Cluster, Receiver, Replay)


class LeaseLost(Exception):
    """Another worker has taken over the work, or the work is no longer wanted."""


def unleased(rows: QuerySet[Row]) -> QuerySet[Row]:
    """Returns those of the rows that no worker holds. A lease from before the clock was set back is void."""
    now = timezone.now()
    return rows.exclude(leased_until__gt=now, leased_until__lte=now + LEASE + CLOCK_SKEW)


@contextmanager
def leased(candidate: QuerySet[Row]) -> Iterator[Row | None]:
    """Leases the one row that `candidate` matches, for the block. Yields None if there is none or it is taken."""
    lease = uuid.uuid4()
    row = _claim(unleased(candidate), lease)
    if row is None:
        yield None
        return
    # Not through the default manager, which hides deleted clusters.
    ours = QuerySet[Row](candidate.model).filter(pk=row.pk, lease=lease)
    done = threading.Event()
    if not connection.in_atomic_block:  # Otherwise the row stays locked, and no other connection can take or renew it.
        threading.Thread(target=_keep_renewing, args=(ours, lease, done), daemon=True).start()
    try:
        with suppress(LeaseLost, Cluster.DoesNotExist):
            yield row
    finally:
        done.set()
    # Not reached after an error, so that work which keeps failing is retried only once for each lease.
    ours.update(lease=None, leased_until=timezone.now())


@contextmanager
def holding_lease(cluster: Cluster) -> Iterator[None]:
    """Runs the block in a transaction, with the cluster locked and reloaded. Raises `LeaseLost` if it is not ours."""
    lease = cluster.lease
    with transaction.atomic():
        cluster.lock()
        if cluster.lease != lease:
            raise LeaseLost
        yield
        cluster.update(leased_until=timezone.now() + LEASE)  # It could not be renewed while the row was locked.


def _claim(candidate: QuerySet[Row], lease: uuid.UUID) -> Row | None:
    """Puts our lease on the row that `candidate` matches, and returns it."""
    with transaction.atomic():
        # A locked row is skipped, so that one cluster's long transaction does not hold up every thread sent to it.
        row = candidate.select_for_update(no_key=True, skip_locked=True).first()
        if row:
            row.lease = lease
            row.leased_until = timezone.now() + LEASE
            row.save(update_fields=["lease", "leased_until"])
        return row


def _keep_renewing(ours: QuerySet[Row], lease: uuid.UUID, done: threading.Event) -> None:
    while not done.wait(LEASE.total_seconds() / 4):
        with suppress(DatabaseError):
            _claim(ours, lease)
        connection.close()
