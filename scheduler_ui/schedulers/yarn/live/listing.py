"""Finds out what a ResourceManager lists now, asking for as little as it can."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Raw

from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.live import Known
from scheduler_ui.schedulers.yarn.live.replies import App, app_documents, record

UNFINISHED_STATES = ("NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING")
FINISHED_STATES = ("FINISHED", "FAILED", "KILLED")
SPARE = 10  # How many more old applications we ask about than can have been dropped.

Fetched = dict[str, tuple[App, Raw]]


class Listing(NamedTuple):
    fetched: Fetched
    listed: set[str]


def whole_listing(connection: Connection) -> Listing:
    fetched = _fetch(connection)
    return Listing(fetched, set(fetched))


def listing_since(connection: Connection, finished_since: int, known: Mapping[str, Known]) -> Listing:
    """Falls back on the whole list where the parts do not add up."""
    # In this order, one that finishes between the two requests is in both, never in neither.
    fetched = _fetch(connection, states=",".join(UNFINISHED_STATES))
    fetched |= _fetch(connection, finishedTimeBegin=finished_since)
    unseen = {key: stored.finished_at for key, stored in known.items() if key not in fetched}
    old = sorted((round(time.timestamp() * 1000), key) for key, time in unseen.items() if time)
    if len(old) < len(unseen):
        return whole_listing(connection)
    if not old:
        return Listing(fetched, set(fetched))

    # Each application that finishes pushes out at most one, the oldest.
    newly_finished = sum(
        app.state in FINISHED_STATES and not (key in known and known[key].finished) for key, (app, _) in fetched.items()
    )
    edge_time, edge_key = old[min(newly_finished + SPARE, len(old) - 1)]
    fetched |= _fetch(connection, finishedTimeBegin=1, finishedTimeEnd=edge_time)
    if edge_key not in fetched:
        return whole_listing(connection)
    return Listing(fetched, {*fetched, *(key for time, key in old if time > edge_time)})


def _fetch(connection: Connection, **params: str | int) -> Fetched:
    documents = app_documents(connection.get("ws/v1/cluster/apps", params))
    return {app.id: (app, document) for document in documents if (app := record(document, App)).id}
