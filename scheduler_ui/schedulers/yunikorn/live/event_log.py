"""Reads YuniKorn's event log, to learn which applications can have changed and what became of their pods."""

import time
from collections import defaultdict
from zlib import crc32

from msgspec import Struct

from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.live import SchedulerRefused
from scheduler_ui.schedulers.record.pod_events import PodChange, PodEvent
from scheduler_ui.schedulers.yunikorn.live import replies

PAGE_SIZE = 10_000  # YuniKorn's default cap on one reply.
MAX_PAGES = 20  # By default the log holds 10.
EVENTS_ON_CONNECTING = 5000  # A full log would take half as long to read as the rest of a first sync.
PAST_THE_END = 1 << 62  # Asking from this id gives the log's bounds and no events.
REQUEST_EVENT = 1
APPLICATION_EVENT = 2
NANOSECONDS = 10**9
POD_CHANGES: dict[int, PodChange] = {
    201: "asked",
    200: "started",
    100: "withdrawn",
    102: "withdrawn",
    500: "ended",
    501: "preempted",
    502: "cut short",  # A placeholder timed out.
    503: "cut short",  # A placeholder was replaced.
    504: "cut short",  # Its node is gone.
}


class Cursor(Struct):
    """How far we have read the event log."""

    instance: str = ""  # New after each restart.
    highest: int = 0
    read_at: int = 0  # In Unix seconds.
    read_before_restart_at: int = 0  # When we last read the log of the instance before this one, if we did.


def pod_hash(allocation_key: str) -> int:
    return crc32(allocation_key.encode())


class EventLog:
    """The events since a cursor, or as many of them as the log still holds."""

    def __init__(self) -> None:
        self.cursor = Cursor()
        self.touched_ids: set[str] | None = None  # The applications that events name. None if any can have changed.
        self.complete_since: int | None = None  # The Unix second from which we have every event.
        self.events: list[replies.Event] = []
        self._pod_events: dict[str, list[replies.Event]] = defaultdict(list)  # By application id.

    def read(self, connection: Connection, cursor: Cursor, is_first_poll: bool = False) -> None:
        """Fetches the events after the cursor. A cluster's first poll takes only the newest."""
        now = int(time.time())
        try:
            bounds = _fetch_events(connection, PAST_THE_END, 1)
        except SchedulerRefused:  # Event tracking is off, or the request failed.
            self.cursor = cursor
            return
        before_restart = cursor.read_before_restart_at if bounds.instance == cursor.instance else cursor.read_at
        self.cursor = Cursor(bounds.instance, bounds.highest, now, before_restart)
        is_same_log = bounds.instance == cursor.instance and cursor.highest <= bounds.highest
        next_id = cursor.highest + 1 if is_same_log else 0
        if bounds.records and next_id <= bounds.highest:  # A gateway dropped the query string, so we cannot choose.
            return
        if is_first_poll:
            next_id = bounds.highest + 1 - EVENTS_ON_CONNECTING
        events = _fetch_range(connection, next_id, bounds)
        self.events = events
        ids = self._index(events)
        if is_same_log and len(events) == bounds.highest - cursor.highest:
            self.touched_ids = ids
            self.complete_since = cursor.read_at or now
        elif events:
            self.complete_since = events[0].timestamp_nano // NANOSECONDS

    def take_pod_events(self, application_id: str, start: int = 0, end: int = PAST_THE_END) -> list[PodEvent]:
        """Removes and returns the events of an application's pods between two times, which are in nanoseconds."""
        events = self._pod_events.pop(application_id, [])
        taken = []
        for event in events:
            if start <= event.timestamp_nano <= end:
                change = POD_CHANGES[event.event_change_detail]
                second = event.timestamp_nano // NANOSECONDS
                taken.append(PodEvent(second, change, pod_hash(event.reference_id), event.amounts()))
            else:
                self._pod_events[application_id].append(event)
        return taken

    def untaken_ids(self) -> set[str]:
        """Returns the ids of the applications that have pod events left."""
        return set(self._pod_events)

    def _index(self, events: list[replies.Event]) -> set[str]:
        """Files the pods' events by application, and returns the ids of all applications that the events name."""
        ids = set()
        for event in events:
            if event.type == APPLICATION_EVENT:
                ids.add(event.object_id)
                if event.event_change_detail in POD_CHANGES:
                    self._pod_events[event.object_id].append(event)
            elif event.type == REQUEST_EVENT:
                ids.add(event.reference_id)
        return ids


def _fetch_range(connection: Connection, next_id: int, bounds: replies.Events) -> list[replies.Event]:
    """Returns an unbroken run of events up to the highest id in `bounds`, from `next_id` if the log allows."""
    events: list[replies.Event] = []
    next_id = max(next_id, bounds.lowest, bounds.highest + 1 - MAX_PAGES * PAGE_SIZE)
    for _ in range(MAX_PAGES):
        count = min(bounds.highest + 1 - next_id, PAGE_SIZE)
        if count <= 0:
            return events
        page = _fetch_events(connection, next_id, count)
        if page.instance != bounds.instance:
            break
        if page.records:
            events += page.records[:count]  # A wrapped log sends more than was asked for.
            next_id += min(len(page.records), count)
        elif page.lowest > next_id:  # The log has wrapped since we read its bounds, and it goes on doing so.
            events = []
            next_id = page.lowest + PAGE_SIZE // 10
        else:
            break
    return events if next_id > bounds.highest else []


def _fetch_events(connection: Connection, start: int, count: int) -> replies.Events:
    return replies.decode(connection.get("ws/v1/events/batch", {"start": start, "count": count}), replies.Events)
