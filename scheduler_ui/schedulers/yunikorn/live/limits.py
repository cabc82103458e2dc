"""Each queue's, user's and group's limits, as used of allowed."""

from collections import defaultdict

from scheduler_ui.schedulers.live import Limit
from scheduler_ui.schedulers.yunikorn.live import replies
from scheduler_ui.schedulers.yunikorn.live.partition import Allowance, Allowances, Partition


def queue_limits(partitions: list[Partition], allowances: Allowances) -> dict[str, list[Limit]]:
    limits: dict[str, list[Limit]] = defaultdict(list)
    for partition in partitions:
        where = f" in {partition.name}" if len(partitions) > 1 else ""
        for path, queue in partition.queues.items():
            limits[path] += _of_queue(queue, where)
    for allowance in allowances:
        limits[allowance.usage.queue_path] += _of_allowance(allowance)
    return dict(limits)


def _of_queue(queue: replies.Queue, where: str) -> list[Limit]:
    setting = "" if queue.path == "root" else "resources.max"
    limits = [
        Limit(f"Maximum {name}{where}", queue.allocated_resource.get(name, 0), allowed, name, setting)
        for name, allowed in queue.max_resource.items()
    ]
    if allowed := queue.max_running_apps:
        limits.append(Limit(f"Running applications{where}", queue.started_applications, allowed, "", "maxapplications"))
    return limits


def _of_allowance(allowance: Allowance) -> list[Limit]:
    kind, name, usage = allowance
    who = name if kind == "user" else f"group {name}"
    limits = [
        Limit(f"{kind.title()} {resource}", usage.resource_usage.get(resource, 0), allowed, resource, "limits", who)
        for resource, allowed in usage.max_resources.items()
    ]
    if allowed := usage.max_applications:
        limits.append(
            Limit(f"{kind.title()} applications", len(usage.running_applications), allowed, "", "limits", who)
        )
    return limits
