"""One look at YuniKorn, which fetches only what can have changed since the last.

The small replies come every time. The lists are read when events or those replies tell of a change, and now and then
regardless, since YuniKorn drops events under load and has none for some changes.
"""

import re
import time
from collections.abc import Mapping
from contextlib import suppress

import msgspec
from msgspec import Struct, field
from xxhash import xxh3_64_hexdigest

from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.live import Identity, Known, Poll, SchedulerRefused
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yunikorn.live import nodes, replies
from scheduler_ui.schedulers.yunikorn.live.event_log import Cursor, changes_since
from scheduler_ui.schedulers.yunikorn.live.listing import ADDRESSABLE, Listing, partition_path
from scheduler_ui.schedulers.yunikorn.live.queue_limits import queue_limits
from scheduler_ui.schedulers.yunikorn.live.queues import creating_parents, merged_queues
from scheduler_ui.schedulers.yunikorn.live.state import Allowances, Partition

FULL_LOOK_SECONDS = 300
PODS_PER_NODE_LIST_SECOND = 1000  # The node list repeats every pod, so a busy 60,000 get one a minute.
MOST_LOOKUPS = 200
APPLICATIONS_PER_LOOKUP = 20  # One call costs about as much as this many entries of a list.
OPTIONAL = ("history/apps", "history/containers", "scheduler/healthcheck")
CHECKSUM = re.compile(r"^checksum: (\S+)", re.MULTILINE)
# What follows the config itself, which the parser would refuse or recompute.
APPENDIX = re.compile(r"^(checksum|extra|deadlock\w+):.*", re.MULTILINE | re.DOTALL)


class Memo(Struct):
    url: str = ""
    cursor: Cursor = field(default_factory=Cursor)
    checksum: str | None = None
    creating: list[str] = []
    digest: str = ""  # Of the small replies.
    changed: bool = False
    full_look_at: float = 0
    ended: dict[str, dict[str, int]] = {}  # By partition, the number of applications in each final state.
    unmet: list[str] | None = None  # The ids whose reason for waiting can change with no event; None if many.
    nodes_at: float = 0
    nodes_stale: bool = False
    resources: dict[str, Resources] = {}  # When the nodes were last read.
    rooms: dict[str, nodes.Room] = {}


class Look:
    def __init__(self, connection: Connection, memo: Memo, known: Mapping[str, Known]) -> None:
        self._connection = connection
        self._memo = memo
        self._known = known
        self._now = time.time()
        self._snapshots: dict[str, bytes] = {}
        self._partitions: list[Partition] = []

    def take(self, identity: Identity, clusters: bytes) -> Poll:
        memo = self._memo
        # The cursor comes first, so that a change during this look shows again in the next.
        cursor, touched = changes_since(self._connection, memo.cursor)
        self._snapshots["clusters"] = clusters
        poll = self._overview(identity)
        digest = self._digest(poll)
        eventless = touched is not None and cursor == memo.cursor
        unexplained = poll.config is not None or (eventless and digest != memo.digest)
        if unexplained or not self._within(memo.full_look_at, FULL_LOOK_SECONDS):
            touched, memo.full_look_at = None, self._now
        changed = not eventless or touched is None
        if not changed:
            self._snapshots.clear()
        if changed or memo.nodes_stale:
            self._read_nodes(poll, urgent=eventless or cursor.instance != memo.cursor.instance)
        # For a moment after a change, the scheduler goes on marking requests, and tells no one.
        if changed or (memo.changed and memo.unmet != []):
            self._read_applications(poll, touched)
        for path in OPTIONAL:
            with suppress(SchedulerRefused):  # Each can be switched off.
                self._snapshot(path)
        memo.url, memo.cursor, memo.digest, memo.changed = self._connection.url, cursor, digest, changed
        poll.snapshots, poll.memo = self._snapshots, msgspec.to_builtins(memo)
        return poll

    def _overview(self, identity: Identity) -> Poll:
        config = self._new_config()
        summaries = msgspec.json.decode(self._snapshot("partitions"), type=list[replies.Partition])
        allowances = Allowances(self._trackers("users"), self._trackers("groups"))
        for summary in sorted(summaries, key=lambda summary: (summary.name != "default", summary.name)):
            root = msgspec.json.decode(self._snapshot("queues", summary.name), type=replies.Queue)
            self._partitions.append(Partition(summary, root, allowances))
        return Poll(
            identity=identity,
            resources={partition.name: partition.root.max_resource for partition in self._partitions},
            queues=merged_queues(self._partitions, set(self._memo.creating)),
            limits=queue_limits(self._partitions, allowances),
            applications=[],
            listed=set(self._known),
            snapshots={},
            memo={},
            scheduler_seconds=0,
            config=config,
        )

    def _digest(self, poll: Poll) -> str:
        """Lengths stand in for the replies themselves, whose order changes on every call."""
        summaries = [partition.summary for partition in self._partitions]
        state = (poll.queues, poll.limits, summaries, list(map(len, self._snapshots.values())))
        return xxh3_64_hexdigest(msgspec.msgpack.encode(state))

    def _new_config(self) -> str | None:
        reply = self._connection.request("GET", "ws/v1/config", headers={"Accept": "application/x-yaml"})
        if reply.status != 200:  # A gateway may well hide it.
            return None
        text = reply.body.decode()
        checksum = match[1] if (match := CHECKSUM.search(text)) else ""
        if checksum == self._memo.checksum:
            return None
        config = APPENDIX.sub("", text)
        self._memo.checksum, self._memo.creating = checksum, creating_parents(config)
        return config

    def _trackers(self, kind: str) -> list[replies.Tracker]:
        """Every partition's name gives the same reply."""
        body = self._snapshots[f"usage/{kind}"] = self._connection.get(f"{partition_path('default')}/usage/{kind}")
        return [replies.read(document, replies.Tracker) for document in replies.split(body)]

    def _read_nodes(self, poll: Poll, urgent: bool) -> None:
        memo = self._memo
        rest = sum(partition.summary.total_containers for partition in self._partitions) // PODS_PER_NODE_LIST_SECOND
        memo.nodes_stale = not urgent and poll.resources == memo.resources and self._within(memo.nodes_at, rest)
        if memo.nodes_stale:
            return
        poll.nodes, memo.rooms, utilizations = [], {}, []
        for partition in self._partitions:
            documents = replies.split(self._connection.get(f"{partition_path(partition.name)}/nodes"))
            found = {node.id: (node, raw) for raw in documents if (node := replies.read(raw, replies.Node)).id}
            records = [found[node_id][0] for node_id in sorted(found)]
            poll.nodes += [nodes.row(partition.name, node) for node in records]
            memo.rooms[partition.name] = nodes.Room.of(records)
            utilizations.append(nodes.utilization(partition.summary, records))
            self._snapshots |= nodes.pieces(partition.name, found.values())
        self._snapshots["scheduler/node-utilizations"] = msgspec.json.encode(utilizations or None)
        memo.nodes_at, memo.resources = self._now, poll.resources

    def _read_applications(self, poll: Poll, touched: set[str] | None) -> None:
        memo = self._memo
        ids = None if touched is None or memo.unmet is None else touched.union(memo.unmet)
        poll.listed, unmet = set(), []
        for partition in self._partitions:
            listing = Listing(self._connection, partition, memo.rooms[partition.name], self._known)
            if ids is not None and _few(ids, partition):
                listing.read_only(ids, some_ended=partition.ended != memo.ended.get(partition.name))
            else:
                listing.read_all()
                with suppress(SchedulerRefused):  # New in 1.6.
                    self._snapshot("placementrules", partition.name)
            poll.applications += listing.changed
            poll.listed |= listing.listed
            unmet += listing.unmet
        memo.ended = {partition.name: partition.ended for partition in self._partitions}
        memo.unmet = unmet if len(unmet) <= MOST_LOOKUPS else None

    def _snapshot(self, path: str, partition: str | None = None) -> bytes:
        if partition is None:
            body = self._snapshots[path] = self._connection.get(f"ws/v1/{path}")
        else:
            body = self._connection.get(f"{partition_path(partition)}/{path}")
            self._snapshots[f"partition/{partition}/{path}"] = body
        return body

    def _within(self, since: float, seconds: float) -> bool:
        """Not so if the clock was set back."""
        return 0 <= self._now - since < seconds


def _few(ids: set[str], partition: Partition) -> bool:
    """Whether asking for each costs less than the list."""
    active = partition.summary.applications.get("total", 0) - sum(partition.ended.values())
    return len(ids) <= min(active // APPLICATIONS_PER_LOOKUP, MOST_LOOKUPS) and all(map(ADDRESSABLE.fullmatch, ids))
