"""Finds the waiting applications that a change of config would let go on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from scheduler_ui.clusters import models
from scheduler_ui.clusters.batches import batches
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.schedulers.changes.effects import Change, ChangedLimits
from scheduler_ui.schedulers.live import NO_LIMIT, Limit, Waiting
from scheduler_ui.schedulers.model import Queue

# A scheduler checks limits in this order. An application that waits at one stage has passed the earlier ones.
STAGES = {
    **dict.fromkeys(["queue_app_limit", "user_app_limit"], 0),
    **dict.fromkeys(["queue_am_limit", "user_am_limit"], 1),
    **dict.fromkeys(["queue_maximum", "user_limit", "too_large", "cluster_full"], 2),
}
ConfigAndQueues = tuple[str, Sequence[Queue]]


@dataclass
class Headroom:
    """The room under one live limit."""

    limit: Limit  # As it is now.
    after: int  # After the change, less what the applications unblocked so far would take.

    @property
    def now(self) -> int:
        return self.limit.allowed - self.limit.used


def changed_limits(
    cluster: Cluster, reported: Mapping[str, models.Queue], before: ConfigAndQueues, after: ConfigAndQueues
) -> ChangedLimits:
    """Returns the live limits that would change, each with what it would allow."""
    old_config, old_queues = before
    new_config, new_queues = after
    paths = reported.keys() & {queue.path for queue in old_queues} & {queue.path for queue in new_queues}
    limits = {path: [limit for limit in reported[path].limits if limit.reason] for path in paths}
    old = cluster.scheduler.predict_limits(old_config, _with_use(old_queues, reported), limits)
    new = cluster.scheduler.predict_limits(new_config, _with_use(new_queues, reported), limits)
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
    """Returns the applications that these changes would let go on, oldest first. Each leaves less room for the next."""
    new_limits = {_key(change.path, limit): limit.allowed for change in changes for limit in change.limits}
    if not new_limits:
        return []
    changed_paths = {change.path for change in changes if change.limits}
    waiting = cluster.applications.filter(waiting_since__isnull=False, reason__in=STAGES)
    leaves_with_waits = waiting.values_list("queue", flat=True).distinct()
    leaves = [leaf for leaf in leaves_with_waits if not changed_paths.isdisjoint(lineage(leaf))]
    paths = {path for leaf in leaves for path in lineage(leaf)}
    headrooms = _headrooms_by_path(cluster, list(paths), new_limits)
    candidates = [each for batch in batches(leaves) for each in waiting.filter(queue__in=batch).defer("document")]
    candidates.sort(key=lambda application: (application.waiting_since, application.pk))
    return [each for each in candidates if each.waiting and _admit(cluster, each, each.waiting, headrooms)]


def _with_use(queues: Iterable[Queue], reported: Mapping[str, models.Queue]) -> dict[str, Queue]:
    """Returns copies of computed queues, by path, with the use that the scheduler reports."""
    copies = {}
    for queue in queues:
        live = reported[queue.path].partitions if queue.path in reported else {}
        shares = dict(queue.partitions)
        for partition in live.keys() & shares.keys():
            shares[partition] = replace(shares[partition], used=live[partition].used)
        copies[queue.path] = replace(queue, partitions=shares)
    return copies


def _key(path: str, limit: Limit) -> tuple[object, ...]:
    return path, limit.reason, limit.partition, limit.user, limit.resource


def _headrooms_by_path(
    cluster: Cluster, paths: list[str], new_limits: Mapping[tuple[object, ...], int]
) -> dict[str, list[Headroom]]:
    headrooms = defaultdict(list)
    for batch in batches(paths):
        for path, limits in cluster.queues.present().filter(path__in=batch).values_list("path", "limits"):
            for limit in limits:
                if limit.reason:
                    allowed = new_limits.get(_key(path, limit), limit.allowed)
                    headrooms[path].append(Headroom(limit, allowed - limit.used))
    return headrooms


def _admit(
    cluster: Cluster, application: Application, waiting: Waiting, headrooms: Mapping[str, list[Headroom]]
) -> bool:
    """Returns whether a limit holds the application now and none would after the change. If so, it takes its room."""
    in_lineage = [headroom for path in lineage(application.queue) for headroom in headrooms.get(path, ())]
    ahead = [headroom for headroom in in_lineage if _lies_ahead(cluster, headroom.limit, application, waiting)]
    fraction = _fraction_in_next_request(application, waiting, ahead)
    needs = [(headroom, _needed(application, headroom.limit, fraction)) for headroom in ahead]
    fits_now = all(need <= headroom.now for headroom, need in needs)
    fits_after = all(need <= max(headroom.after, 0) for headroom, need in needs)
    if fits_now or not fits_after:
        return False
    for headroom in ahead:
        headroom.after -= _needed(application, headroom.limit, fraction=1)
    return True


def _lies_ahead(cluster: Cluster, limit: Limit, application: Application, waiting: Waiting) -> bool:
    """Returns whether the application has yet to pass this limit of its queue."""
    if STAGES[limit.reason or ""] < STAGES[waiting.reason]:
        return False
    counts_in_every_partition = not limit.partition and not limit.resource
    partition = limit.partition or cluster.scheduler.default_partition
    if partition != application.partition and not counts_in_every_partition:
        return False
    if limit.group:
        return limit.group == waiting.group
    return limit.user in ("", application.user)


def _fraction_in_next_request(application: Application, waiting: Waiting, headrooms: Sequence[Headroom]) -> float:
    """Returns which fraction of all that the application asks for is in its next request.

    That request's size is the shortfall at the limit that holds it, plus the room left there.
    """
    fractions = [1.0]
    for headroom in headrooms:
        resource = headroom.limit.resource
        pending = application.pending.get(resource)
        if headroom.limit.reason == waiting.reason and resource in waiting.shortfall and pending:
            fractions.append((waiting.shortfall[resource] + headroom.now) / pending)
    return min(fractions)


def _needed(application: Application, limit: Limit, fraction: float) -> int:
    """Returns how much room this fraction of the application's requests takes under a limit."""
    if not limit.resource:  # The limit counts applications.
        return 1
    pending = application.pending.get(limit.resource, 0)
    return max(round(pending * fraction), 1) if pending else 0
