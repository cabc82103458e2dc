"""Reads the stored totals of a period: whole weeks and days from their sums, and the rest from the hours."""

import math
from bisect import bisect_right
from collections.abc import Collection

from django.db.models import F, QuerySet

from scheduler_ui.clusters.models import Cluster, UsageHour
from scheduler_ui.clusters.usage.hours import DAY, HOUR, QUARTER_HOUR, WEEK, Hour, round_down, steps_between
from scheduler_ui.clusters.usage.totals import Totals, add_up

MAX_STEPS = 400


class Period:
    """A cluster's totals between two times, cut into the steps of a chart. Step N lies between edges N and N + 1."""

    def __init__(self, cluster: Cluster, start: int, end: int, step: int | None = None) -> None:
        self.cluster = cluster
        self.start = start
        self.end = end
        self.step = step or _step_for(end - start)
        self.edges = [start, *(cut for _, cut in steps_between(start, end, self.step))]
        self._hours: dict[frozenset[int], list[Hour]] = {}  # By the days that they leave out.

    def total(self, dimension: str) -> Totals:
        return add_up([totals for _, totals in self.read(dimension)])

    def read(self, dimension: str) -> list[tuple[int, Totals]]:
        """Returns tables that add up to the period, each with the number of the step in which it lies."""
        parts = []
        days_read: set[int] = set()
        for length in (WEEK, DAY):
            if length > self.step:
                continue
            sums = self.cluster.usage_sums.filter(dimension=dimension, length=length)
            inside = sums.filter(start__range=(self.start, self.end - length)).exclude(start__in=days_read)
            for start, packed in inside.values_list("start", "packed"):
                parts.append((start, Totals.unpack(packed)))
                days_read.update(range(start, start + length, DAY))
        for hour in self._read_hours_outside(frozenset(days_read)):
            for start, end in steps_between(max(hour.start, self.start), min(hour.start + HOUR, self.end), self.step):
                parts.append((start, hour.totals(dimension, start, end)))
        return [(bisect_right(self.edges, start) - 1, totals) for start, totals in parts]

    def _read_hours_outside(self, days: frozenset[int]) -> list[Hour]:
        if days not in self._hours:
            rows = hours_outside(self.cluster, DAY, days)
            self._hours[days] = read_hours(rows.filter(start__gte=round_down(self.start, HOUR), start__lt=self.end))
        return self._hours[days]


def hours_outside(cluster: Cluster, length: int, starts: Collection[int]) -> QuerySet[UsageHour]:
    """Returns the cluster's hours, except for those in the days or weeks that begin at `starts`."""
    return cluster.usage_hours.alias(rounded=F("start") - F("start") % length).exclude(rounded__in=starts)


def read_hours(rows: QuerySet[UsageHour]) -> list[Hour]:
    return [Hour.unpack(start, packed) for start, packed in rows.values_list("start", "packed")]


def _step_for(seconds: int) -> int:
    if seconds <= 6 * HOUR:
        return QUARTER_HOUR
    if seconds <= 2 * DAY:
        return HOUR
    if seconds <= 5 * WEEK:
        return DAY
    return WEEK * math.ceil(seconds / WEEK / MAX_STEPS)
