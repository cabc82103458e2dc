"""Compares the queues of two configs: who gains and who loses, in figures and in words."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.live import NO_LIMIT, Limit
from scheduler_ui.schedulers.model import Queue
from scheduler_ui.schedulers.resources import Resources, excess, format_amount, format_named_amount, format_resources

MAX_LIMITS_NAMED = 3
# The fields of a queue that are compared besides its sizes, each with its name for users.
COMPARED_FIELDS = {
    "type": "type",
    "state": "state",
    "max_applications": "application limit",
    "user_limit_factor": "user limit factor",
    "max_am_share": "AM share",
}

# By path and partition, the live limits that change, each with what it would allow.
ChangedLimits = Mapping[tuple[str, str], list[tuple[Limit, int]]]


class Size(Struct, gc=False):
    guaranteed: Resources
    maximum: Resources


class Change(Struct, gc=False):
    """What a config does to one queue in one partition."""

    path: str
    partition: str
    before: Size | None  # None for a new queue.
    after: Size | None  # None for a removed one.
    also: list[str] = []  # `application limit 2,000 → 1,600`
    limits: list[Limit] = []  # The live queue's limits that would change, with what they would allow.


def changes_between(
    scheduler: Scheduler,
    before: Iterable[Queue],
    after: Iterable[Queue],
    limits: ChangedLimits,
    fields: Mapping[str, str] = COMPARED_FIELDS,
) -> list[Change]:
    """Returns a change for each queue and partition that differs, biggest loss first."""
    old_queues = _by_path_and_partition(before)
    new_queues = _by_path_and_partition(after)
    changes = []
    for path, partition in old_queues | new_queues:
        old = old_queues.get((path, partition))
        new = new_queues.get((path, partition))
        changed_limits = limits.get((path, partition), [])
        if old == new and not changed_limits:
            continue
        change = Change(path, partition, _size(old, partition), _size(new, partition))
        change.limits = [replace(limit, allowed=allowed) for limit, allowed in changed_limits]
        if old and new:
            change.also = list(_describe_other_changes(old, new, partition, fields))
        if change.before == change.after and not change.also:  # Otherwise the limits only follow from what is shown.
            change.also = [_describe_limit(limit, allowed) for limit, allowed in changed_limits[:MAX_LIMITS_NAMED]]
        if change.before != change.after or change.also:
            changes.append(change)
    return sorted(changes, key=lambda each: (gain(each, scheduler.memory), gain(each, scheduler.cores), each.path))


def is_resized(old: Queue, new: Queue) -> bool:
    """Returns whether a queue gets another guarantee or maximum in each partition that it had."""
    return all(name not in new.partitions or _size(old, name) != _size(new, name) for name in old.partitions)


def gain(change: Change, resource: str) -> int:
    """Returns how much more of this resource the queue is guaranteed after the change. A loss is negative."""
    before = change.before.guaranteed.get(resource, 0) if change.before else 0
    after = change.after.guaranteed.get(resource, 0) if change.after else 0
    return after - before


def format_gain(resource: str, amount: int) -> str:
    """Returns an amount with its sign, such as `+205 GiB`."""
    sign = "+" if amount > 0 else ""
    return sign + format_named_amount(resource, amount)


def overuse(change: Change, used: Resources) -> str:
    """Returns `maximum` or `guarantee` if the change lowers that below what the queue uses now, and otherwise ""."""
    before = change.before or Size({}, {})
    after = change.after or Size({}, {})
    if _is_lowered_below(used, before.maximum, after.maximum):
        return "maximum"
    if _is_lowered_below(used, before.guaranteed, after.guaranteed):
        return "guarantee"
    return ""


def nonzero(amounts: Resources) -> Resources:
    return {name: amount for name, amount in amounts.items() if amount}


def format_figure(value: Any) -> str:
    """Returns a queue's size or one of its `COMPARED_FIELDS` as text for users."""
    if value in (None, -1):
        return "none"
    if isinstance(value, dict):
        return format_resources(value) or "nothing"
    if isinstance(value, str):
        return value
    return f"{value:,.10g}"


def _by_path_and_partition(queues: Iterable[Queue]) -> dict[tuple[str, str], Queue]:
    return {(queue.path, partition): queue for queue in queues for partition in queue.partitions}


def _size(queue: Queue | None, partition: str) -> Size | None:
    if queue is None:
        return None
    share = queue.partitions[partition]
    return Size(share.guaranteed, share.ceiling)


def _is_lowered_below(used: Resources, old: Resources, new: Resources) -> bool:
    return any(name not in old or new[name] < old[name] for name in excess(used, new))


def _describe_other_changes(old: Queue, new: Queue, partition: str, fields: Mapping[str, str]) -> Iterator[str]:
    for field, label in fields.items():
        if getattr(old, field) != getattr(new, field):
            yield f"{label} {format_figure(getattr(old, field))} → {format_figure(getattr(new, field))}"
    old_limit = old.partitions[partition].am_limit
    new_limit = new.partitions[partition].am_limit
    if old_limit and new_limit and old_limit != new_limit:
        before = {name: amount for name, amount in old_limit.items() if amount != new_limit.get(name)}
        after = {name: new_limit.get(name, 0) for name in before}
        yield f"AM limit {format_resources(before)} → {format_resources(after)}"


def _describe_limit(limit: Limit, allowed: int) -> str:
    def format_allowed(amount: int) -> str:
        return "none" if amount >= NO_LIMIT else format_amount(limit.resource, amount).strip()

    label = f"{limit.label} of {limit.user}" if limit.user else limit.label
    return f"{label} {format_allowed(limit.allowed)} → {format_allowed(allowed)}"
