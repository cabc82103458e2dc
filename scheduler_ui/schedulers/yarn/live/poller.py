"""Polls a ResourceManager once: its queues, nodes and config, and the applications that can have changed."""

import time
from collections.abc import Mapping
from contextlib import suppress

import msgspec

from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.live import (
    Application,
    KnownApplication,
    Node,
    Poll,
    SchedulerError,
    SchedulerUnreachable,
    Snapshot,
    Waiting,
)
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.yarn.config.parsing import write_lines, write_xml
from scheduler_ui.schedulers.yarn.live import identity, replies
from scheduler_ui.schedulers.yarn.live.applications import describe_application, fingerprint
from scheduler_ui.schedulers.yarn.live.identity import ConfigAccess, StoredConfig
from scheduler_ui.schedulers.yarn.live.listing import Listing, read_all, read_changes
from scheduler_ui.schedulers.yarn.live.nodes import SCHEDULED_STATES, describe_nodes
from scheduler_ui.schedulers.yarn.live.queue_limits import queue_limits
from scheduler_ui.schedulers.yarn.live.queues import describe_queues
from scheduler_ui.schedulers.yarn.live.state import ClusterState
from scheduler_ui.schedulers.yarn.live.waiting.explain import explain_waits
from scheduler_ui.schedulers.yarn.live.waiting.request import next_requests

FULL_READ_SECONDS = 600  # A full read catches late changes to finished applications, such as their log status.
OVERLAP_MS = 30_000  # An application's finish time is set a little before it shows as finished.
ALL_FINISHED = 1  # As a `finishedTimeBegin`, this leaves out only unfinished applications, whose finish time is 0.


class PollState(msgspec.Struct):
    """What one poll leaves for the next."""

    url: str = ""
    started_on: int = 0  # When the ResourceManager started.
    full_read_at: float = 0
    finished_since: int = ALL_FINISHED  # The next poll asks for the applications that finished since then.
    site: dict[str, str] = {}
    has_read_site: bool = False
    is_config_closed: bool = False
    non_exclusive_labels: list[str] = []


class Poller:
    """Makes one poll, and updates `state` for the next."""

    def __init__(self, connection: Connection, state: PollState, known: Mapping[str, KnownApplication]) -> None:
        self._connection = connection
        self._state = state
        self._known = known
        self._now = time.time()
        self._snapshots: dict[str, Snapshot] = {}

    def poll(self) -> Poll:
        state = self._state
        self._connection.prefer(state.url)
        seconds_before = self._connection.seconds
        # A standby answers `info` too, so `metrics` comes first and finds the active ResourceManager.
        metrics = replies.decode(self._fetch_snapshot("metrics"), replies.MetricsReply).cluster_metrics
        info = identity.decode_info(self._fetch_snapshot("info"))
        is_full_read = self._is_full_read_due(info)
        if is_full_read:
            self._start_full_read(info)

        self._read_site()
        if is_full_read:
            listing = read_all(self._connection, self._known)
        else:
            listing = read_changes(self._connection, self._known, state.finished_since)
        # The queues come after the applications, so that they include any that was created for one of them.
        root = identity.decode_root_queue(self._fetch_snapshot("scheduler"))
        nodes = self._read_nodes(metrics)
        self._read_labels(nodes)
        config = self._read_config()
        if self._connection.url != state.url:
            raise SchedulerUnreachable("The ResourceManager failed over in the middle of a sync.")

        cluster = ClusterState(root, nodes, state.site, config.properties, state.non_exclusive_labels)
        requests = next_requests(cluster, listing.apps)
        changed = self._changed_applications(listing, cluster, explain_waits(cluster, listing.apps, requests))
        self._advance_cursor(listing, changed)
        if listing.lost_too_many(self._known):
            state.full_read_at = 0
        hides_applications = any(app.is_hidden for app in listing.apps)
        return Poll(
            identity=identity.describe_identity(info, state.site, config.access, hides_applications, root),
            resources=cluster.resources,
            queues=describe_queues(cluster),
            limits=queue_limits(cluster, requests.values()),
            applications=changed,
            listed=listing.listed,
            snapshots=self._snapshots,
            state=msgspec.to_builtins(state),
            scheduler_seconds=self._connection.seconds - seconds_before,
            nodes=nodes,
            config=_config_text(config.properties) if config.properties else None,
        )

    def _fetch_snapshot(self, path: str) -> bytes:
        """Fetches a reply that our copy of the protocol serves whole, and keeps it for the store."""
        body = self._connection.get(f"{replies.API}/{path}")
        self._snapshots[f"cluster/{path}"] = Snapshot.of(body)
        return body

    def _is_full_read_due(self, info: replies.Info) -> bool:
        state = self._state
        is_same_process = self._connection.url == state.url and info.started_on == state.started_on
        was_clock_set_back = self._now < max(state.full_read_at, state.finished_since / 1000)
        return not is_same_process or was_clock_set_back or self._now - state.full_read_at >= FULL_READ_SECONDS

    def _start_full_read(self, info: replies.Info) -> None:
        state = self._state
        state.url = self._connection.url
        state.started_on = info.started_on
        state.full_read_at = self._now
        state.has_read_site = False
        state.is_config_closed = False

    def _read_site(self) -> None:
        """Reads the site settings if they are due. After a failure the last ones stay, and the next poll asks again."""
        if self._state.has_read_site:
            return
        site = identity.read_site(self._connection)
        self._state.has_read_site = site is not None
        if site:
            self._state.site = site

    def _read_nodes(self, metrics: replies.Metrics) -> list[Node]:
        nodes = describe_nodes(self._fetch_snapshot("nodes"))
        if metrics.active_nodes and not nodes:
            raise SchedulerUnreachable("The ResourceManager has active nodes, but its list of nodes came back empty.")
        return nodes

    def _read_labels(self, nodes: list[Node]) -> None:
        """Reads which labels are non-exclusive, if every node has a label. After a failure the last ones stay."""
        if nodes and all(node.partition for node in nodes if node.state in SCHEDULED_STATES):
            with suppress(SchedulerError):
                body = self._connection.get(f"{replies.API}/get-node-labels")
                self._state.non_exclusive_labels = replies.decode(body, replies.NodeLabelsReply).non_exclusive()

    def _read_config(self) -> StoredConfig:
        if self._state.is_config_closed:
            return StoredConfig(ConfigAccess.CLOSED)
        config = identity.read_stored_config(self._connection)
        self._state.is_config_closed = config.access is ConfigAccess.CLOSED
        return config

    def _changed_applications(
        self, listing: Listing, cluster: ClusterState, waits: Mapping[str, Waiting]
    ) -> list[Application]:
        """Returns the new and changed applications in the order of their ids, which breaks ties in time."""
        changed = []
        for key, (app, raw) in listing.fetched.items():
            document = bytes(raw)
            waiting = waits.get(key)
            known = self._known.get(key)
            digest = fingerprint(app, document, waiting)
            if not known or known.fingerprint != digest:
                changed.append(describe_application(app, document, digest, cluster.path_of(app.queue), waiting))
        return sorted(changed, key=lambda application: (len(application.id), application.id))

    def _advance_cursor(self, listing: Listing, changed: list[Application]) -> None:
        """Moves `finished_since` to the newest finish time, or a little before it while applications still finish."""
        now_ms = int(time.time() * 1000)
        newest = max((app.finished_time for app in listing.apps), default=0)
        if newest > now_ms:  # The ResourceManager's clock is ahead of ours, or was at some time.
            newest = now_ms - OVERLAP_MS
        elif any(application.finished_at for application in changed):
            newest -= OVERLAP_MS
        earliest = ALL_FINISHED if listing.is_whole else self._state.finished_since
        self._state.finished_since = max(earliest, newest)


def _config_text(properties: dict[str, str]) -> str:
    try:
        return write_xml(properties)
    except UnusableInput:  # The store takes control characters, which XML cannot hold.
        return write_lines(properties)
