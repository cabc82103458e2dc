"""Finds out which applications a ResourceManager lists now, asking for as few of them as it can."""

import math
from collections.abc import Mapping
from http import HTTPStatus
from typing import NamedTuple

from msgspec import Raw

from scheduler_ui.schedulers.http import Connection, is_remote_exception
from scheduler_ui.schedulers.lenient_json import decode_record
from scheduler_ui.schedulers.live import KnownApplication, SchedulerRefused, SchedulerUnreachable
from scheduler_ui.schedulers.yarn.live import replies
from scheduler_ui.schedulers.yarn.live.replies import API, App

UNFINISHED_STATES = ("NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING")
FINISHED_STATES = ("FINISHED", "FAILED", "KILLED")
EVICTION_MARGIN = 10  # Allows for applications that finish, and so evict others, between two of our requests.
MAX_LOOKUPS = 10

Record = tuple[App, Raw]
Known = Mapping[str, KnownApplication]


class Listing(NamedTuple):
    """The applications that a ResourceManager lists."""

    fetched: dict[str, Record]  # By id, those that we read this time.
    listed: set[str]  # The ids of all of them.
    is_whole: bool = False  # Whether we asked for the whole list.

    @property
    def apps(self) -> list[App]:
        return [app for app, _ in self.fetched.values()]

    def lost_too_many(self, known: Known) -> bool:
        """Returns whether more known applications are gone than newly finished ones can have evicted."""
        return len(known.keys() - self.listed) > _max_evictions(self.fetched, known)


def read_all(connection: Connection, known: Known) -> Listing:
    """Reads the whole list. Raises `SchedulerUnreachable` if it lacks many that the ResourceManager still has."""
    fetched = _fetch_list(connection)
    return _complete_listing(connection, fetched, known)


def read_changes(connection: Connection, known: Known, finished_since: int) -> Listing:
    """Reads the unfinished and the newly finished applications, and works out which old ones were evicted.

    It reads the whole list instead if a known application is missing that cannot have been evicted.
    """
    if any(stored.finished and not stored.finished_ms for stored in known.values()):
        return read_all(connection, known)  # An ACL hides finish times, so we cannot ask by them.
    fetched = _fetch_list(connection, states=",".join(UNFINISHED_STATES))
    if any(key in known and known[key].finished for key in _finished_in(fetched)):
        # A gateway dropped the query string, as Knox does before 2.1, so this is the whole list already.
        return _complete_listing(connection, fetched, known)
    # In this order, an application that finishes between the two requests is in both replies, never in neither.
    fetched |= _fetch_list(connection, finishedTimeBegin=finished_since)

    older = []  # The finish time and the id of each known application that neither reply holds.
    for key, stored in known.items():
        if key in fetched:
            continue
        if stored.finished_ms is None:
            return read_all(connection, known)
        older.append((stored.finished_ms, key))
    if not older:
        return Listing(fetched, set(fetched))

    # The oldest are evicted first. If the oldest that cannot have been evicted is there, so are all after it.
    older.sort()
    survivor_time, survivor_key = older[min(_max_evictions(fetched, known), len(older) - 1)]
    fetched |= _fetch_list(connection, finishedTimeBegin=1, finishedTimeEnd=survivor_time)
    if survivor_key not in fetched:
        return read_all(connection, known)
    newer_keys = {key for finished_time, key in older if finished_time > survivor_time}
    return Listing(fetched, newer_keys.union(fetched))


def application_path(application_id: str) -> str:
    return f"{API}/apps/{application_id}"


def fetch_application(connection: Connection, application_id: str) -> Record | None:
    """Asks for one application by its id. Returns None if the ResourceManager itself says that it has none."""
    path = application_path(application_id)
    reply = connection.request("GET", path)
    if reply.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND) and is_remote_exception(reply):
        return None
    document = replies.decode(connection.require_ok(path, reply), replies.AppReply).app
    app = decode_record(document, App)
    if not (app.id and app.state):
        raise SchedulerUnreachable(f"The reply about {application_id} holds no application.")
    return app, document


def _fetch_list(connection: Connection, **params: str | int) -> dict[str, Record]:
    """Returns the applications in one reply, by id. If a gateway drops the filters, it holds more than we asked for."""
    fetched = {}
    for document in replies.app_documents(connection.get(f"{API}/apps", params)):
        app = decode_record(document, App)
        if app.id and app.state:
            fetched[app.id] = (app, document)
    return fetched


def _complete_listing(connection: Connection, fetched: dict[str, Record], known: Known) -> Listing:
    """Checks a whole list by asking for the known applications that it lacks, the least likely to be evicted first."""
    missing = [key for key in known if key not in fetched and replies.APPLICATION_ID.fullmatch(key)]
    missing.sort(key=lambda key: known[key].finished_ms or math.inf, reverse=True)
    still_there = {}
    for key in missing[:MAX_LOOKUPS]:
        try:
            found = fetch_application(connection, key)
        except SchedulerRefused:  # A gateway may not pass this path on, so the list must do.
            continue
        # With `filter-entity-list-by-user`, a hidden application is rightly left out of the list.
        if found and not found[0].is_hidden:
            still_there[key] = found
    if len(missing) > MAX_LOOKUPS and len(still_there) > MAX_LOOKUPS / 2:
        raise SchedulerUnreachable("The ResourceManager's list of applications lacks many that it still has.")
    fetched |= still_there
    return Listing(fetched, set(fetched), is_whole=True)


def _max_evictions(fetched: Mapping[str, Record], known: Known) -> int:
    """Returns how many old applications can have been evicted. Each one that finishes evicts at most one."""
    newly_finished = sum(key not in known or not known[key].finished for key in _finished_in(fetched))
    return newly_finished + EVICTION_MARGIN


def _finished_in(fetched: Mapping[str, Record]) -> list[str]:
    return [key for key, (app, _) in fetched.items() if app.state in FINISHED_STATES]
