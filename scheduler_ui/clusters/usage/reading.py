"""Reads the stored totals of a period: as much as possible from the longest sums, and the rest from the hours."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import F, QuerySet

from scheduler_ui.clusters.models import Cluster, UsageHour
from scheduler_ui.clusters.usage.coverage import Coverage
from scheduler_ui.clusters.usage.hours import DAY, HOUR, QUARTER_DAY, WEEK, Hour, round_down, steps_between
from scheduler_ui.clusters.usage.totals import UNSEEN, USED, Totals, add_up, with_prefix

SUM_LENGTHS = (QUARTER_DAY, DAY, WEEK)


class Part(NamedTuple):
    """The totals of a part of a period."""

    start: int
    totals: Totals


class TotalsReader:
    """Reads a cluster's totals between two times."""

    def __init__(self, cluster: Cluster, start: int, end: int) -> None:
        self.cluster = cluster
        self.start = start
        self.end = end
        self._hours: dict[frozenset[int], list[Hour]] = {}  # By the quarters of days that they leave out.

    @cached_property
    def coverage(self) -> Coverage:
        return Coverage(self.cluster, self.start, self.end)

    def total(self, dimension: str) -> Totals:
        return add_up([part.totals for part in self.read(dimension)])

    def read(self, dimension: str, step: int = WEEK) -> list[Part]:
        """Returns parts that add up to the period. None crosses a multiple of `step`, and a long step is fastest."""
        parts = []
        summed: set[int] = set()  # The start of each quarter of a day that `parts` hold.
        for length in reversed(SUM_LENGTHS):
            if length > min(step, self.end - self.start):
                continue
            sums = self.cluster.usage_sums.filter(dimension=dimension, length=length)
            inside = sums.filter(start__range=(self.start, self.end - length)).exclude(start__in=summed)
            for start, packed in inside.values_list("start", "packed"):
                parts.append(Part(start, Totals.unpack(packed)))
                summed.update(range(start, start + length, QUARTER_DAY))
        for hour in self._read_hours_outside(frozenset(summed)):
            for start, end in steps_between(max(hour.start, self.start), min(hour.start + HOUR, self.end), step):
                parts.append(Part(start, hour.totals(dimension, start, end)))
                for gap in self.coverage.gaps(start, end):
                    parts.append(Part(start, _as_unseen(hour.totals(dimension, *gap))))
        return parts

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


def _as_unseen(totals: Totals) -> Totals:
    """Returns the use in these totals under the measures of use that was not seen."""
    used = totals.only(USED)
    return replace(used, measures=[UNSEEN + resource for resource in with_prefix(USED, used.measures)])
