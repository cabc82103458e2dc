"""What a live queue's limits would allow under another config."""

from collections.abc import Mapping

from scheduler_ui.schedulers.live import NO_LIMIT, Limit
from scheduler_ui.schedulers.model import Queue
from scheduler_ui.schedulers.yunikorn.config.configuration import DEFAULT_PARTITION
from scheduler_ui.schedulers.yunikorn.config.parsing import read_config
from scheduler_ui.schedulers.yunikorn.config.syntax import amounts
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree


def foresee_limits(config: str, queues: Mapping[str, Queue], limits: Mapping[str, list[Limit]]) -> dict[str, list[int]]:
    trees = {tree.name: tree for tree in map(Tree, read_config(config)[0].partitions)}
    return {
        path: [_allowed(trees.get(limit.partition or DEFAULT_PARTITION), path, limit) for limit in own]
        for path, own in limits.items()
    }


def _allowed(tree: Tree | None, path: str, limit: Limit) -> int:
    """A reload changes neither a dynamic queue nor root's own limits."""
    queue = tree.find(path) if tree else None
    if tree is None or queue is None or not (queue.parent or limit.user):
        return limit.allowed
    resources, applications = queue.maximum, queue.max_applications
    if limit.user:
        entries = queue.config.limits or ([] if queue.parent else tree.config.limits)
        is_group, name = limit.user.startswith("group "), limit.user.removeprefix("group ")
        named = {who: entry for entry in entries for who in (entry.groups if is_group else entry.users) or ()}
        entry = named.get(name) or named.get("*")
        resources, applications = (amounts(entry.maxresources), entry.maxapplications) if entry else ({}, 0)
    return min(resources.get(limit.resource, NO_LIMIT) if limit.resource else applications or NO_LIMIT, NO_LIMIT)
