"""Describes the ResourceManager's queues with the same fields that `evaluate` gives to those of a config."""

import re

from scheduler_ui.schedulers.model import Queue, Share, TemplateKind
from scheduler_ui.schedulers.resources import Resources, total
from scheduler_ui.schedulers.yarn.config.java import round_for_display
from scheduler_ui.schedulers.yarn.config.keys import split_template
from scheduler_ui.schedulers.yarn.live.replies import Capacity, Properties, QueueInfo
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue

ZERO_DECIMAL = re.compile(r"\.0(?!\d)")  # As in `50.0%`.


def describe_queues(state: ClusterState) -> list[Queue]:
    described: dict[str, Queue] = {}
    for path, queue in state.queues.items():
        if queue.parent:
            parent_shares = described[queue.parent.path].partitions
            ceilings = {name: share.ceiling for name, share in parent_shares.items()}
        else:
            ceilings = state.resources
        described[path] = _describe_queue(state, queue, ceilings)
    return list(described.values())


def _describe_queue(state: ClusterState, queue: LiveQueue, parent_ceilings: dict[str, Resources]) -> Queue:
    info = queue.info
    # Hadoop 3.3 reports these two only as flags.
    mode = "absolute" if info.is_absolute_resource else "percentage"
    auto_creation = "legacy" if info.auto_create_child_queue_enabled else "off"
    return Queue(
        path=queue.path,
        type="leaf" if queue.is_leaf else "parent",
        mode=info.mode or mode,
        creation_method=queue.creation_method,
        auto_creation=info.auto_creation_eligibility or auto_creation,
        state=info.state.lower(),
        max_applications=info.max_applications,
        max_applications_per_user=info.max_applications_per_user,
        user_limit_factor=info.user_limit_factor,
        max_am_share=round_for_display(queue.capacity_in("").am_percent / 100) if queue.is_leaf else None,
        templates=_describe_templates(info),
        partitions={name: _describe_share(state, queue, name, ceiling) for name, ceiling in parent_ceilings.items()},
    )


def _describe_share(state: ClusterState, queue: LiveQueue, partition: str, parent_ceiling: Resources) -> Share:
    capacity = queue.capacity_in(partition)
    maximum = capacity.effective_max_resource.amounts()
    if queue.may_use(partition) and maximum["memory-mb"]:
        # The default calculator never counts cores, so there a maximum of 0 cores is no limit.
        bounds = {name: amount for name, amount in maximum.items() if amount or name in state.counted(maximum)}
        ceiling = {name: min(amount, bounds.get(name, amount)) for name, amount in parent_ceiling.items()}
    else:
        ceiling = dict.fromkeys(parent_ceiling, 0)
    reporting_queues = [queue] if queue.parent else queue.children  # Root reports no use of its own.
    usages = [each.usage_in(partition) for each in reporting_queues]
    return Share(
        guaranteed=capacity.effective_min_resource.amounts(),
        maximum=maximum,
        ceiling=ceiling,
        configured=_format_capacity(capacity) if queue.parent else "",
        absolute_capacity=round_for_display(capacity.absolute_capacity / 100),
        absolute_max_capacity=round_for_display(capacity.absolute_max_capacity / 100),
        weight=capacity.weight,
        kept_weight=max(capacity.normalized_weight, 0) if capacity.weight <= 0 else 0,
        am_limit=usages[0].am_limit.amounts() if queue.is_leaf else None,
        used=total(usage.used.amounts() for usage in usages),
        pending=total(usage.pending.amounts() for usage in usages),
    )


def _format_capacity(capacity: Capacity) -> str:
    """Formats the configured capacity as a config would write it: `25%`, `2w` or `[memory=8192,vcores=4]`."""
    entries = capacity.queue_capacity_vector_info.capacity_vector_entries
    vector = {entry.resource_name: ZERO_DECIMAL.sub("", entry.resource_value) for entry in entries}
    if not vector and capacity.configured_min_resource.memory:
        vector = {name: str(amount) for name, amount in capacity.configured_min_resource.amounts().items()}
    if not vector:
        return f"{capacity.capacity:g}%"
    first, *others = set(vector.values())
    if not others and first.endswith(("%", "w")):
        return first
    pairs = ",".join(f"{name}={value}" for name, value in vector.items())
    return f"[{pairs}]".replace("memory-mb", "memory")


def _describe_templates(info: QueueInfo) -> dict[TemplateKind, dict[str, str]]:
    reported: dict[TemplateKind, Properties | None] = {
        "common": info.auto_queue_template_properties,
        "leaf": info.auto_queue_leaf_template_properties,
        "parent": info.auto_queue_parent_template_properties,
        "legacy": info.leaf_queue_template,
    }
    templates = {}
    for kind, template in reported.items():
        if template and template.property:
            templates[kind] = {split_template(name)[1]: value for name, value in sorted(template.as_dict().items())}
    return templates
