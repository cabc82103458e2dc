"""Replays a workload several times, and keeps what is typical.

On a busy cluster, one tie that falls the other way can change hours of what follows. So no two runs of the real
YuniKorn agree, and the middle one of several replays is nearer to the next real run than a single replay is.
"""

from collections import Counter
from statistics import median_low

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.replay.outcome import Outcome
from scheduler_ui.schedulers.replay.processes import OnProgress, ignore_progress
from scheduler_ui.schedulers.replay.simulation import simulate
from scheduler_ui.schedulers.replay.workload import Workload

MAX_RUNS = 9
MAX_TASKS_IN_ALL = 300_000  # Over all runs. A large workload is run once, and its chances even out more anyway.
AGREEMENT = 0.02  # If the queues' delays in the first two runs differ by less than this fraction, the first will do.


def simulate_typical(
    scheduler: Scheduler, scenario: Scenario, workload: Workload, on_progress: OnProgress = ignore_progress
) -> Outcome:
    """Returns an outcome that takes each queue's applications from the run in which its delay was the median."""
    count = min(MAX_RUNS, MAX_TASKS_IN_ALL // max(workload.tasks + len(workload.applications), 1))
    if count % 2 == 0:  # An even number has no middle one, and the lower of two would understate delays.
        count -= 1
    if count < 3:
        return simulate(scheduler, scenario, workload, on_progress=on_progress)
    runs: list[Outcome] = []

    def report(fraction: float) -> None:
        on_progress((len(runs) + fraction) / count)

    for seed in range(count):
        runs.append(simulate(scheduler, scenario, workload, seed, report))
        if len(runs) == 2 and _agree(*runs):
            return runs[0]
    return _combine(runs)


def _combine(runs: list[Outcome]) -> Outcome:
    """Returns the outcome that takes each queue from the run in which its total delay was the median."""
    delays = [_total_delays(run) for run in runs]
    chosen = {}
    for queue in delays[0]:
        numbered = [(of_run[queue], index) for index, of_run in enumerate(delays)]
        _, middle = median_low(numbered)
        chosen[queue] = runs[middle]
    applications = [chosen[each.queue].applications[index] for index, each in enumerate(runs[0].applications)]
    held = {key: seconds for run in runs for key, seconds in run.held.items() if chosen.get(key[0]) is run}
    end = max(run.end for run in chosen.values())
    left_out = dict.fromkeys(sentence for run in runs for sentence in run.left_out)
    return Outcome(applications, end, list(left_out), held)


def _total_delays(run: Outcome) -> Counter[str | None]:
    delays: Counter[str | None] = Counter()
    for application in run.applications:
        delays[application.queue] += application.delay(run.end)
    return delays


def _agree(one: Outcome, other: Outcome) -> bool:
    delays = _total_delays(one)
    delays.subtract(_total_delays(other))
    return sum(map(abs, delays.values())) <= AGREEMENT * one.total_delay
