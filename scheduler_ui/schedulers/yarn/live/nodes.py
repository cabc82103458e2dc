"""Describes a cluster's nodes, and works out how much room a partition has on them."""

import functools
from collections.abc import Sequence

from scheduler_ui.schedulers.lenient_json import decode_record
from scheduler_ui.schedulers.live import Node
from scheduler_ui.schedulers.resources import Resources, excess, total
from scheduler_ui.schedulers.yarn.live.replies import NodeInfo, node_documents

SCHEDULED_STATES = ("RUNNING", "DECOMMISSIONING")

ContainerSize = tuple[tuple[str, int], ...]  # The items of a `Resources`, so that it can be a cache key.


def describe_nodes(body: bytes) -> list[Node]:
    """Returns the nodes in a reply to `nodes`."""
    infos = (decode_record(document, NodeInfo) for document in node_documents(body))
    return [_describe_node(info) for info in infos if info.id]


def _describe_node(info: NodeInfo) -> Node:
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


class NodeRoom:
    """The room on one partition's nodes. A node with less than the minimum allocation free counts as full."""

    def __init__(self, nodes: Sequence[Node], minimum_allocation: Resources) -> None:
        capacities = [node.capacity for node in nodes]
        gaps = [gap for gap in map(_free_on, nodes) if not excess(minimum_allocation, gap)]
        self.size = total(capacities)
        self.free = dict.fromkeys(self.size, 0) | total(gaps)
        # Both take a `ContainerSize`. They are cached because many applications ask for the same size.
        self.shortfall_when_empty = functools.cache(functools.partial(_smallest_shortfall, capacities))
        self.shortfall_now = functools.cache(functools.partial(_smallest_shortfall, gaps))


def _free_on(node: Node) -> Resources:
    return {name: size - node.used.get(name, 0) for name, size in node.capacity.items()}


def _smallest_shortfall(offers: Sequence[Resources], size: ContainerSize) -> Resources:
    """Returns what the best of the nodes' offers lacks for a container of this size, or {} if one can hold it."""
    asked = dict(size)
    shortfalls = []
    for offer in offers:
        shortfall = excess(asked, offer)
        if not shortfall:
            return {}
        shortfalls.append(shortfall)
    return min(shortfalls, key=lambda lacking: sum(lacking[name] / asked[name] for name in lacking), default=asked)
