"""What a table row shows about a queue: its usage in one partition and resource, its waits and its status."""

from dataclasses import dataclass, field
from datetime import datetime

from scheduler_ui.clusters.usage.status import QueueStatus, StatusRule
from scheduler_ui.dashboard.presenters.capacity_bar import Usage
from scheduler_ui.dashboard.presenters.selection import Selection
from scheduler_ui.schedulers.model import Share

SEVERITY = {"starved": 4, "limited": 3, "waiting": 2, "borrowing": 1, "ok": 0}
# Pages read these columns as tuples, because building 2,000 model objects would be too slow.
COLUMNS = ("path", "partitions", "waiting_count", "waiting_since", "waiting_reason", "state", "creation_method")


@dataclass(slots=True)
class QueueSummary:
    path: str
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
        return self.path.rpartition(".")[2]

    @property
    def parent_path(self) -> str:
        return self.path.rpartition(".")[0]


def summarize_queue(
    row: tuple, selection: Selection, rule: StatusRule, *, show_waiting_partition: bool = False
) -> QueueSummary:
    """Builds the summary of a queue from the values of its `COLUMNS`.

    A queue that waits only in another partition than the selected one gets the status that it has there. With
    `show_waiting_partition`, its usage comes from there too.
    """
    path, shares, waiting_count, waiting_since, waiting_reason, state, creation_method = row
    status_partition = selection.partition
    if waiting_since:
        waits_in = rule.waiting_partitions(shares)
        if waits_in and status_partition not in waits_in:
            status_partition = waits_in[0]
    partition = status_partition if show_waiting_partition else selection.partition
    share = shares.get(partition) or Share()
    return QueueSummary(
        path=path,
        partition=partition,
        share=share,
        usage=Usage.from_share(share, selection.resource),
        waiting_count=waiting_count,
        waiting_since=waiting_since,
        waiting_reason=waiting_reason,
        state=state,
        is_auto_created=creation_method != "static",
        status=rule.status(shares.get(status_partition, share), waiting_since),
    )


def worst_first(queue: QueueSummary) -> tuple[int, float]:
    """Returns a sort key that puts the most severe status first, and then the longest wait."""
    waiting_since = queue.waiting_since.timestamp() if queue.waiting_since else 0
    return -SEVERITY[queue.status], waiting_since
