"""The partition and resource that the visitor has chosen to look at."""

from django.http import QueryDict

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.usage.demand import resources_of


class Selection:
    """The partition and resource that a page shows, and the others that it offers.

    A missing or unknown choice means the default partition, and memory.
    """

    def __init__(self, cluster: Cluster, partition: str | None = None, resource: str | None = None) -> None:
        scheduler = cluster.scheduler
        self.partitions = list(cluster.resources) or [scheduler.default_partition]
        if partition == "default" and partition not in self.partitions:  # As pages call YARN's unlabelled one.
            partition = scheduler.default_partition
        self.is_partition_chosen = partition in self.partitions
        if partition is not None and self.is_partition_chosen:
            self.partition = partition
        elif scheduler.default_partition in self.partitions:
            self.partition = scheduler.default_partition
        else:
            self.partition = self.partitions[0]

        self.resources = resources_of(cluster, self.partition)
        self.resource = resource if resource and resource in self.resources else scheduler.memory

    @classmethod
    def from_query(cls, cluster: Cluster, query: QueryDict) -> "Selection":
        return cls(cluster, query.get("partition"), query.get("resource"))
