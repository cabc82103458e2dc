"""Reads what a cluster ran in a period from its stored applications, as a workload to replay."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import replace

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.application import tags_in
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.replays.version_periods import divide_among_versions
from scheduler_ui.clusters.scenarios import scenario_for
from scheduler_ui.schedulers.changes.placements import MAX_TRIED, PastSubmission, guess_submissions
from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.live import UNKNOWN_TIME, Reason
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.record import Record, to_datetime, to_seconds
from scheduler_ui.schedulers.replay import workload as replay
from scheduler_ui.schedulers.replay.outcome import ApplicationOutcome, Outcome
from scheduler_ui.schedulers.replay.rebuilding import find_master, rebuild_stages, split_to_fit
from scheduler_ui.schedulers.replay.wording import format_delay
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.size_limits import MAX_GROUPS, MAX_LENGTH

MAX_APPLICATIONS = 100_000
MAX_UNRECORDED_START = 0.1  # If more of a period lies before the first stored application, a note says so.
COLUMNS = ("pk", "application_id", "name", "user", "partition", "tag_lines", "priority", "record")
NOTES = {
    "unrecorded": "Left out, because their use was hidden from us or never recorded: {}.",
    "never_started": "Left out, because they were rejected or killed before they started: {}.",
    "rough": "Rebuilt roughly from their totals, because we did not watch all of their run: {}. "
    "Waits in that time count as work.",
    "running_at_start": "Already running at the start, and replayed with only the rest of their work: {}.",
    "running_at_end": "Still running at the end, and replayed with only their work until then: {}.",
    "waiting_at_end": "Not started by the end, and replayed with no tasks: {}.",
    "moved": "Moved between queues, and replayed in one of them throughout: {}.",
    "not_placed_anew": "Of too many different users and queues to tell what they asked for, so other placement rules "
    "may not move them: {}.",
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
    is_mostly_rough: bool  # Whether we did not watch most of the applications, so that their waits are unknown.


def count_applications(cluster: Cluster, start: datetime, end: datetime) -> int:
    """Returns about how many applications the cluster had in the period. Raises `UnusableInput` if too many."""
    count = cluster.applications.active_between(start, end).count()
    if count > MAX_APPLICATIONS:
        raise UnusableInput(
            f"The period has {count:,} applications, and the limit is {MAX_APPLICATIONS:,}. Choose a shorter one."
        )
    return count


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
    nodes = _group_nodes(cluster)
    for part in divide_among_versions(cluster, start, builder.guessed):
        if not part.version.is_erased:
            _fit_guessed_tasks(cluster, part.version.config, nodes, part.applications)
    noted = builder.noted
    for part in divide_among_versions(cluster, start, builder.placed):
        if not part.version.is_erased:
            noted["not_placed_anew"] += _guess_requested_queues(cluster, part.version.config, part.applications)
    workload = replay.Workload(nodes=nodes, applications=builder.applications)
    last_finish = max((each.finished or 0 for each in builder.outcomes), default=0)
    notes = _describe_late_record(cluster, start, end)
    notes += [text.format(format_count(noted[key], "application")) for key, text in NOTES.items() if noted[key]]
    notes.append(TODAYS_NODES if workload.nodes else NO_NODES)
    return RecordedPeriod(
        start=to_datetime(builder.start),
        end=end,
        workload=workload,
        actual=Outcome(builder.outcomes, last_finish),
        row_ids=builder.row_ids,
        notes=notes,
        is_mostly_rough=noted["rough"] > len(builder.applications) / 2,
    )


def _describe_late_record(cluster: Cluster, start: datetime, end: datetime) -> list[str]:
    """Returns a note if the record begins well into the period, and otherwise none."""
    first = first_submission(cluster)
    if first is None or not start + (end - start) * MAX_UNRECORDED_START < first < end:
        return []
    return [f"The record covers only the last {format_delay((end - first).total_seconds())} of the period."]


def _fit_guessed_tasks(
    cluster: Cluster, config: str, nodes: list[replay.NodeGroup], applications: list[replay.WorkloadApplication]
) -> None:
    """Splits tasks whose size we guessed larger than a node, or than `config` allowed. A replay would reject those."""
    by_queue = cluster.scheduler.max_allocations(scenario_for(cluster, config))
    largest_node: Resources = {}
    for group in nodes:
        for name, amount in group.resources.items():
            largest_node[name] = max(largest_node.get(name, 0), amount)
    for application in applications:
        allowed = [by_queue[path] for path in lineage(application.queue or "") if path in by_queue]
        for largest in [largest_node, *allowed[-1:]]:
            application.stages = [split_to_fit(stage, largest) for stage in application.stages]


def _guess_requested_queues(cluster: Cluster, config: str, applications: list[replay.WorkloadApplication]) -> int:
    """Replaces the queue that each application ran in by the one that it probably asked for, and adds its groups.

    Schedulers report neither once they have placed it. Without them, a draft's placement rules would not apply.
    `config` is the one that placed them. Returns how many applications were of too rare a kind to be tried.
    """
    alike = defaultdict(list)
    for application in applications:
        alike[application.user, application.queue, *application.groups].append(application)
    commonest = sorted(alike.values(), key=len, reverse=True)
    past = [PastSubmission(replace(each[0].submission, queue=None), ran_in=each[0].queue or "") for each in commonest]
    scenario = scenario_for(cluster, config)
    for index, submission in guess_submissions(cluster.scheduler, scenario, past).items():
        for application in commonest[index]:
            application.queue = submission.queue
            application.groups = application.groups or submission.groups
    return sum(map(len, commonest[MAX_TRIED:]))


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
    pairs = (tag.partition("=") for tag in tags_in(tag_lines))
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
        self.guessed: list[replay.WorkloadApplication] = []  # Those whose containers' sizes we did not all see.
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
        outcome = ApplicationOutcome(
            id=application.id,
            at=application.at,
            ideal_duration=application.ideal_duration,
            queue=queue,
            partition=row.partition,
            started=started - self.start,
            finished=finished - self.start,
            waited=cast(dict[Reason, int], record.waited_between(submitted, finished)),
        )
        self.applications.append(application)
        if record.requested_queue is None:
            self.placed.append(application)
        caveats = self._find_caveats(record)
        if "rough" in caveats or not record.master:
            self.guessed.append(application)
        self.outcomes.append(outcome)
        self.row_ids.append(row.pk)
        self.noted.update(caveats)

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
