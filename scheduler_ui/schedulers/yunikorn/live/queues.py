"""YuniKorn's queue trees as our queues, with the fields that the engine gives them."""

from collections.abc import Collection, Iterable

from scheduler_ui.schedulers.model import Queue, Scenario, Share
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yunikorn.config.configuration import Bounds, ChildTemplate
from scheduler_ui.schedulers.yunikorn.config.syntax import MAX_INT64, spell
from scheduler_ui.schedulers.yunikorn.engine.evaluate import evaluate, fraction
from scheduler_ui.schedulers.yunikorn.engine.explain import template_settings
from scheduler_ui.schedulers.yunikorn.engine.tree import narrowed
from scheduler_ui.schedulers.yunikorn.live import replies
from scheduler_ui.schedulers.yunikorn.live.state import Partition


def creating_parents(config: str) -> list[str]:
    """The queues below which placement rules may create others. Only the config tells."""
    try:
        return [queue.path for queue in evaluate(Scenario(config)).queues if queue.auto_creation != "off"]
    except Exception:  # No config may stop a poll. Whoever stores it meets the same error, and reports it.
        return []


def merged_queues(partitions: Iterable[Partition], creating: Collection[str]) -> list[Queue]:
    """A path that several partitions share is one queue, described by the first of them."""
    queues: dict[str, Queue] = {}
    for partition in partitions:
        size = partition.root.max_resource
        for path, queue in partition.queues.items():
            if path not in queues:
                queues[path] = _queue(queue, path in creating)
            parent = queues.get(path.rpartition(".")[0])
            above = parent.partitions[partition.name].ceiling if parent else size
            queues[path].partitions[partition.name] = _share(queue, above, size)
    return list(queues.values())


def _queue(queue: replies.Queue, is_creating: bool) -> Queue:
    is_bounded = queue.path != "root" and (queue.guaranteed_resource or queue.max_resource)
    return Queue(
        path=queue.path,
        type="leaf" if queue.is_leaf else "parent",
        mode="absolute" if is_bounded else "unknown",
        creation_method="static" if queue.is_managed else "dynamic",
        auto_creation="flexible" if is_creating or not (queue.is_managed or queue.is_leaf) else "off",
        state="running" if queue.status == "Active" else queue.status.lower(),
        max_applications=min(queue.max_running_apps, MAX_INT64) or None,
        properties=queue.properties,
        templates={"leaf": _template(queue.template)} if queue.template else {},
    )


def _template(template: replies.Template) -> dict[str, str]:
    bounds = Bounds(guaranteed=_spelled(template.guaranteed_resource), max=_spelled(template.max_resource))
    written = ChildTemplate(maxapplications=template.max_applications, properties=template.properties, resources=bounds)
    return template_settings(written)


def _share(queue: replies.Queue, above: Resources, size: Resources) -> Share:
    ceiling = narrowed(above, queue.max_resource, size)
    return Share(
        guaranteed=queue.guaranteed_resource,
        maximum=queue.max_resource,
        ceiling=ceiling,
        configured=", ".join(f"{name}: {text}" for name, text in _spelled(queue.guaranteed_resource).items()),
        absolute_capacity=fraction(size if queue.path == "root" else queue.guaranteed_resource, size),
        absolute_max_capacity=fraction(ceiling, size),
        used=queue.allocated_resource,
        pending=queue.pending_resource,
    )


def _spelled(amounts: Resources) -> dict[str, str]:
    return {name: spell(name, amount) for name, amount in amounts.items()}
