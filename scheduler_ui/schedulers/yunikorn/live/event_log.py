"""Reads YuniKorn's event log as a hint of which applications can have changed."""

import msgspec
from msgspec import Struct

from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.live import SchedulerRefused
from scheduler_ui.schedulers.yunikorn.live import replies

PAGE = 10_000  # YuniKorn's default cap. Past so many events, the lists are the shorter read.
PAST_THE_END = 1 << 62
REQUEST, APPLICATION = 1, 2  # Types of event.


class Cursor(Struct):
    instance: str = ""  # New after each restart.
    highest: int = 0


def changes_since(connection: Connection, cursor: Cursor) -> tuple[Cursor, set[str] | None]:
    """The new cursor, and the ids that events name. `None` means that anything can have changed."""
    try:
        end = _events(connection, PAST_THE_END, 1)
    except SchedulerRefused:  # Event tracking is off.
        return Cursor(), None
    latest, count = Cursor(end.instance, end.highest), end.highest - cursor.highest
    if end.instance != cursor.instance or not 0 <= count <= PAGE:
        return latest, None
    if count == 0:
        return latest, set()
    records = _events(connection, cursor.highest + 1, count).records or []
    if len(records) < count:  # The log has wrapped, or has a lower cap.
        return latest, None
    # A wrapped log sends more than was asked for.
    return latest, {
        event.object_id if event.type == APPLICATION else event.reference_id
        for event in records[:count]
        if event.type in (REQUEST, APPLICATION)
    }


def _events(connection: Connection, start: int, count: int) -> replies.Events:
    body = connection.get("ws/v1/events/batch", {"start": start, "count": count})
    return msgspec.json.decode(body, type=replies.Events)
