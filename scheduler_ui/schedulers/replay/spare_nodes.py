"""Finds how many nodes a cluster could give back before its applications wait clearly longer."""

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.model import Scenario, UnusableInput
from scheduler_ui.schedulers.replay.comparison import History, Runs, compare_runs, replay_each
from scheduler_ui.schedulers.replay.delays import Setup, allowed_rise
from scheduler_ui.schedulers.replay.processes import ALL_CORES, Cores, Progress, Workers, ignore_progress
from scheduler_ui.schedulers.replay.results import Comparison, SpareNodes, WhatIf
from scheduler_ui.schedulers.replay.what_if import apply_what_if, count_nodes
from scheduler_ui.schedulers.replay.workload import Workload

MAX_HALVINGS = 6  # These find the number to within 2% of the cluster.


def find_spare_nodes(
    scheduler: Scheduler,
    before: Scenario,
    after: Scenario,
    workload: Workload,
    *,
    history: History | None = None,
    load_percent: float = 100,
    on_progress: Progress = ignore_progress,
    cores: Cores = ALL_CORES,
) -> SpareNodes:
    """Returns how many nodes could go under `after`, with a mean delay within 10% or 30 s of that under `before`."""
    nodes = count_nodes(workload)
    if not nodes:
        raise UnusableInput("The workload has no nodes.")
    halvings = min(nodes.bit_length(), MAX_HALVINGS)
    rounds_done = 0

    def report_progress(fraction: float) -> None:
        on_progress((rounds_done + fraction) / (halvings + 2))

    with Workers(cores) as workers:
        ran = history.scenario if history and history.scenario else before
        setups = [Setup(scheduler.name, before, workload), Setup(scheduler.name, ran, workload)]
        before_runs, ran_runs = replay_each(workers, setups, report_progress)

        def compare_with(count: int) -> Comparison:
            nonlocal rounds_done
            rounds_done += 1
            what_if = WhatIf(max(100 * count / nodes, 1), load_percent)
            setup = Setup(scheduler.name, after, apply_what_if(workload, what_if))
            after_runs = before_runs if setup == setups[0] else replay_each(workers, [setup], report_progress)[0]
            return compare_runs(workload, Runs(before_runs, after_runs, ran_runs), history, what_if)

        too_few = 0
        enough = nodes
        best = None
        while enough - too_few > 1 and rounds_done < halvings:
            count = (too_few + enough) // 2
            comparison = compare_with(count)
            if _is_tolerable(comparison):
                enough = count
                best = comparison
            else:
                too_few = count
        best = best or compare_with(nodes)
    spare = nodes - best.nodes_after
    return SpareNodes(_write_headline(spare, nodes), spare, best)


def _is_tolerable(comparison: Comparison) -> bool:
    total = comparison.total
    return not total.lost and total.after.mean - total.before.mean <= allowed_rise(total.before.mean)


def _write_headline(spare: int, nodes: int) -> str:
    limit = "the mean delay rises by over 10% and 30 seconds"
    if not spare:
        return f"No node to give back: with fewer than {nodes:,}, applications fail or {limit}."
    return f"You could give back {spare:,} of {format_count(nodes, 'node')} before {limit}."
