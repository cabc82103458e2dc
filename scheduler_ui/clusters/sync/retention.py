"""Deletes the history that a cluster no longer keeps."""

import time
from datetime import datetime, timedelta

from scheduler_ui.clusters.batches import delete_in_batches
from scheduler_ui.clusters.leases import holding_lease
from scheduler_ui.clusters.models import Cluster, UsageCounters, UsageSample
from scheduler_ui.clusters.usage import samples, sums
from scheduler_ui.schedulers.record import to_datetime

INTERVAL = timedelta(hours=1)
DELAY_AFTER_CLOCK_JUMP = timedelta(days=1)
SUMMING_SECONDS = 2  # How long a sync may add up totals before it leaves the rest to the next one.


def postpone_after_clock_jump(cluster: Cluster, now: datetime) -> None:
    """Puts retention off for a day if `now` is far from the last sync, in either direction.

    A clock that jumps ahead makes all history look old. We cannot tell that from an outage, so both count.
    """
    if cluster.synced_at and abs(now - cluster.synced_at) > INTERVAL + cluster.stale_after:
        cluster.update(retention_due_at=now + DELAY_AFTER_CLOCK_JUMP)


def delete_old_history(cluster: Cluster, now: datetime) -> None:
    """Thins the samples, and deletes what ended more than `keep_days` ago, and totals older than `keep_months`."""
    samples.thin(cluster, now)
    cutoff = now - timedelta(days=cluster.keep_days)
    delete_in_batches(UsageSample.objects.filter(queue__in=cluster.queues.all(), end__lt=cutoff))
    old_applications = cluster.applications.filter(submitted_at__lt=cutoff, dropped_at__lt=cutoff)
    delete_in_batches(old_applications.filter(needs_counting=False))  # The totals lack the others.
    delete_in_batches(cluster.queues.filter(removed_at__lt=cutoff))
    _delete_counters_without_a_queue(cluster)
    _delete_old_totals(cluster, now)
    has_all_sums = sums.add_missing(cluster, now, time.monotonic() + SUMMING_SECONDS)
    cluster.record_change(retention_due_at=now + INTERVAL if has_all_sums else now)


def _delete_counters_without_a_queue(cluster: Cluster) -> None:
    """Keeps `/metrics` from growing with every queue that is long gone, and every name that a user mistyped."""
    counters = UsageCounters.objects.filter(cluster=cluster).first()
    paths = set(cluster.queues.values_list("path", flat=True))
    if counters and not paths.issuperset(counters.amounts):
        counters.amounts = {path: counts for path, counts in counters.amounts.items() if path in paths}
        with holding_lease(cluster):
            counters.save()


def _delete_old_totals(cluster: Cluster, now: datetime) -> None:
    cutoff = cluster.totals_kept_from(now)
    delete_in_batches(cluster.seen_periods.filter(end__lte=cutoff))
    cluster.seen_periods.filter(start__lt=cutoff).update(start=cutoff)
    delete_in_batches(cluster.usage_sums.filter(start__lt=cutoff))
    delete_in_batches(cluster.usage_hours.filter(start__lt=cutoff))
    delete_in_batches(cluster.demand_days.filter(start__lt=to_datetime(cutoff)))
