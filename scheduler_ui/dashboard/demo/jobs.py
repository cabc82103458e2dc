"""Makes up the jobs of an example cluster, and plays them through the simulator."""

import random
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.dashboard.demo.descriptions import GIB_PER_NODE, Example, Jobs, count_nodes, resources_for
from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.record import to_datetime, to_seconds
from scheduler_ui.schedulers.replay.outcome import ApplicationOutcome
from scheduler_ui.schedulers.replay.simulation import simulate
from scheduler_ui.schedulers.replay.workload import NodeGroup, Stage, Workload, WorkloadApplication

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
HISTORY_DAYS = 35
RUSH_SECONDS = 40 * MINUTE
# The version in force is played for at least this long, so that what runs and waits now fits its limits.
SHORTEST_LAST_PERIOD = 18 * HOUR
NUMBERS_PER_DAY = 1000
FIRST_RUSH_NUMBER = 900
SATURDAY = 5


class Job(NamedTuple):
    """One made-up job. Its application's `at` is in Unix seconds."""

    number: int
    type: str
    application: WorkloadApplication


class PlayedJob(NamedTuple):
    """A job, and what the simulator made of it. The outcome's times count from `origin`, and may pass the present."""

    job: Job
    outcome: ApplicationOutcome
    origin: int


class ConfigPeriod(NamedTuple):
    """A time in which one config was in force, in Unix seconds."""

    start: int
    end: int
    config: str


def find_config_periods(cluster: Cluster, now: datetime) -> list[ConfigPeriod]:
    """Divides the example's history among its applied versions, oldest first."""
    end = to_seconds(now)
    beginning = end - end % DAY - HISTORY_DAYS * DAY
    versions = cluster.versions.filter(status=ConfigVersion.Status.APPLIED, is_erased=False)
    periods = []
    for applied_at, config in versions.order_by("-applied_at", "-number").values_list("applied_at", "config"):
        start = min(to_seconds(applied_at or now), to_seconds(now) - SHORTEST_LAST_PERIOD)
        start = max(start, beginning)
        if start < end:
            periods.append(ConfigPeriod(start, end, config))
            end = start
    periods[-1] = periods[-1]._replace(start=beginning)
    return periods[::-1]


def play_jobs(cluster: Cluster, example: Example, periods: list[ConfigPeriod]) -> list[PlayedJob]:
    """Returns the example's jobs in order, each played under the config of its time. Rejected ones are left out."""
    jobs = _make_jobs(cluster, example, periods[0].start, periods[-1].end)
    nodes = [NodeGroup(count_nodes(cluster), resources_for(cluster, GIB_PER_NODE))]
    played = []
    for period in periods:
        of_period = [job for job in jobs if period.start <= job.application.at < period.end]
        applications = [replace(job.application, at=job.application.at - period.start) for job in of_period]
        workload = Workload(nodes=nodes, step=MINUTE, applications=applications)
        scenario = Scenario(period.config, site=cluster.site, release=cluster.release)
        outcome = simulate(cluster.scheduler, scenario, workload, timelines=True)
        for job, result in zip(of_period, outcome.applications, strict=True):
            if result.queue:
                played.append(PlayedJob(job, result, period.start))
    return played


def _make_jobs(cluster: Cluster, example: Example, start: int, end: int) -> list[Job]:
    """Returns the jobs of the days from `start`, in order. A day always has the same jobs, under the same numbers."""
    jobs = []
    for midnight in range(start, end, DAY):
        rng = random.Random(midnight)
        arrivals = [(at, kind) for kind in example.jobs for at in _draw_times(kind, midnight, rng)]
        jobs += _number_jobs(cluster, arrivals, _first_number(midnight), rng)
    rush = []
    for kind in example.jobs:
        rush += [(end - RUSH_SECONDS * (index + 1) // (kind.rush + 1), kind) for index in range(kind.rush)]
    jobs += _number_jobs(cluster, rush, _first_number(end) + FIRST_RUSH_NUMBER, random.Random(0))
    return sorted(jobs, key=lambda job: job.application.at)


def _first_number(time: int) -> int:
    return time // DAY % 1000 * NUMBERS_PER_DAY


def _draw_times(kind: Jobs, midnight: int, rng: random.Random) -> Iterator[int]:
    """Yields the times at which jobs of one kind are submitted on a day. They are spread over its hours."""
    share = kind.weekend if to_datetime(midnight).weekday() >= SATURDAY else 1
    count = round(kind.per_day * share * rng.uniform(0.8, 1.2))
    first_hour, last_hour = kind.hours
    for index in range(count):
        hour = first_hour + (last_hour - first_hour) * (index + rng.random()) / count
        yield midnight + int(hour * HOUR)


def _number_jobs(cluster: Cluster, arrivals: list[tuple[int, Jobs]], first: int, rng: random.Random) -> list[Job]:
    jobs = []
    for number, (at, kind) in enumerate(sorted(arrivals, key=lambda arrival: arrival[0]), first):
        tasks = max(round(kind.tasks * rng.uniform(0.7, 1.3)), 1)
        minutes = round(kind.minutes * rng.uniform(0.7, 1.3))
        application = WorkloadApplication(
            id=str(number),
            at=at,
            user=rng.choice(kind.users),
            groups=kind.groups,
            queue=kind.queue,
            master=resources_for(cluster, kind.master),
            stages=[Stage(tasks, resources_for(cluster, kind.size), minutes * MINUTE)],
            name=f"{rng.choice(kind.names)}-{rng.randrange(100, 1000)}",
            tags=kind.tags,
        )
        jobs.append(Job(number, kind.type, application))
    return jobs
