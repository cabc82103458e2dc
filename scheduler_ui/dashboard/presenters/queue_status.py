"""How a queue stands: its figures in one partition and resource, and whether it gets what it is owed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.usage.status import StatusRule
from scheduler_ui.schedulers.model import Share

SEVERITY = {"starved": 4, "limited": 3, "waiting": 2, "borrowing": 1, "": 0}
COLUMNS = ("path", "partitions", "waiting_count", "waiting_since", "waiting_reason", "state", "creation_method")


class Figures(NamedTuple):
    resource: str
    guaranteed: int
    used: int
    pending: int
    maximum: int

    @classmethod
    def of(cls, share: Share, resource: str) -> "Figures":
        parts = (share.guaranteed, share.used, share.pending, share.ceiling)
        return cls(resource, *(part.get(resource, 0) for part in parts))


@dataclass(slots=True)
class Standing:
    path: str
    partition: str
    share: Share
    figures: Figures
    waiting_count: int
    waiting_since: datetime | None
    reason: str
    state: str
    is_auto_created: bool
    status: str
    children: list["Standing"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    @property
    def urgency(self) -> tuple[int, float]:
        """Sorts the worst first."""
        return -SEVERITY[self.status], self.waiting_since.timestamp() if self.waiting_since else 0


class Lens:
    """The partition and resource that a page shows."""

    def __init__(self, cluster: Cluster, query: Mapping[str, object]) -> None:
        scheduler = cluster.scheduler
        self.partitions = list(cluster.resources) or [scheduler.default_partition]
        usual = scheduler.default_partition if scheduler.default_partition in self.partitions else self.partitions[0]
        self.partition = next((name for name in self.partitions if name == query.get("partition")), usual)
        self.size = cluster.resources.get(self.partition, {})
        others = [name for name, amount in self.size.items() if amount]
        self.resources = list(dict.fromkeys([scheduler.memory, scheduler.cores, *others]))
        self.resource = next((name for name in self.resources if name == query.get("resource")), scheduler.memory)
        self.runs_nothing = not (cluster.is_live or cluster.is_example)
        self.rule = StatusRule(cluster)

    def standing(self, row: tuple, *, where_it_waits: bool = False) -> Standing:
        """From a queue's `COLUMNS`."""
        path, shares, count, since, reason, state, creation = row
        partition = self.partition
        if where_it_waits:
            partition = max(
                [partition, *shares], key=lambda name: name in shares and any(shares[name].pending.values())
            )
        share = shares.get(partition) or Share()
        figures, status = Figures.of(share, self.resource), self.status(share, since)
        return Standing(path, partition, share, figures, count, since, reason, state, creation != "static", status)

    def status(self, share: Share, waiting_since: datetime | None) -> str:
        return self.rule.status(share, waiting_since).removeprefix("ok")

    def all_figures(self, share: Share) -> list[Figures]:
        return [Figures.of(share, resource) for resource in self.resources]
