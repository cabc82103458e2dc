"""Runs one replay as a job for a child process, and adds up the delays in its outcome."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.model import Scenario, UnusableInput
from scheduler_ui.schedulers.replay.outcome import ApplicationOutcome, Outcome
from scheduler_ui.schedulers.replay.processes import OnProgress
from scheduler_ui.schedulers.replay.results import Change
from scheduler_ui.schedulers.replay.simulation import simulate
from scheduler_ui.schedulers.replay.typical import simulate_typical
from scheduler_ui.schedulers.replay.workload import Workload

# A queue counts as worse off if its mean delay rises by more than both of these.
ALLOWED_RISE = 0.1
ALLOWED_RISE_SECONDS = 30
ALLOWED_RISE_IN_WORDS = f"{ALLOWED_RISE:.0%} and {ALLOWED_RISE_SECONDS} seconds"


class Setup(NamedTuple):
    """A workload with the scheduler and the config to replay it under."""

    scheduler: str
    scenario: Scenario
    workload: Workload

    def replay(self, seed: int, on_progress: OnProgress) -> Outcome:
        return simulate(get_scheduler(self.scheduler), self.scenario, self.workload, seed, on_progress)

    def report(self, on_progress: OnProgress) -> "ReplayReport":
        """Returns what typically becomes of each application, going by several replays where they differ."""
        outcome = simulate_typical(get_scheduler(self.scheduler), self.scenario, self.workload, on_progress)
        rows = [_describe(application, outcome.end) for application in outcome.applications]
        return ReplayReport(rows, total_by_queue(outcome), outcome.total_delay, outcome.preempted, outcome.left_out)


class ReplayedApplication(Struct):
    """What became of one application. Times are seconds from the start."""

    id: str
    queue: str | None  # None if it was rejected.
    started: int | None
    finished: int | None
    delay: int | None  # How much later it finished than if it had never waited.


class QueueTotals(Struct):
    """The applications of one queue in one replay. Delays are in seconds, and count to the end for the unfinished."""

    queue: str
    applications: int
    unfinished: int
    total_delay: int
    mean_delay: int
    p95_delay: int
    mean_wait: int  # Until an application's first container.
    waited: dict[str, int]  # The seconds in which its applications had unmet requests, by reason, the most first.


class ReplayReport(Struct):
    """One replay, as the API and the `replay` command give it."""

    applications: list[ReplayedApplication]
    queues: list[QueueTotals]
    total_delay: int
    preempted: int  # Containers.
    left_out: list[str]  # What the config uses and the simulator does not model.


def require_memory(scheduler: Scheduler, workload: Workload) -> None:
    """Raises `UnusableInput` if no node has memory by this scheduler's name for it, as in another's workload."""
    if not any(group.count and group.resources.get(scheduler.memory) for group in workload.nodes):
        raise UnusableInput(
            f"The config is for {scheduler.title}, and the workload has no node with {scheduler.memory}."
        )


def total_by_queue(outcome: Outcome) -> list[QueueTotals]:
    """Returns the totals of each queue that had applications, in the order of their paths."""
    by_queue = defaultdict(list)
    for application in outcome.applications:
        if application.queue is not None:
            by_queue[application.queue].append(application)
    return [_add_up(queue, by_queue[queue], outcome.end) for queue in sorted(by_queue)]


def allowed_rise(mean_delay: float) -> float:
    """Returns the seconds by which a mean delay may rise before its queue counts as worse off."""
    return max(mean_delay * ALLOWED_RISE, ALLOWED_RISE_SECONDS)


def rises_too_much(change: Change) -> bool:
    """Checks whether a mean delay rises by more than is allowed."""
    return change.after.mean - change.before.mean > allowed_rise(change.before.mean)


def percentile_95(values: Sequence[float]) -> float:
    return sorted(values)[math.ceil(0.95 * len(values)) - 1] if values else 0


def _describe(application: ApplicationOutcome, end: int) -> ReplayedApplication:
    delay = None if application.finished is None else application.delay(end)
    return ReplayedApplication(application.id, application.queue, application.started, application.finished, delay)


def _add_up(queue: str, applications: list[ApplicationOutcome], end: int) -> QueueTotals:
    delays = [application.delay(end) for application in applications]
    waited = Counter[str]()
    for application in applications:
        waited.update(application.waited)
    return QueueTotals(
        queue,
        applications=len(applications),
        unfinished=sum(application.finished is None for application in applications),
        total_delay=sum(delays),
        mean_delay=round(sum(delays) / len(delays)),
        p95_delay=round(percentile_95(delays)),
        mean_wait=round(sum(application.wait(end) for application in applications) / len(applications)),
        waited=dict(waited.most_common()),
    )
