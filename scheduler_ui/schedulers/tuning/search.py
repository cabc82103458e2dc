"""Searches for the few edits that cut a workload's delay most, within a time budget.

`periods` hides a part of the workload. On the rest, `greedy` builds one of the `plans` in `rounds`, from the
candidates of the scheduler's `tuner` and the replays in `trials`. `checking` measures that plan on the hidden part,
and then adjusts and trims it on the whole. `suggestions` puts the result into words.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.model import Scenario, UnusableInput
from scheduler_ui.schedulers.replay.comparison import History
from scheduler_ui.schedulers.replay.processes import (
    ALL_CORES,
    Cores,
    Job,
    OnProgress,
    OutOfTime,
    Workers,
    ignore_progress,
)
from scheduler_ui.schedulers.replay.workload import Workload
from scheduler_ui.schedulers.tuning import suggestions
from scheduler_ui.schedulers.tuning.checking import Checker
from scheduler_ui.schedulers.tuning.greedy import Greedy
from scheduler_ui.schedulers.tuning.periods import Periods, split_workload
from scheduler_ui.schedulers.tuning.plans import Planner
from scheduler_ui.schedulers.tuning.results import Options, Tuning
from scheduler_ui.schedulers.tuning.trials import MIN_RUNS, Trial, Trials
from scheduler_ui.schedulers.tuning.tuner import Hold

# How many tasks the workload may have for each second of each core, so that about 100 replays fit the budget.
TASKS_PER_CORE_SECOND = 800
MAX_USEFUL_CORES = 4  # Beyond these, more cores try more candidates at once, and take no fewer rounds.
REPLAYS_FOR_EACH_RUN = 30  # About how many replays a search takes, for each one that confirms a gain.
BASELINE_TAKES = 0.15  # At most, as a fraction of the budget.
# When each phase must end, as a fraction of the budget. The rest is for writing the result.
GROWING_ENDS = 0.4
REPAIRING_ENDS = 0.5
ADJUSTING_ENDS = 0.68
TRIMMING_ENDS = 0.8
MEASURING_ENDS = 0.95
PLANS_IN_CHECK = 42  # About how many it replays.
WANTED_RUNS_IN_CHECK = 8  # Chance moves one queue's delay more than the total, so harm takes more runs to see.


class Budget:
    """Runs jobs until the present phase of the search must end, and reports the time used as progress."""

    def __init__(self, seconds: float, workers: Workers, on_progress: OnProgress) -> None:
        self.seconds = seconds
        self.workers = workers
        self.on_progress = on_progress
        self.started = time.monotonic()
        self.phase_ends = 1.0
        self.replays = 0
        self.has_run_out = False  # In some phase.

    @property
    def used(self) -> float:
        return (time.monotonic() - self.started) / self.seconds

    def run_phase(self, ends: float, phase: Callable[[], None]) -> bool:
        """Runs a phase until this fraction of the budget is used. Returns whether it came to its own end."""
        self.phase_ends = ends
        try:
            phase()
        except OutOfTime:
            self.has_run_out = True
            return False
        return True

    def run_jobs(self, jobs: Sequence[Job[Trial]]) -> list[Trial]:
        """Returns the jobs' results. Raises `OutOfTime`."""
        deadline = self.started + self.seconds * self.phase_ends
        trials = self.workers.run(jobs, lambda _: self.on_progress(min(self.used, 1)), deadline)
        self.replays += len(trials)
        return trials


def tune(
    scheduler: Scheduler,
    scenario: Scenario,
    workload: Workload,
    options: Options,
    *,
    history: History | None = None,
    on_progress: OnProgress = ignore_progress,
    cores: Cores = ALL_CORES,
) -> Tuning:
    """Returns the best edits of the scenario's config, which must be text, that it finds in the time allowed.

    Raises `UnusableInput` if the scheduler would refuse the config, or if the time is too short to replay anything.
    """
    with Workers(cores) as workers:
        budget = Budget(options.seconds, workers, on_progress)
        planner = Planner(scheduler, scenario, workload, options)
        periods, trials = _replay_baseline(planner, workload, history, budget)
        _require_accepted(trials)
        recorded_holds = _list_recorded_holds(history, periods.unseen, scheduler.default_partition)
        greedy = Greedy(trials, batch_size=cores.count)
        budget.run_phase(GROWING_ENDS, partial(greedy.grow, recorded_holds))
        budget.run_phase(REPAIRING_ENDS, greedy.repair)
        runs = max(greedy.runs, _count_affordable_runs(budget))
        checker = Checker(Trials(planner, periods.checked, budget.run_jobs, periods.unseen, is_check=True), runs)
        if budget.run_phase(MEASURING_ENDS, partial(checker.check, greedy.plan)):
            adjusting_ends = ADJUSTING_ENDS if checker.plan else TRIMMING_ENDS  # With no plan, nothing needs a trim.
            budget.run_phase(adjusting_ends, partial(checker.adjust, cores.count))
            budget.run_phase(TRIMMING_ENDS, checker.trim)
            budget.run_phase(MEASURING_ENDS, checker.replay_beginnings)
    tuning = suggestions.write_result(checker, periods, history, is_complete=not budget.has_run_out)
    tuning.replays = budget.replays
    return tuning


def _replay_baseline(
    planner: Planner, workload: Workload, history: History | None, budget: Budget
) -> tuple[Periods, Trials]:
    """Replays the config as it is. If that is too slow for a search to follow, it tries again with fewer tasks."""
    max_tasks = int(budget.seconds * min(budget.workers.count, MAX_USEFUL_CORES) * TASKS_PER_CORE_SECOND)
    while budget.used < GROWING_ENDS:
        periods = split_workload(workload, max_tasks, history, planner.scheduler.memory)
        trials = Trials(planner, periods.searched, budget.run_jobs, periods.unseen)
        with suppress(OutOfTime):
            _replay_until_precise(trials, budget)
            return periods, trials
        max_tasks = periods.checked.tasks // 3
    raise UnusableInput(
        "The seconds allowed are too few to replay this workload. Allow more, or take a shorter period."
    )


def _replay_until_precise(trials: Trials, budget: Budget) -> None:
    """Replays the config as it is as often as its noise calls for, and as the budget allows for every plan."""
    budget.phase_ends = GROWING_ENDS
    no_work = Trials(trials.planner, replace(trials.workload, applications=[]), budget.run_jobs, trials.unseen)
    no_work.run([()], budget.workers.count)  # This starts the processes, so that what follows shows their speed.
    used_before = budget.used
    budget.phase_ends = used_before + BASELINE_TAKES
    trials.run([()], MIN_RUNS)
    affordable_replays = GROWING_ENDS / max(budget.used - used_before, 0.001) * MIN_RUNS
    affordable_runs = int(affordable_replays / REPLAYS_FOR_EACH_RUN)
    budget.phase_ends = GROWING_ENDS
    if affordable_runs > MIN_RUNS:
        trials.run([()], min(trials.count_needed_runs(), affordable_runs))


def _require_accepted(trials: Trials) -> None:
    """Raises `UnusableInput` if the config rejects most of the workload, as another cluster's config would."""
    trial = trials.list_trials(())[0]
    rejected = trial.unfinished[""]
    if rejected > trial.applications.total():
        share = rejected / (rejected + trial.applications.total())
        raise UnusableInput(f"This config rejects {share:.0%} of the applications. Is it the one that they ran under?")


def _count_affordable_runs(budget: Budget) -> int:
    """Returns how often the check can replay each plan in the time left, at the pace so far."""
    replays = budget.replays / budget.used * (MEASURING_ENDS - budget.used)
    return min(int(replays / PLANS_IN_CHECK), WANTED_RUNS_IN_CHECK)


def _list_recorded_holds(history: History | None, unseen: frozenset[str], default_partition: str) -> Counter[Hold]:
    """Returns the seconds for which applications really waited, by what held them up."""
    holds: Counter[Hold] = Counter()
    for application in history.applications if history else []:
        if application.id in unseen:
            continue
        leaf = application.queue or ""
        for reason, seconds in application.waited.items():
            holds[Hold(leaf, application.partition or default_partition, reason, leaf)] += seconds
    return holds
