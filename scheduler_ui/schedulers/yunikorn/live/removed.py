"""Finds the applications that came and were removed between two polls. Only the event log knows of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from scheduler_ui.schedulers.live import Application
from scheduler_ui.schedulers.record import to_datetime
from scheduler_ui.schedulers.record.updating import observe_end
from scheduler_ui.schedulers.yunikorn.live.applications import nanoseconds_to_datetime
from scheduler_ui.schedulers.yunikorn.live.event_log import NANOSECONDS, PAST_THE_END, EventLog
from scheduler_ui.schedulers.yunikorn.live.state import PartitionState

# The codes of events:
ADD = 2
CREATED = 203
POD_PLACED = 200
JOINED_QUEUE = 405
USER_USAGE = 603


@dataclass
class LoggedRun:
    """What the log says of one run of an application, apart from its pods. Times are in nanoseconds."""

    id: str
    created: int
    next_created: int = PAST_THE_END  # When the next run with this id was.
    queue: str = ""
    user: str = ""  # Known only if it had a pod placed.


def removed_applications(log: EventLog, partitions: Sequence[PartitionState]) -> Iterator[Application]:
    """Yields a report of each such run that asked for a pod. Call it once all other runs have taken their events."""
    ids = log.untaken_ids()
    if not ids:
        return
    for run in _read_runs(log, ids):
        events = log.take_pod_events(run.id, run.created, run.next_created - 1)
        if not any(event.change == "asked" for event in events):  # These are stray events of a listed run.
            continue
        # Events name no partition, so we take the first that has the queue.
        partition = next((each for each in partitions if run.queue in each.queues), partitions[0]).name
        submitted = run.created // NANOSECONDS
        submitted_at = nanoseconds_to_datetime(run.created)
        yield Application(
            key=f"{run.created} {partition}/{run.id}",
            fingerprint=0,
            id=run.id,
            name="",
            user=run.user,
            queue=run.queue,
            partition=partition,
            state="vanished",
            phase="vanished",
            submitted_at=submitted_at,
            dropped_at=max(to_datetime(events[-1].time), submitted_at),
            document=b"",
            observation=observe_end(submitted, events, submitted),
        )


def _read_runs(log: EventLog, ids: set[str]) -> list[LoggedRun]:
    """Returns the runs with these ids whose creation is in the log.

    No event names both an application and its user. But just before the event that places a pod comes one that charges
    the pod to a user and a queue.
    """
    runs = []
    newest: dict[str, LoggedRun] = {}  # By id.
    last_charged: dict[str, str] = {}  # The user, by queue.
    for event in log.events:
        if event.event_change_type != ADD:
            continue
        detail = event.event_change_detail
        if detail == CREATED and event.object_id in ids:
            if event.object_id in newest:
                newest[event.object_id].next_created = event.timestamp_nano
            run = LoggedRun(event.object_id, event.timestamp_nano)
            newest[run.id] = run
            runs.append(run)
        elif detail == JOINED_QUEUE and event.reference_id in newest:
            newest[event.reference_id].queue = event.object_id
        elif detail == USER_USAGE:
            last_charged[event.reference_id] = event.object_id
        elif detail == POD_PLACED and event.object_id in newest:
            run = newest[event.object_id]
            run.user = run.user or last_charged.get(run.queue, "")
    return runs
