"""Talks to one cluster's ResourceManagers."""

import re
import time
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.live import (
    Application,
    Client,
    Credentials,
    Identity,
    Known,
    Poll,
    Reply,
    SchedulerError,
    SchedulerRefused,
    SchedulerUnreachable,
)
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.writer import ConfigWriter
from scheduler_ui.schedulers.yarn.config.parsing import write_lines, write_xml
from scheduler_ui.schedulers.yarn.live import replies
from scheduler_ui.schedulers.yarn.live.applications import fingerprint, summarise
from scheduler_ui.schedulers.yarn.live.listing import Listing, listing_since, whole_listing
from scheduler_ui.schedulers.yarn.live.nodes import describe_nodes
from scheduler_ui.schedulers.yarn.live.queue_limits import queue_limits
from scheduler_ui.schedulers.yarn.live.queues import describe_queues
from scheduler_ui.schedulers.yarn.live.replies import decode, record
from scheduler_ui.schedulers.yarn.live.state import ClusterState
from scheduler_ui.schedulers.yarn.live.waiting import explain_waits
from scheduler_ui.schedulers.yarn.live.writer import YarnConfigWriter

API = "ws/v1/cluster"
APPLICATION_ID = re.compile(r"application_[0-9]+_[0-9]+")
WHOLE_LIST_SECONDS = 600  # Catches late changes to finished applications, such as their log status.
OVERLAP_MS = 30_000  # An application's finish time is set a little before it shows as finished.
SITE_PREFIXES = (
    "yarn.acl.enable",
    "yarn.admin.acl",
    "yarn.cluster.max-application-priority",
    "yarn.node-labels.enabled",
    "yarn.resource-types",
    "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled",
    "yarn.resourcemanager.scheduler.monitor.",
    "yarn.scheduler.capacity.",
    "yarn.scheduler.configuration.store.class",
    "yarn.scheduler.maximum-allocation-",
    "yarn.scheduler.minimum-allocation-",
    "yarn.scheduler.queue-placement-rules",
)


class Memo(msgspec.Struct):
    url: str = ""
    started_on: int = 0
    identity: Identity | None = None
    whole_list_at: float = 0
    finished_since: int = 1  # By the ResourceManager's clock. Unfinished applications have 0.


class YarnClient(Client):
    def __init__(self, urls: Sequence[str], credentials: Credentials) -> None:
        self.connection = Connection(urls, credentials)

    def close(self) -> None:
        self.connection.close()

    def identify(self) -> Identity:
        body = self._get("info")
        if b"clusterInfo" not in body:
            raise SchedulerRefused("What answers there is not a ResourceManager.")
        info = decode(body, replies.InfoReply).cluster_info
        _root(self._get("scheduler"))
        return self._identity(info)

    def check_addresses(self) -> list[str]:
        return self.connection.check_addresses(f"{API}/info", lambda body: decode(body, replies.InfoReply))

    def _stored_config(self) -> dict[str, str] | None:
        """None where the store is a file, or is closed to us."""
        try:
            return dict(sorted(decode(self._get("scheduler-conf"), replies.Properties).as_dict().items()))
        except SchedulerRefused:
            return None

    def poll(self, memo: Mapping[str, Any], known: Mapping[str, Known]) -> Poll:
        last = msgspec.convert(memo, Memo)
        self.connection.prefer(last.url)
        seconds_before = self.connection.seconds
        # A standby answers `info` too, so another path finds the active one first.
        bodies = {path: self._get(path) for path in ("metrics", "info")}
        info = decode(bodies["info"], replies.InfoReply).cluster_info
        now = Memo(self.connection.url, info.started_on, last.identity, last.whole_list_at, last.finished_since)

        same_run = (last.url, last.started_on) == (now.url, now.started_on)
        if now.identity and same_run and 0 <= time.time() - last.whole_list_at < WHOLE_LIST_SECONDS:
            listing = listing_since(self.connection, last.finished_since, known)
        else:
            now.identity, now.whole_list_at = self._identity(info), time.time()
            listing = whole_listing(self.connection)

        # After the applications, so that the tree has any queue that was created for one of them.
        bodies |= {path: self._get(path) for path in ("scheduler", "nodes")}
        config = self._stored_config() if now.identity.writable else None
        if self.connection.url != now.url:
            raise SchedulerUnreachable("The ResourceManager failed over in the middle of a sync.")

        nodes = describe_nodes(bodies["nodes"])
        state = ClusterState(_root(bodies["scheduler"]), nodes, now.identity.site, config)
        changed = _changed(listing, state, known)
        now.finished_since = _next_cursor(listing, changed, last.finished_since if same_run else 1)
        return Poll(
            identity=now.identity,
            resources=state.resources,
            queues=describe_queues(state),
            limits=queue_limits(state),
            applications=changed,
            listed=listing.listed,
            snapshots={f"cluster/{path}": body for path, body in bodies.items()},
            memo=msgspec.to_builtins(now),
            scheduler_seconds=self.connection.seconds - seconds_before,
            nodes=nodes,
            config=_as_text(config) if config else None,
        )

    def find_application(self, application_id: str) -> Application | None:
        try:
            document = bytes(decode(self._get(_app_path(application_id)), replies.AppReply).app)
        except SchedulerRefused as refusal:
            if refusal.status in (400, 404):
                return None
            raise
        app = record(document, replies.App)
        queue = app.queue
        if not queue.startswith("root."):
            queue = ClusterState(_root(self._get("scheduler")), [], {}, None).path_of(queue)
        return summarise(app, document, queue, None)

    def kill(self, application_id: str) -> Reply:
        return self._put(f"{_app_path(application_id)}/state", {"state": "KILLED"})

    def move(self, application_id: str, queue: str) -> Reply:
        return self._put(f"{_app_path(application_id)}/queue", {"queue": queue})

    def config_writer(self, base: str, target: str) -> ConfigWriter:
        return YarnConfigWriter(self.connection, base, target)

    def _get(self, path: str) -> bytes:
        return self.connection.get(f"{API}/{path}")

    def _put(self, path: str, body: dict[str, str]) -> Reply:
        headers = {"Content-Type": "application/json", "X-XSRF-HEADER": "scheduler-ui"}
        reply = self.connection.request("PUT", f"{API}/{path}", headers=headers, content=msgspec.json.encode(body))
        return reply._replace(refusal=replies.refusal_in(reply)) if reply.status >= 300 else reply

    def _identity(self, info: replies.Info) -> Identity:
        try:
            properties = decode(self.connection.get("conf"), replies.SiteReply).properties
        except SchedulerError:
            properties = []  # Gateways and ACLs often close it.
        site = {entry.key: entry.value for entry in properties if entry.value and entry.key.startswith(SITE_PREFIXES)}
        is_mutable = self._stored_config() is not None
        return Identity(info.resource_manager_version, dict(sorted(site.items())), is_mutable, is_mutable)


def _app_path(application_id: str) -> str:
    if not APPLICATION_ID.fullmatch(application_id):
        raise SchedulerRefused("That is not the id of a YARN application.")
    return f"apps/{application_id}"


def _root(body: bytes) -> replies.QueueInfo:
    root = decode(body, replies.SchedulerReply).scheduler.scheduler_info
    if root.type != "capacityScheduler":
        raise SchedulerRefused(f"This ResourceManager runs {root.type}, not the Capacity Scheduler.")
    return root


def _as_text(config: dict[str, str]) -> str:
    try:
        return write_xml(config)
    except UnusableInput:  # The store takes control characters, which XML cannot hold.
        return write_lines(config)


def _changed(listing: Listing, state: ClusterState, known: Mapping[str, Known]) -> list[Application]:
    waits = explain_waits(state, [app for app, _ in listing.fetched.values()])
    changed = []
    for key, (app, raw) in listing.fetched.items():
        document, waiting = bytes(raw), waits.get(key)
        if key not in known or known[key].fingerprint != fingerprint(app, document, waiting):
            changed.append(summarise(app, document, state.path_of(app.queue), waiting))
    return sorted(changed, key=lambda application: (len(application.id), application.id))  # Breaks ties in time.


def _next_cursor(listing: Listing, changed: list[Application], cursor: int) -> int:
    """Stays behind the newest finish while finished applications still change, and catches up once they are quiet."""
    newest = max((app.finished_time for app, _ in listing.fetched.values()), default=0)
    settling = any(application.finished_at for application in changed)
    return max(cursor, newest - OVERLAP_MS if settling else newest)
