"""Who gains and who loses."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from scheduler_ui.clusters.models import Application, Change, Cluster, Size
from scheduler_ui.clusters.scenarios import scenario_for, what_if
from scheduler_ui.schedulers.base import Step
from scheduler_ui.schedulers.model import Evaluation, Finding, Queue, Scenario, Share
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
    before = cluster.scheduler.evaluate(scenario_for(cluster, base, base))
    if cluster.is_live and cluster.version and cluster.version.config == base:
        _use_reported_sizes(cluster, before.queues)
    return Preview(after, changes_between(cluster, before.queues, after.queues), steps)


def predict(
    cluster: Cluster, config: str, base: str | None, scale: float = 1, new_queues: Sequence[str] = ()
) -> tuple[list[Step], Evaluation]:
    """The steps that a live scheduler needs, and what it gives after the last."""
    today = scenario_for(cluster, config, base)
    steps, scenario = cluster.scheduler.rollout_plan(today) if today.current is not None else ([], today)
    return steps, cluster.scheduler.evaluate(what_if(scenario, scale, new_queues))


def _use_reported_sizes(cluster: Cluster, queues: Iterable[Queue]) -> None:
    """A scheduler that was started and never refreshed may have shared its rounding out differently."""
    reported = dict(cluster.queues.present().values_list("path", "partitions"))
    for queue in queues:
        for partition, share in reported.get(queue.path, {}).items():
            if partition in queue.partitions:
                queue.partitions[partition] = replace(queue.partitions[partition], guaranteed=share.guaranteed)


def changes_between(cluster: Cluster, before: Iterable[Queue], after: Iterable[Queue]) -> list[Change]:
    old, new = (
        {(queue.path, partition): queue for queue in queues for partition in queue.partitions}
        for queues in (before, after)
    )
    changes = []
    for path, partition in old | new:
        was, now = old.get((path, partition)), new.get((path, partition))
        also = list(_other_changes(was, now, partition)) if was and now else []
        change = Change(path, partition, _size(was, partition), _size(now, partition), also)
        if change.before != change.after or also:
            changes.append(change)
    memory, cores = cluster.scheduler.memory, cluster.scheduler.cores
    return sorted(changes, key=lambda change: (gain(change, memory), gain(change, cores), change.path))


def _size(queue: Queue | None, partition: str) -> Size | None:
    return Size(queue.partitions[partition].guaranteed, queue.partitions[partition].ceiling) if queue else None


def _other_changes(was: Queue, now: Queue, partition: str) -> Iterator[str]:
    for field, label in OTHER_FIGURES.items():
        if getattr(was, field) != getattr(now, field):
            yield f"{label} {_figure(getattr(was, field))} → {_figure(getattr(now, field))}"
    old, new = was.partitions[partition].am_limit, now.partitions[partition].am_limit
    if old and new and old != new:
        yield f"AM limit {format_resources(old)} → {format_resources(new)}"


def _figure(value: Any) -> str:
    if value in (None, -1):
        return "none"
    return value if isinstance(value, str) else f"{value:,.6g}"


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


def freed_applications(cluster: Cluster, changes: Sequence[Change]) -> list[Application]:
    """Waiting applications whose blocking limit would rise by at least their shortfall, oldest first."""
    raised = {
        change.path: excess(change.after.maximum, change.before.maximum)
        for change in changes
        if change.before and change.after
    }
    blocked = cluster.applications.filter(waiting_since__isnull=False, reason="queue_maximum").defer("document")
    return [
        application
        for application in blocked.order_by("waiting_since")
        if (waiting := application.waiting)
        and waiting.shortfall
        and all(raised.get(waiting.queue, {}).get(name, 0) >= short for name, short in waiting.shortfall.items())
    ]


def next_queues(cluster: Cluster, parent: str, count: int) -> Preview:
    """What `count` more auto-created leaves under `parent` would get, and what their siblings would lose."""
    config = cluster.version.config if cluster.version else ""
    return preview(cluster, config, config, new_queues=new_queue_paths(parent, count))


def new_queue_paths(parent: str, count: int) -> list[str]:
    return [f"{parent}.new-{number + 1}" for number in range(count)]


def mismatches(cluster: Cluster, scenario: Scenario, reported: Mapping[str, Mapping[str, Share]]) -> list[Finding]:
    """Where the scheduler's queues, as partitions by path, differ from what the scenario gives."""
    predicted = {queue.path: queue.partitions for queue in cluster.scheduler.evaluate(scenario).queues}
    found = []
    for path in sorted(predicted.keys() | reported.keys()):
        if path not in reported or path not in predicted:
            where = "in the config but not on the scheduler" if path in predicted else "on the scheduler only"
            found.append(Finding("warning", f"{path} is {where}.", path))
            continue
        for partition in predicted[path].keys() & reported[path].keys():
            for figure in ("guaranteed", "maximum"):
                ours, theirs = (_nonzero(getattr(side[path][partition], figure)) for side in (predicted, reported))
                if ours != theirs:
                    message = (
                        f"{path} has {format_resources(theirs) or 'nothing'} {figure} on the scheduler, "
                        f"where the config gives {format_resources(ours) or 'nothing'}."
                    )
                    found.append(Finding("warning", message, path))
    return found


def _nonzero(amounts: Resources) -> Resources:
    return {name: amount for name, amount in amounts.items() if amount}
