"""Finds the application for which the scheduler keeps a partition's free room from other queues.

A parent serves its least used child first. If a request there is larger than all that is free, the parent withholds
what that child could still use from the children after it, so that small requests cannot starve the large one.
"""

import math
from collections import defaultdict
from collections.abc import Mapping

from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue
from scheduler_ui.schedulers.yarn.live.waiting.allocation_checks import check_user_limit
from scheduler_ui.schedulers.yarn.live.waiting.request import PendingRequest

MAX_QUEUES_COMPARED = 20  # In each partition, the least used ones.


def outgrows_free_room(state: ClusterState, request: PendingRequest, waiting: Waiting) -> bool:
    """Returns whether the scheduler tries this request, and stops at it because the partition has too little free."""
    if waiting.reason != "cluster_full" or not waiting.request or request.is_reserved:
        return False
    return not check_user_limit(state, request)


class KeptRoom:
    """The queues for which room is kept. `claimants` has the id of the application, by leaf and partition."""

    def __init__(self, state: ClusterState, claimants: Mapping[tuple[LiveQueue, str], str]) -> None:
        self._state = state
        self._claimants = claimants
        self._leaves: dict[str, list[LiveQueue]] = defaultdict(list)  # By partition.
        for leaf, partition in sorted(claimants, key=lambda line: _used_share(*line)):
            self._leaves[partition].append(leaf)

    def find_claimant(self, request: PendingRequest) -> str:
        """Returns the id of the application of another queue that leaves this request too little room, or ""."""
        partition = request.partition
        for leaf in self._leaves[partition][:MAX_QUEUES_COMPARED]:
            if _is_served_before(leaf, request.leaf, partition):
                free = self._state.partitions[partition].free["memory-mb"]
                if free - _headroom(leaf, partition) < request.asked.get("memory-mb", 0):
                    return self._claimants[leaf, partition]
        return ""


def _is_served_before(leaf: LiveQueue, other: LiveQueue, partition: str) -> bool:
    """Compares two leaves by their ancestors just below the one that they share."""
    for own_branch, other_branch in zip(list(leaf.lineage())[::-1], list(other.lineage())[::-1], strict=False):
        if own_branch is not other_branch:
            return _used_share(own_branch, partition) < _used_share(other_branch, partition)
    return False


def _used_share(queue: LiveQueue, partition: str) -> float:
    guaranteed = queue.capacity_in(partition).effective_min_resource.memory
    return queue.usage_in(partition).used.memory / guaranteed if guaranteed else math.inf


def _headroom(leaf: LiveQueue, partition: str) -> int:
    """Returns how much more memory the maximums of a leaf and its ancestors allow."""
    return min(
        queue.capacity_in(partition).effective_max_resource.memory - queue.usage_in(partition).used.memory
        for queue in leaf.lineage()
    )
