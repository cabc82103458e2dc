"""Sums each finished day's hours by every dimension. The sums only save time: without them, reports read the hours."""

from dataclasses import replace

import numpy as np
from django.db.models import F, QuerySet

from scheduler_ui.clusters.leases import holding_lease
from scheduler_ui.clusters.models import Cluster, UsageDay, UsageHour
from scheduler_ui.clusters.usage.figures import OTHER_TAGS
from scheduler_ui.clusters.usage.hours import DAY, JOB, QUARTER_HOUR, Hour, round_down
from scheduler_ui.clusters.usage.totals import SUBMITTED, USED, Totals, add_up, with_prefix

MAX_TAGS = 1000  # In a day's sum and in a report. Many jobs have a tag of their own.
MAX_LARGEST_JOBS = 50


def hours_outside(cluster: Cluster, days: list[int]) -> QuerySet[UsageHour]:
    """Returns the cluster's hours, annotated with their `day`, except for those of these days."""
    return cluster.usage_hours.annotate(day=F("start") - F("start") % DAY).exclude(day__in=days)


def read_hours(rows: QuerySet[UsageHour]) -> list[Hour]:
    return [Hour.unpack(start, packed) for start, packed in rows.values_list("start", "packed")]


def sum_finished_days(cluster: Cluster, now: int) -> None:
    """Stores the sums of each day before today that lacks them. The caller holds the cluster's lease."""
    summed = list(cluster.usage_days.filter(dimension=JOB).values_list("start", flat=True))
    unsummed = hours_outside(cluster, summed).filter(start__lt=round_down(now, DAY))
    for day in list(unsummed.values_list("day", flat=True).distinct()):
        rows = [
            UsageDay(cluster=cluster, dimension=dimension, start=day, packed=totals.pack())
            for dimension, totals in _sum_day(cluster, day).items()
        ]
        with holding_lease(cluster):
            UsageDay.objects.bulk_create(rows)


def limit_tags(totals: Totals, memory: str) -> Totals:
    """Merges all but `MAX_TAGS` tags into one row. Those with the most applications stay, then those that used most."""
    if len(totals.keys) <= MAX_TAGS:
        return totals
    order = np.lexsort((totals.column(USED + memory), totals.column(SUBMITTED)))
    ranked = [row for row in order.tolist() if totals.keys[row] != OTHER_TAGS]
    keys = [OTHER_TAGS] * len(totals.keys)
    for row in ranked[-MAX_TAGS:]:
        keys[row] = totals.keys[row]
    return add_up([replace(totals, keys=keys)])


def _sum_day(cluster: Cluster, day: int) -> dict[str, Totals]:
    hours = read_hours(cluster.usage_hours.filter(start__gte=day, start__lt=day + DAY))
    memory = cluster.scheduler.memory
    sums = {dimension: _sum_hours(hours, dimension, day, day + DAY) for dimension in ("queue", "user", "type")}
    sums["tag"] = limit_tags(_sum_hours(hours, "tag", day, day + DAY), memory)
    sums[JOB] = _sum_large_jobs(hours, day, memory)
    return sums


def _sum_hours(hours: list[Hour], dimension: str, start: int, end: int) -> Totals:
    return add_up([hour.totals(dimension, start, end) for hour in hours])


def _sum_large_jobs(hours: list[Hour], day: int, memory: str) -> Totals:
    """Returns the use of the day's largest jobs, and of those that ran around midnight, which may be large in all."""
    jobs = _sum_hours(hours, JOB, day, day + DAY)
    kept = {jobs.keys[row] for row in np.argsort(jobs.column(USED + memory))[-MAX_LARGEST_JOBS:]}
    for start in (day, day + DAY - QUARTER_HOUR):
        at_midnight = _sum_hours(hours, JOB, start, start + QUARTER_HOUR)
        kept.update(at_midnight.keys[row] for row in np.flatnonzero(at_midnight.amounts.any(axis=1)))
    rows = [row for row, key in enumerate(jobs.keys) if key in kept]
    columns = list(with_prefix(USED, jobs.measures).values())
    measures = [jobs.measures[column] for column in columns]
    keys = [jobs.keys[row] for row in rows]
    return Totals(keys, measures, jobs.amounts[rows][:, columns], jobs.wait_rows[:0], jobs.waits[:0])
