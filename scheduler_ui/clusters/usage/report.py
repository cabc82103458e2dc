"""Says who used what and who waited in any period. It reads the stored totals, and never an application."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache, cached_property

import numpy as np
from django.utils import timezone

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.usage import coverage
from scheduler_ui.clusters.usage.figures import OTHER_TAGS, LargeJob, Series, Usage, WaitSeconds
from scheduler_ui.clusters.usage.hours import DAY, JOB, WEEK, round_down
from scheduler_ui.clusters.usage.prices import Prices
from scheduler_ui.clusters.usage.reading import Period
from scheduler_ui.clusters.usage.sums import limit_tags
from scheduler_ui.clusters.usage.totals import (
    PARTLY_SEEN,
    SUBMITTED,
    USED,
    WAITED,
    Array,
    Totals,
    add_up,
    with_prefix,
)
from scheduler_ui.schedulers.record import to_datetime, to_seconds
from scheduler_ui.schedulers.resources import Resources

NO_WAITS = np.zeros(0, np.uint32)


class Report:
    """The usage of a cluster from `start` up to `end`, by one of `DIMENSIONS`. Each part is worked out on first use.

    Without `for_chart` it is faster, but its series and its unused capacity are taken in steps of a week.
    """

    def __init__(self, cluster: Cluster, start: datetime, end: datetime, by: str, *, for_chart: bool = True) -> None:
        self.cluster = cluster
        self.start = start
        self.end = end
        self.by = by
        self._period = Period(cluster, to_seconds(start), to_seconds(end), step=None if for_chart else WEEK)
        self._prices = Prices(cluster)
        self._memory = cluster.scheduler.memory

    @cached_property
    def rows(self) -> list[Usage]:
        """One row for each key that was active, with the most memory first."""
        totals = self._totals
        rows = self._describe(totals.keys, totals.measures, totals.amounts, self._waits)
        has_amounts = np.count_nonzero(totals.amounts, axis=1)
        active = [row for row, has_any in zip(rows, has_amounts, strict=True) if has_any or row.wait_seconds.count]
        return sorted(active, key=lambda row: (-(row.resource_seconds or {}).get(self._memory, 0), row.key))

    @cached_property
    def total(self) -> Usage:
        """The whole cluster, in which an application with several tags counts once."""
        totals = add_up([part for _, part in self._whole_parts]) if self.by == "tag" else self._totals
        amounts = totals.amounts.sum(axis=0, keepdims=True)
        total = self._describe([""], totals.measures, amounts, [np.sort(totals.waits)])[0]
        if not (self.seen_seconds or amounts.any()):
            total.resource_seconds = None
            total.cost = None
        return total

    @cached_property
    def tree(self) -> list[Usage]:
        """In a report by queue, the active queues and all above them, parents first. Each sums its subtree."""
        totals = self._totals
        usage_by_path = {row.key: row for row in self.rows}
        children: dict[str, list[int]] = defaultdict(list)  # Rows, by their parent's path.
        for row, path in enumerate(totals.keys):
            if path in usage_by_path and "." in path:
                children[path.rpartition(".")[0]].append(row)
        subtrees: dict[str, list[int]] = defaultdict(list)
        for parent, rows in children.items():
            for ancestor in lineage(parent):
                subtrees[ancestor] += rows
        for path in subtrees.keys() & usage_by_path.keys():  # These were leaves for a part of the period.
            subtrees[path].append(totals.keys.index(path))
        parents = list(subtrees)
        amounts = np.array([totals.amounts[subtrees[path]].sum(axis=0) for path in parents])
        waits = [np.sort(np.concatenate([self._waits[row] for row in subtrees[path]])) for path in parents]
        usage_by_path |= {parent.key: parent for parent in self._describe(parents, totals.measures, amounts, waits)}
        return sorted(usage_by_path.values(), key=lambda usage: usage.key.split("."))

    @property
    def seen_seconds(self) -> int:
        """For how long in the period our syncs followed the cluster."""
        seconds, _ = self._seen
        return int(seconds.sum())

    @property
    def seen_share(self) -> float:
        """How much was seen, from 0 to 1, of the part of the period that has passed."""
        passed = (min(self.end, timezone.now()) - self.start).total_seconds()
        return min(self.seen_seconds / max(passed, 1), 1)

    @property
    def capacity_seconds(self) -> Resources | None:
        """What the cluster could have run in the time that was seen."""
        _, capacity = self._seen
        return {resource: int(steps.sum()) for resource, steps in capacity.items()} if self.seen_seconds else None

    @cached_property
    def unused_seconds(self) -> Resources | None:
        """The capacity that nobody used. It is taken step by step, as use can be known for times that were not seen."""
        if not self.seen_seconds:
            return None
        _, capacity = self._seen
        unused = {name: np.maximum(steps - self._used.get(name, 0), 0) for name, steps in capacity.items()}
        return {name: int(steps.sum()) for name, steps in unused.items()}

    @property
    def unused_cost(self) -> float | None:
        return self._prices.cost_of(self.unused_seconds)

    def series(self, resource: str, keys: Sequence[str]) -> Series:
        """Returns the mean use of a resource over time, by these keys and by the rest. A queue sums its subtree."""
        edges = self._period.edges
        listed = set(self._totals.keys)

        @cache
        def line_of(key: str) -> int:
            if self.by == "tag" and key not in listed:
                key = OTHER_TAGS
            while self.by == "queue" and key not in keys and "." in key:
                key = key.rpartition(".")[0]
            return keys.index(key) if key in keys else len(keys)  # The last line is for the rest.

        used = np.zeros((len(edges) - 1, len(keys) + 1))
        for step, part in self._parts:
            lines = np.fromiter(map(line_of, part.keys), int, len(part.keys))
            used[step] += np.bincount(lines, part.column(USED + resource), minlength=len(keys) + 1)
        seen, capacity = self._seen
        # The step in which the totals end is only as long as they reach.
        counted_until = to_seconds(self.cluster.counted_at or timezone.now())
        lengths = np.diff([min(edge, counted_until) for edge in edges])
        known_lengths = np.where((seen > 0) | used.any(axis=1), lengths, 0)
        *of_keys, other = (_means(line, known_lengths) for line in used.T)
        times = [to_datetime(edge) for edge in edges]
        capacities = _means(capacity.get(resource, np.zeros(len(seen))), seen)
        return Series(times, dict(zip(keys, of_keys, strict=True)), other, capacities)

    def largest_jobs(self, count: int = 10) -> list[LargeJob]:
        """Returns the jobs that used the most memory in the period. `count` is at most `MAX_LARGEST_JOBS`."""
        totals = self._period.total(JOB)
        memory = totals.column(USED + self._memory)
        columns = with_prefix(USED, totals.measures)
        jobs = []
        for row in np.argsort(-memory, kind="stable")[: min(count, np.count_nonzero(memory))]:
            _, application_id, name, user, queue = totals.keys[row].split("\0")
            used = {resource: int(totals.amounts[row, column]) for resource, column in columns.items()}
            jobs.append(LargeJob(application_id, name, user, queue, used, self._prices.cost_of(used)))
        return jobs

    @cached_property
    def _parts(self) -> list[tuple[int, Totals]]:
        return self._period.read(self.by)

    @cached_property
    def _whole_parts(self) -> list[tuple[int, Totals]]:
        """Parts in which each application counts exactly once."""
        return self._period.read("type") if self.by == "tag" else self._parts

    @cached_property
    def _totals(self) -> Totals:
        totals = add_up([part for _, part in self._parts])
        return limit_tags(totals, self._memory) if self.by == "tag" else totals

    @cached_property
    def _waits(self) -> list[Array]:
        return self._totals.waits_by_row()

    @cached_property
    def _seen(self) -> tuple[Array, dict[str, Array]]:
        return coverage.seen_in_steps(self.cluster, self._period.edges)

    @cached_property
    def _available(self) -> dict[str, float]:
        """What shares are parts of: all that was used or left unused, for each resource that the cluster has."""
        unused = self.unused_seconds or {}
        available = {name: amount + float(np.sum(self._used.get(name, 0))) for name, amount in unused.items()}
        return {name: amount for name, amount in available.items() if amount}

    @cached_property
    def _used(self) -> dict[str, Array]:
        """The resource-seconds in each step, for each resource that was used in the period."""
        used: dict[str, Array] = defaultdict(lambda: np.zeros(len(self._period.edges) - 1))
        for step, part in self._whole_parts:
            for resource, column in with_prefix(USED, part.measures).items():
                used[resource][step] += part.amounts[:, column].sum()
        return {resource: steps for resource, steps in used.items() if steps.any()}

    def _describe(self, keys: list[str], measures: list[str], amounts: Array, waits: list[Array]) -> list[Usage]:
        """Turns rows of amounts, and their sorted waits, into the figures that a report gives."""
        if not keys:
            return []
        resources = {name: column for name, column in with_prefix(USED, measures).items() if name in self._used}
        reasons = with_prefix(WAITED, measures)
        nothing = {self._memory: 0, self.cluster.scheduler.cores: 0}
        table = Totals(keys, measures, amounts, NO_WAITS, NO_WAITS)
        columns = (keys, amounts.tolist(), table.column(SUBMITTED).tolist(), table.column(PARTLY_SEEN).tolist(), waits)
        rows = []
        for key, row, submitted, partly_seen, own_waits in zip(*columns, strict=True):
            used = nothing | {name: int(row[column]) for name, column in resources.items()}
            waited = {reason: int(row[column]) for reason, column in reasons.items() if row[column]}
            usage = Usage(key, int(submitted), None, _percentiles(own_waits), waited, None, None, int(partly_seen))
            if any(used.values()) or not partly_seen:
                usage.resource_seconds = used
                usage.share = {name: used.get(name, 0) / whole for name, whole in self._available.items()} or None
                usage.cost = self._prices.cost_of(used)
            rows.append(usage)
        return rows


def usual_waits(cluster: Cluster, queue: str) -> WaitSeconds | None:
    """Returns the waits of those that started in a leaf queue today or in the 7 days before. None if none did."""
    now = timezone.now()
    start = round_down(to_seconds(now - timedelta(days=7)), DAY)
    waits = [NO_WAITS]
    for _, part in Period(cluster, start, to_seconds(now) + 1, step=WEEK).read("queue"):
        is_queue = np.array([key == queue for key in part.keys], bool)
        waits.append(part.waits[is_queue[part.wait_rows]])
    figures = _percentiles(np.sort(np.concatenate(waits)))
    return figures if figures.count else None


def _percentiles(sorted_waits: Array) -> WaitSeconds:
    """Returns the shortest waits that half, 95% and all of these do not exceed."""
    count = len(sorted_waits)
    if not count:
        return WaitSeconds()
    median = sorted_waits.item(math.ceil(count / 2) - 1)
    p95 = sorted_waits.item(math.ceil(count * 95 / 100) - 1)
    return WaitSeconds(median, p95, sorted_waits.item(-1), count)


def _means(amounts: Array, seconds: Array) -> list[float | None]:
    pairs = zip(amounts.tolist(), seconds.tolist(), strict=True)
    return [amount / length if length else None for amount, length in pairs]
