"""What a table row shows about a queue: its usage of one resource, its waits and its status, in one partition."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, get_args

from django.db.models import QuerySet

from scheduler_ui.clusters.models.queue import Queue, Waits, name_below
from scheduler_ui.clusters.usage.status import QueueStatus, StatusRule
from scheduler_ui.dashboard.presenters.capacity_bar import Usage
from scheduler_ui.schedulers.model import Share

STATUS_RANKS = {status: rank for rank, status in enumerate(get_args(QueueStatus))}  # The most severe is 0.
NO_WAITS = Waits()


class StoredQueue(NamedTuple):
    """The columns of a queue that tables need. Building 2,000 model objects instead would be too slow."""

    path: str
    parent_path: str
    partitions: dict[str, Share]
    waits: dict[str, Waits]
    state: str
    creation_method: str


@dataclass(slots=True)
class QueueSummary:
    path: str
    parent_path: str
    partition: str
    share: Share
    usage: Usage
    waiting_count: int
    waiting_since: datetime | None
    waiting_reason: str
    state: str
    is_auto_created: bool
    status: QueueStatus
    children: list["QueueSummary"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return name_below(self.parent_path, self.path)


def read_queues(queues: QuerySet[Queue]) -> list[StoredQueue]:
    return [StoredQueue(*row) for row in queues.values_list(*StoredQueue._fields)]


def summarize_queue(queue: Queue | StoredQueue, partition: str, resource: str, rule: StatusRule) -> QueueSummary:
    share = queue.partitions.get(partition) or Share()
    waits = queue.waits.get(partition, NO_WAITS)
    return QueueSummary(
        path=queue.path,
        parent_path=queue.parent_path,
        partition=partition,
        share=share,
        usage=Usage.from_share(share, resource),
        waiting_count=waits.count,
        waiting_since=waits.since,
        waiting_reason=waits.reason,
        state=queue.state,
        is_auto_created=queue.creation_method != "static",
        status=rule.status(share, waits.since),
    )


def worst_first(queue: QueueSummary) -> tuple[int, float]:
    """Returns a sort key that puts the most severe status first, and then the longest wait."""
    waiting_since = queue.waiting_since.timestamp() if queue.waiting_since else 0
    return STATUS_RANKS[queue.status], waiting_since
