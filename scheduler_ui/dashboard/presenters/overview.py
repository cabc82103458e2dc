"""Works out what a cluster's overview shows: the queues that wait, the capacity, and applications that vanished."""

from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Max, Q, Subquery
from django.utils import timezone
from msgspec.structs import replace

from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.application import VANISHED
from scheduler_ui.clusters.usage.status import StatusRule
from scheduler_ui.dashboard.presenters.capacity_bar import Usage
from scheduler_ui.dashboard.presenters.formatting import format_for_address
from scheduler_ui.dashboard.presenters.links import applications_url
from scheduler_ui.dashboard.presenters.queue_summary import QueueSummary, read_queues, summarize_queue, worst_first
from scheduler_ui.dashboard.presenters.selection import Selection
from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.model import Share
from scheduler_ui.schedulers.resources import format_amount

MAX_WORST_QUEUES = 10
VANISHED_SHOWN_FOR = timedelta(hours=24)


class Vanished(NamedTuple):
    """The applications that have vanished of late."""

    application_count: int
    last_seen: datetime
    url: str


class Overview:
    """The figures of the partition that the visitor chose, or else of all partitions."""

    def __init__(self, cluster: Cluster, selection: Selection) -> None:
        self.cluster = cluster
        self.selection = selection
        queues = cluster.queues.present().filter(Q(path="root") | Q(type="leaf", waiting_count__gt=0))
        leaves = {queue.path: queue for queue in read_queues(queues)}
        self.root = leaves.pop("root", None)

        rule = StatusRule(cluster)
        self.waiting_queues: list[QueueSummary] = []  # A queue has one entry for each partition in which it waits.
        for leaf in leaves.values():
            for partition in filter(self._shows, leaf.waits):
                self.waiting_queues.append(summarize_queue(leaf, partition, selection.resource, rule))
        self.waiting_queues.sort(key=worst_first)

        self.starved_count = len({queue.path for queue in self.waiting_queues if queue.status == "starved"})
        self.worst_queues = self._with_explanations(self.waiting_queues[:MAX_WORST_QUEUES])
        self.vanished = self._find_vanished()

    def headline(self) -> str:
        """Returns a sentence such as `63 applications wait in 2 queues while 2.4 TiB is free`."""
        count = sum(queue.waiting_count for queue in self.waiting_queues)
        paths = {queue.path for queue in self.waiting_queues}
        applications = "application waits" if count == 1 else "applications wait"
        headline = f"{count:,} {applications} in {format_count(len(paths), 'queue')}"
        partitions = {queue.partition for queue in self.waiting_queues}
        if len(partitions) > 1:
            return f"{headline} and {len(partitions)} partitions"
        partition = partitions.pop()
        if len(self.selection.partitions) > 1:
            headline += f" of the {partition or 'default'} partition"
        usage = self._usage(partition, self.selection.resource)
        if usage.used >= usage.maximum or not self.cluster.runs_applications:
            return headline
        verb = "is" if usage.resource == self.cluster.scheduler.memory else "are"
        return f"{headline} while {format_amount(usage.resource, usage.maximum - usage.used)} {verb} free"

    def queue_counts(self) -> list[tuple[str, int]]:
        """Returns each partition in which queues wait, with their number."""
        return Counter(queue.partition for queue in self.waiting_queues).most_common()

    def capacities(self) -> list[tuple[str, list[Usage]]]:
        """Returns each partition that is shown, with its usage of each resource."""
        capacities = []
        for partition in filter(self._shows, self.selection.partitions):
            resources = Selection(self.cluster, partition).resources
            capacities.append((partition, [self._usage(partition, resource) for resource in resources]))
        return capacities

    def _shows(self, partition: str) -> bool:
        return partition == self.selection.partition or not self.selection.is_partition_chosen

    def _usage(self, partition: str, resource: str) -> Usage:
        shares = self.root.partitions if self.root else {}
        share = shares.get(partition, Share())
        if not any(share.maximum.values()):  # Root has no share of a new node label, though it has nodes.
            size = self.cluster.resources.get(partition, {})
            share = replace(share, maximum=size, ceiling=size)
        return Usage.from_root_share(share, resource)

    def _with_explanations(self, queues: list[QueueSummary]) -> list[tuple[QueueSummary, Waiting | None]]:
        """Pairs each queue with the explanation of the application that has waited longest for its main reason."""
        is_longest = Q(pk__in=[])
        for queue in queues:
            waiting = self.cluster.applications.longest_waiting(queue.path, queue.partition, queue.waiting_reason)
            is_longest |= Q(pk=Subquery(waiting.values("pk")[:1]))
        rows = Application.objects.filter(is_longest).values_list("queue", "partition", "waiting")
        explanations = {(path, partition): explanation for path, partition, explanation in rows}
        return [(queue, explanations.get((queue.path, queue.partition))) for queue in queues]

    def _find_vanished(self) -> Vanished | None:
        since = timezone.now().replace(microsecond=0) - VANISHED_SHOWN_FOR
        scope = {"partition": self.selection.partition} if self.selection.is_partition_chosen else {}
        applications = self.cluster.applications.vanished_after(since).filter(**scope)
        found = applications.aggregate(count=Count("pk"), last_seen=Max("dropped_at"))
        if not found["count"]:
            return None
        url = applications_url(self.cluster, phase=VANISHED, vanished_after=format_for_address(since), **scope)
        return Vanished(found["count"], found["last_seen"], url)
