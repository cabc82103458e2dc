"""YuniKorn's queue trees as our queues and their limits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from scheduler_ui.schedulers.live import Limit
from scheduler_ui.schedulers.model import Queue, Share
from scheduler_ui.schedulers.resources import Resources, format_resources
from scheduler_ui.schedulers.yunikorn.live import replies
from scheduler_ui.schedulers.yunikorn.live.partition import Allowances, Partition


def merged_queues(partitions: Iterable[Partition]) -> list[Queue]:
    """A path in several partitions takes its settings from the first."""
    queues: dict[str, Queue] = {}
    for partition in partitions:
        for path, queue in partition.queues.items():
            if path not in queues:
                queues[path] = _queue(queue)
            parent = queues.get(path.rpartition(".")[0])
            above = parent.partitions[partition.name].ceiling if parent else queue.max_resource
            queues[path].partitions[partition.name] = _share(queue, above)
    return list(queues.values())


def queue_limits(partitions: list[Partition], allowances: Allowances) -> dict[str, list[Limit]]:
    limits = defaultdict(list)
    for partition in partitions:
        where = f" in {partition.name}" if len(partitions) > 1 else ""
        for path, queue in partition.queues.items():
            if queue.max_running_apps:
                label = f"Running applications{where}"
                limits[path].append(
                    Limit(label, queue.started_applications, queue.max_running_apps, "", "maxapplications")
                )
            setting = "" if queue is partition.root else "resources.max"
            limits[path] += _resource_limits(
                f"Maximum {{}}{where}", queue.allocated_resource, queue.max_resource, setting
            )
    for kind, name, usage in allowances:
        who = name if kind == "user" else f"group {name}"
        if usage.max_applications:
            running = len(usage.running_applications)
            limits[usage.queue_path].append(
                Limit(f"{kind.title()} applications", running, usage.max_applications, "", "limits", who)
            )
        limits[usage.queue_path] += _resource_limits(
            f"{kind.title()} {{}}", usage.resource_usage, usage.max_resources, "limits", who
        )
    return dict(limits)


def _resource_limits(label: str, used: Resources, allowed: Resources, setting: str, who: str = "") -> Iterator[Limit]:
    for name, amount in allowed.items():
        yield Limit(label.replace("{}", name, 1), used.get(name, 0), amount, name, setting, who)


def _queue(queue: replies.Queue) -> Queue:
    return Queue(
        path=queue.path,
        type="leaf" if queue.is_leaf else "parent",
        creation_method="static" if queue.is_managed else "dynamic",
        state="running" if queue.status == "Active" else queue.status.lower(),
        max_applications=queue.max_running_apps or None,
        properties=queue.properties,
        templates={"leaf": _template(queue.template)} if queue.template else {},
    )


def _template(template: replies.Template) -> dict[str, str]:
    return {}


def _share(queue: replies.Queue, above: Resources) -> Share:
    return Share(
        guaranteed=queue.guaranteed_resource,
        maximum=queue.max_resource,
        ceiling={name: min(amount, queue.max_resource.get(name, amount)) for name, amount in above.items()},
        configured=format_resources(queue.guaranteed_resource),
        used=queue.allocated_resource,
        pending=queue.pending_resource,
    )
