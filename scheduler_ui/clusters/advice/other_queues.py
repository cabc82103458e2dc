"""Finds the queues in which a waiting application's user could start it instead."""

from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.schedulers.model import Grant, Share
from scheduler_ui.schedulers.resources import Resources, excess

MAX_QUEUES = 5
MAX_CHECKED = 100  # A queue's access is slow to read, so only that of the roomiest is.


def queues_with_room(cluster: Cluster, application: Application) -> list[str]:
    """Returns a few leaves that admit its user, in which nothing waits and its next request fits. The roomiest first.

    It returns none if the config is unknown, since only that says who may submit.
    """
    request = application.waiting.request if application.waiting else None
    if request is None or not request.has_node:
        return []
    queues = cluster.queues.present()
    rooms = {}
    idle_leaves = []
    for path, kind, state, waiting, shares in queues.values_list(
        "path", "type", "state", "waiting_count", "partitions"
    ):
        if request.partition in shares and state == "running":
            rooms[path] = _room_in(shares[request.partition])
            if kind == "leaf" and not waiting and path != application.queue:
                idle_leaves.append(path)
    fitting = {path for path, room in rooms.items() if not excess(request.resources, room)}
    roomy = [path for path in idle_leaves if fitting.issuperset(lineage(path))]
    roomy.sort(key=lambda path: rooms[path].get(cluster.scheduler.memory, 0), reverse=True)

    # An auto-created queue is often one user's own, even where its ACL lets others in.
    checked = queues.filter(path__in=roomy[:MAX_CHECKED], creation_method="static")
    groups = application.record.groups if application.record else []
    admitting = set()
    for path, explanation in checked.values_list("path", "explanation"):
        if explanation and any(_admits(grant, application.user, groups) for grant in explanation.access):
            admitting.add(path)
    return [path for path in roomy if path in admitting][:MAX_QUEUES]


def _room_in(share: Share) -> Resources:
    return {name: most - share.used.get(name, 0) for name, most in (share.ceiling or share.maximum).items()}


def _admits(grant: Grant, user: str, groups: list[str]) -> bool:
    if grant.kind == "group":
        return grant.name in groups
    return grant.kind == "anyone" or grant.name == user
