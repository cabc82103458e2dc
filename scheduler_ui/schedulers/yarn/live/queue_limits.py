"""Each queue's and each user's limits, as used of allowed."""

from collections.abc import Iterator

from scheduler_ui.schedulers.live import Limit, Reason
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yarn.config.java import INT_MAX
from scheduler_ui.schedulers.yarn.config.keys import labelled
from scheduler_ui.schedulers.yarn.live.replies import UserInfo
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue
from scheduler_ui.schedulers.yarn.live.user_limits import user_am_limit, user_limit

RESOURCE_WORDS = {"memory-mb": "memory", "vcores": "cores"}
LABEL_AND_SETTING: dict[Reason, tuple[str, str]] = {
    "cluster_full": ("All", ""),
    "queue_maximum": ("Maximum", "maximum-capacity"),
    "queue_am_limit": ("AM", "maximum-am-resource-percent"),
    "user_am_limit": ("AM", "user-limit-factor"),
    "user_limit": ("User", "user-limit-factor"),
}


def queue_limits(state: ClusterState) -> dict[str, list[Limit]]:
    return {path: list(_limits(state, queue)) for path, queue in state.queues.items()}


def _limits(state: ClusterState, queue: LiveQueue) -> Iterator[Limit]:
    info = queue.info
    yield from _parallel(queue.admitted, state.parallel_limit(queue))
    if not queue.parent:
        yield from _cluster_limits(state)
    if info.max_applications is not None:
        yield Limit("Applications", info.num_applications, info.max_applications, setting="maximum-applications")
    for usage in info.resources.resource_usages_by_partition:
        partition = usage.partition_name
        maximum = info.capacities.on(partition).effective_max_resource
        yield from _sized(state, "queue_maximum", partition, usage.used.amounts(), maximum.amounts())
        yield from _sized(state, "queue_am_limit", partition, usage.am_used.amounts(), usage.am_limit.amounts())
    for user in queue.users.values():
        yield from _user_limits(state, queue, user)


def _cluster_limits(state: ClusterState) -> Iterator[Limit]:
    for partition, size in state.resources.items():
        yield from _sized(state, "cluster_full", partition, state.used[partition], size)
    for name, admitted in sorted(state.admitted_by_user.items()):
        yield from _parallel(admitted, state.user_parallel_limit(name), name)


def _user_limits(state: ClusterState, leaf: LiveQueue, user: UserInfo) -> Iterator[Limit]:
    name, count = user.username, user.num_active_applications + user.num_pending_applications
    yield Limit("Applications", count, leaf.info.max_applications_per_user or 0, setting="user-limit-factor", user=name)
    for usage in user.resources.resource_usages_by_partition:
        partition, used, am_used = usage.partition_name, usage.used.amounts(), usage.am_used.amounts()
        yield from _sized(state, "user_am_limit", partition, am_used, user_am_limit(leaf, user, partition), name)
        yield from _sized(state, "user_limit", partition, used, user_limit(state, leaf, user, partition), name)


def _parallel(admitted: int, allowed: int | None, user: str = "") -> Iterator[Limit]:
    if allowed is not None and allowed < INT_MAX:
        setting = f"user.{user}.max-parallel-apps" if user else "max-parallel-apps"
        reason: Reason = "user_app_limit" if user else "queue_app_limit"
        yield Limit("Parallel applications", admitted, allowed, setting=setting, user=user, reason=reason)


def _sized(
    state: ClusterState, reason: Reason, partition: str, used: Resources, allowed: Resources, user: str = ""
) -> Iterator[Limit]:
    label, setting = LABEL_AND_SETTING[reason]
    setting = labelled(partition, setting) if setting and not user else setting
    for resource, amount in state.weighed(allowed).items():
        if amount:
            words = f"{label} {RESOURCE_WORDS.get(resource, resource)}" + (f" on {partition}" if partition else "")
            yield Limit(words, used.get(resource, 0), amount, resource, setting, user, reason, partition)
