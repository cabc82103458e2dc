"""The live queue tree in the terms that `evaluate` uses, and each queue's limits."""

import re
from collections.abc import Iterator

from scheduler_ui.schedulers.live import Limit
from scheduler_ui.schedulers.model import Queue, Share, TemplateKind
from scheduler_ui.schedulers.resources import Resources, total
from scheduler_ui.schedulers.yarn.live.replies import Capacity, Properties, QueueInfo, Size, UserInfo
from scheduler_ui.schedulers.yarn.live.state import UNLIMITED, ClusterState, LiveQueue, labelled

RESOURCE_WORDS = {"memory-mb": "memory", "vcores": "cores"}


def describe_queues(state: ClusterState) -> list[Queue]:
    described: dict[str, Queue] = {}
    for path, queue in state.queues.items():
        info = queue.info
        above = described[queue.parent.path].partitions if queue.parent else {}
        described[path] = Queue(
            path=path,
            type="leaf" if queue.is_leaf else "parent",
            mode=info.mode or ("absolute" if info.is_absolute_resource else "percentage"),
            creation_method=info.creation_method or ("dynamicLegacy" if info.is_auto_created_leaf_queue else "static"),
            auto_creation=info.auto_creation_eligibility
            or ("legacy" if info.auto_create_child_queue_enabled else "off"),
            state=info.state.lower(),
            max_applications=info.max_applications,
            max_applications_per_user=info.max_applications_per_user,
            user_limit_factor=info.user_limit_factor,
            max_am_share=_fraction(info.capacities.on("").am_percent) if queue.is_leaf else None,
            templates=_templates(info),
            partitions={
                name: _share(queue, name, above[name].ceiling if name in above else state.resources.get(name, {}))
                for name in _partitions(queue)
            },
        )
    return list(described.values())


def _partitions(queue: LiveQueue) -> list[str]:
    """Those where it has a capacity, and those that it only borrows from."""
    names = [capacity.partition_name for capacity in queue.info.capacities.queue_capacities_by_partition]
    for child in [queue] if queue.parent else queue.children:
        usages = child.info.resources.resource_usages_by_partition
        names += [usage.partition_name for usage in usages if usage.used.memory or usage.pending.memory]
    return list(dict.fromkeys(names))


def _share(queue: LiveQueue, partition: str, room: Resources) -> Share:
    capacity = queue.info.capacities.on(partition)
    maximum = capacity.effective_max_resource.amounts()
    # Root reports no use of its own.
    usages = [part.info.resources.on(partition) for part in ([queue] if queue.parent else queue.children)]
    return Share(
        guaranteed=capacity.effective_min_resource.amounts(),
        maximum=maximum,
        ceiling={name: min(amount, room.get(name, 0)) for name, amount in maximum.items()},
        configured=_configured(capacity),
        absolute_capacity=_fraction(capacity.absolute_capacity),
        absolute_max_capacity=_fraction(capacity.absolute_max_capacity),
        weight=capacity.weight,
        am_limit=usages[0].am_limit.amounts() if queue.is_leaf else None,
        used=total(usage.used.amounts() for usage in usages),
        pending=total(usage.pending.amounts() for usage in usages),
    )


def _fraction(percent: float) -> float:
    return float(f"{percent / 100:.7g}")  # Further figures are float32 noise.


def _configured(capacity: Capacity) -> str:
    entries = capacity.queue_capacity_vector_info.capacity_vector_entries
    vector = {entry.resource_name: re.sub(r"\.0(?!\d)", "", entry.resource_value) for entry in entries}
    if not vector and capacity.configured_min_resource.memory and capacity.absolute_capacity < 100:
        vector = {name: str(amount) for name, amount in capacity.configured_min_resource.amounts().items()}
    if not vector:
        return f"{capacity.capacity:g}%"
    first, *others = set(vector.values())
    if not others and first.endswith(("%", "w")):
        return first
    return f"[{','.join(f'{name}={value}' for name, value in vector.items())}]".replace("memory-mb", "memory")


def _templates(info: QueueInfo) -> dict[TemplateKind, dict[str, str]]:
    reported: dict[TemplateKind, Properties | None] = {
        "common": info.auto_queue_template_properties,
        "leaf": info.auto_queue_leaf_template_properties,
        "parent": info.auto_queue_parent_template_properties,
        "legacy": info.leaf_queue_template,
    }
    return {
        kind: {name.removeprefix("leaf-queue-template."): value for name, value in sorted(template.as_dict().items())}
        for kind, template in reported.items()
        if template and template.property
    }


def queue_limits(state: ClusterState) -> dict[str, list[Limit]]:
    return {path: list(_limits(state, queue)) for path, queue in state.queues.items()}


def _limits(state: ClusterState, queue: LiveQueue) -> Iterator[Limit]:
    info = queue.info
    parallel = state.parallel_limit(queue)
    if parallel is not None and parallel < UNLIMITED:
        yield Limit("Parallel applications", queue.admitted, parallel, setting="max-parallel-apps")
    if info.max_applications is not None:
        yield Limit("Applications", info.num_applications, info.max_applications, setting="maximum-applications")
    for usage in info.resources.resource_usages_by_partition:
        name = usage.partition_name
        maximum = info.capacities.on(name).effective_max_resource
        yield from _sized(state, "Maximum", name, usage.used, maximum, labelled("maximum-capacity", name))
        if queue.is_leaf:
            setting = labelled("maximum-am-resource-percent", name)
            yield from _sized(state, "AM", name, usage.am_used, usage.am_limit, setting)
    for user in queue.users.values():
        yield from _user_limits(state, queue, user)


def _user_limits(state: ClusterState, leaf: LiveQueue, user: UserInfo) -> Iterator[Limit]:
    name, setting = user.username, "user-limit-factor"
    count = user.num_active_applications + user.num_pending_applications
    yield Limit("Applications", count, leaf.info.max_applications_per_user or 0, setting=setting, user=name)
    for usage in user.resources.resource_usages_by_partition:
        partition = usage.partition_name
        yield from _sized(state, "AM", partition, usage.am_used, user_am_limit(leaf, user, partition), setting, name)
        if uses_only(user, partition):
            yield from _sized(state, "User", partition, usage.used, user.user_resource_limit, setting, name)


def _sized(
    state: ClusterState, label: str, partition: str, used: Size, allowed: Size, setting: str, user: str = ""
) -> Iterator[Limit]:
    in_use = used.amounts()
    for resource, amount in state.weighed(allowed.amounts()).items():
        if amount:
            words = f"{label} {RESOURCE_WORDS.get(resource, resource)}" + (f" on {partition}" if partition else "")
            yield Limit(words, in_use.get(resource, 0), amount, resource, setting, user)


def user_am_limit(leaf: LiveQueue, user: UserInfo, partition: str) -> Size:
    """The tree gives the limit of a user of weight 1 on the leaf, and each user's own as of their last start."""
    if user.user_weight == 1:
        return leaf.info.resources.on(partition).user_am_limit
    return user.resources.on(partition).am_limit


def uses_only(user: UserInfo, partition: str) -> bool:
    """The tree gives one limit for a user: that of whichever partition was scheduled last."""
    usages = user.resources.resource_usages_by_partition
    return not any(usage.used.memory for usage in usages if usage.partition_name != partition)
