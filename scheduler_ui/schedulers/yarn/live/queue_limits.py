"""Lists the limits of each queue and of its users, with how much of each is in use."""

from collections.abc import Iterator

from scheduler_ui.schedulers.live import Limit, Reason
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yarn.config.java import INT_MAX
from scheduler_ui.schedulers.yarn.config.keys import setting_for_label
from scheduler_ui.schedulers.yarn.live.replies import UserInfo
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue
from scheduler_ui.schedulers.yarn.live.user_limits import user_am_limit, user_limit

RESOURCE_LABELS = {"memory-mb": "memory", "vcores": "cores"}
LABEL_AND_SETTING: dict[Reason, tuple[str, str]] = {
    "cluster_full": ("All", ""),
    "queue_maximum": ("Maximum", "maximum-capacity"),
    "queue_am_limit": ("AM", "maximum-am-resource-percent"),
    "user_am_limit": ("AM", "user-limit-factor"),
    "user_limit": ("User", "user-limit-factor"),
}


def queue_limits(state: ClusterState) -> dict[str, list[Limit]]:
    """Returns the limits of each queue, by path. Root has those of the whole cluster."""
    return {path: list(_limits_of_queue(state, queue)) for path, queue in state.queues.items()}


def _limits_of_queue(state: ClusterState, queue: LiveQueue) -> Iterator[Limit]:
    info = queue.info
    yield from _parallel_limit(queue.admitted, state.parallel_limit(queue))
    if not queue.parent:
        yield from _limits_of_cluster(state)
    if info.max_applications is not None:
        yield Limit("Applications", info.num_applications, info.max_applications, setting="maximum-applications")
    for usage in info.resources.resource_usages_by_partition:
        partition = usage.partition_name
        maximum = queue.capacity_in(partition).effective_max_resource
        yield from _resource_limits(state, "queue_maximum", partition, usage.used.amounts(), maximum.amounts())
        yield from _resource_limits(
            state, "queue_am_limit", partition, usage.am_used.amounts(), usage.am_limit.amounts()
        )
    for user in queue.users.values():
        yield from _limits_of_user(state, queue, user)


def _limits_of_cluster(state: ClusterState) -> Iterator[Limit]:
    for partition, size in state.resources.items():
        yield from _resource_limits(state, "cluster_full", partition, state.used[partition], size)
    for name, admitted in sorted(state.admitted_by_user.items()):
        yield from _parallel_limit(admitted, state.user_parallel_limit(name), name)


def _limits_of_user(state: ClusterState, leaf: LiveQueue, user: UserInfo) -> Iterator[Limit]:
    name = user.username
    count = user.num_active_applications + user.num_pending_applications
    yield Limit("Applications", count, leaf.info.max_applications_per_user or 0, setting="user-limit-factor", user=name)
    for usage in user.resources.resource_usages_by_partition:
        partition = usage.partition_name
        am_allowed = user_am_limit(leaf, user, partition)
        yield from _resource_limits(state, "user_am_limit", partition, usage.am_used.amounts(), am_allowed, name)
        allowed = user_limit(state, leaf, user, partition)
        yield from _resource_limits(state, "user_limit", partition, usage.used.amounts(), allowed, name)


def _parallel_limit(admitted: int, allowed: int | None, user: str = "") -> Iterator[Limit]:
    """Yields the `max-parallel-apps` limit of a queue or a user, if one is set."""
    if allowed is not None and allowed < INT_MAX:
        setting = f"user.{user}.max-parallel-apps" if user else "max-parallel-apps"
        reason: Reason = "user_app_limit" if user else "queue_app_limit"
        yield Limit("Parallel applications", admitted, allowed, setting=setting, user=user, reason=reason)


def _resource_limits(
    state: ClusterState, reason: Reason, partition: str, used: Resources, allowed: Resources, user: str = ""
) -> Iterator[Limit]:
    """Yields one limit for each resource in `allowed` that the scheduler counts."""
    prefix, setting = LABEL_AND_SETTING[reason]
    if setting and not user:
        setting = setting_for_label(partition, setting)
    for resource, amount in state.counted(allowed).items():
        if not amount:
            continue
        label = f"{prefix} {RESOURCE_LABELS.get(resource, resource)}"
        if partition:
            label += f" on {partition}"
        yield Limit(label, used.get(resource, 0), amount, resource, setting, user, reason, partition)
