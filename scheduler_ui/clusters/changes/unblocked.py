"""Finds the waiting applications that a change of config would let go on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from scheduler_ui.clusters import models
from scheduler_ui.clusters.advice.line import Line, key_of, read_waiters
from scheduler_ui.clusters.batches import batches
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.queue import lineage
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
    changed_paths = {change.path for change in changes if change.limits}
    waiters = read_waiters(cluster.applications.all())
    waiters = [waiter for waiter in waiters if not changed_paths.isdisjoint(lineage(waiter.queue))]
    paths = list({path for waiter in waiters for path in lineage(waiter.queue)})
    limits = cluster.queues.present().values_list("path", "limits")
    line = Line(dict(row for batch in batches(paths) for row in limits.filter(path__in=batch)))
    before = line.play(waiters, {})
    after = line.play(waiters, new_limits)
    freed = [waiter.pk for waiter in waiters if waiter.has_room and before[waiter.pk] and not after[waiter.pk]]
    by_pk = cluster.applications.defer(*Application.NOT_IN_TABLES).in_bulk(freed)
    return [by_pk[pk] for pk in freed if pk in by_pk]


def with_use(queues: Iterable[Queue], reported: Mapping[str, models.Queue | Queue]) -> dict[str, Queue]:
    """Returns copies of computed queues, by path, with the use that the scheduler reports."""
    copies = {}
    for queue in queues:
        live = reported[queue.path].partitions if queue.path in reported else {}
        shares = dict(queue.partitions)
        for partition in live.keys() & shares.keys():
            shares[partition] = replace(shares[partition], used=live[partition].used)
        copies[queue.path] = replace(queue, partitions=shares)
    return copies
