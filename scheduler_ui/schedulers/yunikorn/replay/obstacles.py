"""Says why pods wait in a replay, with the reasons that a live cluster's applications get."""

from scheduler_ui.schedulers.replay.rules import Obstacle
from scheduler_ui.schedulers.yunikorn.replay.pods import Pods


def find_obstacle(pods: Pods) -> Obstacle:
    """Returns the first check that pending pods fail, in the scheduler's order."""
    application = pods.application
    partition = application.partition
    fits = partition.packing.fits
    if not partition.nodes.all:
        return Obstacle("no_nodes")
    if not partition.nodes.could_ever_fit(pods.size):
        return Obstacle("too_large")
    if full := application.find_limit_without_slot():
        return Obstacle("user_app_limit" if full.is_per_user else "queue_app_limit", full.path)
    for limit in application.limits:
        if fits(pods.size, limit.room):
            continue
        if limit.is_per_user:
            return Obstacle("user_limit", limit.path)
        if limit is partition.root.limit:
            return Obstacle("cluster_full")
        return Obstacle("queue_maximum" if fits(pods.size, limit.maximum) else "too_large", limit.path)
    return Obstacle("node_constraints")
