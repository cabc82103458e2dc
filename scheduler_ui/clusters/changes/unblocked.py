"""Finds the waiting applications that a change of config would let go on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set

from scheduler_ui.clusters.advice.backlog import Backlog, with_use
from scheduler_ui.clusters.advice.simulation import Simulation, key_of
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.changes.effects import Change, ChangedLimits
from scheduler_ui.schedulers.changes.settings import changed_settings
from scheduler_ui.schedulers.live import NO_LIMIT
from scheduler_ui.schedulers.model import Queue

ConfigAndQueues = tuple[str, Mapping[str, Queue]]  # The queues are by path, with parents before their children.


def affected_queues(scheduler: Scheduler, before: ConfigAndQueues, after: ConfigAndQueues) -> set[str]:
    """Returns the paths whose limits may change: those at or below a queue with other figures or other settings."""
    old_config, old_queues = before
    new_config, new_queues = after
    affected = set()
    if old_config != new_config:
        affected = {change.queue for change in changed_settings(scheduler, old_config, new_config)}
        if "" in affected or "${" in new_config:  # Any queue may read a global setting, or a variable.
            return old_queues.keys() & new_queues.keys()
    for path, queue in new_queues.items():
        if queue != old_queues.get(path) or not affected.isdisjoint(lineage(path)):
            affected.add(path)
    return affected & old_queues.keys() & new_queues.keys()


def queues_with_waits(cluster: Cluster) -> set[str]:
    """Returns the paths of the queues in or below which an application waits."""
    waiting = cluster.applications.filter(waiting_since__isnull=False)
    leaves = waiting.order_by().values_list("queue", flat=True).distinct()
    return {path for leaf in leaves for path in lineage(leaf)}


def changed_limits(
    cluster: Cluster, paths: Set[str], reported: Mapping[str, Queue], before: ConfigAndQueues, after: ConfigAndQueues
) -> ChangedLimits:
    """Returns those live limits of the queues at `paths` that would change, each with what it would allow."""
    limits = {}
    for path, of_queue in cluster.queues.present().values_at(paths, "limits"):
        if can_hold := [limit for limit in of_queue if limit.reason and limit.allowed != NO_LIMIT]:
            limits[path] = can_hold
    if not limits:
        return {}
    with_ancestors = {each for path in limits for each in lineage(path)}

    def predict(config: str, queues: Mapping[str, Queue]) -> dict[str, list[int]]:
        needed = with_use((queues[path] for path in with_ancestors if path in queues), reported)
        return cluster.scheduler.predict_limits(config, needed, limits, cluster.release)

    old = predict(*before)
    new = predict(*after)
    changed = defaultdict(list)
    for path in limits:
        for limit, old_allowed, new_allowed in zip(limits[path], old[path], new[path], strict=True):
            if old_allowed == new_allowed:
                continue
            if max(old_allowed, new_allowed) < NO_LIMIT:
                # What the scheduler adds to our figure for today, such as rounding, it will add again.
                new_allowed += limit.allowed - old_allowed
            partition = limit.partition or cluster.scheduler.default_partition
            changed[path, partition].append((limit, max(new_allowed, 0)))
    return changed


def unblocked_applications(cluster: Cluster, changes: Sequence[Change]) -> list[Application]:
    """Returns the applications that these changes would let go on, in turn. Each leaves less room for the next."""
    new_limits = {key_of(change.path, limit): limit.allowed for change in changes for limit in change.limits}
    if not new_limits:
        return []
    backlog = Backlog(cluster, within={change.path for change in changes if change.limits})
    waiters = backlog.waiters
    simulation = Simulation(backlog)
    before = simulation.play(waiters, {})
    after = simulation.play(waiters, new_limits)
    freed = [waiter.pk for waiter in waiters if waiter.has_room and before[waiter.pk] and not after[waiter.pk]]
    by_pk = cluster.applications.defer(*Application.NOT_IN_TABLES).in_bulk(freed)
    return [by_pk[pk] for pk in freed if pk in by_pk]
