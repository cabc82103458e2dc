"""Finds the queues in which a waiting application's user could start it instead."""

from functools import lru_cache

import msgspec
from msgspec.structs import replace

from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.scenarios import scenario_for
from scheduler_ui.schedulers.live import NO_LIMIT, Limit, Request, group_as_user
from scheduler_ui.schedulers.model import Evaluation, Grant, Share, Submission
from scheduler_ui.schedulers.resources import Resources, excess

MAX_QUEUES = 5
MAX_CHECKED = 100  # A queue's access is slow to read, so only that of the roomiest is.
MAX_PLACED = 20  # Trying the placement rules is slower still.


def queues_with_room(cluster: Cluster, application: Application) -> list[str]:
    """Returns a few leaves that the application can reach, where nothing waits and no limit holds its next request.

    The roomiest come first. It returns none if the config is unknown, since only that says who may submit where.
    """
    request = application.waiting.request if application.waiting else None
    if request is None or not request.has_node or cluster.version is None:
        return []
    groups = application.record.groups if application.record else []
    paths = _idle_leaves_with_room(cluster, request, application.queue)
    paths = _admitting(cluster, paths[:MAX_CHECKED], application.user, groups)[:MAX_PLACED]
    paths = _within_limits(cluster, paths, request, application.user, groups)
    if not paths:
        return []
    tags = dict(tag.split("=", 1) for tag in application.tags if "=" in tag)
    submissions = [Submission(application.user, groups, path, application.name, tags) for path in sorted(paths)]
    question = msgspec.json.encode((submissions, request))
    reachable = _open_by_config(cluster, cluster.inputs, cluster.version.digest, question)
    return [path for path in paths if path in reachable][:MAX_QUEUES]


def _idle_leaves_with_room(cluster: Cluster, request: Request, own_queue: str) -> list[str]:
    """Returns the other leaves in which nothing waits and the request fits, the roomiest first."""
    rooms = {}
    idle_leaves = []
    queues = cluster.queues.present().values_list("path", "type", "state", "waiting_count", "partitions")
    for path, kind, state, waiting, shares in queues:
        if request.partition in shares and state == "running":
            rooms[path] = _room_in(shares[request.partition])
            if kind == "leaf" and not waiting and path != own_queue:
                idle_leaves.append(path)
    fitting = {path for path, room in rooms.items() if not excess(request.resources, room)}
    roomy = [path for path in idle_leaves if fitting.issuperset(lineage(path))]
    return sorted(roomy, key=lambda path: rooms[path].get(cluster.scheduler.memory, 0), reverse=True)


def _admitting(cluster: Cluster, paths: list[str], user: str, groups: list[str]) -> list[str]:
    """Returns the queues whose ACLs admit the user. It skips auto-created ones, which are often someone's own."""
    static = cluster.queues.present().filter(path__in=paths, creation_method="static")
    admitting = set()
    for path, explanation in static.values_list("path", "explanation"):
        if explanation and any(_admits(grant, user, groups) for grant in explanation.access):
            admitting.add(path)
    return [path for path in paths if path in admitting]


def _within_limits(cluster: Cluster, paths: list[str], request: Request, user: str, groups: list[str]) -> list[str]:
    """Returns the leaves in and above which no reported limit of the queue, the user or a group holds the request."""
    subjects = {"", user, *map(group_as_user, groups)}
    ancestors = {ancestor for path in paths for ancestor in lineage(path)}
    full = set()
    for path, limits in cluster.queues.present().filter(path__in=ancestors).values_list("path", "limits"):
        if any(limit.user in subjects and _holds(limit, request) for limit in limits):
            full.add(path)
    return [path for path in paths if full.isdisjoint(lineage(path))]


def _holds(limit: Limit, request: Request) -> bool:
    if not limit.reason or (limit.resource and limit.partition != request.partition):
        return False
    if limit.allows_overshoot:
        return limit.used > limit.allowed
    if limit.reason in ("queue_am_limit", "user_am_limit") and not limit.used:  # A first AM starts whatever its size.
        return False
    asked = request.resources.get(limit.resource, 0) if limit.resource else 1
    return asked > 0 and limit.used + asked > limit.allowed


@lru_cache(maxsize=64)
def _open_by_config(cluster: Cluster, inputs: int, digest: str, question: bytes) -> set[str]:
    """Returns the queues that the submissions ask for and get, and whose user limits fit the request.

    `question` holds the submissions and the request as JSON. `inputs` and `digest` only make the cache expire.
    """
    config = cluster.version.config if cluster.version else ""
    submissions, request = msgspec.json.decode(question, type=tuple[list[Submission], Request])
    evaluation = cluster.scheduler.evaluate(replace(scenario_for(cluster, config), submit=submissions))
    if not evaluation.valid:
        return set()
    placements = zip(submissions, evaluation.placements, strict=True)
    placed = {path for submission, path in placements if path and path == submission.queue}
    too_small = _too_small_for_user(cluster, config, evaluation, placed, submissions[0].user, request)
    return {path for path in placed if too_small.isdisjoint(lineage(path))}


def _too_small_for_user(
    cluster: Cluster, config: str, evaluation: Evaluation, leaves: set[str], user: str, request: Request
) -> set[str]:
    """Returns those of the leaves and their ancestors that give the user less than the request.

    A scheduler reports a user's limits only where they already run something, so these come from the config.
    """
    unused = Limit("", 0, NO_LIMIT, user=user, reason="user_limit", partition=request.partition)
    limits = [replace(unused, resource=name) for name in request.resources]
    by_path = {ancestor: limits for path in leaves for ancestor in lineage(path)}
    queues = {queue.path: queue for queue in evaluation.queues}
    too_small = set()
    for path, amounts in cluster.scheduler.predict_limits(config, queues, by_path, cluster.release).items():
        # Zero comes from a queue that has no user limits, or from a resource that it does not share out.
        allowed = {name: amount for name, amount in zip(request.resources, amounts, strict=True) if amount}
        if excess(request.resources, allowed):
            too_small.add(path)
    return too_small


def _room_in(share: Share) -> Resources:
    return {name: most - share.used.get(name, 0) for name, most in (share.ceiling or share.maximum).items()}


def _admits(grant: Grant, user: str, groups: list[str]) -> bool:
    if grant.kind == "group":
        return grant.name in groups
    return grant.kind == "anyone" or grant.name == user
