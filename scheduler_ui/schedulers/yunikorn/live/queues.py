"""Describes YuniKorn's queues with the same fields that `evaluate` gives to those of a config."""

from collections.abc import Collection, Iterable

from scheduler_ui.schedulers.model import Queue, Scenario, Share
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yunikorn.config.configuration import Bounds, ChildTemplate
from scheduler_ui.schedulers.yunikorn.config.syntax import MAX_INT64, format_quantities
from scheduler_ui.schedulers.yunikorn.engine.evaluate import evaluate
from scheduler_ui.schedulers.yunikorn.engine.explain import template_settings
from scheduler_ui.schedulers.yunikorn.engine.sizing import fraction_of_partition, narrow_ceiling
from scheduler_ui.schedulers.yunikorn.live import replies
from scheduler_ui.schedulers.yunikorn.live.state import PartitionState


def auto_creating_parents(config: str) -> list[str]:
    """Returns the paths of the queues below which placement rules may create others. No reply has this."""
    try:
        return [queue.path for queue in evaluate(Scenario(config)).queues if queue.auto_creation != "off"]
    except Exception:  # No config may stop a poll. Storing it raises the same error, which is reported there.
        return []


def describe_queues(partitions: Iterable[PartitionState], auto_creating: Collection[str]) -> list[Queue]:
    """Returns the queues of all partitions. A path that several of them have is one queue, described by the first."""
    queues: dict[str, Queue] = {}
    for partition in partitions:
        size = partition.root.max_resource
        for path, queue in partition.queues.items():
            if path not in queues:
                queues[path] = _describe_queue(queue, path in auto_creating)
            parent = queues.get(path.rpartition(".")[0])
            parent_ceiling = parent.partitions[partition.name].ceiling if parent else size
            queues[path].partitions[partition.name] = _describe_share(queue, parent_ceiling, size)
    return list(queues.values())


def _describe_queue(queue: replies.Queue, has_creating_rule: bool) -> Queue:
    is_dynamic_parent = not queue.is_managed and not queue.is_leaf
    is_bounded = queue.path != "root" and (queue.guaranteed_resource or queue.max_resource)
    return Queue(
        path=queue.path,
        type="leaf" if queue.is_leaf else "parent",
        mode="absolute" if is_bounded else "unknown",
        creation_method="static" if queue.is_managed else "dynamic",
        auto_creation="flexible" if has_creating_rule or is_dynamic_parent else "off",
        state="running" if queue.status == "Active" else queue.status.lower(),
        max_applications=min(queue.max_running_apps, MAX_INT64) or None,
        properties=queue.properties,
        templates={"leaf": _describe_template(queue.template)} if queue.template else {},
    )


def _describe_template(template: replies.Template) -> dict[str, str]:
    bounds = Bounds(
        guaranteed=format_quantities(template.guaranteed_resource), max=format_quantities(template.max_resource)
    )
    written = ChildTemplate(maxapplications=template.max_applications, properties=template.properties, resources=bounds)
    return template_settings(written)


def _describe_share(queue: replies.Queue, parent_ceiling: Resources, size: Resources) -> Share:
    ceiling = narrow_ceiling(parent_ceiling, queue.max_resource, size)
    return Share(
        guaranteed=queue.guaranteed_resource,
        maximum=queue.max_resource,
        ceiling=ceiling,
        configured=", ".join(f"{name}: {text}" for name, text in format_quantities(queue.guaranteed_resource).items()),
        absolute_capacity=fraction_of_partition(size if queue.path == "root" else queue.guaranteed_resource, size),
        absolute_max_capacity=fraction_of_partition(ceiling, size),
        used=queue.allocated_resource,
        pending=queue.pending_resource,
    )
