"""Finds out which applications one partition lists now, from its lists or by asking for a few ids."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from http import HTTPStatus
from operator import attrgetter
from typing import NamedTuple
from urllib.parse import quote

from msgspec import Raw

from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.lenient_json import decode_record
from scheduler_ui.schedulers.live import Application, KnownApplication, SchedulerUnreachable, Waiting
from scheduler_ui.schedulers.record.pod_events import PodEvent
from scheduler_ui.schedulers.yunikorn.live import replies
from scheduler_ui.schedulers.yunikorn.live.applications import describe_application, ended_fingerprint, fingerprint
from scheduler_ui.schedulers.yunikorn.live.event_log import EventLog
from scheduler_ui.schedulers.yunikorn.live.nodes import NodeRoom
from scheduler_ui.schedulers.yunikorn.live.runs import RunKeys, first_change_time, id_in
from scheduler_ui.schedulers.yunikorn.live.state import PartitionState
from scheduler_ui.schedulers.yunikorn.live.waiting.explain import explain_wait

# An id that can be part of an address. YuniKorn's router cannot take a slash, and a URL cannot take dots alone.
ADDRESSABLE_ID = re.compile(r"(?!\.*$)[^/]+")

Record = tuple[replies.Application, Raw]


class Change(NamedTuple):
    """A new or changed application, with all that its report needs."""

    key: str
    fingerprint: int
    document: Raw
    waiting: Waiting | None
    events: list[PodEvent]


def partition_path(partition: str) -> str:
    return f"ws/v1/partition/{quote(partition, safe='')}"


def fetch_application(connection: Connection, partition: str, application_id: str) -> Record | None:
    """Asks for one active application by its id. Returns None if YuniKorn itself says that it has none."""
    path = f"{partition_path(partition)}/application/{quote(application_id, safe='')}"
    reply = connection.request("GET", path)
    if reply.status == HTTPStatus.NOT_FOUND and b"Application not found" in reply.body:
        return None
    document = connection.require_ok(path, reply)
    record = decode_record(document, replies.Application)
    if not (record.id and record.state):
        raise SchedulerUnreachable("YuniKorn's reply about an application holds none.")
    return record, Raw(document.rstrip())


def _decode(document: Raw) -> Record:
    return decode_record(document, replies.Application), document


class Listing:
    """The applications of one partition. Call `read_all` or `read_by_id`, and then use its results."""

    def __init__(
        self,
        connection: Connection,
        partition: PartitionState,
        room: NodeRoom,
        known: Mapping[str, KnownApplication],
        started_at: int,
        log: EventLog,
    ) -> None:
        self.listed: set[str] = set()  # The keys of all of them.
        self.unmet: list[str] = []  # The ids of those that have unmet requests.
        self.is_incomplete = False  # Whether the lists held fewer than the partition had counted.
        self._connection = connection
        self._partition = partition
        self._room = room
        self._known = known
        self._started_at = started_at
        self._log = log
        self._keys = RunKeys(partition.name, known, started_at)
        self._changes: list[Change] = []
        self._active_count = 0
        self._ended_count = 0

    def read_all(self) -> None:
        # In this order, an application that ends between the requests is seen twice rather than never.
        active = self._fetch_list("active")
        self._read_ended()
        self._add(map(_decode, active))
        if self._active_count + self._ended_count < self._partition.application_count or self._lacks_ended():
            self._keep_all_stored()

    def read_by_id(self, ids: Collection[str], have_some_ended: bool) -> None:
        """Reads these applications, and assumes that no other active one has changed."""
        found = [fetch_application(self._connection, self._partition.name, each) for each in ids]
        must_read_ended = have_some_ended or None in found
        if must_read_ended:
            self._read_ended()
        else:
            self.listed |= self._keys.finished_keys()
        self._add(filter(None, found))
        self.listed |= self._keys.unfinished_keys(except_ids=ids)
        if must_read_ended and self._lacks_ended():
            self._keep_all_stored()

    def describe_changed(self) -> Iterator[Application]:
        """Yields the reports of the new and changed ones. All at once, they would nearly double a sync's memory."""
        # Keys start with the time, and the database's indexes take rows much faster in that order than shuffled.
        for key, digest, document, waiting, events in sorted(self._changes, key=attrgetter("key")):
            record = decode_record(document, replies.Application)
            application = describe_application(record, document, key, digest, self._partition.name, waiting)
            assert application.observation
            application.observation.events = events
            application.observation.events_since = self._log.complete_since
            yield application

    def _fetch_list(self, name: str) -> list[Raw]:
        body = self._connection.get(f"{partition_path(self._partition.name)}/applications/{name}")
        return replies.list_documents(body)

    def _read_ended(self) -> None:
        """Reads the completed and the rejected applications, and decodes only those with news.

        YuniKorn keeps them for three days, and gives none of them by id.
        """
        stored_keys = {stored.fingerprint: key for key, stored in self._known.items() if stored.finished}
        ids_with_events = self._log.untaken_ids()
        records = []
        for document in self._fetch_list("completed") + self._fetch_list("rejected"):
            key = stored_keys.get(ended_fingerprint(document, self._started_at))
            if key is None or id_in(key) in ids_with_events:
                records.append(_decode(document))
            else:
                self._keys.keep(key, document)
                self.listed.add(key)
                self._ended_count += 1
        self._add(sorted(records, key=lambda record: first_change_time(record[0])))

    def _lacks_ended(self) -> bool:
        return self._ended_count < sum(self._partition.ended.values())

    def _keep_all_stored(self) -> None:
        """Counts every stored application as still listed, because a short reply does not show which ones are gone."""
        self.is_incomplete = True
        self.listed |= self._keys.finished_keys() | self._keys.unfinished_keys()

    def _add(self, records: Iterable[Record]) -> None:
        with_requests = []  # These are explained last, once we know whom each reserved node is kept for.
        for record, document in records:
            if not (record.id and record.state):
                continue
            if record.state in replies.ENDED_STATES:
                self._ended_count += 1
            else:
                self._active_count += 1
            key = self._keys.key_for(record)
            if key in self.listed:
                continue
            self.listed.add(key)
            if record.requests:
                self._partition.reserving_applications |= dict.fromkeys(record.reservations, record.id)
                with_requests.append((key, record, document))
            else:
                self._note_if_changed(key, record, document)
        for key, record, document in with_requests:
            self._note_if_changed(key, record, document)

    def _note_if_changed(self, key: str, record: replies.Application, document: Raw) -> None:
        waiting = explain_wait(record, self._partition, self._room)
        if record.requests and waiting:
            self.unmet.append(record.id)
        digest = fingerprint(record, document, waiting, self._started_at)
        known = self._known.get(key)
        events = self._take_events(record)
        has_news = events and self._log.touched_ids is not None  # Otherwise we may have read these events before.
        if not known or known.fingerprint != digest or has_news:
            self._changes.append(Change(key, digest, document, waiting, events))

    def _take_events(self, record: replies.Application) -> list[PodEvent]:
        """Returns the events of this run's pods. The log has only the id, which other runs may share."""
        start = first_change_time(record)
        if record.state in replies.ENDED_STATES:
            return self._log.take_pod_events(record.id, start, record.finished_time or start)
        return self._log.take_pod_events(record.id, start)
