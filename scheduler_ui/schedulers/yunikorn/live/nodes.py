"""Describes a partition's nodes, works out how much room they have, and prepares the replies about them."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Raw, Struct

from scheduler_ui.schedulers.lenient_json import decode_record
from scheduler_ui.schedulers.live import Node, Snapshot
from scheduler_ui.schedulers.resources import Resources, total
from scheduler_ui.schedulers.yunikorn.live import replies

# The node list repeats every pod. Stored in shards, it is served in little memory, and one node is found quickly.
SHARDS = 64
UTILIZATION_BUCKETS = 10

Record = tuple[replies.Node, Raw]


class ReservedNode(Struct):
    """A schedulable node that is kept for one pod, and takes no other until that has its place."""

    id: str
    gap: Resources
    allocation_key: str


class NodeRoom(Struct):
    """The room on a partition's nodes. To keep it small, a node is left out if another has as much of everything."""

    sizes: list[Resources] = []
    gaps: list[Resources] = []  # What schedulable nodes have free.
    free: Resources = {}  # The sum over all schedulable nodes.
    unreserved_gaps: list[Resources] = []
    reserved: list[ReservedNode] = []


def decode_nodes(body: bytes) -> list[Record]:
    """Returns each node in a reply to `nodes` once, with its JSON."""
    by_id = {}
    for document in replies.list_documents(body):
        node = decode_record(document, replies.Node)
        if node.id:
            by_id[node.id] = (node, document)
    return list(by_id.values())


def describe_node(partition: str, node: replies.Node) -> Node:
    """Returns the row to store. Its use includes the pods of other schedulers."""
    used = {name: amount - node.available.get(name, 0) for name, amount in node.capacity.items()}
    state = "schedulable" if node.schedulable else "unschedulable"
    return Node(node.id, partition, state, node.capacity, used, len(node.allocations), node.rack_name)


def measure_room(nodes: Sequence[replies.Node]) -> NodeRoom:
    schedulable = [node for node in nodes if node.schedulable]
    return NodeRoom(
        sizes=_keep_largest(node.capacity for node in nodes),
        gaps=_keep_largest(map(_gap_of, schedulable)),
        free=total(map(_gap_of, schedulable)),
        unreserved_gaps=_keep_largest(_gap_of(node) for node in schedulable if not node.reservations),
        reserved=[
            ReservedNode(node.id, _gap_of(node), min(node.reservations)) for node in schedulable if node.reservations
        ],
    )


def _gap_of(node: replies.Node) -> Resources:
    return {name: max(free, 0) for name, free in node.available.items()}


def fits_in(asked: Resources, offered: Resources) -> bool:
    """Returns whether `offered` has all of `asked`. Unlike a limit, a node has none of a resource that it omits."""
    return all(amount <= offered.get(name, 0) for name, amount in asked.items())


def _keep_largest(candidates: Iterable[Resources]) -> list[Resources]:
    """Returns the candidates that fit in no other."""
    kept: list[Resources] = []
    for candidate in sorted(candidates, key=lambda amounts: (sum(amounts.values()), *amounts.items()), reverse=True):
        if not any(fits_in(candidate, other) for other in kept):
            kept.append(candidate)
    return kept


def shard_path(partition: str, shard: int) -> str:
    """Returns the path of the snapshot that holds one shard of the node list."""
    return f"partition/{partition}/nodes/{shard}"


def shard_of(node_id: str) -> int:
    return zlib.crc32(node_id.encode()) % SHARDS


def split_into_shards(partition: str, nodes: Iterable[Record]) -> dict[str, Snapshot]:
    """Returns the nodes' JSON as snapshots, joined by commas. Empty shards are included, to clear nodes that left."""
    shards: list[list[Raw]] = [[] for _ in range(SHARDS)]
    for node, document in nodes:
        shards[shard_of(node.id)].append(document)
    bodies = map(b",".join, shards)
    return {shard_path(partition, shard): Snapshot.of(body) for shard, body in enumerate(bodies)}


def describe_utilization(partition: replies.Partition, nodes: Iterable[replies.Node]) -> dict[str, Any]:
    """Builds the partition's entry of `scheduler/node-utilizations`, which YuniKorn cannot once a node is over 100%."""
    node_ids: dict[str, list[list[str]]] = defaultdict(lambda: [[] for _ in range(UTILIZATION_BUCKETS)])
    for node in nodes:
        for resource in node.capacity:
            percent = min(max(node.utilized.get(resource, 0), 1), 100)
            node_ids[resource][(percent - 1) // 10].append(node.id)
    entry: dict[str, Any] = {"clusterId": partition.cluster_id, "partition": partition.name}
    for resource, buckets in node_ids.items():
        utilization = [_describe_bucket(index, ids) for index, ids in enumerate(buckets)]
        entry.setdefault("utilizations", []).append({"type": resource, "utilization": utilization})
    return entry


def _describe_bucket(index: int, ids: list[str]) -> dict[str, Any]:
    members = {"numOfNodes": len(ids), "nodeNames": ids} if ids else {}
    return {"bucketName": f"{index * 10}-{index * 10 + 10}%", **members}
