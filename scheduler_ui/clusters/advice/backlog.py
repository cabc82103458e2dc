"""Loads a cluster's waiting applications, with the queues and limits above them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from msgspec.structs import replace

from scheduler_ui.clusters import models
from scheduler_ui.clusters.advice.line import in_serving_order
from scheduler_ui.clusters.batches import batches
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.sync.rows import QUEUE_FIELDS
from scheduler_ui.schedulers.live import Limit, Request, Waiting, group_as_user
from scheduler_ui.schedulers.model import Queue
from scheduler_ui.schedulers.resources import Resources


class Waiter(NamedTuple):
    """A waiting application whose next request is known."""

    pk: int
    queue: str
    user: str
    submitted_at: datetime
    pending: Resources
    waiting: Waiting
    request: Request

    @property
    def has_room(self) -> bool:
        """Whether a node could take its next request, at least once preemption may make room."""
        return self.request.has_node or bool(self.waiting.preemption_edits)

    @property
    def request_count(self) -> int:
        """How many requests the size of its next one it has."""
        counts = (self.pending.get(name, 0) // amount for name, amount in self.request.resources.items())
        return max(min(counts, default=1), 1)

    @property
    def limit_users(self) -> tuple[str, str, str]:
        """The values of `Limit.user` that apply to it: a whole queue's, its user's and its group's."""
        return "", self.user, group_as_user(self.request.group)


class Backlog:
    """The applications that wait, in serving order, and their queues and the ancestors, as the last sync found them."""

    def __init__(self, cluster: models.Cluster, within: Set[str] = frozenset({"root"})) -> None:
        """Loads the applications in and below the queues whose paths are `within`."""
        self._cluster = cluster
        self.waiters: list[Waiter] = []
        self.at_or_below: dict[str, list[Waiter]] = defaultdict(list)  # By path, like all that follows.
        for waiter in _read_waiters(cluster):
            paths = lineage(waiter.queue)
            if not within.isdisjoint(paths):
                self.waiters.append(waiter)
                for path in paths:
                    self.at_or_below[path].append(waiter)
        self.limits: dict[str, list[Limit]] = {row["path"]: row["limits"] for row in self.read_queues("path", "limits")}

    @cached_property
    def queues(self) -> dict[str, Queue]:
        return {row["path"]: Queue(**row) for row in self.read_queues(*QUEUE_FIELDS) if row["path"] in self.limits}

    def read_queues(self, *columns: str) -> Iterator[dict[str, Any]]:
        """Yields these columns of each queue in or below which an application waits."""
        for batch in batches(list(self.at_or_below)):
            yield from self._cluster.queues.present().filter(path__in=batch).values(*columns)


def _read_waiters(cluster: models.Cluster) -> Iterator[Waiter]:
    rows = in_serving_order(cluster.applications.all()).values_list(
        "pk", "queue", "user", "submitted_at", "pending", "waiting"
    )
    for pk, queue, user, submitted_at, pending, waiting in rows:
        if waiting and waiting.request:
            yield Waiter(pk, queue, user, submitted_at, pending, waiting, waiting.request)


def with_use(queues: Iterable[Queue], reported: Mapping[str, models.Queue | Queue]) -> dict[str, Queue]:
    """Returns copies of computed queues, by path, with the use that the scheduler reports."""
    copies = {}
    for queue in queues:
        live = reported[queue.path].partitions if queue.path in reported else {}
        shares = dict(queue.partitions)
        for partition in live.keys() & shares.keys():
            shares[partition] = replace(shares[partition], used=live[partition].used)
        copies[queue.path] = replace(queue, partitions=shares)
    return copies
