"""Polls YuniKorn once, and fetches only what can have changed since the last poll.

The small replies are fetched every time. Nodes and applications are read when the event log or those replies show a
change. Every few minutes everything is read, because YuniKorn drops events under load and has none for some changes.
"""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from itertools import chain
from typing import TypeVar

import msgspec
from msgspec import Struct, field
from xxhash import xxh3_64_hexdigest

from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.lenient_json import decode_record
from scheduler_ui.schedulers.live import (
    LOG_CURSOR,
    KnownApplication,
    LostApplications,
    Poll,
    SchedulerRefused,
    SchedulerUnreachable,
    Snapshot,
)
from scheduler_ui.schedulers.record import to_datetime
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yunikorn.live import identity, nodes, replies
from scheduler_ui.schedulers.yunikorn.live.event_log import Cursor, EventLog
from scheduler_ui.schedulers.yunikorn.live.listing import ADDRESSABLE_ID, Listing, partition_path
from scheduler_ui.schedulers.yunikorn.live.queue_limits import queue_limits
from scheduler_ui.schedulers.yunikorn.live.queues import auto_creating_parents, describe_queues
from scheduler_ui.schedulers.yunikorn.live.removed import removed_applications
from scheduler_ui.schedulers.yunikorn.live.runs import id_in, keys_awaiting_replay
from scheduler_ui.schedulers.yunikorn.live.state import PartitionState, Quotas

T = TypeVar("T")

FULL_READ_SECONDS = 300
REPLAY_SECONDS = 120  # After a restart, how long we wait for the next application to come back.
PODS_PER_NODE_LIST_SECOND = 1000  # The node list repeats every pod, so with 60,000 pods it is read once a minute.
MAX_LOOKUPS = 200
APPLICATIONS_PER_LOOKUP = 20  # Asking for one id costs about as much as this many entries of a list.
# Each of these can be switched off. The function raises if a reply has the wrong shape.
OPTIONAL_SNAPSHOTS: dict[str, Callable[[bytes], object]] = {
    "history/apps": replies.list_documents,
    "history/containers": replies.list_documents,
    "scheduler/healthcheck": lambda body: replies.decode(body, replies.Health),
}


class PollState(Struct):
    """What one poll leaves for the next."""

    url: str = ""
    cursor: Cursor = field(default_factory=Cursor, name=LOG_CURSOR)
    checksum: str | None = None  # Of the config.
    auto_creating: list[str] = []  # The parents below which the config lets queues be created.
    rules_stale: bool = False  # Whether fetching the placement rules failed.
    digest: str = ""  # Of the small replies.
    changed: bool = False  # Whether the last poll saw a change.
    full_read_at: float = 0
    ended: dict[str, dict[str, int]] = {}  # By partition, the number of applications in each final state.
    unmet: list[str] | None = None  # The ids whose reason for waiting can change with no event, or None if many.

    nodes_at: float = 0
    nodes_stale: bool = False
    resources: dict[str, Resources] = {}  # The partitions' sizes when the nodes were last read.
    rooms: dict[str, nodes.NodeRoom] = {}

    started_at: int = 0  # When the scheduler's process started, in nanoseconds.
    awaiting_replay: int = 0  # How many applications had not come back since then.
    replay_progress_at: float = 0


class Poller:
    """Makes one poll, and updates `state` for the next."""

    def __init__(self, connection: Connection, state: PollState, known: Mapping[str, KnownApplication]) -> None:
        self._connection = connection
        self._state = state
        self._known = known
        self._now = time.time()
        self._snapshots: dict[str, bytes] = {}
        self._partitions: list[PartitionState] = []
        self._log = EventLog()
        self._is_listing_incomplete = False
        self.running_config: identity.RunningConfig | None = None  # As the poll found it.

    def poll(self) -> Poll:
        state = self._state
        self._connection.prefer(state.url)
        seconds_before = self._connection.seconds
        clusters = self._fetch_snapshot("clusters", identity.decode_clusters)
        started_at = clusters[0].start_time
        # The cursor is read first, so that a change during this poll shows again in the next.
        self._log.read(self._connection, state.cursor, is_first_poll=not (state.cursor.instance or self._known))
        cursor = self._log.cursor
        touched_ids = self._log.touched_ids
        poll = self._read_small_replies(clusters)

        digest = self._digest(poll)
        had_events = touched_ids is None or cursor.highest != state.cursor.highest
        changed_without_event = poll.config is not None or (not had_events and digest != state.digest)
        if changed_without_event or not self._is_recent(state.full_read_at, FULL_READ_SECONDS):
            touched_ids = None
            state.full_read_at = self._now
        changed = had_events or touched_ids is None
        if not changed:
            self._snapshots.clear()  # They differ from the stored ones only in order.
        if changed or state.nodes_stale:
            self._read_nodes(poll, is_urgent=not had_events or cursor.instance != state.cursor.instance)
        # For a moment after a change, the scheduler goes on marking unmet requests, and sends no event for that.
        if changed or (state.changed and state.unmet != []):
            self._read_applications(poll, touched_ids, started_at)
        self._keep_applications_until_replayed(poll, started_at)
        self._describe_unlisted(poll, started_at)
        if touched_ids is None or state.rules_stale:
            self._fetch_placement_rules()
        for path, decode in OPTIONAL_SNAPSHOTS.items():
            with suppress(SchedulerRefused):  # The last good reply stays.
                self._fetch_snapshot(path, decode)

        state.url = self._connection.url
        state.cursor = cursor
        state.digest = digest
        state.changed = changed
        poll.snapshots |= {path: Snapshot.of(body) for path, body in self._snapshots.items()}
        poll.state = msgspec.to_builtins(state)
        poll.scheduler_seconds = self._connection.seconds - seconds_before
        return poll

    def _read_small_replies(self, clusters: list[replies.Cluster]) -> Poll:
        """Reads the config, the partitions, the queues and the usage. Returns a poll in which nothing else changed."""
        config = identity.read_config(self._connection)
        self.running_config = config
        new_config = None
        if config and config.checksum != self._state.checksum:
            new_config = config.text
            self._state.checksum = config.checksum
            self._state.auto_creating = auto_creating_parents(config.text)

        summaries = self._fetch_snapshot("partitions", lambda body: replies.decode(body, list[replies.Partition]))
        if {cluster.partition for cluster in clusters} - {summary.name for summary in summaries}:
            raise SchedulerUnreachable("YuniKorn's list of partitions came back incomplete.")
        quotas = Quotas(self._read_usage("users"), self._read_usage("groups"))
        for summary in sorted(summaries, key=lambda summary: (summary.name != "default", summary.name)):
            root = self._fetch_snapshot("queues", lambda body: replies.decode(body, replies.Queue), summary.name)
            self._partitions.append(PartitionState(summary, root, quotas))
        return Poll(
            identity=identity.describe_identity(clusters, config),
            resources={partition.name: partition.root.max_resource for partition in self._partitions},
            queues=describe_queues(self._partitions, set(self._state.auto_creating)),
            limits=queue_limits(self._partitions, quotas),
            applications=[],
            listed=set(self._known),
            snapshots={},
            state={},
            scheduler_seconds=0,
            config=new_config,
        )

    def _read_usage(self, kind: str) -> list[replies.Tracker]:
        """Reads the usage of all `users` or all `groups`. The reply is the same under every partition's name."""
        body = self._connection.get(f"{partition_path('default')}/usage/{kind}")
        self._snapshots[f"usage/{kind}"] = body
        return [decode_record(document, replies.Tracker) for document in replies.list_documents(body)]

    def _digest(self, poll: Poll) -> str:
        """Hashes the small replies. Their lengths stand in for their bytes, whose order changes on every call."""
        summaries = [partition.summary for partition in self._partitions]
        lengths = [len(body) for body in self._snapshots.values()]
        return xxh3_64_hexdigest(msgspec.msgpack.encode((poll.queues, poll.limits, summaries, lengths)))

    def _read_nodes(self, poll: Poll, is_urgent: bool) -> None:
        """Reads the nodes, or leaves that to a later poll if the list is long and was read a moment ago."""
        state = self._state
        pods = sum(partition.summary.total_containers for partition in self._partitions)
        was_just_read = self._is_recent(state.nodes_at, pods // PODS_PER_NODE_LIST_SECOND)
        state.nodes_stale = was_just_read and not is_urgent and poll.resources == state.resources
        if state.nodes_stale:
            return
        poll.nodes = []
        state.rooms = {}
        utilizations = []
        for partition in self._partitions:
            found = nodes.decode_nodes(self._connection.get(f"{partition_path(partition.name)}/nodes"))
            if len(found) < partition.summary.total_nodes:
                if not found:
                    raise SchedulerUnreachable("YuniKorn has nodes, but its list of nodes came back empty.")
                state.nodes_stale = True  # One has just left, or the reply was incomplete.
            records = sorted((node for node, _ in found), key=lambda node: node.id)
            poll.nodes += [nodes.describe_node(partition.name, node) for node in records]
            state.rooms[partition.name] = nodes.measure_room(records)
            utilizations.append(nodes.describe_utilization(partition.summary, records))
            poll.snapshots |= nodes.split_into_shards(partition.name, found)
        self._snapshots["scheduler/node-utilizations"] = msgspec.json.encode(utilizations or None)
        state.nodes_at = self._now
        state.resources = poll.resources

    def _read_applications(self, poll: Poll, touched_ids: set[str] | None, started_at: int) -> None:
        """Reads the applications that events named and those with unmet requests, or all if `touched_ids` is None."""
        state = self._state
        ids = None if touched_ids is None or state.unmet is None else touched_ids.union(state.unmet)
        poll.listed = set()
        unmet = []
        for partition in self._partitions:
            room = state.rooms[partition.name]
            listing = Listing(self._connection, partition, room, self._known, started_at, self._log)
            have_some_ended = partition.ended != state.ended.get(partition.name)
            if ids is not None and _is_cheaper_by_id(ids, partition, have_some_ended):
                listing.read_by_id(ids, have_some_ended)
            else:
                listing.read_all()
            if listing.is_incomplete:
                self._is_listing_incomplete = True
                state.full_read_at = 0
            poll.applications = chain(poll.applications, listing.describe_changed())
            poll.listed |= listing.listed
            unmet += listing.unmet
        state.ended = {partition.name: partition.ended for partition in self._partitions}
        state.unmet = unmet if len(unmet) <= MAX_LOOKUPS else None

    def _keep_applications_until_replayed(self, poll: Poll, started_at: int) -> None:
        """After a restart, keeps listing the unfinished applications that Kubernetes has not handed back yet.

        We give them up once the scheduler has nodes and none has come back for REPLAY_SECONDS.
        """
        state = self._state
        awaited = keys_awaiting_replay(self._known, started_at)
        if not state.started_at:  # We do not know when we first saw this process.
            state.replay_progress_at = min(started_at / 1e9, self._now)
        elif started_at != state.started_at or len(awaited) < state.awaiting_replay:
            state.replay_progress_at = self._now
        if awaited and not any(poll.resources.values()):
            state.replay_progress_at = self._now
        state.started_at = started_at
        state.awaiting_replay = len(awaited)
        if awaited - poll.listed and self._is_recent(state.replay_progress_at, REPLAY_SECONDS):
            poll.listed |= awaited
            state.full_read_at = 0  # No event will say that one is not coming back.

    def _describe_unlisted(self, poll: Poll, started_at: int) -> None:
        """Adds what the event log says of the applications that are gone, whether or not we ever saw them listed."""
        gone = {key: self._known[key] for key in self._known.keys() - poll.listed}
        for key in gone:
            poll.last_events[key] = self._log.take_pod_events(id_in(key))
        if read_at := self._log.cursor.read_before_restart_at:
            lost = {key for key in keys_awaiting_replay(gone, started_at) if not poll.last_events[key]}
            poll.lost_in_restart = LostApplications(lost, to_datetime(read_at))
        # Without a cursor we may have stored them before, and a short list may lack one that is still there.
        if self._state.cursor.instance and not self._is_listing_incomplete:
            poll.applications = chain(poll.applications, removed_applications(self._log, self._partitions))

    def _fetch_placement_rules(self) -> None:
        """Fetches each partition's placement rules. If that fails, the next poll tries again."""
        self._state.rules_stale = False
        for partition in self._partitions:
            try:
                self._fetch_snapshot(
                    "placementrules", lambda body: replies.decode(body, replies.PlacementRules), partition.name
                )
            except SchedulerRefused as refusal:
                if refusal.status != HTTPStatus.NOT_FOUND:  # Releases before 1.6 do not have this path.
                    self._state.rules_stale = True

    def _fetch_snapshot(self, path: str, decode: Callable[[bytes], T], partition: str | None = None) -> T:
        """Fetches and decodes a reply that our copy of the protocol serves whole, and keeps it for the store."""
        if partition is None:
            body = self._connection.get(f"ws/v1/{path}")
        else:
            body = self._connection.get(f"{partition_path(partition)}/{path}")
            path = f"partition/{partition}/{path}"
        decoded = decode(body)
        self._snapshots[path] = body
        return decoded

    def _is_recent(self, moment: float, seconds: float) -> bool:
        """Returns whether `moment` lies within the last `seconds`. It does not if the clock was set back."""
        return 0 <= self._now - moment < seconds


def _is_cheaper_by_id(ids: set[str], partition: PartitionState, have_some_ended: bool) -> bool:
    """Returns whether asking for each of these ids costs less than reading the lists that it spares us."""
    spared = partition.application_count
    if have_some_ended:
        spared -= sum(partition.ended.values())
    return len(ids) <= min(spared // APPLICATIONS_PER_LOOKUP, MAX_LOOKUPS) and all(map(ADDRESSABLE_ID.fullmatch, ids))
