"""Replays one workload before and after a change, several times each, and compares the delays."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from heapq import nlargest
from statistics import fmean
from typing import NamedTuple

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.replay.delays import ALLOWED_RISE_SECONDS, Setup, percentile_95
from scheduler_ui.schedulers.replay.outcome import ApplicationOutcome, Outcome
from scheduler_ui.schedulers.replay.processes import ALL_CORES, Cores, OnProgress, Workers, ignore_progress
from scheduler_ui.schedulers.replay.results import (
    Change,
    Comparison,
    Delays,
    Direction,
    Fit,
    JobChange,
    LostJob,
    Point,
    WhatIf,
)
from scheduler_ui.schedulers.replay.what_if import apply_what_if, scale_nodes
from scheduler_ui.schedulers.replay.wording import describe_trust, write_headline
from scheduler_ui.schedulers.replay.workload import Workload, count_nodes

NO_WHAT_IF = WhatIf()
MAX_LISTED_JOBS = 10
MAX_POINTS = 100
SLICES = (60, 300, 900, 1800, 3600, 2 * 3600, 6 * 3600, 24 * 3600)
POOR_FIT = 0.3
MIN_CLEAR_FRACTION = 0.04  # A smaller change of a mean delay is no clear one, even if all runs agree on it.


class History(NamedTuple):
    """What really happened to a workload."""

    applications: Sequence[ApplicationOutcome]  # Matched by id. One that is missing or unfinished is only simulated.
    # Each config that ran, with the second from which it did, in order. None means the one before the change.
    configs: Sequence[tuple[int, Scenario]] | None = None

    def find_delays(self) -> dict[str, int]:
        """Returns the delay of each application that finished, by id."""
        return {each.id: each.delay(each.finished) for each in self.applications if each.finished is not None}


class Runs(NamedTuple):
    """The outcomes to compare, one for each seed."""

    before: list[Outcome]
    after: list[Outcome]
    ran: list[Outcome]  # Under the config that really ran.


def compare(
    scheduler: Scheduler,
    before: Scenario,
    after: Scenario,
    workload: Workload,
    *,
    history: History | None = None,
    what_if: WhatIf = NO_WHAT_IF,
    on_progress: OnProgress = ignore_progress,
    cores: Cores = ALL_CORES,
) -> Comparison:
    """Returns what changes if the workload runs under `after` and the what-if, and not under `before`.

    The replays run in child processes. Raises `UnusableInput` if the scheduler would refuse a config.
    """
    old = Setup(scheduler.name, before, workload)
    new = Setup(scheduler.name, after, apply_what_if(workload, what_if))
    with Workers(cores) as workers:
        runs = replay_sides(workers, old, new, history, on_progress)
    return compare_runs(workload, runs, history, what_if)


def replay_sides(
    workers: Workers, before: Setup, after: Setup, history: History | None, on_progress: OnProgress
) -> Runs:
    """Replays both sides of a change, and what really ran."""
    ran = list_setups_that_ran(before, history)
    before_runs, after_runs, *ran_runs = replay_each(workers, [before, after, *ran.values()], on_progress)
    return Runs(before_runs, after_runs, join_runs(list(ran), ran_runs))


def list_setups_that_ran(before: Setup, history: History | None) -> dict[int, Setup]:
    """Returns each config that really ran, by the second from which it did."""
    configs = history.configs if history and history.configs else [(0, before.scenario)]
    return {start: before._replace(scenario=scenario) for start, scenario in configs}


def join_runs(starts: list[int], runs_of_configs: list[list[Outcome]]) -> list[Outcome]:
    """Returns runs in which each application fares as it does under the config in force when it was submitted."""
    joined = []
    for outcomes in zip(*runs_of_configs, strict=True):
        applications = []
        for index, application in enumerate(outcomes[0].applications):
            in_force = max(bisect_right(starts, application.at) - 1, 0)
            applications.append(outcomes[in_force].applications[index])
        joined.append(Outcome(applications, max(outcome.end for outcome in outcomes)))
    return joined


def count_runs(workload: Workload) -> int:
    """Returns how often to replay each side. A large workload takes longer, and chance matters less in it."""
    return 4 if workload.tasks <= 500_000 else 2


def replay_each(workers: Workers, setups: list[Setup], on_progress: OnProgress) -> list[list[Outcome]]:
    """Returns several outcomes for each setup. Setups that are equal share theirs."""
    distinct = [setup for index, setup in enumerate(setups) if setup not in setups[:index]]
    count = min(count_runs(setup.workload) for setup in distinct)
    outcomes = workers.run([partial(setup.replay, seed) for setup in distinct for seed in range(count)], on_progress)
    starts = [distinct.index(setup) * count for setup in setups]
    return [outcomes[start : start + count] for start in starts]


def compare_runs(
    workload: Workload, runs: Runs, history: History | None = None, what_if: WhatIf = NO_WHAT_IF
) -> Comparison:
    """Returns the comparison of replays that are done."""
    comparer = _Comparer(workload, runs, history)
    lost = comparer.list_lost()
    rejected = sum(job.is_rejected for job in lost)
    jobs = sorted(comparer.list_clear_job_changes(), key=lambda job: job.after - job.before)
    slice_seconds = _choose_slice(workload)
    comparison = Comparison(
        headline="",
        trust=[],
        total=comparer.compare_group("", comparer.finishing, comparer.finishing, len(lost)),
        queues=comparer.compare_queues(Counter(job.queue for job in lost)),
        series=comparer.make_series(slice_seconds),
        slice_seconds=slice_seconds,
        winners=[job for job in jobs[:MAX_LISTED_JOBS] if job.after < job.before],
        losers=[job for job in jobs[::-1][:MAX_LISTED_JOBS] if job.after > job.before],
        lost=lost[:MAX_LISTED_JOBS],
        rejected=rejected,
        unfinished=len(lost) - rejected,
        rescued=len(comparer.before.failing - comparer.after.failing),
        always_failing=len(comparer.before.failing & comparer.after.failing),
        runs=len(runs.after),
        nodes_before=count_nodes(workload.nodes),
        nodes_after=count_nodes(scale_nodes(workload.nodes, what_if.nodes_percent / 100)),
        what_if=what_if,
        fit=comparer.fit,
    )
    newly_left_out = [each for each in runs.after[0].left_out if each not in runs.before[0].left_out]
    comparison.headline = " ".join([*newly_left_out, write_headline(comparison)])
    left_out = dict.fromkeys(runs.before[0].left_out + runs.after[0].left_out)
    comparison.trust = [*describe_trust(comparison, len(workload.applications)), *left_out]
    return comparison


def anchor(real: float, replayed: float, predicted: float) -> float:
    """Returns a real figure, changed by as much as the replays differ: real + predicted - replayed.

    Where the replay overstates the figure, that could take it below zero. So it never falls faster than the replay's.
    """
    if predicted < replayed and real < replayed:
        return real * predicted / replayed
    return real + predicted - replayed


class _Side:
    """The runs under one config. An application is known by its index in the workload."""

    def __init__(self, outcomes: list[Outcome], count: int) -> None:
        self.outcomes = outcomes
        self.queues = [application.queue or "" for application in outcomes[0].applications[:count]]
        self.delays = [[each.delay(outcome.end) for each in outcome.applications[:count]] for outcome in outcomes]
        self.mean_delays = [fmean(delays) for delays in zip(*self.delays, strict=True)]
        self.failing: set[int] = set()  # Rejected or unfinished in some run.
        for outcome in outcomes:
            self.failing.update(index for index in range(count) if outcome.applications[index].finished is None)

    def measure(self, figure: Callable[[list[float]], float], group: Sequence[int]) -> list[float]:
        """Returns a figure of a group's delays, such as their sum, in each run."""
        return [figure([delays[index] for index in group]) for delays in self.delays]

    def group_by_queue(self, group: Iterable[int]) -> dict[str, list[int]]:
        by_queue = defaultdict(list)
        for index in group:
            by_queue[self.queues[index]].append(index)
        return by_queue


class _Comparer:
    """Works out the parts of a `Comparison`."""

    def __init__(self, workload: Workload, runs: Runs, history: History | None) -> None:
        self.applications = workload.applications
        self.step = workload.step
        count = len(self.applications)
        self.before = _Side(runs.before, count)
        self.after = _Side(runs.after, count)
        self.ran = _Side(runs.ran, count)
        failing = self.before.failing | self.after.failing
        self.finishing = [index for index in range(count) if index not in failing]
        real_delays = history.find_delays() if history else {}
        recorded = {index: real_delays[job.id] for index, job in enumerate(self.applications) if job.id in real_delays}
        self.real_delays = {index: delay for index, delay in recorded.items() if index not in self.ran.failing}
        unexplained_delay = sum(recorded.values()) - sum(self.real_delays.values())
        self.fit = self._measure_fit(unexplained_delay) if recorded else None

    def predict(self, side: _Side, figure: Callable[[list[float]], float], group: Sequence[int]) -> int:
        """Returns a figure of a group's delays on one side, anchored on what really happened if that is known."""
        predicted = fmean(side.measure(figure, group))
        if not any(index in self.real_delays for index in group):
            return round(predicted)
        real = figure([self.real_delays.get(index, self.ran.mean_delays[index]) for index in group])
        return round(anchor(real, fmean(self.ran.measure(figure, group)), predicted))

    def compare_queues(self, lost: Counter[str]) -> list[Change]:
        before = self.before.group_by_queue(self.finishing)
        after = self.after.group_by_queue(self.finishing)
        paths = sorted({*before, *after, *lost})
        changes = [self.compare_group(path, before[path], after[path], lost[path]) for path in paths]
        return sorted(changes, key=lambda change: (-change.lost, -abs(change.gain)))

    def compare_group(self, queue: str, old_group: list[int], new_group: list[int], lost: int) -> Change:
        """Compares the applications that a queue has before the change with those that it has after it."""
        before = self._summarize(self.before, old_group)
        after = self._summarize(self.after, new_group)
        old_totals = self.before.measure(sum, old_group)
        new_totals = self.after.measure(sum, new_group)
        noise = (max(old_totals) - min(old_totals) + max(new_totals) - min(new_totals)) / 2
        direction = _find_direction(before, after, noise, self.step)
        misfit = self.fit.error * abs(after.total - before.total) if self.fit else 0
        low = max(round(after.total - noise - misfit), 0)
        high = round(after.total + noise + misfit)
        return Change(queue, before, after, low, high, "worse" if lost else direction, lost)

    def make_series(self, slice_seconds: int) -> list[Point]:
        slices = defaultdict(list)
        for index in self.finishing:
            slices[self.applications[index].at // slice_seconds].append(index)
        points = []
        for number in range(min(slices, default=0), max(slices, default=-1) + 1):
            group = slices[number]
            before = self.predict(self.before, sum, group)
            after = self.predict(self.after, sum, group)
            points.append(Point(number * slice_seconds, len(group), before, after))
        return points

    def list_clear_job_changes(self) -> list[JobChange]:
        """Returns the applications that change most, of those that gain in every run or lose in every run."""
        old_runs = list(zip(*self.before.delays, strict=True))
        new_runs = list(zip(*self.after.delays, strict=True))
        winners = [index for index in self.finishing if max(new_runs[index]) < min(old_runs[index])]
        losers = [index for index in self.finishing if min(new_runs[index]) > max(old_runs[index])]

        def measure_change(index: int) -> float:
            return abs(self.after.mean_delays[index] - self.before.mean_delays[index])

        count = 10 * MAX_LISTED_JOBS  # Anchoring may change their order.
        changes = []
        for index in nlargest(count, winners, key=measure_change) + nlargest(count, losers, key=measure_change):
            job = self.applications[index]
            before = self.predict(self.before, sum, [index])
            after = self.predict(self.after, sum, [index])
            changes.append(JobChange(job.id, job.name, job.user, self.after.queues[index], job.at, before, after))
        return changes

    def list_lost(self) -> list[LostJob]:
        lost = []
        for index in sorted(self.after.failing - self.before.failing):
            job = self.applications[index]
            is_rejected = any(outcome.applications[index].queue is None for outcome in self.after.outcomes)
            lost.append(LostJob(job.id, job.name, job.user, self.before.queues[index], is_rejected))
        return lost

    def _measure_fit(self, unexplained_delay: int) -> Fit:
        """Compares the record with its replay. `unexplained_delay` is that of jobs which finished only in reality."""
        wrong = float(unexplained_delay)
        for group in self.ran.group_by_queue(self.real_delays).values():
            wrong += abs(sum(self.ran.mean_delays[index] - self.real_delays[index] for index in group))
        real = sum(self.real_delays.values()) + unexplained_delay
        replayed = round(sum(self.ran.mean_delays[index] for index in self.real_delays))
        # Where hardly anything waited, a few seconds for each application are no large error.
        error = wrong / max(real, ALLOWED_RISE_SECONDS * len(self.real_delays), 1)
        return Fit(real, replayed, round(error, 3), is_poor=error > POOR_FIT)

    def _summarize(self, side: _Side, group: list[int]) -> Delays:
        # Anchoring is not linear, so the queues add up to the total only if each is anchored on its own.
        total = sum(self.predict(side, sum, members) for members in side.group_by_queue(group).values())
        return Delays(len(group), total, self.predict(side, percentile_95, group))


def _find_direction(before: Delays, after: Delays, noise: float, step: int) -> Direction:
    """Returns which way the mean delay moves. `noise` is how far chance moves the total."""
    if not (before.applications and after.applications):
        return "unclear"
    least = max(noise / after.applications, before.mean * MIN_CLEAR_FRACTION, step / 2)
    if abs(after.mean - before.mean) <= least:
        return "unclear"
    return "better" if after.mean < before.mean else "worse"


def _choose_slice(workload: Workload) -> int:
    """Returns a round number of seconds that cuts the period into at most about `MAX_POINTS` slices."""
    times = [application.at for application in workload.applications]
    shortest = (max(times, default=0) - min(times, default=0)) // MAX_POINTS + 1
    whole_days = -(-shortest // SLICES[-1]) * SLICES[-1]
    return next((seconds for seconds in SLICES if seconds >= shortest), whole_days)
