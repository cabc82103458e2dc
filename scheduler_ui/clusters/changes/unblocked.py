"""The waiting applications that a change of config would let go on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from scheduler_ui.clusters import models
from scheduler_ui.clusters.models import Application, Change, Cluster
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.sync.rows import batches
from scheduler_ui.schedulers.live import NO_LIMIT, Limit, Waiting
from scheduler_ui.schedulers.model import Queue

# An application that waits at one stage has passed the earlier ones, and has the later ones ahead of it.
STAGES = {
    **dict.fromkeys(["queue_app_limit", "user_app_limit"], 0),
    **dict.fromkeys(["queue_am_limit", "user_am_limit"], 1),
    **dict.fromkeys(["queue_maximum", "user_limit", "too_large", "cluster_full"], 2),
}
Outcome = tuple[str, Sequence[Queue]]  # A config and the queues that it gives.


def changed_limits(
    cluster: Cluster, reported: Mapping[str, models.Queue], before: Outcome, after: Outcome
) -> dict[tuple[str, str], list[tuple[Limit, int]]]:
    """By path and partition, the live limits that would change, each with what it would allow."""
    lasting = reported.keys() & {queue.path for queue in before[1]} & {queue.path for queue in after[1]}
    limits = {path: [limit for limit in reported[path].limits if limit.reason] for path in lasting}
    old, new = (
        cluster.scheduler.foresee_limits(config, _in_use(queues, reported), limits)
        for config, queues in (before, after)
    )
    changed = defaultdict(list)
    for path, own in limits.items():
        for limit, was, allowed in zip(own, old[path], new[path], strict=True):
            if was != allowed:
                # What the scheduler adds to our figure for today, such as rounding, it will add again.
                allowed += limit.allowed - was if max(was, allowed) < NO_LIMIT else 0
                changed[path, limit.partition or cluster.scheduler.default_partition].append((limit, max(allowed, 0)))
    return changed


def _in_use(queues: Iterable[Queue], reported: Mapping[str, models.Queue]) -> dict[str, Queue]:
    in_use = {}
    for queue in queues:
        live = reported[queue.path].partitions if queue.path in reported else {}
        shares = {
            name: replace(queue.partitions[name], used=live[name].used) for name in live.keys() & queue.partitions
        }
        in_use[queue.path] = replace(queue, partitions=queue.partitions | shares)
    return in_use


@dataclass
class Gate:
    limit: Limit  # As it is now.
    room: int  # After the change, and after the applications freed so far.

    @property
    def room_now(self) -> int:
        return self.limit.allowed - self.limit.used


def freed_applications(cluster: Cluster, changes: Sequence[Change]) -> list[Application]:
    """Oldest first. Each one takes its room from those behind it. Nothing is evaluated here."""
    foreseen = {(change.path, *_identity(limit)): limit.allowed for change in changes for limit in change.limits}
    changed = {path for path, *_ in foreseen}
    waiting = cluster.applications.filter(waiting_since__isnull=False, reason__in=STAGES)
    queues = waiting.values_list("queue", flat=True).distinct() if foreseen else []
    leaves = [leaf for leaf in queues if not changed.isdisjoint(lineage(leaf))]
    gates = _gates(cluster, list({path for leaf in leaves for path in lineage(leaf)}), foreseen)
    candidates = [each for batch in batches(leaves) for each in waiting.filter(queue__in=batch).defer("document")]
    candidates.sort(key=lambda application: (application.waiting_since, application.pk))
    return [each for each in candidates if each.waiting and _let_through(cluster, each, each.waiting, gates)]


def _identity(limit: Limit) -> tuple[object, ...]:
    return limit.reason, limit.partition, limit.user, limit.resource


def _gates(cluster: Cluster, paths: list[str], foreseen: Mapping[tuple[object, ...], int]) -> dict[str, list[Gate]]:
    gates = defaultdict(list)
    for batch in batches(paths):
        for path, limits in cluster.queues.present().filter(path__in=batch).values_list("path", "limits"):
            for limit in limits:
                if limit.reason:
                    allowed = foreseen.get((path, *_identity(limit)), limit.allowed)
                    gates[path].append(Gate(limit, allowed - limit.used))
    return gates


def _let_through(cluster: Cluster, application: Application, waiting: Waiting, gates: Mapping[str, list[Gate]]) -> bool:
    """If a gate holds it now and none would, takes its room from each."""
    is_default = application.partition == cluster.scheduler.default_partition
    ahead = [
        gate
        for path in lineage(application.queue)
        for gate in gates.get(path, ())
        if STAGES[gate.limit.reason or ""] >= STAGES[waiting.reason]
        and (
            gate.limit.partition == application.partition
            if gate.limit.partition
            else is_default or not gate.limit.resource
        )
        and (gate.limit.user in ("", application.user) or _is_its_group(gate.limit, waiting))
    ]
    part = _next_request(application, waiting, ahead)
    needs = [(gate, _wanted(application, gate, part)) for gate in ahead]
    if all(need <= gate.room_now for gate, need in needs) or any(need > max(gate.room, 0) for gate, need in needs):
        return False
    for gate in ahead:
        gate.room -= _wanted(application, gate, 1)
    return True


def _is_its_group(limit: Limit, waiting: Waiting) -> bool:
    """We know of an application's group only where that group's limit holds it."""
    return limit.user.startswith("group ") and waiting.message.lower().startswith(f"{limit.user.lower()} ")


def _next_request(application: Application, waiting: Waiting, gates: Sequence[Gate]) -> float:
    """Its part of all that the application asks for, which the shortfall at the tightest gate gives away."""
    parts = [
        (waiting.shortfall[name] + gate.room_now) / application.pending[name]
        for gate in gates
        if gate.limit.reason == waiting.reason
        and (name := gate.limit.resource) in waiting.shortfall
        and application.pending.get(name)
    ]
    return min([1, *parts])


def _wanted(application: Application, gate: Gate, part: float) -> int:
    if not gate.limit.resource:
        return 1
    pending = application.pending.get(gate.limit.resource, 0)
    return pending and max(round(pending * part), 1)
