"""Plays through which waiting applications a cluster's limits would let go on, one after another."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from scheduler_ui.clusters.advice.backlog import Backlog, Waiter
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.schedulers.limit_raiser import Shortage
from scheduler_ui.schedulers.live import NO_LIMIT, Limit

# A scheduler checks limits in this order. An application that waits at one stage has passed the earlier ones.
STAGES = {"queue_app_limit": 0, "user_app_limit": 0, "queue_am_limit": 1, "user_am_limit": 1}
AM_STAGE = 1
LAST_STAGE = 2


class LimitKey(NamedTuple):
    """What tells one limit of a cluster from all others."""

    path: str
    reason: str | None
    partition: str
    user: str
    resource: str


Allowed = Mapping[LimitKey, int]


class Gate(NamedTuple):
    """A limit that an application has yet to pass."""

    key: LimitKey
    limit: Limit
    stage: int
    asked: int  # What one request takes of it.


def key_of(path: str, limit: Limit) -> LimitKey:
    return LimitKey(path, limit.reason, limit.partition, limit.user, limit.resource)


class Simulation:
    """The live limits of a backlog's queues, and its applications' way through them."""

    def __init__(self, backlog: Backlog) -> None:
        self._waiters = backlog.waiters
        self._limits: dict[tuple[str, str], list[Limit]] = defaultdict(list)  # By path and user.
        self._am_use: Counter[tuple[str, str]] = Counter()  # By path and partition.
        self._gates: dict[int, list[Gate]] = {}
        for path, queue_limits in backlog.limits.items():
            for limit in queue_limits:
                if limit.reason:
                    self._limits[path, limit.user].append(limit)
                if limit.reason == "queue_am_limit":
                    self._am_use[path, limit.partition] += limit.used

    def gates_of(self, waiter: Waiter) -> list[Gate]:
        """Returns the limits that the application has yet to pass, by stage and then from root down."""
        if waiter.pk not in self._gates:
            self._gates[waiter.pk] = sorted(self._find_gates(waiter), key=lambda gate: gate.stage)
        return self._gates[waiter.pk]

    @cached_property
    def tight_limits(self) -> dict[LimitKey, tuple[Limit, int]]:
        """The limits that may have too little room for all the applications, each with what those ask of it."""
        limits = {}
        demand: Counter[LimitKey] = Counter()
        for waiter in self._waiters:
            count = waiter.request_count
            for gate in self.gates_of(waiter):
                limits[gate.key] = gate.limit
                demand[gate.key] += gate.asked * (count if gate.limit.resource else 1)
        tight = {}
        for key, limit in limits.items():
            is_hidden = limit.allowed == NO_LIMIT
            if is_hidden or limit.used + demand[key] > limit.allowed:
                tight[key] = (limit, demand[key])
        return tight

    def play(
        self, waiters: Iterable[Waiter], allowed: Allowed, at_best: Allowed | None = None
    ) -> dict[int, list[Shortage]]:
        """Returns the limits that would hold each application, by its primary key. Each leaves less room for the next.

        `allowed` replaces what the live limits allow. Where that is unsure, each takes what it could `at_best`.
        """
        play = _Play(allowed, at_best or allowed, {line for line, used in self._am_use.items() if used})
        return {waiter.pk: play.serve(waiter, self.gates_of(waiter)) for waiter in waiters}

    def _find_gates(self, waiter: Waiter) -> Iterable[Gate]:
        request = waiter.request
        first_stage = STAGES.get(waiter.waiting.reason, LAST_STAGE if request.is_activated else AM_STAGE)
        if not request.is_admitted:
            first_stage = 0
        for path in lineage(waiter.queue):
            for user in waiter.limit_users:
                for limit in self._limits.get((path, user), ()):
                    stage = STAGES.get(limit.reason or "", LAST_STAGE)
                    asked = request.resources.get(limit.resource, 0) if limit.resource else 1
                    if asked and stage >= first_stage and _applies(limit, waiter):
                        yield Gate(key_of(path, limit), limit, stage, asked)


def _applies(limit: Limit, waiter: Waiter) -> bool:
    if limit.reason == "cluster_full" and waiter.waiting.preemption_edits:
        return False
    counts_in_every_partition = not limit.partition and not limit.resource
    return counts_in_every_partition or limit.partition == waiter.request.partition


class _Play:
    """What the applications served so far have taken. A line is a leaf's path with a partition."""

    def __init__(self, allowed: Allowed, at_best: Allowed, lines_with_am: set[tuple[str, str]]) -> None:
        self.allowed = allowed
        self.at_best = at_best
        self.lines_with_am = lines_with_am
        self.taken: Counter[LimitKey] = Counter()
        self.blocked_lines: dict[tuple[str, str], list[Shortage]] = {}

    def serve(self, waiter: Waiter, gates: list[Gate]) -> list[Shortage]:
        """Gives an application what its limits allow, and returns those that hold its next request."""
        line = (waiter.queue, waiter.request.partition)
        first_am_starts_anyway = line not in self.lines_with_am
        checked = [gate for gate in gates if not (gate.stage == AM_STAGE and first_am_starts_anyway)]
        blocking_line = self.blocked_lines.get(line, [])
        shortages = blocking_line + self._find_shortages(checked)
        stage = self._find_stage_reached(checked)

        has_turn = stage == LAST_STAGE and not blocking_line
        served = self._count_fitting_pods(waiter, gates) if has_turn and waiter.has_room else 0
        self._take(waiter, gates, served, stage)

        if stage == LAST_STAGE:
            self.lines_with_am.add(line)
        if has_turn and served < waiter.request_count * waiter.request.pods:
            self.blocked_lines[line] = self._find_shortages_for_line(gates)
        return shortages

    def _find_shortages(self, gates: list[Gate]) -> list[Shortage]:
        closed = (gate for gate in gates if self._needed(gate) > self.allowed.get(gate.key, gate.limit.allowed))
        return [self._shortage_at(gate) for gate in closed]

    def _find_stage_reached(self, gates: list[Gate]) -> int:
        return next((gate.stage for gate in gates if self._spare(gate) < 0), LAST_STAGE)

    def _count_fitting_pods(self, waiter: Waiter, gates: list[Gate]) -> int:
        """Returns how many of the application's containers or pods the limits have room for."""
        pods = waiter.request.pods
        fitting = (self._spare(gate) * pods // gate.asked + pods for gate in gates if gate.stage == LAST_STAGE)
        return max(min([waiter.request_count * pods, *fitting]), 0)

    def _take(self, waiter: Waiter, gates: list[Gate], served: int, stage: int) -> None:
        """Counts against the limits an application that has reached `stage` and got `served` containers or pods."""
        for gate in gates:
            if gate.stage == LAST_STAGE:
                self.taken[gate.key] += gate.asked * served // waiter.request.pods
            elif served or (gate.limit.taken_on_admission and gate.stage < stage):
                self.taken[gate.key] += gate.asked

    def _find_shortages_for_line(self, gates: list[Gate]) -> list[Shortage]:
        """Returns the limits at which an unmet request also holds back the applications behind it."""
        return [self._shortage_at(gate) for gate in gates if gate.limit.holds_line and self._spare(gate) < 0]

    def _needed(self, gate: Gate) -> int:
        return gate.limit.used + self.taken[gate.key] + (0 if gate.limit.allows_overshoot else gate.asked)

    def _spare(self, gate: Gate) -> int:
        return self.at_best.get(gate.key, gate.limit.allowed) - self._needed(gate)

    def _shortage_at(self, gate: Gate) -> Shortage:
        return Shortage(gate.key.path, gate.limit, self._needed(gate))
