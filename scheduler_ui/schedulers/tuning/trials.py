"""Replays plans on one workload, and scores each against the config as it is."""

import pickle
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from statistics import fmean, pstdev, stdev
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.replay.delays import Setup, allowed_rise
from scheduler_ui.schedulers.replay.processes import Job, Progress
from scheduler_ui.schedulers.replay.workload import Workload
from scheduler_ui.schedulers.tuning.plans import Plan, Planner
from scheduler_ui.schedulers.tuning.tuner import Hold

FIRST_SEED_OF_CHECK = 1000
MIN_RUNS = 4
MAX_RUNS = 12
WANTED_PRECISION = 0.01  # Of the mean of a plan's runs.
MIN_GAIN = 0.01  # As a fraction of the delay under the config as it is.
MIN_GAIN_SECONDS = 1  # For each application.
MARGIN = 0.8  # The part of the allowed rise that a plan may use, as the real scheduler differs from a replay.
PENALTY = 0.1  # What a queue costs, as a fraction of all delay, for each allowed rise by which it passes its limit.
MAX_PENALTY = 0.4
LEAST_PENALTY = 0.02  # What even the smallest excess costs, once the severity is raised.

RunJobs = Callable[[Sequence[Job["Trial"]]], list["Trial"]]


class Trial(NamedTuple):
    """The figures of one replay."""

    delays: Counter[str]  # In seconds, by leaf. An application that never finishes waits to the end.
    applications: Counter[str]
    unfinished: Counter[str]  # By leaf, with the rejected ones under "".
    holds: Counter[Hold]  # In seconds.
    unseen_delay: int
    outcome: bytes  # Only in a check. It is pickled, which takes a fifth of the memory.


class Score(NamedTuple):
    """How a plan does, as the mean of its replays."""

    delays: dict[str, float]
    holds: Counter[Hold]
    penalties: dict[str, float]  # For each leaf that is worse off than allowed, a cost in seconds of delay.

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
        self._plans: dict[Plan, None] = {}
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
        self._plans |= dict.fromkeys(counts)

    def list_confirmed_plans(self) -> list[Plan]:
        """Returns the plans that have been replayed as often as the config as it is."""
        runs = len(self.list_trials(()))
        return [plan for plan in self._plans if len(self.list_trials(plan)) >= runs]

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
        delays = {}
        penalties = {}
        for leaf, applications in baseline[0].applications.items():
            before = [trial.delays[leaf] / applications for trial in baseline]
            delays[leaf] = fmean(trial.delays[leaf] for trial in trials)
            allowed = allowed_rise(fmean(before))
            excess = delays[leaf] / applications - fmean(before) - MARGIN * allowed
            if len(trials) < len(baseline):  # Until a plan is confirmed, forgive what chance could explain.
                excess -= 2 * pstdev(before) / len(trials)
            if _most_unfinished(trials, leaf) > _most_unfinished(baseline, leaf):
                penalties[leaf] = all_delay * (1 + self.severity)
            elif excess > 0:
                penalty = min(PENALTY * excess / allowed, MAX_PENALTY)
                penalties[leaf] = all_delay * (penalty + self.severity * (penalty + LEAST_PENALTY))
        if _most_unfinished(trials, "") > _most_unfinished(baseline, ""):
            penalties[""] = all_delay * (1 + self.severity)
        return Score(delays, sum((trial.holds for trial in trials), Counter()), penalties)


def run_trial(setup: Setup, seed: int, unseen: frozenset[str], is_check: bool, on_progress: Progress) -> Trial:
    outcome = setup.replay(seed, on_progress)
    unseen_delay = sum(each.delay(outcome.end) for each in outcome.applications if each.id in unseen)
    kept_outcome = pickle.dumps(outcome) if is_check else b""
    trial = Trial(Counter(), Counter(), Counter(), Counter(), unseen_delay, kept_outcome)
    partitions = {}
    for application in outcome.applications:
        leaf = application.queue or ""
        if application.finished is None:
            trial.unfinished[leaf] += 1
        if leaf and (is_check or application.id not in unseen):
            trial.applications[leaf] += 1
            trial.delays[leaf] += application.delay(outcome.end)
        if application.waited:
            partitions[leaf] = application.partition
    default_partition = get_scheduler(setup.scheduler).default_partition
    for (leaf, reason, queue), seconds in outcome.held.items():
        trial.holds[Hold(leaf, partitions.get(leaf) or default_partition, reason, queue or leaf)] += seconds
    return trial


def _most_unfinished(trials: list[Trial], leaf: str) -> int:
    return max(trial.unfinished[leaf] for trial in trials)
