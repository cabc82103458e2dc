"""Records when we saw a cluster and how large it was, so that a report can say how much of its period it knows."""

from datetime import datetime

import numpy as np

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.usage.hours import HOUR
from scheduler_ui.clusters.usage.totals import Array
from scheduler_ui.schedulers.record import to_seconds
from scheduler_ui.schedulers.resources import total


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
    capacity = total(cluster.resources.values())
    # A cluster that scales all the time would need a row for each sync, so a row under an hour takes the mean.
    if last is None or (last.capacity != capacity and last.end - last.start >= HOUR):
        cluster.seen_periods.create(start=start, end=end, capacity=capacity)
        return
    weight = (end - start) / (end - last.start)
    for resource in capacity.keys() | last.capacity.keys():
        mean = last.capacity.get(resource, 0)
        last.capacity[resource] = mean + round((capacity.get(resource, 0) - mean) * weight)
    last.end = end
    last.save()


def seen_in_steps(cluster: Cluster, edges: list[int]) -> tuple[Array, dict[str, Array]]:
    """Returns the seconds that were seen between each two edges, and the capacity-seconds in them by resource."""
    known_until = to_seconds(cluster.counted_at) if cluster.counted_at else 0
    times = np.minimum(edges, known_until)
    stored = cluster.seen_periods.filter(end__gt=edges[0], start__lt=edges[-1])
    periods = list(stored.values_list("start", "end", "capacity"))
    starts = np.array([start for start, _, _ in periods], float)
    ends = np.array([end for _, end, _ in periods], float)
    seconds = np.diff(np.clip(times[:, np.newaxis], starts, ends), axis=0)  # A row for each step.
    capacities = [capacity for _, _, capacity in periods]
    capacity_seconds = {}
    for resource in set().union(*capacities):
        sizes = np.array([capacity.get(resource, 0) for capacity in capacities], float)
        capacity_seconds[resource] = (seconds * sizes).sum(axis=1)
    return seconds.sum(axis=1), capacity_seconds
