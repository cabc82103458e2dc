"""Records when we saw a cluster and how large it was, so that a report can say how much of its period it knows."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from operator import itemgetter
from typing import NamedTuple

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.usage.hours import HOUR
from scheduler_ui.schedulers.record import to_datetime, to_seconds
from scheduler_ui.schedulers.resources import total


class Seen(NamedTuple):
    """How much of an interval was seen, and what the cluster could have run in that time."""

    seconds: int
    capacity_seconds: dict[str, float]


def record_sync(cluster: Cluster, now: datetime) -> None:
    """Marks the time since the previous sync as seen, unless it was an outage. Call it before `synced_at` moves."""
    if cluster.synced_at and now - cluster.synced_at <= cluster.stale_after:
        mark_seen(cluster, cluster.synced_at, now)


def mark_seen(cluster: Cluster, since: datetime, until: datetime) -> None:
    """Marks a period as seen, with the size that the cluster has now."""
    start = to_seconds(since)
    end = to_seconds(until)
    last = cluster.seen_periods.filter(end__gte=start, start__lt=end).order_by("end").last()
    if last:
        start = last.end  # It is later than `since` if the clock was set back.
    if start >= end:
        return
    capacity = {resource: float(amount) for resource, amount in total(cluster.resources.values()).items()}
    # A cluster that scales all the time would need a row for each sync, so a row under an hour takes the mean.
    if last is None or (last.capacity != capacity and last.end - last.start >= HOUR):
        cluster.seen_periods.create(start=start, end=end, capacity=capacity)
        return
    weight = (end - start) / (end - last.start)
    for resource in capacity.keys() | last.capacity.keys():
        mean = last.capacity.get(resource, 0)
        last.capacity[resource] = mean + (capacity.get(resource, 0) - mean) * weight
    last.end = end
    last.save()


def first_seen(cluster: Cluster) -> datetime | None:
    """Returns when the earliest seen period that is still kept began."""
    start = cluster.seen_periods.order_by("end").values_list("start", flat=True).first()
    return None if start is None else to_datetime(start)


class Coverage:
    """The parts of a period that were seen. It answers for any interval within that period."""

    def __init__(self, cluster: Cluster, start: int, end: int) -> None:
        stored = cluster.seen_periods.filter(end__gt=start, start__lt=end).order_by("end")
        self._periods = list(stored.values_list("start", "end", "capacity"))
        self._counted_until = to_seconds(cluster.counted_at) if cluster.counted_at else 0

    def seen(self, start: int, end: int) -> Seen:
        """Returns what was seen of an interval. Time that the totals do not reach yet is left out."""
        seconds = 0
        capacity_seconds: dict[str, float] = defaultdict(float)
        for first, last, capacity in self._periods_within(start, min(end, self._counted_until)):
            seconds += last - first
            for resource, amount in capacity.items():
                capacity_seconds[resource] += amount * (last - first)
        return Seen(seconds, dict(capacity_seconds))

    def gaps(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Yields the start and end of each part of an interval that was not seen."""
        time = start
        for first, last, _ in self._periods_within(start, end):
            if time < first:
                yield time, first
            time = last
        if time < end:
            yield time, end

    def _periods_within(self, start: int, end: int) -> Iterator[tuple[int, int, dict[str, float]]]:
        """Yields the seen periods in order, each cut to fit the interval."""
        time = start
        skipped = bisect_right(self._periods, start, key=itemgetter(1))
        for first, last, capacity in self._periods[skipped:]:
            if max(first, time) >= end:
                return
            yield max(first, time), min(last, end), capacity  # They can overlap if the clock was set back.
            time = last
