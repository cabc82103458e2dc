"""Runs one replay as a job for a child process, and adds up the delays in its outcome."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.replay.outcome import ApplicationOutcome, Outcome
from scheduler_ui.schedulers.replay.processes import Progress
from scheduler_ui.schedulers.replay.simulation import simulate
from scheduler_ui.schedulers.replay.workload import Workload

# A queue counts as worse off if its mean delay rises by more than both of these.
ALLOWED_RISE = 0.1
ALLOWED_RISE_SECONDS = 30


class Setup(NamedTuple):
    """A workload with the scheduler and the config to replay it under."""

    scheduler: str
    scenario: Scenario
    workload: Workload

    def replay(self, seed: int, on_progress: Progress) -> Outcome:
        return simulate(get_scheduler(self.scheduler), self.scenario, self.workload, seed, on_progress)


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


def percentile_95(values: Sequence[float]) -> float:
    return sorted(values)[math.ceil(0.95 * len(values)) - 1] if values else 0


def _add_up(queue: str, applications: list[ApplicationOutcome], end: int) -> QueueTotals:
    delays = [application.delay(end) for application in applications]
    waited: dict[str, int] = defaultdict(int)
    for application in applications:
        for reason, seconds in application.waited.items():
            waited[reason] += seconds
    return QueueTotals(
        queue,
        applications=len(applications),
        unfinished=sum(application.finished is None for application in applications),
        total_delay=sum(delays),
        mean_delay=round(sum(delays) / len(delays)),
        p95_delay=round(percentile_95(delays)),
        mean_wait=round(sum(application.wait(end) for application in applications) / len(applications)),
        waited=dict(sorted(waited.items(), key=lambda item: -item[1])),
    )
