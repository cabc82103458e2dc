"""Predicts what a live cluster's limits would allow under another config."""

from collections.abc import Mapping

from scheduler_ui.schedulers.live import NO_LIMIT, Limit
from scheduler_ui.schedulers.model import Queue
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yunikorn.config.configuration import DEFAULT_PARTITION
from scheduler_ui.schedulers.yunikorn.config.syntax import parse_quantities
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, read_trees


def predict_limits(config: str, queues: Mapping[str, Queue], limits: Mapping[str, list[Limit]]) -> dict[str, list[int]]:
    """Returns what each of `limits` would allow under `config`."""
    trees = read_trees(config)
    predicted = {}
    for path, queue_limits in limits.items():
        predicted[path] = [
            _predict(trees.get(limit.partition or DEFAULT_PARTITION), path, limit) for limit in queue_limits
        ]
    return predicted


def _predict(tree: Tree | None, path: str, limit: Limit) -> int:
    """Returns what one limit would allow. A reload changes neither a dynamic queue's limits nor root's own."""
    queue = tree.find(path) if tree else None
    if tree is None or queue is None or not (queue.parent or limit.user):
        return limit.allowed
    if not limit.user:
        return _allowed_by(queue.maximum, queue.max_applications, limit)
    by_name = {}
    for entry in tree.limits_of(queue):
        names = entry.groups if limit.group else entry.users
        for name in names or ():
            by_name[name] = entry
    found = by_name.get(limit.group or limit.user) or by_name.get("*")
    return _allowed_by(parse_quantities(found.maxresources), found.maxapplications, limit) if found else NO_LIMIT


def _allowed_by(max_resources: Resources, max_applications: int, limit: Limit) -> int:
    if limit.resource:
        return min(max_resources.get(limit.resource, NO_LIMIT), NO_LIMIT)
    return min(max_applications or NO_LIMIT, NO_LIMIT)
