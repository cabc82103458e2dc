"""Each queue's, user's and group's limits, as used of allowed."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from scheduler_ui.schedulers.live import Limit
from scheduler_ui.schedulers.yunikorn.live import replies
from scheduler_ui.schedulers.yunikorn.live.state import Allowance, Allowances, Partition


def queue_limits(partitions: list[Partition], allowances: Allowances) -> dict[str, list[Limit]]:
    limits: dict[str, list[Limit]] = defaultdict(list)
    for partition in partitions:
        for path, queue in partition.queues.items():
            limits[path] += _of_queue(queue, partition.name)
    for allowance in allowances:
        # Usage names no partition.
        path = allowance.usage.queue_path
        home = next((partition.name for partition in partitions if path in partition.queues), "")
        limits[path] += _of_allowance(allowance, home)
    return dict(limits)


def _of_queue(queue: replies.Queue, partition: str) -> Iterator[Limit]:
    limit = partial(Limit, partition=partition)
    for name, allowed in queue.max_resource.items():
        used = queue.allocated_resource.get(name, 0)
        if queue.path == "root":
            yield limit(f"Cluster {name}", used, allowed, name, reason="cluster_full")
        else:
            yield limit(f"Maximum {name}", used, allowed, name, "resources.max", reason="queue_maximum")
    if allowed := queue.max_running_apps:
        running = queue.started_applications
        yield limit("Running applications", running, allowed, setting="maxapplications", reason="queue_app_limit")


def _of_allowance(allowance: Allowance, partition: str) -> Iterator[Limit]:
    kind, name, usage = allowance
    limit = partial(Limit, setting="limits", user=name, partition=partition)
    if kind == "group":
        limit = partial(limit, user=f"group {name}", group=name)
    for resource, allowed in usage.max_resources.items():
        used = usage.resource_usage.get(resource, 0)
        yield limit(f"{kind.title()} {resource}", used, allowed, resource, reason="user_limit")
    if allowed := usage.max_applications:
        yield limit(f"{kind.title()} applications", len(usage.running_applications), allowed, reason="user_app_limit")
