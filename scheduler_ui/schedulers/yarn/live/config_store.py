"""Reads and writes a ResourceManager's config store, through its mutation API.

Every change is sent as full keys, because `remove-queue` also deletes the keys of queues with similar names.
`scheduler-conf/validate` is never called, because it puts the proposal's ACLs into effect.
"""

import re
from http import HTTPStatus

from scheduler_ui.schedulers.http import Connection, is_remote_exception
from scheduler_ui.schedulers.live import Reply, SchedulerRefused, SchedulerUnreachable, failed_reads_as_unreachable
from scheduler_ui.schedulers.yarn.config.parsing import escape_xml
from scheduler_ui.schedulers.yarn.live import replies

Properties = dict[str, str]

PATH = f"{replies.API}/scheduler-conf"
HEADERS = {"Content-Type": "application/xml", "X-XSRF-HEADER": "scheduler-ui"}
VERSION_ID = re.compile(rb'versionID"?\s*[:>]\s*"?(\d+)')  # Each release wraps it differently.
MAX_QUOTED_BYTES = 2000


class ChangeRejected(SchedulerRefused):
    """The ResourceManager refused a change. The message quotes it."""


class ConfigStore:
    """The store as it was last read: its `properties`, and its `version`, which each change raises by one."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.read()

    def read(self) -> None:
        self.version = self._read_version()
        with failed_reads_as_unreachable():
            stored = replies.decode(self.connection.get(PATH), replies.Properties).as_dict()
        self.properties = {key: value for key, value in stored.items() if value}
        if not self.properties:  # A real store lists root's queues at least.
            raise SchedulerUnreachable("The answer to a request for the scheduler's config held no config.")

    def write(self, properties: Properties) -> bool:
        """Makes the store hold these properties, and the scheduler refresh. Returns whether ours was the only change.

        The API has no compare-and-swap, so another writer can be noticed but not prevented.
        """
        old_version = self.version
        old_properties = self.properties
        if self._read_version() != old_version:
            raise SchedulerUnreachable("The scheduler's config changed as we read it. We will look again.")
        reply = self.connection.request("PUT", PATH, headers=HEADERS, content=_request_body(old_properties, properties))
        if _is_rejection(reply):
            words = reply.body[:MAX_QUOTED_BYTES].decode(errors="replace").strip()
            raise ChangeRejected(f'"{words or reply.status}".', reply.status)
        self.read()  # A gateway may have answered in the scheduler's place, so only the store shows what happened.
        is_acknowledged = reply.status == HTTPStatus.OK and not reply.is_html
        writes = None if old_version is None or self.version is None else self.version - old_version
        if self.properties == properties:
            has_arrived = is_acknowledged or bool(writes) or properties != old_properties
        else:  # Only a second write can explain that. Otherwise our change was lost, or a cache answered the read.
            has_arrived = is_acknowledged and self.properties != old_properties and writes not in (0, 1)
        if not has_arrived:
            raise SchedulerUnreachable(
                f"Our change was answered with status {reply.status}, but nothing changed. We will try again."
            )
        return writes is None or writes <= 1

    def _read_version(self) -> int | None:
        """Returns the store's counter of changes, or None if this release has none."""
        reply = self.connection.request("GET", f"{PATH}/version")
        if reply.status == HTTPStatus.NOT_FOUND:
            return None
        if found := VERSION_ID.search(reply.body):
            return int(found[1])
        raise SchedulerUnreachable(f"The version of the scheduler's config could not be read (status {reply.status}).")


def differing_keys(one: Properties, other: Properties) -> list[str]:
    return sorted({key for key, _ in one.items() ^ other.items()})


def _is_rejection(reply: Reply) -> bool:
    """Returns whether a reply is the ResourceManager's own refusal of a change, and not a gateway's error page."""
    if is_remote_exception(reply):
        return reply.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.INTERNAL_SERVER_ERROR)
    # It refuses a config with a bare sentence, which it labels as JSON.
    is_bare_sentence = "json" in reply.content_type and not reply.body.lstrip().startswith((b"{", b"<"))
    return reply.status == HTTPStatus.BAD_REQUEST and is_bare_sentence


def _request_body(old: Properties, new: Properties) -> bytes:
    """Builds the request that turns `old` into `new`. An entry with no value deletes its key."""
    entries = []
    for key in differing_keys(old, new):
        value = f"<value>{escape_xml(new[key])}</value>" if key in new else ""
        entries.append(f"<entry><key>{escape_xml(key)}</key>{value}</entry>")
    return f"<sched-conf><global-updates>{''.join(entries)}</global-updates></sched-conf>".encode()
