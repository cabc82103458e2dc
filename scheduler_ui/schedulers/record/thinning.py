"""Keeps a record small by merging its most alike parts. Its totals stay exact, and only their timing blurs."""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

from msgspec.structs import replace

from scheduler_ui.schedulers.record import Demand, Record, Stretch, Wait, part_between
from scheduler_ui.schedulers.resources import Resources, total

MAX_STRETCHES = 64
MAX_WAITS = 32
KEPT_SHARE = 0.75  # Thinning leaves room, so that it is not due again at the next sync.

T = TypeVar("T")
Cost = Callable[[T, T], float | None]  # How much merging two neighbours would blur. None if they must stay apart.


def thin(record: Record, counted_until: int | None) -> None:
    """Merges parts of the record, but none across `counted_until`, so that the sums on either side of it stay."""
    boundary = counted_until or 0
    if len(record.stretches) > 1:
        record.stretches = _thin_stretches(record.stretches, boundary)
    if len(record.waits) > MAX_WAITS:
        record.waits = _thin_waits(record, boundary)


def _merge_cheapest(items: list[T], limit: int, cost: Cost[T], merge: Callable[[T, T], T]) -> list[T]:
    """Returns the items, with neighbours merged if there are more than `limit`."""
    if len(items) <= limit:
        return items
    while (surplus := len(items) - int(limit * KEPT_SHARE)) > 0:
        costs = [(cost(first, second), index) for index, (first, second) in enumerate(pairwise(items))]
        candidates = sorted((amount, index) for amount, index in costs if amount is not None)
        if not candidates:
            break
        # Costs change as neighbours merge, so one round takes only from the cheaper half.
        chosen = {index for _, index in candidates[: min(surplus, len(candidates) // 2 + 1)]}
        merged: list[T] = []
        index = 0
        while index < len(items):
            merged.append(merge(items[index], items[index + 1]) if index in chosen else items[index])
            index += 2 if index in chosen else 1
        items = merged
    return items


def _thin_stretches(stretches: list[Stretch], boundary: int) -> list[Stretch]:
    joined: list[Stretch] = []
    for whole in stretches:
        for stretch in _split_stretch(whole, boundary) if whole.start < boundary < whole.end else (whole,):
            if joined and stretch.start != boundary and _is_continued(joined[-1], stretch):
                stretch = _merge_stretches(joined.pop(), stretch)
            joined.append(stretch)

    def cost(first: Stretch, second: Stretch) -> float | None:
        if first.queue != second.queue or first.start < boundary < second.end:
            return None
        return _misplaced_container_seconds(first, second)

    return _merge_cheapest(joined, MAX_STRETCHES, cost, _merge_stretches)


def _split_stretch(stretch: Stretch, time: int) -> tuple[Stretch, Stretch]:
    before = {name: part_between(amount, stretch, stretch.start, time) for name, amount in stretch.used.items()}
    after = {name: amount - before[name] for name, amount in stretch.used.items()}
    return replace(stretch, end=time, used=before), replace(stretch, start=time, used=after, pods_ended=0)


def _is_continued(first: Stretch, second: Stretch) -> bool:
    is_same = first.demand == second.demand and first.queue == second.queue
    return is_same and first.demand is not None and first.end == second.start and not second.pods_ended


def _misplaced_container_seconds(first: Stretch, second: Stretch) -> float:
    """Returns about how many container-seconds, held or asked for, would move to another time if these were merged."""
    one = first.demand or Demand()
    other = second.demand or Demand()
    step = abs(one.containers - other.containers) + abs(one.requests - other.requests) + 1
    shorter = min(first.end - first.start, second.end - second.start)
    pause = second.start - first.end
    return step * shorter + (one.containers + other.containers + 1) * pause


def _merge_stretches(first: Stretch, second: Stretch) -> Stretch:
    demand = first.demand or second.demand
    if first.demand and second.demand and first.demand != second.demand:
        demand = _mean_demand(first.demand, first.end - first.start, second.demand, second.end - second.start)
    used = total([first.used, second.used])
    return Stretch(first.start, second.end, first.queue, used, demand, first.pods_ended + second.pods_ended)


def _mean_demand(one: Demand, one_weight: int, other: Demand, other_weight: int) -> Demand:
    return Demand(
        held=_mean_resources(one.held, one_weight, other.held, other_weight),
        containers=_mean(one.containers, one_weight, other.containers, other_weight),
        asked=_mean_resources(one.asked, one_weight, other.asked, other_weight),
        requests=_mean(one.requests, one_weight, other.requests, other_weight),
        priority=one.priority,
    )


def _mean_resources(one: Resources, one_weight: int, other: Resources, other_weight: int) -> Resources:
    return {name: _mean(one.get(name, 0), one_weight, other.get(name, 0), other_weight) for name in one | other}


def _mean(one: int, one_weight: int, other: int, other_weight: int) -> int:
    return round((one * one_weight + other * other_weight) / (one_weight + other_weight))


def _thin_waits(record: Record, boundary: int) -> list[Wait]:
    def kind(wait: Wait) -> tuple[str, str, bool, bool]:
        return wait.queue, wait.reason, record.is_before_start(wait), wait.start < boundary

    def cost(first: Wait, second: Wait) -> float | None:
        return second.end - first.start - first.seconds - second.seconds if kind(first) == kind(second) else None

    def merge(first: Wait, second: Wait) -> Wait:
        return replace(first, end=second.end, seconds=first.seconds + second.seconds)

    waits = []
    for wait in record.waits:
        if wait.start < boundary < wait.end:
            before = part_between(wait.seconds, wait, wait.start, boundary)
            waits.append(replace(wait, end=boundary, seconds=before))
            waits.append(replace(wait, start=boundary, seconds=wait.seconds - before))
        else:
            waits.append(wait)
    waits.sort(key=lambda wait: (kind(wait), wait.start))
    return sorted(_merge_cheapest(waits, MAX_WAITS, cost, merge), key=lambda wait: wait.start)
