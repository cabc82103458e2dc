"""Finds how many nodes a cluster could give back before its applications wait clearly longer."""

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.model import Scenario, UnusableInput
from scheduler_ui.schedulers.replay.comparison import History, compare_runs, replay_each, replay_sides
from scheduler_ui.schedulers.replay.delays import ALLOWED_RISE_IN_WORDS, Setup, rises_too_much
from scheduler_ui.schedulers.replay.processes import ALL_CORES, Cores, OnProgress, Workers, ignore_progress
from scheduler_ui.schedulers.replay.results import Comparison, SpareNodes, WhatIf
from scheduler_ui.schedulers.replay.what_if import apply_what_if
from scheduler_ui.schedulers.replay.wording import describe_doubts, format_from_to
from scheduler_ui.schedulers.replay.workload import Workload, count_nodes

MAX_HALVINGS = 6  # These find the number to within 2% of the cluster.


def find_spare_nodes(
    scheduler: Scheduler,
    before: Scenario,
    after: Scenario,
    workload: Workload,
    *,
    history: History | None = None,
    load_percent: float = 100,
    on_progress: OnProgress = ignore_progress,
    cores: Cores = ALL_CORES,
) -> SpareNodes:
    """Returns how many nodes could go under `after`, with no loss and about the mean delay under `before`."""
    nodes = count_nodes(workload.nodes)
    if not nodes:
        raise UnusableInput("The workload has no nodes.")
    halvings = min(nodes.bit_length(), MAX_HALVINGS)
    rounds_done = 0

    def report_progress(fraction: float) -> None:
        on_progress((rounds_done + fraction) / (halvings + 1))

    def make_setup(what_if: WhatIf) -> Setup:
        return Setup(scheduler.name, after, apply_what_if(workload, what_if))

    with Workers(cores) as workers:
        what_if = WhatIf(100, load_percent)
        old = Setup(scheduler.name, before, workload)
        runs = replay_sides(workers, old, make_setup(what_if), history, report_progress)
        best = compare_runs(workload, runs, history, what_if)
        if not (best.total.before.applications or best.total.lost):
            raise UnusableInput("No application finishes under this config, so the nodes that it needs are unknown.")
        failed = best
        too_few = 0 if _is_tolerable(best) else nodes
        while best.nodes_after - too_few > 1 and rounds_done < halvings:
            rounds_done += 1
            count = (too_few + best.nodes_after) // 2
            what_if = WhatIf(max(100 * count / nodes, 1), load_percent)
            [after_runs] = replay_each(workers, [make_setup(what_if)], report_progress)
            comparison = compare_runs(workload, runs._replace(after=after_runs), history, what_if)
            if _is_tolerable(comparison):
                best = comparison
            else:
                failed = comparison
                too_few = count
    spare = nodes - best.nodes_after
    shown = best if spare else failed
    return SpareNodes(" ".join([*describe_doubts(shown), _describe_spare(spare, shown)]), spare, shown)


def _is_tolerable(comparison: Comparison) -> bool:
    return not comparison.total.lost and not rises_too_much(comparison.total)


def _describe_spare(spare: int, comparison: Comparison) -> str:
    total = comparison.total
    nodes = format_count(comparison.nodes_before, "node")
    if spare:
        limit = f"without losing an application, or raising the mean delay by over {ALLOWED_RISE_IN_WORDS}"
        return f"You could give back {spare:,} of {nodes} {limit}."
    if _is_tolerable(comparison):
        return "The only node must stay."
    if total.lost:
        price = f"{format_count(total.lost, 'application')} would be lost"
    else:
        price = f"the mean delay would rise {format_from_to(total.before.mean, total.after.mean)}"
    return f"No node can go: with {comparison.nodes_after:,} of {nodes}, {price}."
