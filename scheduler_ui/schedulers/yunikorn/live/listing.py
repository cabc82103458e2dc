"""Brings one partition's applications up to date, from its lists or by asking for a few ids."""

import re
from collections.abc import Collection, Iterable, Mapping
from urllib.parse import quote

from msgspec import Raw

from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.live import Application, Known, SchedulerRefused
from scheduler_ui.schedulers.yunikorn.live import applications, replies
from scheduler_ui.schedulers.yunikorn.live.nodes import Room
from scheduler_ui.schedulers.yunikorn.live.runs import Runs, began
from scheduler_ui.schedulers.yunikorn.live.state import Partition
from scheduler_ui.schedulers.yunikorn.live.waiting import diagnose

# YuniKorn's router cannot take a slash in an id, and a URL cannot take dots alone.
ADDRESSABLE = re.compile(r"(?!\.*$)[^/]+")

Record = tuple[replies.Application, Raw]


def partition_path(partition: str) -> str:
    return f"ws/v1/partition/{quote(partition, safe='')}"


def active_record(connection: Connection, partition: str, application_id: str) -> Record | None:
    try:
        document = connection.get(f"{partition_path(partition)}/application/{quote(application_id, safe='')}")
    except SchedulerRefused as refusal:
        if refusal.status == 404:
            return None
        raise
    return replies.read(document, replies.Application), Raw(document.rstrip())


class Listing:
    def __init__(self, connection: Connection, partition: Partition, room: Room, known: Mapping[str, Known]) -> None:
        self.changed: list[Application] = []
        self.listed: set[str] = set()
        self.unmet: list[str] = []  # The ids that have requests.
        self._connection = connection
        self._partition = partition
        self._room = room
        self._known = known
        self._runs = Runs(partition.name, known)

    def read_all(self) -> None:
        # In this order, one that ends meanwhile is seen twice rather than never.
        active = self._list("active")
        self._add(self._ended())
        self._add(active)

    def read_only(self, ids: Collection[str], some_ended: bool) -> None:
        """Takes it that no other active application has changed."""
        found = [active_record(self._connection, self._partition.name, application_id) for application_id in ids]
        if some_ended or None in found:
            self._add(self._ended())
        else:
            self.listed |= self._runs.finished()
        self._add(filter(None, found))
        self.listed |= self._runs.unfinished(but_for=ids)

    def _list(self, name: str) -> Iterable[Record]:
        body = self._connection.get(f"{partition_path(self._partition.name)}/applications/{name}")
        return ((replies.read(document, replies.Application), document) for document in replies.split(body))

    def _ended(self) -> list[Record]:
        return sorted((*self._list("completed"), *self._list("rejected")), key=lambda record: began(record[0]))

    def _add(self, records: Iterable[Record]) -> None:
        for record, document in records:
            if not record.id or (key := self._runs.key(record)) in self.listed:
                continue
            self.listed.add(key)
            waiting = diagnose(record, self._partition, self._room)
            if record.requests and waiting:
                self.unmet.append(record.id)
            known = self._known.get(key)
            if not known or known.fingerprint != applications.fingerprint(record, waiting):
                self.changed.append(applications.row(record, document, key, self._partition.name, waiting))
