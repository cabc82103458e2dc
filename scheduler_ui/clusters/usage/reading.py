"""Reads the stored totals of a period: as much as possible from the longest sums, and the rest from the hours."""

import math
from bisect import bisect_right
from collections.abc import Collection
from typing import Any

from django.db.models import F, QuerySet

from scheduler_ui.clusters.models import Cluster, UsageHour
from scheduler_ui.clusters.usage.hours import (
    DAY,
    HOUR,
    QUARTER_DAY,
    QUARTER_HOUR,
    WEEK,
    Hour,
    round_down,
    steps_between,
)
from scheduler_ui.clusters.usage.totals import Totals, add_up

SUM_LENGTHS = (QUARTER_DAY, DAY, WEEK)
MAX_STEPS = 400


class Period:
    """A cluster's totals between two times, cut into the steps of a chart. Step N lies between edges N and N + 1."""

    def __init__(self, cluster: Cluster, start: int, end: int, step: int | None = None) -> None:
        self.cluster = cluster
        self.start = start
        self.end = end
        self.step = step or _step_for(end - start)
        self.edges = [start, *(cut for _, cut in steps_between(start, end, self.step))]
        self._hours: dict[frozenset[int], list[Hour]] = {}  # By the quarters of days that they leave out.

    def total(self, dimension: str) -> Totals:
        return add_up([totals for _, totals in self.read(dimension)])

    def read(self, dimension: str) -> list[tuple[int, Totals]]:
        """Returns tables that add up to the period, each with the number of the step in which it lies."""
        parts = []
        summed: set[int] = set()  # The start of each quarter of a day that `parts` hold.
        for length in reversed(SUM_LENGTHS):
            if length > self.step:
                continue
            sums = self.cluster.usage_sums.filter(dimension=dimension, length=length)
            inside = sums.filter(start__range=(self.start, self.end - length)).exclude(start__in=summed)
            for start, packed in inside.values_list("start", "packed"):
                parts.append((start, Totals.unpack(packed)))
                summed.update(range(start, start + length, QUARTER_DAY))
        for hour in self._read_hours_outside(frozenset(summed)):
            for start, end in steps_between(max(hour.start, self.start), min(hour.start + HOUR, self.end), self.step):
                parts.append((start, hour.totals(dimension, start, end)))
        return [(bisect_right(self.edges, start) - 1, totals) for start, totals in parts]

    def _read_hours_outside(self, summed: frozenset[int]) -> list[Hour]:
        if summed not in self._hours:
            rows = hours_outside(self.cluster, QUARTER_DAY, summed)
            self._hours[summed] = read_hours(rows.filter(start__gte=round_down(self.start, HOUR), start__lt=self.end))
        return self._hours[summed]


def hours_outside(cluster: Cluster, length: int, starts: Collection[int]) -> QuerySet[Any]:
    """Returns the cluster's hours, each with its start `rounded` down to a length, unless that is in `starts`."""
    return cluster.usage_hours.annotate(rounded=F("start") - F("start") % length).exclude(rounded__in=starts)


def read_hours(rows: QuerySet[UsageHour]) -> list[Hour]:
    return [Hour.unpack(start, packed) for start, packed in rows.values_list("start", "packed")]


def _step_for(seconds: int) -> int:
    if seconds <= 6 * HOUR:
        return QUARTER_HOUR
    if seconds <= DAY + QUARTER_DAY:
        return HOUR
    if seconds <= WEEK + DAY:
        return QUARTER_DAY
    if seconds <= 32 * DAY:
        return DAY
    return WEEK * math.ceil(seconds / WEEK / MAX_STEPS)
