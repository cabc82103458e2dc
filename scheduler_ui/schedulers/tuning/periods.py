"""Splits a workload into the part that the search sees, and a part on which its result is checked."""

from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_ui.schedulers.replay.comparison import History
from scheduler_ui.schedulers.replay.workload import Workload, WorkloadApplication

SLICES = 15
UNSEEN_SLICES = (4, 9, 14)
MIN_APPLICATIONS_TO_SPLIT = 30


class Periods(NamedTuple):
    searched: Workload
    checked: Workload
    unseen: frozenset[str]  # The ids of the applications whose delays only the check looks at.
    is_whole: bool  # Whether both are the whole workload.


def split_workload(workload: Workload, max_tasks: int, history: History | None, memory: str) -> Periods:
    """Hides three slices of the period, a fifth of it, from the search. Their applications still take up room.

    If there are over `max_tasks` tasks, the search gets only the busiest stretch, and the next busiest is the unseen.
    """
    applications = sorted(workload.applications, key=lambda application: application.at)
    if workload.tasks <= max_tasks:
        count = len(applications)
        unseen = [each for index, each in enumerate(applications) if index * SLICES // count in UNSEEN_SLICES]
        return Periods(workload, workload, _ids(unseen if count >= MIN_APPLICATIONS_TO_SPLIT else []), is_whole=True)
    delays = _find_real_delays(history)
    seen = _find_busiest(applications, max_tasks * 2 // 3, delays, memory)
    seen_ids = _ids(seen)
    others = [application for application in applications if application.id not in seen_ids]
    unseen = _find_busiest(others, max_tasks // 3, delays, memory)
    checked = replace(workload, applications=seen + unseen)
    return Periods(replace(workload, applications=seen), checked, _ids(unseen), is_whole=False)


def _find_busiest(
    applications: list[WorkloadApplication], max_tasks: int, delays: dict[str, int], memory: str
) -> list[WorkloadApplication]:
    """Returns the run of arrivals with the most real delay or, if none is known, with the most work in its time."""
    weights = [delays.get(each.id, 0) if delays else _measure_work(each, memory) for each in applications]
    weight_before = [0, *accumulate(weights)]
    tasks_before = [0, *accumulate(application.tasks + 1 for application in applications)]
    best = (0.0, 0, 0)
    for start in range(len(applications)):
        end = max(bisect_right(tasks_before, tasks_before[start] + max_tasks) - 1, start + 1)
        weight: float = weight_before[end] - weight_before[start]
        if not delays:  # Add an hour, or a few applications that arrive at once would beat any stretch.
            weight /= applications[end - 1].at - applications[start].at + 3600
        best = max(best, (weight, start, end))
        if end == len(applications):
            break
    _, start, end = best
    return applications[start:end]


def _find_real_delays(history: History | None) -> dict[str, int]:
    """Returns the delay of each application that really had one, by id."""
    delays = history.find_delays() if history else {}
    return {name: delay for name, delay in delays.items() if delay}


def _measure_work(application: WorkloadApplication, memory: str) -> int:
    return sum(stage.count * stage.seconds * stage.resources.get(memory, 0) for stage in application.stages)


def _ids(applications: list[WorkloadApplication]) -> frozenset[str]:
    return frozenset(application.id for application in applications)
