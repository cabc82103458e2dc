"""Reads the stored totals of a period: whole days from their sums, and the rest from the hours."""

import math
from bisect import bisect_right

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.usage.days import hours_outside, read_hours
from scheduler_ui.clusters.usage.hours import DAY, HOUR, QUARTER_HOUR, Hour, round_down, steps_between
from scheduler_ui.clusters.usage.totals import Totals

MAX_STEPS = 400


class Period:
    """A cluster's totals between two times, cut into the steps of a chart. Step N lies between edges N and N + 1."""

    def __init__(self, cluster: Cluster, start: int, end: int) -> None:
        self.cluster = cluster
        self.start = start
        self.end = end
        self.step = _step_for(end - start)
        self.edges = [start, *(cut for _, cut in steps_between(start, end, self.step))]
        self._hours: dict[tuple[int, ...], list[Hour]] = {}  # By the days that they leave out.

    def read(self, dimension: str) -> list[tuple[int, Totals]]:
        """Returns tables that add up to the period, each with the number of the step in which it lies."""
        days = self._read_days(dimension) if self.step >= DAY else {}
        parts = list(days.items())
        for hour in self._read_hours_outside(tuple(days)):
            for start, end in steps_between(max(hour.start, self.start), min(hour.start + HOUR, self.end), self.step):
                parts.append((start, hour.totals(dimension, start, end)))
        return [(bisect_right(self.edges, start) - 1, totals) for start, totals in parts]

    def _read_days(self, dimension: str) -> dict[int, Totals]:
        rows = self.cluster.usage_days.filter(dimension=dimension, start__range=(self.start, self.end - DAY))
        return {start: Totals.unpack(packed) for start, packed in sorted(rows.values_list("start", "packed"))}

    def _read_hours_outside(self, days: tuple[int, ...]) -> list[Hour]:
        if days not in self._hours:
            rows = hours_outside(self.cluster, list(days))
            self._hours[days] = read_hours(rows.filter(start__gte=round_down(self.start, HOUR), start__lt=self.end))
        return self._hours[days]


def _step_for(seconds: int) -> int:
    if seconds <= 6 * HOUR:
        return QUARTER_HOUR
    if seconds <= 3 * DAY:
        return HOUR
    return DAY * math.ceil(seconds / DAY / MAX_STEPS)
