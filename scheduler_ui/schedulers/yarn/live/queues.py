"""The live queue tree in the terms that `evaluate` uses."""

import re

from scheduler_ui.schedulers.model import Queue, Share, TemplateKind
from scheduler_ui.schedulers.resources import Resources, total
from scheduler_ui.schedulers.yarn.config.keys import split_template
from scheduler_ui.schedulers.yarn.engine.describe import short
from scheduler_ui.schedulers.yarn.live.replies import Capacity, Properties, QueueInfo
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue


def describe_queues(state: ClusterState) -> list[Queue]:
    described: dict[str, Queue] = {}
    for path, queue in state.queues.items():
        info = queue.info
        above = described[queue.parent.path].partitions if queue.parent else {}
        rooms = {name: share.ceiling for name, share in above.items()} or state.resources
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
            max_am_share=short(info.capacities.on("").am_percent / 100) if queue.is_leaf else None,
            templates=_templates(info),
            partitions={name: _share(state, queue, name, room) for name, room in rooms.items()},
        )
    return list(described.values())


def _share(state: ClusterState, queue: LiveQueue, partition: str, room: Resources) -> Share:
    capacity = queue.info.capacities.on(partition)
    maximum = capacity.effective_max_resource.amounts()
    # The default calculator never counts cores, so a maximum of none is no limit.
    bounds = {name: amount for name, amount in maximum.items() if amount or name in state.weighed(maximum)}
    usable = queue.may_use(partition) and maximum["memory-mb"]
    # Root reports no use of its own.
    usages = [part.info.resources.on(partition) for part in ([queue] if queue.parent else queue.children)]
    return Share(
        guaranteed=capacity.effective_min_resource.amounts(),
        maximum=maximum,
        ceiling={name: min(amount, bounds.get(name, amount)) if usable else 0 for name, amount in room.items()},
        configured=_configured(capacity) if queue.parent else "",
        absolute_capacity=short(capacity.absolute_capacity / 100),
        absolute_max_capacity=short(capacity.absolute_max_capacity / 100),
        weight=capacity.weight,
        kept_weight=max(capacity.normalized_weight, 0) if capacity.weight <= 0 else 0,
        am_limit=usages[0].am_limit.amounts() if queue.is_leaf else None,
        used=total(usage.used.amounts() for usage in usages),
        pending=total(usage.pending.amounts() for usage in usages),
    )


def _configured(capacity: Capacity) -> str:
    entries = capacity.queue_capacity_vector_info.capacity_vector_entries
    vector = {entry.resource_name: re.sub(r"\.0(?!\d)", "", entry.resource_value) for entry in entries}
    if not vector and capacity.configured_min_resource.memory:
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
        kind: {split_template(name)[1]: value for name, value in sorted(template.as_dict().items())}
        for kind, template in reported.items()
        if template and template.property
    }
