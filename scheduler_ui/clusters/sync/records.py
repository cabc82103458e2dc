"""Keeps the applications' records: at each sync, when one vanishes, and for those stored before there were records."""

import time
from collections.abc import Mapping

from django.db.models import QuerySet
from django.utils import timezone

from scheduler_ui.clusters.batches import BATCH_SIZE
from scheduler_ui.clusters.leases import holding_lease
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.application import MAX_QUEUE_BYTES, UNFINISHED, VANISHED, record_columns
from scheduler_ui.clusters.models.fields import indexable
from scheduler_ui.clusters.sync.rows import Row, update_rows
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.record import Record, to_seconds
from scheduler_ui.schedulers.record.pod_events import PodEvent
from scheduler_ui.schedulers.record.updating import SyncTimes, close_record, update_record

BACKFILL_SECONDS = 1  # How long one sync may spend on old applications. The next one goes on with the rest.


def sync_times(cluster: Cluster) -> SyncTimes:
    """Returns the times of a sync that is being stored now."""
    now = to_seconds(timezone.now())
    last_sync = to_seconds(cluster.synced_at) if cluster.synced_at else now
    return SyncTimes(now, min(last_sync, now), cluster.is_stale)


def add_report(record: Record | None, counted_until: int | None, report: live.Application, times: SyncTimes) -> Row:
    """Returns the columns of an application's record, with what its report adds."""
    was_partial = record is not None and record.is_partial
    if report.observation:
        reason = report.waiting.reason if report.waiting else ""
        queue = indexable(report.queue, MAX_QUEUE_BYTES)
        record = update_record(record, report.observation, queue, reason, times, counted_until)
    elif record and record.ended is None:  # The scheduler has begun to hide it from us.
        record = close_record(record, [], times, counted_until)
        record.is_partial = True
    return _columns_after_change(record, counted_until, was_partial, times.now)


def close_records(
    cluster: Cluster, keys: list[str], last_events: Mapping[str, list[PodEvent]], times: SyncTimes
) -> None:
    """Ends the records of those of these applications that had not finished when the scheduler dropped them."""
    vanishing = Application.objects.with_keys(cluster, keys).filter(phase__in=UNFINISHED, record__isnull=False)
    closed = []
    for pk, key, record, counted_until in vanishing.values_list("pk", "key", "record", "counted_until"):
        assert record
        was_partial = record.is_partial
        record = close_record(record, last_events.get(key, []), times, counted_until)
        closed.append(_columns_after_change(record, counted_until, was_partial, times.now) | {"id": pk})
    update_rows(Application, closed)


def _columns_after_change(record: Record | None, counted_until: int | None, was_partial: bool, now: int) -> Row:
    """Returns the columns to write.

    The totals note a partial record at its submission, so one that has become partial must all be counted again.
    A `counted_until` past its end does that.
    """
    if counted_until is not None and record and record.is_partial and not was_partial:
        counted_until = max(now, record.until + 1)
    return record_columns(record) | {"counted_until": counted_until}


def awaiting_backfill(cluster: Cluster) -> QuerySet[Application]:
    return cluster.applications.filter(needs_counting__isnull=True)


def backfill(cluster: Cluster) -> None:
    """Makes records from the documents of some applications that were stored without one, the newest first."""
    deadline = time.monotonic() + BACKFILL_SECONDS
    old = awaiting_backfill(cluster).order_by("-pk")
    while time.monotonic() < deadline and old.exists():
        filled = []
        for row in old.only("cluster", "document", "dropped_at", "queue", "reason", "phase")[:BATCH_SIZE]:
            filled.append(record_columns(_record_from_document(cluster, row)) | {"id": row.pk})
        with holding_lease(cluster):
            update_rows(Application, filled)
            cluster.record_change()


def _record_from_document(cluster: Cluster, row: Application) -> Record | None:
    seen = cluster.scheduler.observe_application(bytes(row.document)) if row.document else None
    if seen is None:
        return None
    seen_at = to_seconds(row.dropped_at or cluster.synced_at or timezone.now())
    times = SyncTimes(seen_at, seen_at, follows_outage=True)
    record = update_record(None, seen, row.queue, row.reason, times, None)
    return close_record(record, [], times, None) if row.phase == VANISHED else record
