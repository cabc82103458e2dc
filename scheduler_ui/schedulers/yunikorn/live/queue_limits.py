"""Lists the limits of each queue and of its users and groups, with how much of each is in use."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from scheduler_ui.schedulers.live import Limit, group_as_user
from scheduler_ui.schedulers.yunikorn.live import replies
from scheduler_ui.schedulers.yunikorn.live.state import PartitionState, Quota, Quotas


def queue_limits(partitions: list[PartitionState], quotas: Quotas) -> dict[str, list[Limit]]:
    """Returns the limits of each queue, by path. Root has those of the whole cluster."""
    limits: dict[str, list[Limit]] = defaultdict(list)
    for partition in partitions:
        for path, queue in partition.queues.items():
            limits[path] += _limits_of_queue(queue, partition)
    for quota in quotas:
        # Usage names no partition, so we take the first that has the queue.
        path = quota.usage.queue_path
        partition_name = next((partition.name for partition in partitions if path in partition.queues), "")
        limits[path] += _limits_of_quota(quota, partition_name)
    return dict(limits)


def _limits_of_queue(queue: replies.Queue, partition: PartitionState) -> Iterator[Limit]:
    limit = partial(Limit, partition=partition.name)
    for name, allowed in queue.max_resource.items():
        used = queue.allocated_resource.get(name, 0)
        if queue.path == "root":
            yield limit(f"Cluster {name}", used, allowed, name, reason="cluster_full")
        else:
            setting = partition.locate(queue, "resources.max").setting
            yield limit(f"Maximum {name}", used, allowed, name, setting, reason="queue_maximum")
    if allowed := queue.max_running_apps:
        running = queue.started_applications
        setting = partition.locate(queue, "maxapplications").setting
        yield limit("Running applications", running, allowed, setting=setting, reason="queue_app_limit")


def _limits_of_quota(quota: Quota, partition: str) -> Iterator[Limit]:
    kind, name, usage = quota
    user = group_as_user(name) if quota.group else name
    limit = partial(Limit, setting="limits", user=user, group=quota.group, partition=partition)
    for resource, allowed in usage.max_resources.items():
        used = usage.resource_usage.get(resource, 0)
        yield limit(f"{kind.title()} {resource}", used, allowed, resource, reason="user_limit")
    if allowed := usage.max_applications:
        yield limit(f"{kind.title()} applications", len(usage.running_applications), allowed, reason="user_app_limit")
