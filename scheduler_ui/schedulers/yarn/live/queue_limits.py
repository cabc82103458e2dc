"""Lists the limits of each queue and of its users, with how much of each is in use."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from scheduler_ui.schedulers.live import NO_LIMIT, Limit, Reason
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yarn.config.java import INT_MAX
from scheduler_ui.schedulers.yarn.config.keys import setting_for_label
from scheduler_ui.schedulers.yarn.live.replies import UserInfo
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue
from scheduler_ui.schedulers.yarn.live.user_limits import user_am_limit, user_limit
from scheduler_ui.schedulers.yarn.live.waiting.request import PendingRequest

RESOURCE_LABELS = {"memory-mb": "memory", "vcores": "cores"}
# What the limits of each kind have in common.
KINDS = {
    "cluster_full": partial(Limit, label="All"),
    "queue_maximum": partial(Limit, label="Maximum", setting="maximum-capacity", holds_line=True),
    "queue_am_limit": partial(Limit, label="AM", setting="maximum-am-resource-percent", taken_on_admission=True),
    "user_am_limit": partial(Limit, label="AM", setting="user-limit-factor", taken_on_admission=True),
    "user_limit": partial(Limit, label="User", setting="user-limit-factor", allows_overshoot=True),
}


def queue_limits(state: ClusterState, requests: Iterable[PendingRequest]) -> dict[str, list[Limit]]:
    """Returns the limits of each queue, by path. Root has those of the whole cluster.

    They include every limit that one of the `requests` has yet to pass, even if it allows nothing.
    """
    by_queue: dict[LiveQueue, list[PendingRequest]] = defaultdict(list)
    for request in set(requests):
        for queue in request.leaf.lineage():
            by_queue[queue].append(request)
    return {path: list(_QueueLimits(state, queue, by_queue[queue])) for path, queue in state.queues.items()}


class _QueueLimits:
    """Yields the limits of one queue, given the unmet requests at or below it."""

    def __init__(self, state: ClusterState, queue: LiveQueue, requests: list[PendingRequest]) -> None:
        self.state = state
        self.queue = queue
        self.asked: dict[str, set[str]] = defaultdict(set)  # The resources, by partition.
        self.asking_users: dict[str, set[str]] = defaultdict(set)  # The partitions, by user.
        for request in requests:
            if request.partition in state.partitions:
                self.asked[request.partition].update(request.asked)
                self.asking_users[request.username].add(request.partition)

    def __iter__(self) -> Iterator[Limit]:
        queue = self.queue
        info = queue.info
        yield from _parallel_limit(queue.admitted, self.state.parallel_limit(queue), bool(self.asked))
        if not queue.parent:
            yield from self._limits_of_cluster()
            return
        if info.max_applications is not None:
            yield Limit("Applications", info.num_applications, info.max_applications, setting="maximum-applications")
        in_use = {usage.partition_name for usage in info.resources.resource_usages_by_partition}
        for partition in sorted(in_use.union(self.asked)):
            usage = queue.usage_in(partition)
            maximum = queue.capacity_in(partition).effective_max_resource
            yield from self._per_resource("queue_maximum", partition, usage.used.amounts(), maximum.amounts())
            if queue.is_leaf:
                am_limit = usage.am_limit.amounts()
                yield from self._per_resource("queue_am_limit", partition, usage.am_used.amounts(), am_limit)
        if queue.is_leaf:
            for name in sorted(queue.users.keys() | self.asking_users.keys()):
                yield from self._limits_of_user(queue.users.get(name) or UserInfo(name))

    def _limits_of_cluster(self) -> Iterator[Limit]:
        state = self.state
        for partition, size in state.resources.items():
            yield from self._per_resource("cluster_full", partition, state.used[partition], size)
        for name in sorted(state.admitted_by_user.keys() | self.asking_users.keys()):
            allowed = state.user_parallel_limit(name)
            yield from _parallel_limit(state.admitted_by_user[name], allowed, name in self.asking_users, name)

    def _limits_of_user(self, user: UserInfo) -> Iterator[Limit]:
        leaf = self.queue
        name = user.username
        count = user.num_active_applications + user.num_pending_applications
        yield Limit("Applications", count, leaf.info.max_applications_per_user or 0, "", "user-limit-factor", name)
        in_use = {usage.partition_name for usage in user.resources.resource_usages_by_partition}
        for partition in sorted(in_use.union(self.asking_users.get(name, ()))):
            usage = user.resources.in_partition(partition)
            am_allowed = user_am_limit(leaf, user, partition)
            yield from self._per_resource("user_am_limit", partition, usage.am_used.amounts(), am_allowed, name)
            allowed = user_limit(self.state, leaf, user, partition)
            yield from self._per_resource("user_limit", partition, usage.used.amounts(), allowed, name)

    def _is_active(self, name: str) -> bool:
        """Returns whether the scheduler counts this user among those who share the queue."""
        user = self.queue.users.get(name)
        return user is not None and (user.is_active or name in self.asking_users)

    def _per_resource(
        self, reason: Reason, partition: str, used: Resources, allowed: Resources, user: str = ""
    ) -> Iterator[Limit]:
        """Yields one limit for each resource in `allowed` that the scheduler counts."""
        for resource, amount in self.state.counted(allowed).items():
            if not amount and resource not in self.asked.get(partition, ()):
                continue
            limit = KINDS[reason](
                used=used.get(resource, 0),
                allowed=amount,
                resource=resource,
                user=user,
                reason=reason,
                partition=partition,
                step=self.state.minimum_allocation.get(resource, 1),
                has_demand=self._is_active(user),
            )
            limit.label += f" {RESOURCE_LABELS.get(resource, resource)}"
            if partition:
                limit.label += f" on {partition}"
            if limit.setting and not user:
                limit.setting = setting_for_label(partition, limit.setting)
            yield limit


def _parallel_limit(admitted: int, allowed: int | None, has_demand: bool, user: str = "") -> Iterator[Limit]:
    """Yields the `max-parallel-apps` limit of a queue or a user, if one is set.

    One that the ResourceManager hides is listed as `NO_LIMIT` while something waits, since an uploaded config has it.
    """
    if allowed is None and has_demand:
        allowed = NO_LIMIT
    if allowed is not None and allowed != INT_MAX:
        setting = f"user.{user}.max-parallel-apps" if user else "max-parallel-apps"
        reason: Reason = "user_app_limit" if user else "queue_app_limit"
        yield Limit("Parallel applications", admitted, allowed, "", setting, user, reason, taken_on_admission=True)
