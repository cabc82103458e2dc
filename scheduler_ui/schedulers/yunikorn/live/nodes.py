"""A partition's nodes: rows, replies to serve, and how much room they have."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Raw, Struct

from scheduler_ui.schedulers.live import Node
from scheduler_ui.schedulers.resources import Resources, total
from scheduler_ui.schedulers.yunikorn.live import replies

# The list repeats every pod. Stored in pieces, it is served in little memory, and one node is found quickly.
PIECES = 64
BUCKETS = 10


class Room(Struct):
    """Enough to tell whether a pod fits on some node, yet small: nodes that another outdoes are left out."""

    sizes: list[Resources] = []
    gaps: list[Resources] = []  # What schedulable nodes have free.
    free: Resources = {}  # The sum over all schedulable nodes.

    @classmethod
    def of(cls, nodes: Sequence[replies.Node]) -> "Room":
        gaps = [{name: max(free, 0) for name, free in node.available.items()} for node in nodes if node.schedulable]
        return cls(_largest(node.capacity for node in nodes), _largest(gaps), total(gaps))


def lacking(asked: Resources, offered: Resources) -> Resources:
    """Unlike a limit, a node has none of a resource that it does not name."""
    return {name: amount - offered.get(name, 0) for name, amount in asked.items() if amount > offered.get(name, 0)}


def _largest(candidates: Iterable[Resources]) -> list[Resources]:
    kept: list[Resources] = []
    for candidate in sorted(candidates, key=lambda amounts: (sum(amounts.values()), *amounts.items()), reverse=True):
        if all(lacking(candidate, other) for other in kept):
            kept.append(candidate)
    return kept


def piece_path(partition: str, piece: int) -> str:
    return f"partition/{partition}/nodes/{piece}"


def piece_of(node_id: str) -> int:
    return zlib.crc32(node_id.encode()) % PIECES


def pieces(partition: str, nodes: Iterable[tuple[replies.Node, Raw]]) -> dict[str, bytes]:
    """Snapshots of documents joined by commas. Empty ones too, to replace those of nodes that have left."""
    documents: list[list[Raw]] = [[] for _ in range(PIECES)]
    for node, document in nodes:
        documents[piece_of(node.id)].append(document)
    return {piece_path(partition, piece): b",".join(members) for piece, members in enumerate(documents)}


def row(partition: str, node: replies.Node) -> Node:
    """Use includes the pods of other schedulers."""
    used = {name: amount - node.available.get(name, 0) for name, amount in node.capacity.items()}
    state = "schedulable" if node.schedulable else "unschedulable"
    return Node(node.id, partition, state, node.capacity, used, len(node.allocations), node.rack_name)


def utilization(partition: replies.Partition, nodes: Iterable[replies.Node]) -> dict[str, Any]:
    """An entry of `scheduler/node-utilizations`, which YuniKorn itself fails to give once a node is over 100%."""
    names: dict[str, list[list[str]]] = defaultdict(lambda: [[] for _ in range(BUCKETS)])
    for node in nodes:
        for resource in node.capacity:
            percent = min(max(node.utilized.get(resource, 0), 1), 100)
            names[resource][(percent - 1) // 10].append(node.id)
    utilizations = [
        {"type": resource, "utilization": [_bucket(index, ids) for index, ids in enumerate(buckets)]}
        for resource, buckets in names.items()
    ]
    entry: dict[str, Any] = {"clusterId": partition.cluster_id, "partition": partition.name}
    return entry | ({"utilizations": utilizations} if utilizations else {})


def _bucket(index: int, ids: list[str]) -> dict[str, Any]:
    members = {"numOfNodes": len(ids), "nodeNames": ids} if ids else {}
    return {"bucketName": f"{index * 10}-{index * 10 + 10}%", **members}
