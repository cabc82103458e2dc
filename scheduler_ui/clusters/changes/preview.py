"""Who gains and who loses."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from scheduler_ui.clusters import models
from scheduler_ui.clusters.changes.scenarios import scenario_for, what_if
from scheduler_ui.clusters.changes.unblocked import changed_limits
from scheduler_ui.clusters.models import Change, Cluster, Size
from scheduler_ui.schedulers.base import Step
from scheduler_ui.schedulers.live import NO_LIMIT, Limit
from scheduler_ui.schedulers.model import Evaluation, Queue, Scenario, UnusableInput
from scheduler_ui.schedulers.resources import Resources, excess, format_amount, format_resources

NAMED_IN_SUMMARY = 3
OTHER_FIGURES = {
    "type": "type",
    "state": "state",
    "max_applications": "application limit",
    "user_limit_factor": "user limit factor",
    "max_am_share": "AM share",
}


class Preview(NamedTuple):
    evaluation: Evaluation
    changes: list[Change]  # Biggest loss first.
    steps: list[Step]


def preview(
    cluster: Cluster, config: str, base: str | None, scale: float = 1, new_queues: Sequence[str] = ()
) -> Preview:
    """From `base` on today's cluster to `config`, on a cluster `scale` times as large and with `new_queues`."""
    steps, after = predict(cluster, config, base, scale, new_queues)
    if not after.valid or base is None:
        return Preview(after, [], steps)
    before = cluster.scheduler.evaluate(scenario_for(cluster, base, base)).queues
    limits = {}
    if (cluster.is_live or cluster.is_example) and cluster.version and cluster.version.config == base:
        reported = {row.path: row for row in cluster.queues.present().defer("explanation", "templates", "properties")}
        _use_reported_sizes(before, after.queues, reported)
        limits = changed_limits(cluster, reported, (base, before), (config, after.queues))
    return Preview(after, changes_between(cluster, before, after.queues, limits), steps)


def predict(
    cluster: Cluster, config: str, base: str | None, scale: float = 1, new_queues: Sequence[str] = ()
) -> tuple[list[Step], Evaluation]:
    """The steps that a live scheduler needs, and what it gives after the last."""
    steps, scenario = _rollout(cluster, scenario_for(cluster, config, base))
    return steps, cluster.scheduler.evaluate(what_if(scenario, scale, new_queues))


def _rollout(cluster: Cluster, scenario: Scenario) -> tuple[list[Step], Scenario]:
    return ([], scenario) if scenario.current is None else cluster.scheduler.rollout_plan(scenario)


def in_hindsight(cluster: Cluster, config: str, base: str | None) -> Evaluation:
    """For when the reported queues may follow `config` already. What no refresh could do, a restart has done."""
    evaluation = cluster.scheduler.evaluate(
        _rollout(cluster, replace(scenario_for(cluster, config, base), stopped=[]))[1]
    )
    return evaluation if evaluation.valid or base is None else in_hindsight(cluster, config, None)


def _use_reported_sizes(before: Iterable[Queue], after: Iterable[Queue], reported: Mapping[str, models.Queue]) -> None:
    """A scheduler that was never refreshed may have rounded differently, and an uploaded config may be out of date."""
    predicted = {queue.path: queue.partitions for queue in after}
    for queue in before:
        # An auto-created queue's size can come from its applications, which no config shows.
        is_untouched = queue.creation_method != "static" and queue.partitions == predicted.get(queue.path)
        shares = reported[queue.path].partitions if queue.path in reported and not is_untouched else {}
        for partition in shares.keys() & queue.partitions.keys():
            ours, theirs = queue.partitions[partition], shares[partition]
            if nonzero(ours.guaranteed) != nonzero(theirs.guaranteed):
                ours.guaranteed = theirs.guaranteed
            if nonzero(ours.maximum) != nonzero(theirs.maximum):
                ours.maximum, ours.ceiling = theirs.maximum, theirs.ceiling


def nonzero(amounts: Resources) -> Resources:
    return {name: amount for name, amount in amounts.items() if amount}


def changes_between(
    cluster: Cluster,
    before: Iterable[Queue],
    after: Iterable[Queue],
    limits: Mapping[tuple[str, str], list[tuple[Limit, int]]],
) -> list[Change]:
    """`limits` are the live ones that change, by path and partition, each with what it would allow."""
    old, new = (
        {(queue.path, partition): queue for queue in queues for partition in queue.partitions}
        for queues in (before, after)
    )
    changes = []
    for path, partition in old | new:
        was, now = old.get((path, partition)), new.get((path, partition))
        also = list(_other_changes(was, now, partition)) if was and now else []
        change = Change(path, partition, _size(was, partition), _size(now, partition), also)
        moved = limits.get((path, partition), [])
        change.limits = [replace(limit, allowed=allowed) for limit, allowed in moved]
        if change.before == change.after and not also:  # Otherwise the limits only follow from what is shown.
            change.also = [_limit_change(*each) for each in moved[:NAMED_IN_SUMMARY]]
        if change.before != change.after or change.also:
            changes.append(change)
    memory, cores = cluster.scheduler.memory, cluster.scheduler.cores
    return sorted(changes, key=lambda change: (gain(change, memory), gain(change, cores), change.path))


def _size(queue: Queue | None, partition: str) -> Size | None:
    return Size(queue.partitions[partition].guaranteed, queue.partitions[partition].ceiling) if queue else None


def _other_changes(was: Queue, now: Queue, partition: str) -> Iterator[str]:
    for field, label in OTHER_FIGURES.items():
        if getattr(was, field) != getattr(now, field):
            yield f"{label} {figure_text(getattr(was, field))} → {figure_text(getattr(now, field))}"
    old, new = was.partitions[partition].am_limit, now.partitions[partition].am_limit
    if old and new and old != new:
        moved = [name for name in old if old[name] != new.get(name)]
        before, after = ({name: limit.get(name, 0) for name in moved} for limit in (old, new))
        yield f"AM limit {format_resources(before)} → {format_resources(after)}"


def _limit_change(limit: Limit, allowed: int) -> str:
    old, new = (
        "none" if amount >= NO_LIMIT else format_amount(limit.resource, amount).strip()
        for amount in (limit.allowed, allowed)
    )
    return f"{limit.label}{f' of {limit.user}' if limit.user else ''} {old} → {new}"


def figure_text(value: Any) -> str:
    if value in (None, -1):
        return "none"
    if isinstance(value, dict):
        return format_resources(value) or "nothing"
    return value if isinstance(value, str) else f"{value:,.10g}"


def gain(change: Change, resource: str) -> int:
    """In guaranteed `resource`. A loss is negative."""
    before, after = (size.guaranteed.get(resource, 0) if size else 0 for size in (change.before, change.after))
    return after - before


def summarize(cluster: Cluster, changes: Sequence[Change]) -> str:
    """The largest changes: `etl +205 GiB, ml -205 GiB`."""
    memory = cluster.scheduler.memory

    def phrase(change: Change) -> str:
        name, amount = change.path.rpartition(".")[2], gain(change, memory)
        if not (change.before and change.after):
            return f"{name} {'added' if change.after else 'removed'}"
        return f"{name} {'+' * (amount > 0)}{format_amount(memory, amount)}" if amount else f"{name} changed"

    largest = sorted(changes, key=lambda change: -abs(gain(change, memory)))[:NAMED_IN_SUMMARY]
    more = [f"{len(changes) - len(largest):,} more"] if len(changes) > len(largest) else []
    return ", ".join([*map(phrase, largest), *more])


def overuse(change: Change, used: Resources) -> str:
    """`maximum` or `guarantee`, where the change lowers that below what the queue uses now."""
    before, after = change.before or Size({}, {}), change.after or Size({}, {})
    for label, old, new in [
        ("maximum", before.maximum, after.maximum),
        ("guarantee", before.guaranteed, after.guaranteed),
    ]:
        if any(new[name] < old.get(name, new[name] + 1) for name in excess(used, new)):
            return label
    return ""


def next_queues(cluster: Cluster, parent: str, count: int) -> Preview:
    """What `count` more auto-created leaves under `parent` would get, and what their siblings would lose."""
    config = cluster.version.config if cluster.version else ""
    return preview(cluster, config, config, new_queues=new_queue_paths(parent, count))


def new_queue_paths(parent: str, count: int) -> list[str]:
    return [f"{parent}.new-{number + 1}" for number in range(count)]


def diff(old: str, new: str) -> list[str]:
    """Unified, without the file names."""
    return list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:]


def settings_diff(cluster: Cluster, old: str, new: str) -> list[str]:
    """Property by property, where a config has that form: a scheduler's own copy keeps no file's order or layout."""
    try:
        was, now = (_property_lines(cluster, config) for config in (old, new))
    except UnusableInput:  # It has no such form, or does not parse.
        return diff(old, new)
    changed = sorted(was ^ now, key=lambda line: (line.partition("=")[0], line in now))
    return [("+" if line in now else "-") + line for line in changed]


def _property_lines(cluster: Cluster, config: str) -> set[str]:
    """By way of XML, since a file that has such lines already would export as it is."""
    export = cluster.scheduler.export
    return set(export(export(config, "xml").text, "properties").text.splitlines())
