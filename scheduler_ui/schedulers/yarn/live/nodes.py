"""A cluster's nodes, and what room a partition has on them."""

import functools
from collections.abc import Sequence

from scheduler_ui.schedulers.live import Node
from scheduler_ui.schedulers.resources import Resources, excess, total
from scheduler_ui.schedulers.yarn.live.replies import NodeInfo, node_documents, record

SCHEDULED_STATES = ("RUNNING", "DECOMMISSIONING")

Shape = tuple[tuple[str, int], ...]  # Resources, as a key.


def describe_nodes(body: bytes) -> list[Node]:
    return [_node(info) for document in node_documents(body) if (info := record(document, NodeInfo)).id]


def _node(info: NodeInfo) -> Node:
    used = info.used_resource.amounts()
    return Node(
        id=info.id,
        partition=next(iter(info.node_labels), ""),
        state=info.state,
        capacity=total([used, info.available_resource.amounts()]),
        used=used,
        containers=info.num_containers,
        rack=info.rack,
    )


class Partition:
    """`smallest` is the minimum allocation: a node with less free counts as full."""

    def __init__(self, nodes: Sequence[Node], smallest: Resources) -> None:
        self.size = total(node.capacity for node in nodes)
        rooms = [{name: size - node.used.get(name, 0) for name, size in node.capacity.items()} for node in nodes]
        rooms = [room for room in rooms if not excess(smallest, room)]
        self.free = dict.fromkeys(self.size, 0) | total(rooms)
        self.short_when_empty = functools.cache(functools.partial(_least_short, [node.capacity for node in nodes]))
        self.short_now = functools.cache(functools.partial(_least_short, rooms))


def _least_short(rooms: Sequence[Resources], ask: Shape) -> Resources:
    """What the nearest of `rooms` lacks for this container: nothing, if one can hold it."""
    asked = dict(ask)
    shortfalls = []
    for room in rooms:
        if not (shortfall := excess(asked, room)):
            return {}
        shortfalls.append(shortfall)
    return min(shortfalls, key=lambda short: sum(short[name] / asked[name] for name in short), default=asked)
