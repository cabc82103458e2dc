"""Searches for the smallest round change of config that would let each application of one queue go on.

A search starts with no edits. It evaluates them, predicts the limits, and plays the waiting applications through those.
While a limit still holds the application, it adds the edits that raise this limit just enough, and tries again.
"""

import math
import time
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_ui.clusters.advice.backlog import Backlog, Waiter, with_use
from scheduler_ui.clusters.advice.simulation import Allowed, LimitKey, Simulation, key_of
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.scenarios import scenario_for
from scheduler_ui.schedulers.limit_raiser import CannotRaise, Shortage
from scheduler_ui.schedulers.live import NO_LIMIT, Limit
from scheduler_ui.schedulers.model import Edit, Evaluation, Queue, Scenario, Share, UnusableInput

# A limit comes after those that it follows from, because raising one of those may be enough.
RAISING_ORDER = [
    *("cluster_full", "queue_maximum", "queue_app_limit", "user_app_limit"),
    *("queue_am_limit", "user_am_limit", "user_limit"),
]
MAX_RAISES = 300
MAX_IN_LINE = 300  # Each trial plays through the line, so this bounds the time that one leaf can take.
TOO_FAR_BACK = "Too many applications are ahead of it. Start with the fix of one that is further up the line."
TOO_MANY_STEPS = "We gave up the search for a fix, because it took too many steps."
NO_ROOM = "Raising limits would not be enough: the cluster has too little room for it and those ahead of it."

Edits = tuple[Edit, ...]


class Trial(NamedTuple):
    """What some edits would do to one queue's applications."""

    scenario: Scenario
    queues: dict[str, Queue]
    allowed: dict[LimitKey, int]
    shortages: dict[int, list[Shortage]]  # By the application's primary key.


class EditEvaluator:
    """Evaluates edits to one cluster's config. Sibling queues often try the same ones, so it keeps recent results."""

    def __init__(self, cluster: Cluster, config: str) -> None:
        scenario = scenario_for(cluster, config, config)
        # A parent gives its template's capacity to the first leaves until none is left. Those have it now too.
        shares = dict(cluster.queues.present().exclude(creation_method="static").values_list("path", "partitions"))
        scenario.auto_created.sort(key=lambda path: not _has_guarantee(shares.get(path, {})))
        self.scheduler = cluster.scheduler
        self.scenario = scenario
        self.raiser = self.scheduler.limit_raiser(scenario)
        self.evaluate = lru_cache(maxsize=32)(self._evaluate)
        self._scenarios = {str(scenario.config): scenario}

    def narrow(self, leaf: str, partition: str) -> str:
        """Returns the part of the config that bears on a leaf, for `evaluate`."""
        narrowed = self.raiser.narrow(leaf, partition)
        self._scenarios[str(narrowed.config)] = narrowed
        return str(narrowed.config)

    def _evaluate(self, config: str, edits: Edits) -> tuple[Scenario, Evaluation]:
        """Returns the edited scenario and its evaluation. Raises `CannotRaise` if the scheduler would refuse it."""
        scenario = replace(self._scenarios[config], config=self.scheduler.edit(config, edits))
        evaluation = self.scheduler.evaluate(scenario)
        if not evaluation.valid:
            raise CannotRaise(f"The scheduler would refuse the higher limit. {evaluation.findings[0].message}")
        return scenario, evaluation


class Search:
    """Finds the fixes for the applications that wait in one leaf and partition. They share its trials."""

    def __init__(
        self, evaluator: EditEvaluator, backlog: Backlog, simulation: Simulation, leaf: str, partition: str
    ) -> None:
        self._evaluator = evaluator
        self._backlog = backlog
        self._simulation = simulation
        self._leaf = leaf
        self._partition = partition
        self._paths = [path for path in lineage(leaf) if path in backlog.queues]
        in_partition = [waiter for waiter in backlog.at_or_below[leaf] if waiter.request.partition == partition]
        self._own = in_partition[:MAX_IN_LINE]
        self._limits = self._limits_ahead(self._own)
        self._try = cache(self._make_trial)
        self._raised: dict[tuple[Edits, LimitKey, int], Edits] = {}

    def find_fix(self, waiter: Waiter, deadline: float = math.inf) -> list[Edit]:
        """Returns the edits that clear every limit in the application's way. Raises `CannotRaise` if none do."""
        edits: Edits = ()
        try:
            for _ in range(MAX_RAISES):
                if time.monotonic() > deadline:
                    break
                shortages = self._try(edits).shortages.get(waiter.pk)
                if shortages is None:
                    raise CannotRaise(TOO_FAR_BACK)
                if not shortages:
                    self._check_other_queues(edits)
                    return list(edits)
                edits = self._raise(edits, min(shortages, key=_raising_order))
        except UnusableInput as error:
            raise CannotRaise(f"We cannot edit the config in force. {error}") from None
        raise CannotRaise(TOO_MANY_STEPS)

    def _limits_ahead(self, waiters: Iterable[Waiter]) -> dict[str, list[Limit]]:
        """Returns the limits to predict, by path. Those of the ancestors' other users are left out."""
        names = {name for waiter in waiters for name in waiter.limit_users}
        limits = {}
        for path in self._paths:
            in_use = (limit for limit in self._backlog.limits[path] if limit.reason)
            limits[path] = [limit for limit in in_use if path == self._leaf or limit.user in names]
        return limits

    def _make_trial(self, edits: Edits) -> Trial:
        evaluator = self._evaluator
        scenario, evaluation = evaluator.evaluate(evaluator.narrow(self._leaf, self._partition), edits)
        queues = {path: self._backlog.queues[path] for path in self._paths}
        queues |= {queue.path: queue for queue in evaluation.queues}
        queues |= with_use([queues[path] for path in self._paths], self._backlog.queues)
        if not edits:
            self._count_lingering_users(scenario, queues)
        allowed = self._predict(scenario, queues, self._limits)
        # The scheduler's count of a queue's active users lags, so any of them may get the limits of a lone user.
        alone = [replace(limit, has_demand=False) for limit in self._limits[self._leaf] if limit.user]
        at_best = allowed | self._predict(scenario, queues, {self._leaf: alone})
        before = self._try(()).allowed if edits else allowed
        raised = {key for key, amount in allowed.items() if amount > before[key]}
        if queues[self._leaf].creation_method != "static" and any(key.path == self._leaf for key in raised):
            for_siblings = self._raise_for_siblings(at_best)
            at_best |= for_siblings
            raised |= for_siblings.keys()
        in_turn = _take_turns(self._own, self._rivals(raised))[:MAX_IN_LINE]
        shortages = self._simulation.play(in_turn, allowed, at_best)
        return Trial(scenario, queues, allowed, shortages | self._shortages_if_overtaken(shortages))

    def _count_lingering_users(self, scenario: Scenario, queues: Mapping[str, Queue]) -> None:
        """Shares the leaf's AM limit among all its users, if the scheduler gives one less than we predict for today.

        It may go on counting a user as active whose requests have all been met.
        """
        limits = self._limits[self._leaf]
        of_users = [limit for limit in limits if limit.reason == "user_am_limit"]
        predicted = self._predict(scenario, queues, {self._leaf: of_users})
        if any(limit.allowed < predicted[key_of(self._leaf, limit)] for limit in of_users):
            others = [limit for limit in limits if limit.reason != "user_am_limit"]
            self._limits[self._leaf] = others + [replace(limit, has_demand=True) for limit in of_users]

    def _predict(
        self, scenario: Scenario, queues: Mapping[str, Queue], limits: Mapping[str, list[Limit]]
    ) -> dict[LimitKey, int]:
        predicted = self._evaluator.scheduler.predict_limits(str(scenario.config), queues, limits, scenario.release)
        allowed = {}
        for path in limits:
            for limit, amount in zip(limits[path], predicted[path], strict=True):
                allowed[key_of(path, limit)] = amount
        return allowed

    def _raise_for_siblings(self, allowed: Allowed) -> dict[LimitKey, int]:
        """Returns the limits of an auto-created leaf's siblings, which its template raises to the same values.

        They matter only if the siblings' applications could then use up a limit of an ancestor.
        """
        gates = (gate for waiter in self._own for gate in self._simulation.gates_of(waiter))
        shared = (gate.key for gate in gates if gate.key.path != self._leaf and gate.key.reason != "cluster_full")
        if self._simulation.tight_limits.keys().isdisjoint(shared):
            return {}
        own = {key._replace(path="", user=""): amount for key, amount in allowed.items() if key.path == self._leaf}
        raised = {}
        for waiter in self._backlog.at_or_below[self._paths[-2]][:MAX_IN_LINE]:
            queue = self._backlog.queues.get(waiter.queue)
            if queue and queue.creation_method != "static" and waiter.queue != self._leaf:
                for key in (gate.key for gate in self._simulation.gates_of(waiter) if gate.key.path == waiter.queue):
                    raised[key] = own.get(key._replace(path="", user=""), NO_LIMIT)
        return raised

    def _shortages_if_overtaken(self, shortages: Mapping[int, list[Shortage]]) -> dict[int, list[Shortage]]:
        """Returns the shortages of the applications that later ones may overtake, and that need room for those too."""

        @cache
        def last_within(keys: frozenset[LimitKey]) -> list[Shortage]:
            """Returns the shortages of the last application that only these limits hold."""
            for waiter in reversed(self._own):
                held = shortages.get(waiter.pk)
                if held and all(key_of(each.path, each.limit) in keys for each in held):
                    return held
            return []

        overtaken = {}
        for waiter in self._own:
            if not waiter.request.keeps_place and shortages.get(waiter.pk) == []:
                overtaken[waiter.pk] = last_within(frozenset(gate.key for gate in self._simulation.gates_of(waiter)))
        return overtaken

    def _rivals(self, raised: set[LimitKey]) -> list[Waiter]:
        """Returns the applications of other queues and partitions that share one of the raised limits."""
        rivals = {}
        for path in sorted({key.path for key in raised}):
            for waiter in self._backlog.at_or_below[path]:
                is_own = waiter.queue == self._leaf and waiter.request.partition == self._partition
                if not is_own and any(gate.key in raised for gate in self._simulation.gates_of(waiter)):
                    rivals[waiter.pk] = waiter
        return list(rivals.values())

    def _raise(self, edits: Edits, shortage: Shortage) -> Edits:
        """Returns the edits with those that end one shortage. A later value of a setting replaces an earlier one."""
        path, limit, needed = shortage
        if limit.reason == "cluster_full":
            raise CannotRaise(NO_ROOM)
        key = (edits, key_of(path, limit), needed)
        if key not in self._raised:
            trial = self._try(edits)
            more = self._evaluator.raiser.raise_limit(shortage, trial.scenario, trial.queues, self._limits[path])
            by_setting = {(edit.action, edit.queue, edit.setting): edit for edit in (*edits, *more)}
            self._raised[key] = tuple(by_setting.values())
        if self._raised[key] == edits:
            raise CannotRaise(f'No setting raises the limit "{limit.label}" of {path} far enough.')
        return self._raised[key]

    def _check_other_queues(self, edits: Edits) -> None:
        """Evaluates the whole config if the edits change a queue whose children the narrowed one leaves out."""
        if any(edit.queue and edit.queue not in self._paths for edit in edits):
            self._evaluator.evaluate(str(self._evaluator.scenario.config), edits)


def _has_guarantee(shares: dict[str, Share]) -> bool:
    return any(any(share.guaranteed.values()) for share in shares.values())


def _raising_order(shortage: Shortage) -> tuple[int, int]:
    return RAISING_ORDER.index(shortage.limit.reason or ""), len(shortage.path)


def _take_turns(own: list[Waiter], rivals: list[Waiter]) -> list[Waiter]:
    """Returns one queue's applications mixed with their rivals, in the order that is worst for them.

    A scheduler serves queues either in turn or by the age of their applications, so a rival goes first by both rules.
    """
    own_times = sorted(waiter.submitted_at for waiter in own)
    places: Counter[str] = Counter()
    turns = []
    for rival in rivals:
        turns.append((min(places[rival.queue], bisect(own_times, rival.submitted_at)), rival))
        places[rival.queue] += 1
    turns += enumerate(own)
    return [waiter for _, waiter in sorted(turns, key=lambda turn: turn[0])]
