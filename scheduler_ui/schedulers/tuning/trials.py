"""Replays plans on one workload, and scores each against the config as it is."""

import math
import pickle
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from statistics import fmean, pstdev, stdev
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.live import Reason
from scheduler_ui.schedulers.replay.delays import Setup, allowed_rise
from scheduler_ui.schedulers.replay.outcome import ApplicationOutcome, Outcome
from scheduler_ui.schedulers.replay.processes import Job, OnProgress
from scheduler_ui.schedulers.replay.workload import Workload
from scheduler_ui.schedulers.tuning.plans import Plan, Planner
from scheduler_ui.schedulers.tuning.tuner import Hold

FIRST_SEED_OF_CHECK = 1000
MIN_RUNS = 4
MAX_RUNS = 12
WANTED_PRECISION = 0.01  # Of the mean of a plan's runs.
MIN_GAIN = 0.01  # As a fraction of the delay under the config as it is.
MIN_GAIN_SECONDS = 1  # For each application.
# The real scheduler differs from a replay. So a queue may use this part of its allowed rise for free, and the rest
# only where that buys much.
FREE_RISE = 0.6
PENALTY = 0.1  # What a queue costs beyond that, as a fraction of all delay, for each allowed rise.
MAX_PENALTY = 0.4
LEAST_DELAY_IF_STUCK = 24 * 3600  # For an application that never finishes, so that freeing it counts as a gain.

RunJobs = Callable[[Sequence[Job["Trial"]]], list["Trial"]]


class Trial(NamedTuple):
    """The figures of one replay."""

    delays: Counter[str]  # In seconds, by leaf.
    applications: Counter[str]
    unfinished: Counter[str]  # By leaf, with the rejected ones under "".
    holds: Counter[Hold]  # In seconds.
    unseen_delay: int
    outcome: bytes  # Only in a check. It is pickled, which takes a fifth of the memory.


class Score(NamedTuple):
    """How a plan does, as the mean of its replays."""

    delays: dict[str, float]
    holds: Counter[Hold]
    penalties: dict[str, float]  # For each leaf that pays noticeably, a cost in seconds of delay.
    is_harmful: bool  # Whether some leaf is worse off than allowed.

    @property
    def delay(self) -> float:
        return sum(self.delays.values())

    @property
    def cost(self) -> float:
        return self.delay + sum(self.penalties.values())


class Trials:
    """The replays of one workload. None is ever run twice."""

    def __init__(
        self, planner: Planner, workload: Workload, run_jobs: RunJobs, unseen: frozenset[str], is_check: bool = False
    ) -> None:
        """Only a check scores the `unseen` applications. It has seeds of its own, and keeps the outcomes."""
        self.planner = planner
        self.workload = workload
        self.run_jobs = run_jobs
        self.unseen = unseen
        self.is_check = is_check
        self.severity = 0  # The search raises it, to make harm to a queue outweigh any gain.
        self._by_config: dict[str | None, list[Trial]] = {}

    def run(self, plans: Sequence[Plan], count: int) -> None:
        """Replays each plan, which must have a config, until it has `count` trials."""
        self.run_each(dict.fromkeys(plans, count))

    def run_each(self, counts: Mapping[Plan, int]) -> None:
        first_seed = FIRST_SEED_OF_CHECK if self.is_check else 0
        configs = []
        jobs = []
        for config, count in {self.planner.make_config(plan): count for plan, count in counts.items()}.items():
            setup = Setup(self.planner.scheduler.name, replace(self.planner.source, config=config), self.workload)
            for run in range(len(self._by_config.get(config, [])), count):
                configs.append(config)
                jobs.append(partial(run_trial, setup, first_seed + run, self.unseen, self.is_check))
        for config, trial in zip(configs, self.run_jobs(jobs), strict=True):
            self._by_config.setdefault(config, []).append(trial)

    def list_trials(self, plan: Plan) -> list[Trial]:
        return self._by_config.get(self.planner.make_config(plan), [])

    def count_needed_runs(self) -> int:
        """Returns how many runs it takes to tell a small gain from chance, going by those of the config as it is."""
        totals = [trial.delays.total() for trial in self.list_trials(())]
        needed = (stdev(totals) / max(fmean(totals), 1) / WANTED_PRECISION) ** 2
        return min(max(2 * round(needed / 2), MIN_RUNS), MAX_RUNS)

    def find_min_gain(self) -> float:
        """Returns the seconds that an edit must save. Where hardly anything waits, none is worth making."""
        return max(MIN_GAIN * self.score(()).delay, MIN_GAIN_SECONDS * len(self.workload.applications), 1)

    def score(self, plan: Plan) -> Score:
        """Returns the score of a plan that has been run."""
        trials = self.list_trials(plan)
        baseline = self.list_trials(())
        all_delay = max(fmean(trial.delays.total() for trial in baseline), 1)
        delays = {leaf: fmean(trial.delays[leaf] for trial in trials) for leaf in baseline[0].applications}
        rises = {leaf: _measure_rise(leaf, baseline, trials) for leaf in [*delays, ""]}
        penalties = {leaf: all_delay * self._penalize(rise) for leaf, rise in rises.items() if rise > FREE_RISE}
        holds = sum((trial.holds for trial in trials), Counter[Hold]())
        return Score(delays, holds, penalties, is_harmful=max(rises.values()) > 1)

    def _penalize(self, rise: float) -> float:
        """Returns what a queue's rise costs, as a fraction of all delay."""
        penalty = min(PENALTY * (rise - FREE_RISE), MAX_PENALTY)
        return penalty * (1 + self.severity) if rise > 1 else penalty


def run_trial(setup: Setup, seed: int, unseen: frozenset[str], is_check: bool, on_progress: OnProgress) -> Trial:
    outcome = setup.replay(seed, on_progress)
    scored = [each for each in outcome.applications if is_check or each.id not in unseen]
    unseen_delay = sum(_count_delay(each, outcome.end) for each in outcome.applications if each.id in unseen)
    holds = _count_holds(outcome, scored, get_scheduler(setup.scheduler).default_partition)
    trial = Trial(Counter(), Counter(), Counter(), holds, unseen_delay, pickle.dumps(outcome) if is_check else b"")
    for application in scored:
        leaf = application.queue or ""
        if application.finished is None:
            trial.unfinished[leaf] += 1
        if leaf:
            trial.applications[leaf] += 1
            trial.delays[leaf] += _count_delay(application, outcome.end)
    return trial


def _count_delay(application: ApplicationOutcome, end: int) -> int:
    is_stuck = application.queue and application.finished is None
    return max(application.delay(end), LEAST_DELAY_IF_STUCK if is_stuck else 0)


def _count_holds(outcome: Outcome, scored: list[ApplicationOutcome], default_partition: str) -> Counter[Hold]:
    """Returns the outcome's totals of what held up each leaf, less the share of the applications not scored."""
    partitions = {each.queue: each.partition for each in scored if each.waited}
    waited_by_all = _sum_waits(outcome.applications)
    waited_by_scored = _sum_waits(scored)
    holds: Counter[Hold] = Counter()
    for (leaf, reason, queue), seconds in outcome.held.items():
        hold = Hold(leaf, partitions.get(leaf) or default_partition, reason, queue or leaf)
        holds[hold] += seconds * waited_by_scored[leaf, reason] // max(waited_by_all[leaf, reason], 1)
    return holds


def _sum_waits(applications: list[ApplicationOutcome]) -> Counter[tuple[str | None, Reason]]:
    waits: Counter[tuple[str | None, Reason]] = Counter()
    for application in applications:
        for reason, seconds in application.waited.items():
            waits[application.queue, reason] += seconds
    return waits


def _measure_rise(leaf: str, baseline: list[Trial], trials: list[Trial]) -> float:
    """Returns how far a leaf's mean delay rises, as a multiple of what is allowed. A lost application is never."""
    if _most_unfinished(trials, leaf) > _most_unfinished(baseline, leaf):
        return math.inf
    applications = baseline[0].applications[leaf] or 1
    before = [trial.delays[leaf] / applications for trial in baseline]
    rise = fmean(trial.delays[leaf] / applications for trial in trials) - fmean(before)
    if len(trials) < len(baseline):  # Until a plan is confirmed, forgive what chance could explain.
        rise -= 2 * pstdev(before) / len(trials)
    return rise / allowed_rise(fmean(before))


def _most_unfinished(trials: list[Trial], leaf: str) -> int:
    return max(trial.unfinished[leaf] for trial in trials)
