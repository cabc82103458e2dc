"""Samples the queues of an example cluster from the records of its applications."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from scheduler_ui.clusters.batches import BATCH_SIZE
from scheduler_ui.clusters.models import Cluster, UsageSample
from scheduler_ui.clusters.models.queue import Load, lineage
from scheduler_ui.clusters.scenarios import scenario_for
from scheduler_ui.clusters.usage import samples
from scheduler_ui.dashboard.demo.descriptions import GIB_PER_CORE, resources_for
from scheduler_ui.dashboard.demo.jobs import DAY, HOUR, MINUTE, ConfigPeriod
from scheduler_ui.schedulers.record import Record, to_datetime
from scheduler_ui.schedulers.resources import Resources

RECENT_SECONDS = 2 * DAY
RECENT_STEP = 10 * MINUTE  # Older samples cover an hour.
USED, PENDING, WAITING = range(3)

Changes = dict[int, list[int]]  # By time, how much each of those three figures rises. Amounts are in cores.


class Level(NamedTuple):
    """A length of time in which a queue's figures are steady. Amounts are in cores, each with its share of memory."""

    start: int
    end: int
    used: int
    pending: int
    waiting: int


def replace_history(cluster: Cluster, records: list[Record], periods: list[ConfigPeriod]) -> None:
    """Replaces the samples of every queue."""
    partition = cluster.scheduler.default_partition
    now = periods[-1].end
    core = resources_for(cluster, GIB_PER_CORE)
    changes = _collect_changes(records, core, cluster.scheduler.memory)
    queue_ids = dict(cluster.queues.present().values_list("path", "pk"))
    rows = []
    for period in periods:
        for queue in cluster.scheduler.evaluate(scenario_for(cluster, period.config)).queues:
            if queue.path not in queue_ids or partition not in queue.partitions:
                continue
            share = queue.partitions[partition]
            levels = _find_levels(changes[queue.path], period, now)
            for _, group in groupby(levels, key=lambda level: _step_of(level, now)):
                sample = _merge_levels(list(group), core)
                sample.queue_id = queue_ids[queue.path]
                sample.partition = partition
                sample.guaranteed = share.guaranteed
                sample.maximum = share.ceiling
                rows.append(sample)
    UsageSample.objects.filter(queue__in=cluster.queues.all()).delete()
    UsageSample.objects.bulk_create(rows, BATCH_SIZE)
    samples.record(cluster, to_datetime(now))


def _collect_changes(records: list[Record], core: Resources, memory: str) -> dict[str, Changes]:
    """Returns the changes of each queue's figures, by path. They include those of the queues below it."""
    by_path: dict[str, Changes] = defaultdict(lambda: defaultdict(lambda: [0, 0, 0]))
    for record in records:
        parts = [(wait.start, wait.end, WAITING, 1) for wait in record.waits]
        for stretch in record.stretches:
            if demand := stretch.demand:
                parts.append((stretch.start, stretch.end, USED, demand.held.get(memory, 0) // core[memory]))
                parts.append((stretch.start, stretch.end, PENDING, demand.asked.get(memory, 0) // core[memory]))
        for path in lineage(record.queue):
            changes = by_path[path]
            for start, end, figure, amount in parts:
                changes[start][figure] += amount
                changes[end][figure] -= amount
    return by_path


def _find_levels(changes: Changes, period: ConfigPeriod, now: int) -> Iterator[Level]:
    """Yields a queue's levels within a period. One either lies within a step of the samples, or covers whole steps."""
    figures = [0, 0, 0]
    for time, next_time in pairwise(sorted({period.start, period.end, *changes})):
        if time in changes:
            figures = [figure + change for figure, change in zip(figures, changes[time], strict=True)]
        if period.start <= time < period.end:
            first_edge = time + -time % _step_length(time, now)
            last_edge = next_time - next_time % _step_length(next_time, now)
            edges = {edge for edge in (first_edge, last_edge) if time < edge < next_time}
            for start, end in pairwise([time, *sorted(edges), next_time]):
                yield Level(start, end, *figures)


def _step_length(time: int, now: int) -> int:
    return RECENT_STEP if time // HOUR >= (now - RECENT_SECONDS) // HOUR else HOUR


def _step_of(level: Level, now: int) -> int:
    """Returns the start of the step in which a level begins."""
    return level.start - level.start % _step_length(level.start, now)


def _merge_levels(levels: list[Level], core: Resources) -> UsageSample:
    """Returns a sample with the peaks and the means of levels that follow one another."""
    start = levels[0].start
    end = levels[-1].end

    def to_resources(cores: float) -> Resources:
        return {name: round(amount * cores) for name, amount in core.items() if cores}

    mean_used = sum(level.used * (level.end - level.start) for level in levels) / (end - start)
    mean_pending = sum(level.pending * (level.end - level.start) for level in levels) / (end - start)
    mean_waiting = sum(level.waiting * (level.end - level.start) for level in levels) / (end - start)
    return UsageSample(
        start=to_datetime(start),
        end=to_datetime(end),
        used=to_resources(max(level.used for level in levels)),
        pending=to_resources(max(level.pending for level in levels)),
        waiting=max(level.waiting for level in levels),
        mean=Load(dict(to_resources(mean_used)), dict(to_resources(mean_pending)), mean_waiting),
    )
