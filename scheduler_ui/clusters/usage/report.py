"""Says who used what and who waited in any period. It reads the stored totals, and never an application."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise, repeat

import numpy as np
from django.utils import timezone

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.usage import sums
from scheduler_ui.clusters.usage.coverage import Seen
from scheduler_ui.clusters.usage.figures import OTHER_TAGS, LargeJob, Usage, UseOverTime, WaitSeconds
from scheduler_ui.clusters.usage.hours import DAY, HOUR, JOB, QUARTER_DAY, QUARTER_HOUR, WEEK, round_down, steps_between
from scheduler_ui.clusters.usage.prices import Prices
from scheduler_ui.clusters.usage.reading import Part, TotalsReader
from scheduler_ui.clusters.usage.totals import (
    NO_WAITS,
    PARTLY_SEEN,
    SUBMITTED,
    UNSEEN,
    USED,
    WAITED,
    Array,
    Totals,
    add_up,
    with_prefix,
)
from scheduler_ui.schedulers.record import to_datetime, to_seconds
from scheduler_ui.schedulers.resources import Resources

MAX_CHART_STEPS = 400


class Report:
    """The usage of a cluster from `start` up to `end`, by one of `DIMENSIONS`. Each part is worked out on first use.

    `for_chart` changes no figure. It reads the totals in the short steps that `use_over_time` needs, which is slower.
    Without `with_waits` it is faster, and every `wait_seconds` is empty.
    """

    def __init__(
        self,
        cluster: Cluster,
        start: datetime,
        end: datetime,
        by: str,
        *,
        for_chart: bool = False,
        with_waits: bool = True,
    ) -> None:
        self.cluster = cluster
        self.start = start
        self.end = end
        self.by = by
        self._reader = TotalsReader(cluster, to_seconds(start), to_seconds(end))
        self._step = _chart_step(self._reader.end - self._reader.start) if for_chart else WEEK
        self._with_waits = with_waits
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
        totals = self._whole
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
        return self._seen.seconds

    @property
    def seen_share(self) -> float:
        """How much was seen, from 0 to 1, of the part of the period that has passed."""
        passed = (min(self.end, timezone.now()) - self.start).total_seconds()
        return min(self.seen_seconds / max(passed, 1), 1)

    @cached_property
    def capacity_seconds(self) -> Resources | None:
        """What the cluster could have run in the time that was seen."""
        if not self.seen_seconds:
            return None
        return {resource: round(amount) for resource, amount in self._seen.capacity_seconds.items()}

    @cached_property
    def unused_seconds(self) -> Resources | None:
        """The capacity that nobody used in the time that was seen."""
        if self.capacity_seconds is None:
            return None
        unused = {}
        for resource, capacity in self.capacity_seconds.items():
            used = self._whole.column(USED + resource) - self._whole.column(UNSEEN + resource)
            unused[resource] = max(capacity - int(used.sum()), 0)
        return unused

    @property
    def unused_share(self) -> dict[str, float] | None:
        unused = self.unused_seconds or {}
        return {resource: unused[resource] / capacity for resource, capacity in self._capacity.items()} or None

    @property
    def unused_cost(self) -> float | None:
        return self._prices.cost_of(self.unused_seconds) if self.unused_seconds else None

    def used_by_key(self, resource: str) -> dict[str, float]:
        """Returns each key's resource-seconds. It is much faster than `rows`."""
        return self._all_keys.by_key([USED + resource])

    def waited_by_key(self) -> dict[str, float]:
        """Returns each key's seconds of waiting. It is much faster than `rows`."""
        totals = self._all_keys
        return totals.by_key([measure for measure in totals.measures if measure.startswith(WAITED)])

    def waited_by_reason_and_queue(self) -> dict[str, dict[str, float]]:
        """Returns the seconds of waiting in each queue for each reason, whatever the report is by."""
        totals = self._all_keys if self.by == "queue" else _add_up_parts(self._reader.read("queue"), with_waits=False)
        return {reason: totals.by_key([WAITED + reason]) for reason in with_prefix(WAITED, totals.measures)}

    def use_over_time(self, resource: str, keys: Sequence[str]) -> UseOverTime:
        """Returns the mean use of a resource in each step, by these keys and by the rest. A queue sums its subtree.

        A step's mean is over its time that was seen. One that was not seen at all has a mean only if we know of use.
        """
        reader = self._reader
        edges = [reader.start, *(end for _, end in steps_between(reader.start, reader.end, self._step))]
        line_by_key = {key: self._line_of(key, keys) for key in self._totals.keys}
        line_of_merged = self._line_of(OTHER_TAGS, keys)  # For the tags that only the parts list.
        used = np.zeros((len(edges) - 1, len(keys) + 1))
        seen_seconds = np.array([reader.coverage.seen(*step).seconds for step in pairwise(edges)], int)
        for start, totals in self._parts:
            step = bisect_right(edges, start) - 1
            amounts = totals.column(USED + resource)
            if seen_seconds[step]:
                amounts = amounts - totals.column(UNSEEN + resource)
            lines = np.fromiter(map(line_by_key.get, totals.keys, repeat(line_of_merged)), int, len(totals.keys))
            used[step] += np.bincount(lines, amounts, minlength=len(keys) + 1)
        has_only_unseen_use = (seen_seconds == 0) & used.any(axis=1)
        known_seconds = np.where(has_only_unseen_use, np.diff(edges), seen_seconds)
        *of_keys, other = (_means(line, known_seconds) for line in used.T)
        return UseOverTime([to_datetime(edge) for edge in edges], dict(zip(keys, of_keys, strict=True)), other)

    def largest_jobs(self) -> list[LargeJob]:
        """Returns the jobs that used the most memory in the period."""
        totals = self._reader.total(JOB)
        memory = totals.column(USED + self._memory)
        rows = np.argsort(-memory, kind="stable")[: min(sums.LARGEST_JOBS, np.count_nonzero(memory))]
        labels = [totals.keys[row] for row in rows]
        jobs = []
        for usage in self._describe(labels, totals.measures, totals.amounts[rows], [NO_WAITS] * len(rows)):
            _, application_id, name, user, queue = usage.key.split("\0")
            used = usage.resource_seconds or {}
            jobs.append(LargeJob(application_id, name, user, queue, used, usage.share, usage.cost))
        return jobs

    @cached_property
    def _parts(self) -> list[Part]:
        return self._reader.read(self.by, self._step)

    @cached_property
    def _all_keys(self) -> Totals:
        return _add_up_parts(self._parts, self._with_waits)

    @cached_property
    def _totals(self) -> Totals:
        """The totals of the keys that get a row."""
        return sums.limit_tags(self._all_keys, self._memory) if self.by == "tag" else self._all_keys

    @cached_property
    def _whole(self) -> Totals:
        """Totals in which each application counts exactly once."""
        return _add_up_parts(self._reader.read("type"), self._with_waits) if self.by == "tag" else self._totals

    @cached_property
    def _waits(self) -> list[Array]:
        return self._totals.waits_by_row()

    @cached_property
    def _seen(self) -> Seen:
        return self._reader.coverage.seen(self._reader.start, self._reader.end)

    @cached_property
    def _capacity(self) -> Resources:
        """What shares are parts of: the capacity-seconds of each resource that the cluster was seen to have."""
        return {resource: amount for resource, amount in (self.capacity_seconds or {}).items() if amount}

    @cached_property
    def _resources(self) -> list[str]:
        """Memory, cores, and every other resource that was used in the period."""
        whole = self._whole
        used = [name for name, column in with_prefix(USED, whole.measures).items() if whole.amounts[:, column].any()]
        return list(dict.fromkeys([self._memory, self.cluster.scheduler.cores, *used]))

    def _line_of(self, key: str, keys: Sequence[str]) -> int:
        """Returns the position of the one of `keys` that a key counts under. The rest count after the last."""
        while self.by == "queue" and key not in keys and "." in key:
            key = key.rpartition(".")[0]
        return keys.index(key) if key in keys else len(keys)

    def _describe(self, keys: list[str], measures: list[str], amounts: Array, waits: list[Array]) -> list[Usage]:
        """Turns rows of amounts, and their sorted waits, into the figures that a report gives."""
        if not keys:
            return []
        table = Totals(keys, measures, amounts, NO_WAITS, NO_WAITS)
        submitted = table.column(SUBMITTED).tolist()
        partly_seen = table.column(PARTLY_SEEN).tolist()
        used = {name: table.column(USED + name).tolist() for name in self._resources}
        waited = {reason: table.column(WAITED + reason).tolist() for reason in with_prefix(WAITED, measures)}
        shares = self._shares(table)
        costs = self._prices.costs_of(used)
        rows = []
        for row, key in enumerate(keys):
            resource_seconds = {name: int(column[row]) for name, column in used.items()}
            is_known = not partly_seen[row] or any(resource_seconds.values())
            usage = Usage(
                key=key,
                applications=int(submitted[row]),
                resource_seconds=resource_seconds if is_known else None,
                wait_seconds=_percentiles(waits[row]),
                waited={reason: int(column[row]) for reason, column in waited.items() if column[row]},
                share=shares[row] if is_known else None,
                cost=costs[row] if costs and is_known else None,
                partly_seen=int(partly_seen[row]),
            )
            rows.append(usage)
        return rows

    def _shares(self, table: Totals) -> list[dict[str, float] | None]:
        """Returns each row's shares of the capacity. They are unknown if all of its use lies in time not seen."""
        if not self._capacity:
            return [None for _ in table.keys]
        used = np.column_stack([table.column(USED + resource) for resource in self._capacity])
        seen = used - np.column_stack([table.column(UNSEEN + resource) for resource in self._capacity])
        shares = seen / np.array(list(self._capacity.values()), float)
        is_known = seen.any(axis=1) | ~used.any(axis=1)
        by_resource = [dict(zip(self._capacity, row, strict=True)) for row in shares.tolist()]
        return [row if known else None for row, known in zip(by_resource, is_known, strict=True)]


def usual_waits(cluster: Cluster, queue: str) -> WaitSeconds | None:
    """Returns the waits of those that started in a leaf queue today or in the 7 days before. None if none did."""
    now = timezone.now()
    start = round_down(to_seconds(now - timedelta(days=7)), DAY)
    waits = [NO_WAITS]
    for _, part in TotalsReader(cluster, start, to_seconds(now) + 1).read("queue"):
        is_queue = np.array([key == queue for key in part.keys], bool)
        waits.append(part.waits[is_queue[part.wait_rows]])
    figures = _percentiles(np.sort(np.concatenate(waits)))
    return figures if figures.count else None


def _add_up_parts(parts: list[Part], with_waits: bool) -> Totals:
    return add_up([part.totals if with_waits else part.totals.without_waits() for part in parts])


def _percentiles(sorted_waits: Array) -> WaitSeconds:
    """Returns the shortest waits that half, 95% and all of these do not exceed."""
    count = len(sorted_waits)
    if not count:
        return WaitSeconds()
    median = sorted_waits.item(math.ceil(count / 2) - 1)
    p95 = sorted_waits.item(math.ceil(count * 95 / 100) - 1)
    return WaitSeconds(median, p95, sorted_waits.item(-1), count)


def _chart_step(seconds: int) -> int:
    """Returns how long each step is in the chart of a period of this length."""
    if seconds <= 6 * HOUR:
        return QUARTER_HOUR
    if seconds <= DAY + QUARTER_DAY:
        return HOUR
    if seconds <= WEEK + DAY:
        return QUARTER_DAY
    if seconds <= 32 * DAY:
        return DAY
    return WEEK * math.ceil(seconds / WEEK / MAX_CHART_STEPS)


def _means(amounts: Array, seconds: Array) -> list[float | None]:
    pairs = zip(amounts.tolist(), seconds.tolist(), strict=True)
    return [amount / length if length else None for amount, length in pairs]
