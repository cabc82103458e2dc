"""Compares each queue's demand with its guarantee over a period, to find those whose guarantee is wrong."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from msgspec import Struct

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.usage.demand import AMOUNT, Amounts, read_demand
from scheduler_ui.clusters.usage.hours import HOUR
from scheduler_ui.schedulers.record import to_datetime

Verdict = Literal["short", "idle", "fits", "unknown", "no_guarantee"]
VERDICTS = get_args(Verdict)

PERCENTILE = 0.95
SHORT_SHARE = 0.5  # A queue is short if it wanted more than its guarantee in more than this share of its hours.
IDLE_SHARE = 0.25  # A queue is idle if the 95th percentile of its demand is below this share of its guarantee.
MIN_HOURS_TO_JUDGE = 3  # The first and the last may have been seen for only a moment.
TOLERANCE = 1.001  # Stored amounts are rounded, and a queue that wants just its guarantee must not count as above it.


class QueueDemand(Struct, gc=False):
    """A queue's demand for one resource, which is use plus pending requests, over the hours in which it was seen."""

    queue: str
    verdict: Verdict
    guaranteed: float  # The mean, if it changed.
    mean: float
    p95: float  # Of the hourly means.
    hours_seen: int
    hours_above: int  # In which the mean demand was above that hour's guarantee.

    @property
    def misfit(self) -> float:
        """How much guarantee a short queue lacks on average, or an idle one hardly ever needs. 0 for the others."""
        if self.verdict == "short":
            return max(self.mean - self.guaranteed, 0)
        return self.guaranteed - self.p95 if self.verdict == "idle" else 0


class HourOfDemand(Struct, gc=False):
    """A queue's mean demand and guarantee over the part of one hour that was seen."""

    start: datetime
    demand: float
    guaranteed: float

    @property
    def is_above(self) -> bool:
        return bool(_is_above(self.demand, self.guaranteed))


class DemandReport(NamedTuple):
    queues: list[QueueDemand]  # In the order of `VERDICTS`, and then by their misfit and their demand.
    seen_seconds: float


class HoursAbove(NamedTuple):
    above: int
    seen: int


def report_demand(cluster: Cluster, partition: str, resource: str, start: datetime, end: datetime) -> DemandReport:
    """Returns the demand of today's queues in a period. Root, and queues that were never seen in it, are left out."""
    paths = dict(cluster.queues.present().order_by("pk").values_list("pk", "path"))
    seen_seconds = 0.0
    queue_seconds = np.zeros(len(paths))
    demand_sums = np.zeros(len(paths))
    guarantee_sums = np.zeros(len(paths))
    hours_seen = np.zeros(len(paths), int)
    hours_above = np.zeros(len(paths), int)
    demand_by_day = []
    for day in read_demand(cluster, partition, resource, list(paths), start, end):
        is_seen = (day.demand >= 0).astype(AMOUNT)  # Every comparison with NaN is false.
        each_hour = np.ones_like(day.seen_seconds)  # Multiplying by it is the fastest way to sum rows.
        seen_seconds += float(day.seen_seconds.sum())
        queue_seconds += is_seen @ day.seen_seconds
        demand_sums += np.fmax(day.demand, 0) @ day.seen_seconds
        guarantee_sums += np.fmax(day.guaranteed, 0) @ day.seen_seconds
        hours_seen += (is_seen @ each_hour).astype(int)
        hours_above += (_is_above(day.demand, day.guaranteed) @ each_hour).astype(int)
        demand_by_day.append(day.demand)
    if not seen_seconds:
        return DemandReport([], 0)

    queue_seconds[queue_seconds == 0] = np.nan
    columns = [
        _rounded(guarantee_sums / queue_seconds),
        _rounded(demand_sums / queue_seconds),
        _rounded(_percentiles(np.concatenate(demand_by_day, axis=1), hours_seen)),
        hours_seen.tolist(),
        hours_above.tolist(),
    ]
    queues = []
    for path, guaranteed, mean, p95, seen, above in zip(paths.values(), *columns, strict=True):
        if seen and path != "root":
            verdict = _judge(guaranteed, p95, seen, above)
            queues.append(QueueDemand(path, verdict, guaranteed, mean, p95, seen, above))
    queues.sort(key=lambda queue: (VERDICTS.index(queue.verdict), -queue.misfit, -queue.mean, queue.queue))
    return DemandReport(queues, seen_seconds)


def list_hours(
    cluster: Cluster, partition: str, resource: str, queue_ids: Sequence[int], start: datetime, end: datetime
) -> dict[int, list[HourOfDemand]]:
    """Returns the hours of a period in which each of these queues was seen, oldest first, by queue id."""
    hours: dict[int, list[HourOfDemand]] = {queue_id: [] for queue_id in queue_ids}
    for day in read_demand(cluster, partition, resource, queue_ids, start, end):
        starts = [to_datetime(day.start + number * HOUR) for number in range(len(day.seen_seconds))]
        for queue_id, *amounts in zip(queue_ids, _rounded(day.demand), _rounded(day.guaranteed), strict=True):
            hours[queue_id] += [hour for hour in map(HourOfDemand, starts, *amounts) if not math.isnan(hour.demand)]
    return hours


def count_hours_above(
    cluster: Cluster, partition: str, resource: str, guarantees: dict[int, int], start: datetime, end: datetime
) -> dict[int, HoursAbove]:
    """Counts the hours in which queues wanted more than these guarantees, by queue id. Unseen queues are left out."""
    limits = np.array(list(guarantees.values()), AMOUNT).reshape(-1, 1)
    above = np.zeros(len(guarantees), int)
    seen = np.zeros(len(guarantees), int)
    for day in read_demand(cluster, partition, resource, list(guarantees), start, end):
        above += _is_above(day.demand, limits).sum(axis=1)
        seen += (day.demand >= 0).sum(axis=1)
    counts = map(HoursAbove, above.tolist(), seen.tolist())
    return {queue_id: count for queue_id, count in zip(guarantees, counts, strict=True) if count.seen}


def _is_above(demand: Amounts | float, guaranteed: Amounts | float) -> Any:
    return demand > guaranteed * TOLERANCE


def _rounded(amounts: np.ndarray) -> list[Any]:
    return amounts.astype(float).round(2).tolist()


def _percentiles(demand: Amounts, hours_seen: np.ndarray) -> Amounts:
    """Returns the percentile of each row by nearest rank, and sorts the rows in place. NumPy's own is far slower."""
    demand.sort(axis=1)  # NaN goes last.
    ranks = np.ceil(hours_seen * PERCENTILE).astype(int)
    return demand[np.arange(len(demand)), ranks - 1]


def _judge(guaranteed: float, p95: float, hours_seen: int, hours_above: int) -> Verdict:
    if not guaranteed:
        return "no_guarantee"
    if hours_seen < MIN_HOURS_TO_JUDGE:
        return "unknown"
    if hours_above / hours_seen > SHORT_SHARE:
        return "short"
    return "idle" if p95 < IDLE_SHARE * guaranteed else "fits"
