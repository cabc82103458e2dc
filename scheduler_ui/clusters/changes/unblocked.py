"""Finds the waiting applications that a change of config would let go on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from scheduler_ui.clusters import models
from scheduler_ui.clusters.advice.backlog import Backlog, with_use
from scheduler_ui.clusters.advice.simulation import Simulation, key_of
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.schedulers.changes.effects import Change, ChangedLimits
from scheduler_ui.schedulers.live import NO_LIMIT
from scheduler_ui.schedulers.model import Queue

ConfigAndQueues = tuple[str, Sequence[Queue]]


def changed_limits(
    cluster: Cluster, reported: Mapping[str, models.Queue], before: ConfigAndQueues, after: ConfigAndQueues
) -> ChangedLimits:
    """Returns the live limits that would change, each with what it would allow."""
    old_config, old_queues = before
    new_config, new_queues = after
    paths = reported.keys() & {queue.path for queue in old_queues} & {queue.path for queue in new_queues}
    limits = {}
    for path in paths:
        limits[path] = [limit for limit in reported[path].limits if limit.reason and limit.allowed != NO_LIMIT]
    old = cluster.scheduler.predict_limits(old_config, with_use(old_queues, reported), limits, cluster.release)
    new = cluster.scheduler.predict_limits(new_config, with_use(new_queues, reported), limits, cluster.release)
    changed = defaultdict(list)
    for path in paths:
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
