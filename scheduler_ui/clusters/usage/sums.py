"""Sums each finished week, day and quarter of a day by every dimension.

The sums only save time. Where one is missing, a report reads the hours.
"""

from dataclasses import replace
from datetime import datetime

import numpy as np
from django.db.models import Q, Sum
from django.db.models.functions import Length

from scheduler_ui.clusters.leases import holding_lease
from scheduler_ui.clusters.models import Cluster, UsageSum
from scheduler_ui.clusters.usage.figures import DIMENSIONS, OTHER_TAGS
from scheduler_ui.clusters.usage.hours import DAY, JOB, QUARTER_HOUR, round_down
from scheduler_ui.clusters.usage.reading import SUM_LENGTHS, Period, hours_outside
from scheduler_ui.clusters.usage.totals import SUBMITTED, USED, Totals, add_up, with_prefix
from scheduler_ui.schedulers.record import to_seconds

MAX_TAGS = 1000  # In a sum and in a report. Many jobs have a tag of their own.
MAX_LARGEST_JOBS = 50
MIN_BYTES_TO_SUM = 50_000  # Less than a day of hours is read fast enough if they are smaller than this.


def add_missing(cluster: Cluster, now: datetime) -> None:
    """Stores the sums that are due, the shortest first. The caller holds the cluster's lease."""
    for length in SUM_LENGTHS:
        summed = cluster.usage_sums.filter(dimension=JOB, length=length).values_list("start", flat=True)
        finished = hours_outside(cluster, length, list(summed)).filter(start__lt=round_down(to_seconds(now), length))
        for start, size in list(finished.values_list("rounded").annotate(size=Sum(Length("packed")))):
            if start >= cluster.totals_kept_from(now) and (length >= DAY or size >= MIN_BYTES_TO_SUM):
                _store_sums(cluster, start, length)


def discard(cluster: Cluster, start: int, end: int) -> None:
    """Deletes the sums that hold any of an interval, because its hours have changed."""
    overlaps = Q()
    for length in SUM_LENGTHS:
        overlaps |= Q(length=length, start__gt=start - length, start__lt=end)
    cluster.usage_sums.filter(overlaps).delete()


def limit_tags(totals: Totals, memory: str) -> Totals:
    """Merges all but `MAX_TAGS` tags into one row. Those with the most applications stay, then those that used most."""
    if len(totals.keys) <= MAX_TAGS:
        return totals
    is_tag = np.array([key != OTHER_TAGS for key in totals.keys])
    order = np.lexsort((totals.column(USED + memory), totals.column(SUBMITTED), is_tag))
    keys = [OTHER_TAGS] * len(totals.keys)
    for row in order[-MAX_TAGS:].tolist():
        keys[row] = totals.keys[row]
    return add_up([replace(totals, keys=keys)])


def _store_sums(cluster: Cluster, start: int, length: int) -> None:
    period = Period(cluster, start, start + length, step=length)
    sums = {dimension: period.total(dimension) for dimension in DIMENSIONS}
    sums["tag"] = limit_tags(sums["tag"], cluster.scheduler.memory)
    sums[JOB] = _sum_large_jobs(period)
    rows = [
        UsageSum(cluster=cluster, dimension=dimension, start=start, length=length, packed=totals.pack())
        for dimension, totals in sums.items()
    ]
    with holding_lease(cluster):
        UsageSum.objects.bulk_create(rows)


def _sum_large_jobs(period: Period) -> Totals:
    """Returns the use of a period's largest jobs, and of those at its edges, which may be large in a longer one."""
    jobs = period.total(JOB)
    by_memory = np.argsort(jobs.column(USED + period.cluster.scheduler.memory))
    kept = {jobs.keys[row] for row in by_memory[-MAX_LARGEST_JOBS:]}
    for start in (period.start, period.end - QUARTER_HOUR):
        at_edge = Period(period.cluster, start, start + QUARTER_HOUR).total(JOB)
        kept.update(at_edge.keys[row] for row in np.flatnonzero(at_edge.amounts.any(axis=1)))
    rows = [row for row, key in enumerate(jobs.keys) if key in kept]
    columns = list(with_prefix(USED, jobs.measures).values())
    measures = [jobs.measures[column] for column in columns]
    keys = [jobs.keys[row] for row in rows]
    return Totals(keys, measures, jobs.amounts[rows][:, columns], jobs.wait_rows[:0], jobs.waits[:0])
