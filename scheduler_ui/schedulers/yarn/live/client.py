"""The client of one cluster's ResourceManagers."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import msgspec

from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.live import (
    Application,
    Client,
    Credentials,
    Identity,
    KnownApplication,
    Poll,
    Reply,
    SchedulerRefused,
    SchedulerUnreachable,
    failed_reads_as_unreachable,
)
from scheduler_ui.schedulers.writer import ConfigWriter
from scheduler_ui.schedulers.yarn.live import identity, replies
from scheduler_ui.schedulers.yarn.live.applications import describe_application, fingerprint
from scheduler_ui.schedulers.yarn.live.listing import application_path, fetch_application
from scheduler_ui.schedulers.yarn.live.poller import Poller, PollState
from scheduler_ui.schedulers.yarn.live.replies import API
from scheduler_ui.schedulers.yarn.live.state import ClusterState
from scheduler_ui.schedulers.yarn.live.writer import YarnConfigWriter

PUT_HEADERS = {"Content-Type": "application/json", "X-XSRF-HEADER": "scheduler-ui"}


class YarnClient(Client):
    def __init__(self, urls: Sequence[str], credentials: Credentials) -> None:
        self._connection = Connection(urls, credentials)

    def identify(self) -> Identity:
        body = self._connection.get(f"{API}/info")
        if b"clusterInfo" not in body:
            raise SchedulerRefused("What answers there is not a ResourceManager.")
        info = identity.decode_info(body)
        root = self._read_root_queue()  # Refuses any scheduler but the Capacity Scheduler.
        site = identity.read_site(self._connection) or {}
        access = identity.read_stored_config(self._connection).access
        return identity.describe_identity(info, site, access, root=root)

    def check_addresses(self) -> list[str]:
        return self._connection.check_addresses(f"{API}/info", identity.decode_info)

    def poll(self, state: Mapping[str, Any], known: Mapping[str, KnownApplication]) -> Poll:
        return Poller(self._connection, msgspec.convert(state, PollState), known).poll()

    @failed_reads_as_unreachable()
    def find_application(self, application_id: str) -> Application | None:
        if not replies.APPLICATION_ID.fullmatch(application_id):
            return None
        found = fetch_application(self._connection, application_id)
        if found is None:
            return None
        app, raw = found
        queue = app.queue
        if not queue.startswith("root."):
            queue = ClusterState(self._read_root_queue(), [], {}, None).path_of(queue)
        document = bytes(raw)
        return describe_application(app, document, fingerprint(app, document, None), queue, None)

    def kill(self, application_id: str) -> Reply:
        return self._set_field(application_id, "state", "KILLED")

    def move(self, application_id: str, queue: str) -> Reply:
        return self._set_field(application_id, "queue", queue)

    def config_writer(self, base: str, target: str) -> ConfigWriter:
        return YarnConfigWriter(self._connection, base, target)

    def close(self) -> None:
        self._connection.close()

    def _read_root_queue(self) -> replies.QueueInfo:
        return identity.decode_root_queue(self._connection.get(f"{API}/scheduler"))

    def _set_field(self, application_id: str, field: str, value: str) -> Reply:
        """Sends a PUT of an application's state or queue, and returns the reply with the reason for any refusal."""
        if not replies.APPLICATION_ID.fullmatch(application_id):
            raise SchedulerRefused("That is not the id of a YARN application.")
        path = f"{application_path(application_id)}/{field}"
        reply = self._connection.request("PUT", path, headers=PUT_HEADERS, content=msgspec.json.encode({field: value}))
        if reply.status >= HTTPStatus.MULTIPLE_CHOICES:
            return reply._replace(refusal=replies.refusal_in(reply))
        if not reply.body.lstrip().startswith(b"{") or f'"{field}"'.encode() not in reply.body:
            raise SchedulerUnreachable(
                "The reply is not a ResourceManager's. The change may or may not have been made."
            )
        return reply
