"""Sums each finished week, day and quarter of a day by every dimension.

The sums only save time. Where one is missing, a report reads the hours.
"""

import math
import time
from dataclasses import replace
from datetime import datetime

import numpy as np
from django.db.models import Q, Sum
from django.db.models.functions import Length

from scheduler_ui.clusters.leases import holding_lease
from scheduler_ui.clusters.models import Cluster, UsageSum
from scheduler_ui.clusters.usage.figures import DIMENSIONS, OTHER_TAGS
from scheduler_ui.clusters.usage.hours import DAY, JOB, QUARTER_HOUR, round_down
from scheduler_ui.clusters.usage.reading import SUM_LENGTHS, TotalsReader, hours_outside
from scheduler_ui.clusters.usage.totals import SUBMITTED, UNSEEN, USED, Totals
from scheduler_ui.schedulers.record import to_seconds

MAX_TAGS = 1000  # In a sum and in a report. Many jobs have a tag of their own.
LARGEST_JOBS = 10
MIN_BYTES_TO_SUM = 50_000  # Less than a day of hours is read fast enough if they are smaller than this.


def add_missing(cluster: Cluster, now: datetime, deadline: float = math.inf) -> bool:
    """Stores the sums that are due, and returns whether it was done before a deadline by `time.monotonic`.

    The caller holds the cluster's lease.
    """
    for length in SUM_LENGTHS:
        summed = cluster.usage_sums.filter(dimension=JOB, length=length).values_list("start", flat=True)
        finished = hours_outside(cluster, length, list(summed)).filter(start__lt=round_down(to_seconds(now), length))
        for start, size in list(finished.values_list("rounded").annotate(size=Sum(Length("packed")))):
            if start < cluster.totals_kept_from(now) or (length < DAY and size < MIN_BYTES_TO_SUM):
                continue
            if time.monotonic() > deadline:
                return False
            _store_sums(cluster, start, length)
    return True


def discard(cluster: Cluster, start: int, end: int) -> None:
    """Deletes the sums that hold any of an interval, because its hours have changed."""
    overlaps = Q()
    for length in SUM_LENGTHS:
        overlaps |= Q(length=length, start__gt=start - length, start__lt=end)
    cluster.usage_sums.filter(overlaps).delete()


def limit_tags(totals: Totals, memory: str) -> Totals:
    """Merges all but `MAX_TAGS` tags into one row.

    Half of the places go to the tags that used the most memory, and the rest to those with the most applications.
    """
    if len(totals.keys) <= MAX_TAGS:
        return totals
    is_tag = np.array(totals.keys, object) != OTHER_TAGS
    used = totals.column(USED + memory)
    by_memory = np.lexsort((used, is_tag))
    rank = np.where(is_tag, totals.column(SUBMITTED), -1)
    rank[by_memory[-(MAX_TAGS // 2) :]] = np.inf
    order = by_memory[np.argsort(rank[by_memory], kind="stable")]
    kept = order[-MAX_TAGS:]
    merged = order[:-MAX_TAGS]
    keys = [*(totals.keys[row] for row in kept), OTHER_TAGS]
    amounts = np.vstack([totals.amounts[kept], totals.amounts[merged].sum(axis=0)])
    new_rows = np.full(len(totals.keys), MAX_TAGS)
    new_rows[kept] = np.arange(MAX_TAGS)
    return Totals(keys, totals.measures, amounts, new_rows[totals.wait_rows], totals.waits)


def _store_sums(cluster: Cluster, start: int, length: int) -> None:
    reader = TotalsReader(cluster, start, start + length)
    sums = {dimension: reader.total(dimension) for dimension in DIMENSIONS}
    sums["tag"] = limit_tags(sums["tag"], cluster.scheduler.memory)
    sums[JOB] = _sum_large_jobs(reader)
    rows = [
        UsageSum(cluster=cluster, dimension=dimension, start=start, length=length, packed=totals.pack())
        for dimension, totals in sums.items()
    ]
    with holding_lease(cluster):
        UsageSum.objects.bulk_create(rows)


def _sum_large_jobs(reader: TotalsReader) -> Totals:
    """Returns the use of a period's largest jobs, and of those at its edges, which may be large in a longer one."""
    jobs = reader.total(JOB).only(USED, UNSEEN)
    by_memory = np.argsort(jobs.column(USED + reader.cluster.scheduler.memory))
    kept = {jobs.keys[row] for row in by_memory[-LARGEST_JOBS:]}
    for start in (reader.start, reader.end - QUARTER_HOUR):
        at_edge = TotalsReader(reader.cluster, start, start + QUARTER_HOUR).total(JOB)
        kept.update(at_edge.keys[row] for row in np.flatnonzero(at_edge.amounts.any(axis=1)))
    rows = [row for row, key in enumerate(jobs.keys) if key in kept]
    return replace(jobs, keys=[jobs.keys[row] for row in rows], amounts=jobs.amounts[rows])
