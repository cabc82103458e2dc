"""Reads what a cluster ran in a period from its stored applications, as a workload to replay."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import replace

from scheduler_ui.clusters.changes.scenarios import scenario_for
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.changes.placements import PastSubmission, guess_submissions
from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.live import UNKNOWN_TIME, Reason
from scheduler_ui.schedulers.record import Record, to_datetime, to_seconds
from scheduler_ui.schedulers.replay import workload as replay
from scheduler_ui.schedulers.replay.outcome import ApplicationOutcome, Outcome
from scheduler_ui.schedulers.replay.rebuilding import find_master, rebuild_stages
from scheduler_ui.schedulers.size_limits import MAX_GROUPS, MAX_LENGTH

COLUMNS = ("pk", "application_id", "name", "user", "partition", "tag_lines", "priority", "record")
NOTES = {
    "unrecorded": "Left out, because their use was hidden from us or never recorded: {}.",
    "never_started": "Left out, because they were rejected or killed before they started: {}.",
    "rough": "Rebuilt roughly from their totals, because we did not watch all of their run: {}. "
    "Waits in that time count as work.",
    "running_at_start": "Already running at the start, and replayed with only the rest of their work: {}.",
    "running_at_end": "Still running at the end, and replayed with only their work until then: {}.",
    "waiting_at_end": "Not started by the end, and replayed with no tasks: {}.",
    "moved": "Moved between queues, and replayed in their last one: {}.",
}
TODAYS_NODES = "The replay runs on the nodes that the cluster has now."
NO_NODES = "The cluster has no node that takes work now, so nothing can run in the replay."


class RecordedPeriod(Struct):
    """What a cluster ran in a period, and what really became of it. Applications are cut off at both its edges."""

    start: datetime  # Time 0 of the workload.
    end: datetime
    workload: replay.Workload
    actual: Outcome  # In the workload's order, so that it compares with a replay's outcome.
    row_ids: list[int]  # The primary key of each application's row, in the same order.
    notes: list[str]  # A sentence for each way in which the workload is rough or incomplete.


def count_applications(cluster: Cluster, start: datetime, end: datetime) -> int:
    """Returns about how many applications the cluster had in the period. A rebuilt workload has no more."""
    return cluster.applications.active_between(start, end).count()


def first_submission(cluster: Cluster) -> datetime | None:
    """Returns when the cluster's oldest stored application was submitted, or None if it has none."""
    times = cluster.applications.filter(submitted_at__gt=UNKNOWN_TIME).values_list("submitted_at", flat=True)
    return times.order_by("submitted_at").first()


def rebuild_period(cluster: Cluster, start: datetime, end: datetime) -> RecordedPeriod:
    """Rebuilds the workload of a period from the records of its applications."""
    builder = _PeriodBuilder(cluster, to_seconds(start), to_seconds(end))
    rows = cluster.applications.active_between(start, end).order_by("submitted_at", "pk")
    for row in rows.values_list(*COLUMNS, named=True).iterator():
        builder.add(row)
    _guess_requested_queues(cluster, builder.placed)
    workload = replay.Workload(nodes=_group_nodes(cluster), applications=builder.applications)
    last_finish = max((each.finished or 0 for each in builder.outcomes), default=0)
    noted = builder.noted
    notes = [text.format(format_count(noted[key], "application")) for key, text in NOTES.items() if noted[key]]
    notes.append(TODAYS_NODES if workload.nodes else NO_NODES)
    return RecordedPeriod(
        start=to_datetime(builder.start),
        end=end,
        workload=workload,
        actual=Outcome(builder.outcomes, last_finish),
        row_ids=builder.row_ids,
        notes=notes,
    )


def _guess_requested_queues(cluster: Cluster, applications: list[replay.WorkloadApplication]) -> None:
    """Replaces the queue that each application ran in by the one that it probably asked for, and adds its groups.

    Schedulers report neither once they have placed it. Without them, a draft's placement rules would not apply.
    """
    if cluster.version is None:
        return
    alike = defaultdict(list)
    for application in applications:
        alike[application.user, application.queue, *application.groups].append(application)
    commonest = sorted(alike.values(), key=len, reverse=True)
    past = [PastSubmission(replace(each[0].submission, queue=None), ran_in=each[0].queue or "") for each in commonest]
    scenario = scenario_for(cluster, cluster.version.config)
    for index, submission in guess_submissions(cluster.scheduler, scenario, past).items():
        for application in commonest[index]:
            application.queue = submission.queue
            application.groups = application.groups or submission.groups


def _group_nodes(cluster: Cluster) -> list[replay.NodeGroup]:
    """Returns the nodes that take work, grouped by partition and size."""
    nodes = cluster.nodes.filter(state=cluster.scheduler.schedulable_state).values_list("partition", "capacity")
    counts = Counter((partition, tuple(sorted(capacity.items()))) for partition, capacity in nodes)
    return [
        replay.NodeGroup(count, dict(size), _partition_name(cluster, partition))
        for (partition, size), count in sorted(counts.items())
    ]


def _partition_name(cluster: Cluster, partition: str) -> str:
    return "" if partition == cluster.scheduler.default_partition else partition


def _read_tags(tag_lines: str) -> dict[str, str]:
    pairs = (tag.partition("=") for tag in tag_lines.split("\n") if tag)
    return {name: value for name, _, value in pairs}


class _PeriodBuilder:
    """Collects the applications of a period, one row at a time. Its times are Unix seconds."""

    def __init__(self, cluster: Cluster, start: int, end: int) -> None:
        self.cluster = cluster
        self.scheduler = cluster.scheduler
        self.start = start
        self.end = end
        self.synced = to_seconds(cluster.synced_at) if cluster.synced_at else 0
        self.applications: list[replay.WorkloadApplication] = []
        self.placed: list[replay.WorkloadApplication] = []  # Those of which we know only the queue that they ran in.
        self.outcomes: list[ApplicationOutcome] = []
        self.row_ids: list[int] = []
        self.noted = Counter[str]()  # By the keys of `NOTES`.
        self.used_ids: set[str] = set()

    def add(self, row: Any) -> None:
        """Adds the application in a row of `COLUMNS`, or notes why it is left out."""
        if row.record is None:
            self.noted["unrecorded"] += 1
            return
        record: Record = row.record.extended_to(self.synced)
        if record.submitted >= self.end or record.until <= self.start:
            return
        if record.resource_seconds is None:
            self.noted["unrecorded"] += 1
        elif record.started is None and record.ended is not None and record.ended <= self.end:
            self.noted["never_started"] += 1
        else:
            self._rebuild(row, record)

    def _rebuild(self, row: Any, record: Record) -> None:
        submitted = max(record.submitted, self.start)
        finished = min(record.until if record.ended is None else record.ended, self.end)
        finished = max(finished, submitted)
        started = finished if record.started is None else min(max(record.started, submitted), finished)
        master = find_master(self.scheduler, record)
        queue = record.queue_at(finished - 1)
        application = replay.WorkloadApplication(
            id=self._unique_id(row),
            at=submitted - self.start,
            user=row.user,
            groups=record.groups[:MAX_GROUPS],
            queue=record.requested_queue or queue,
            master=master,
            stages=rebuild_stages(self.scheduler, record, master, started, finished),
            partition=_partition_name(self.cluster, row.partition),
            name=row.name[:MAX_LENGTH],
            tags=_read_tags(row.tag_lines),
            priority=row.priority or 0,
        )
        waited = sum(record.waited_between(submitted, finished).values(), Counter[str]())
        outcome = ApplicationOutcome(
            id=application.id,
            at=application.at,
            ideal_duration=application.ideal_duration,
            queue=queue,
            partition=row.partition,
            started=started - self.start,
            finished=finished - self.start,
            waited=cast(dict[Reason, int], dict(waited)),
        )
        self.applications.append(application)
        if record.requested_queue is None:
            self.placed.append(application)
        self.outcomes.append(outcome)
        self.row_ids.append(row.pk)
        self.noted.update(self._find_caveats(record))

    def _unique_id(self, row: Any) -> str:
        """Returns the application's id, with its row's number if an earlier run had that id too."""
        is_taken = row.application_id in self.used_ids
        self.used_ids.add(row.application_id)
        return f"{row.application_id}#{row.pk}" if is_taken else row.application_id

    def _find_caveats(self, record: Record) -> list[str]:
        """Returns the keys of the notes that apply to a rebuilt application."""
        has_started = record.started is not None and record.started < self.end
        applies = {
            "rough": record.is_partial or any(stretch.demand is None for stretch in record.stretches),
            "running_at_start": record.started is not None and record.started < self.start,
            "running_at_end": has_started and (record.ended is None or record.ended > self.end),
            "waiting_at_end": not has_started,
            "moved": any(stretch.queue != record.queue for stretch in record.stretches),
        }
        return [key for key, is_true in applies.items() if is_true]
