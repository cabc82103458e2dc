"""Keeps every queue's mean demand and guarantee for each hour. Demand is what a queue uses plus what it has pending.

The hours are worked out from the samples, and packed into one row a day, so that a report reads few rows.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from django.db.models import Max, Q
from msgspec import Struct
from numpy.typing import NDArray

from scheduler_ui.clusters.models import Cluster, UsageSample
from scheduler_ui.clusters.models.queue import DemandDay
from scheduler_ui.clusters.usage.hours import DAY, HOUR, round_down
from scheduler_ui.clusters.usage.packing import pack, unpack
from scheduler_ui.clusters.usage.samples import mean_until
from scheduler_ui.schedulers.record import to_datetime, to_seconds

HOURS_PER_DAY = 24
RECORDING_INTERVAL = timedelta(minutes=5)
AMOUNT = np.dtype("<f4")

Amounts = NDArray[np.float32]


class PackedDay(Struct):
    """The content of a `DemandDay`. Its two tables have a row of 24 amounts for each queue, with NaN for unknown."""

    queue_ids: list[int]  # In rising order.
    seen_seconds: list[float]
    demand: bytes
    guaranteed: bytes


class DemandHours(NamedTuple):
    """Consecutive hours of some queues. The two tables have a row for each queue, and NaN where it was not seen."""

    start: int  # Of the first hour, in Unix seconds.
    seen_seconds: Amounts
    demand: Amounts
    guaranteed: Amounts


class Piece(NamedTuple):
    """The part of one sample that lies within one hour."""

    queue_id: int
    hour: int  # Of its day.
    seconds: float
    demand: list[float]  # For each of its partition's resources.
    guaranteed: list[int]


def resources_of(cluster: Cluster, partition: str) -> list[str]:
    """Returns memory, cores, and each other resource that a partition has."""
    others = [name for name, amount in cluster.resources.get(partition, {}).items() if amount]
    return list(dict.fromkeys([cluster.scheduler.memory, cluster.scheduler.cores, *others]))


def record_hours(cluster: Cluster, now: datetime) -> None:
    """Works out the hours since the last call, unless that was very recent. It is safe to repeat."""
    last = cluster.demand_days.filter(start__lte=now).aggregate(last=Max("recorded_until"))["last"]
    if last and abs(now - last) < RECORDING_INTERVAL:
        return
    since = _hour_of(min(last, now)) if last else 0
    days = []
    for (partition, day), pieces in _cut_into_hours(cluster, since, now).items():
        days += _build_days(cluster, partition, day, pieces, now)
    DemandDay.objects.bulk_create(
        days,
        update_conflicts=True,
        unique_fields=["cluster", "partition", "resource", "start"],
        update_fields=["recorded_until", "packed"],
    )


def read_demand(
    cluster: Cluster, partition: str, resource: str, queue_ids: Sequence[int], start: datetime, end: datetime
) -> Iterator[DemandHours]:
    """Yields these queues' hours that overlap a period, a day at a time. Days that were not seen are left out."""
    first_hour = _hour_of(start)
    first_day = to_datetime(max(round_down(first_hour, DAY), 0))
    days = cluster.demand_days.filter(partition=partition, resource=resource, start__gte=first_day, start__lt=end)
    wanted_ids = np.array(queue_ids, int)
    for day_start, packed in days.order_by("start").values_list("start", "packed"):
        day = _unpack_day(packed, to_seconds(day_start), wanted_ids)
        skipped = max(first_hour - day.start, 0) // HOUR
        kept = slice(skipped, int(np.ceil((end.timestamp() - day.start) / HOUR)))
        yield DemandHours(
            day.start + skipped * HOUR, day.seen_seconds[kept], day.demand[:, kept], day.guaranteed[:, kept]
        )


def pack_day(queue_ids: list[int], day: DemandHours) -> bytes:
    demand = day.demand.astype(AMOUNT).tobytes()
    guaranteed = day.guaranteed.astype(AMOUNT).tobytes()
    return pack(PackedDay(queue_ids, day.seen_seconds.tolist(), demand, guaranteed))


def _hour_of(time: datetime) -> int:
    return round_down(to_seconds(time), HOUR)


def _cut_into_hours(cluster: Cluster, since: int, now: datetime) -> dict[tuple[str, int], list[Piece]]:
    """Returns the pieces of all samples from `since` on, by partition and the start of their day."""
    samples = UsageSample.objects.filter(
        Q(end=None) | Q(end__gt=to_datetime(since)), queue__in=cluster.queues.all(), mean__isnull=False
    )
    resources: dict[str, list[str]] = {}
    pieces = defaultdict(list)
    columns = ("queue", "partition", "start", "end", "mean", "last_change", "guaranteed")
    for queue_id, partition, start, end, mean, last_change, guaranteed in samples.values_list(*columns).iterator():
        if partition not in resources:
            resources[partition] = resources_of(cluster, partition)
        load = mean_until(end or now, start, mean, last_change) or mean
        demand = [load.used.get(name, 0) + load.pending.get(name, 0) for name in resources[partition]]
        guarantee = [guaranteed.get(name, 0) for name in resources[partition]]
        time = max(start.timestamp(), since)
        until = min(end or now, now).timestamp()
        while time < until:
            day_number, hour = divmod(int(time // HOUR), HOURS_PER_DAY)
            piece_end = min(day_number * DAY + (hour + 1) * HOUR, until)
            pieces[partition, day_number * DAY].append(Piece(queue_id, hour, piece_end - time, demand, guarantee))
            time = piece_end
    return pieces


def _build_days(cluster: Cluster, partition: str, day: int, pieces: list[Piece], now: datetime) -> list[DemandDay]:
    """Returns a day's row for each resource. The hours that have pieces are worked out anew, and the others stay."""
    day_start = to_datetime(day)
    stored = dict(cluster.demand_days.filter(partition=partition, start=day_start).values_list("resource", "packed"))
    earlier_ids = {queue_id for packed in stored.values() for queue_id in unpack(packed, PackedDay).queue_ids}
    queue_ids = sorted(earlier_ids | {piece.queue_id for piece in pieces})

    rows = np.searchsorted(queue_ids, [piece.queue_id for piece in pieces])
    cells = rows * HOURS_PER_DAY + np.array([piece.hour for piece in pieces])
    seconds = np.array([piece.seconds for piece in pieces])
    demands = np.array([piece.demand for piece in pieces])
    guarantees = np.array([piece.guaranteed for piece in pieces])

    def sum_by_cell(values: NDArray[np.float64]) -> NDArray[np.float64]:
        sums = np.bincount(cells, values, len(queue_ids) * HOURS_PER_DAY)
        return sums.reshape(-1, HOURS_PER_DAY).astype(float)

    queue_seconds = sum_by_cell(seconds)
    seen_seconds = queue_seconds.max(axis=0).clip(max=HOUR)
    is_new = seen_seconds > 0
    divisors = np.where(queue_seconds > 0, queue_seconds, np.nan)

    days = []
    for index, resource in enumerate(resources_of(cluster, partition)):
        earlier = _unpack_day(stored.get(resource), day, np.array(queue_ids))
        demand = np.where(is_new, sum_by_cell(demands[:, index] * seconds) / divisors, earlier.demand)
        guaranteed = np.where(is_new, sum_by_cell(guarantees[:, index] * seconds) / divisors, earlier.guaranteed)
        seen = np.where(is_new, seen_seconds, earlier.seen_seconds)
        row = DemandDay(cluster=cluster, partition=partition, resource=resource, start=day_start, recorded_until=now)
        row.packed = pack_day(queue_ids, DemandHours(day, seen, demand, guaranteed))
        days.append(row)
    return days


def _unpack_day(packed: bytes | memoryview | None, start: int, queue_ids: NDArray[np.int64]) -> DemandHours:
    """Returns a stored day, or one that is all unknown, with a row for each of these queues."""
    day = unpack(packed, PackedDay) if packed else PackedDay([], [0] * HOURS_PER_DAY, b"", b"")
    stored_ids = np.array(day.queue_ids, int)
    is_stored = np.isin(queue_ids, stored_ids)
    stored_rows = np.searchsorted(stored_ids, queue_ids[is_stored])

    def unpack_table(stored: bytes) -> Amounts:
        table = np.full((len(queue_ids), HOURS_PER_DAY), np.nan, AMOUNT)
        table[is_stored] = np.frombuffer(stored, AMOUNT).reshape(-1, HOURS_PER_DAY)[stored_rows]
        return table

    return DemandHours(
        start, np.array(day.seen_seconds, AMOUNT), unpack_table(day.demand), unpack_table(day.guaranteed)
    )
