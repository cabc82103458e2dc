"""Reads YuniKorn's event log, to learn which applications can have changed."""

from msgspec import Struct

from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.live import SchedulerRefused
from scheduler_ui.schedulers.yunikorn.live import replies

MAX_EVENTS = 10_000  # YuniKorn's default cap on one reply. With more events than this, reading the lists costs less.
PAST_THE_END = 1 << 62  # Asking from this id gives the log's bounds and no events.
REQUEST_EVENT = 1
APPLICATION_EVENT = 2


class Cursor(Struct):
    """How far we have read the event log."""

    instance: str = ""  # New after each restart.
    highest: int = 0


def changes_since(connection: Connection, cursor: Cursor) -> tuple[Cursor, set[str] | None]:
    """Returns the new cursor, and the application ids in the events since `cursor`, or None if any can have changed."""
    try:
        bounds = _fetch_events(connection, PAST_THE_END, 1)
    except SchedulerRefused:  # Event tracking is off, or the request failed.
        return Cursor(), None
    latest = Cursor(bounds.instance, bounds.highest)
    count = bounds.highest - cursor.highest
    if bounds.instance != cursor.instance or not 0 <= count <= MAX_EVENTS:
        return latest, None
    if count == 0:
        return latest, set()
    if bounds.records:  # A gateway dropped the query string, so we cannot choose which events we get.
        return latest, None
    events = _fetch_events(connection, cursor.highest + 1, count).records or []
    if len(events) < count:  # The log has wrapped, or has a lower cap.
        return latest, None
    ids = set()
    for event in events[:count]:  # A wrapped log sends more than was asked for.
        if event.type == APPLICATION_EVENT:
            ids.add(event.object_id)
        elif event.type == REQUEST_EVENT:
            ids.add(event.reference_id)
    return latest, ids


def _fetch_events(connection: Connection, start: int, count: int) -> replies.Events:
    return replies.decode(connection.get("ws/v1/events/batch", {"start": start, "count": count}), replies.Events)
