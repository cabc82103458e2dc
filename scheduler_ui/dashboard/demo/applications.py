"""Turns the simulator's outcomes into applications, as a scheduler would report them and a sync would record them."""

from itertools import pairwise
from typing import NamedTuple

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.dashboard.demo.descriptions import Example
from scheduler_ui.dashboard.demo.jobs import PlayedJob
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.model import Submission
from scheduler_ui.schedulers.record import Demand, Record, Stretch, Wait, to_datetime
from scheduler_ui.schedulers.replay.outcome import Usage
from scheduler_ui.schedulers.replay.workload import WorkloadApplication
from scheduler_ui.schedulers.resources import Resources

FAILS_ONE_IN = 23  # The simulator knows no failures, so some jobs count as having failed at their end.


class ExampleApplication(NamedTuple):
    """One application of an example cluster, up to the present."""

    report: live.Application
    record: Record
    task_size: Resources
    submission: Submission

    @property
    def next_request(self) -> Resources:
        return self.record.master if self.record.started is None else self.task_size


def describe_run(cluster: Cluster, example: Example, played: PlayedJob, now: int) -> ExampleApplication:
    application = played.job.application
    record = _build_record(played, now, cluster.scheduler.memory)
    phase = _find_phase(record, played.job.number)
    application_id = example.ids.format(played.job.number)
    report = live.Application(
        key=application_id,
        fingerprint=0,
        id=application_id,
        name=application.name,
        user=application.user,
        queue=record.queue,
        state=example.states[phase],
        phase=phase,
        submitted_at=to_datetime(record.submitted),
        document=b"",
        partition=cluster.scheduler.default_partition,
        type=played.job.type,
        tags=[f"{name}={value}" for name, value in application.tags.items()],
        finished_at=to_datetime(record.ended) if record.ended else None,
        allocated=record.demand.held,
        pending=record.demand.asked,
    )
    return ExampleApplication(report, record, application.stages[0].resources, application.submission)


def _find_phase(record: Record, number: int) -> live.Phase:
    if record.started is None:
        return "waiting"
    if record.ended is None:
        return "running"
    return "finished" if number % FAILS_ONE_IN else "failed"


def _build_record(played: PlayedJob, now: int, memory: str) -> Record:
    """Returns the record of a job's outcome, cut off at `now`."""
    job, outcome, origin = played
    queue = outcome.queue or ""

    def if_past(time: int | None) -> int | None:
        return None if time is None or origin + time >= now else origin + time

    ended = if_past(outcome.finished)
    record = Record(
        submitted=job.application.at,
        until=ended or now,
        queue=queue,
        started=if_past(outcome.started),
        ended=ended,
        master=job.application.master or {},
        groups=job.application.groups,
    )
    changes = [usage for usage in outcome.usage if origin + usage.at < record.until]
    for usage, following in pairwise([*changes, Usage(record.until - origin, {}, {})]):
        demand = _count_containers(job.application, usage, memory)
        used = {name: amount * (following.at - usage.at) for name, amount in usage.used.items()}
        if following.at > usage.at:
            record.stretches.append(Stretch(origin + usage.at, origin + following.at, queue, used, demand))
        if not ended:
            record.demand = demand
    for stretch in outcome.stretches:
        start = origin + stretch.start
        end = min(origin + stretch.end, record.until)
        if start < end:
            record.waits += _split_at_start(Wait(start, end, queue, stretch.reason, end - start), record.started)
        if start < now <= origin + stretch.end:
            record.reason = stretch.reason
    return record


def _count_containers(application: WorkloadApplication, usage: Usage, memory: str) -> Demand:
    master_size = (application.master or {})[memory]
    task_size = application.stages[0].resources[memory]
    if not usage.used:
        return Demand(asked=usage.pending, requests=1)
    running_tasks = (usage.used[memory] - master_size) // task_size
    return Demand(usage.used, 1 + running_tasks, usage.pending, usage.pending.get(memory, 0) // task_size)


def _split_at_start(wait: Wait, started: int | None) -> list[Wait]:
    """Returns the wait as a record holds it: in two parts, if the application started in the middle of it."""
    if started is None or not wait.start < started < wait.end:
        return [wait]
    parts = [(wait.start, started), (started, wait.end)]
    return [Wait(start, end, wait.queue, wait.reason, end - start) for start, end in parts]
