"""The nodes of a partition in a replay, in the order in which the node sorting policy tries them."""

from bisect import bisect_left, insort
from functools import lru_cache

from scheduler_ui.schedulers.replay.packing import Packed, Packing
from scheduler_ui.schedulers.replay.workload import MAX_NODES, NodeGroup
from scheduler_ui.schedulers.resources import Resources, total
from scheduler_ui.schedulers.yunikorn.config.configuration import NodeSortPolicy
from scheduler_ui.schedulers.yunikorn.replay.pods import Pods, Reservation

DEFAULT_WEIGHTS = {"memory": 1.0, "vcore": 1.0}
CACHE_SIZE = 20_000


class NodeKind:
    """What nodes of one size have in common."""

    def __init__(self, resources: Resources, policy: NodeSortPolicy, packing: Packing, smallest: Packed) -> None:
        self.resources = resources
        self.capacity = packing.pack(resources)
        self.smallest = smallest
        self.packing = packing
        self.is_binpacking = policy.type == "binpacking"
        weights = policy.resourceweights or DEFAULT_WEIGHTS
        self.weights = {name: weight for name, weight in weights.items() if weight > 0 and resources.get(name)}
        self.rank = lru_cache(CACHE_SIZE)(self._rank)

    def _rank(self, free: Packed) -> int:
        """Returns the policy's score for a node with this much free, scaled so that the node's index can be added."""
        amounts = self.packing.unpack(free)
        usage = sum((1 - amounts[name] / self.resources[name]) * weight for name, weight in self.weights.items())
        usage /= sum(self.weights.values()) or 1
        score = max(1 - usage if self.is_binpacking else usage, 0)
        if self.is_binpacking and not self.packing.fits(self.smallest, free):
            score -= 2  # Bin packing tries full nodes first. With ranks below zero, a search can skip them all.
        return int(score * 2**56) * MAX_NODES


class Node:
    """A node, with its room and its pods."""

    __slots__ = ("free", "index", "kind", "rank", "reservation", "running")

    def __init__(self, index: int, kind: NodeKind) -> None:
        self.index = index
        self.kind = kind
        self.free = kind.capacity
        self.rank = kind.rank(self.free) + index  # The lowest is tried first. Out of date while it is reserved.
        self.reservation: Reservation | None = None
        self.running: dict[Pods, int] = {}  # How many pods of each request it has.


class Nodes:
    """The nodes of one partition. Those that are not reserved are called open. No pod is below `smallest`."""

    def __init__(self, groups: list[NodeGroup], policy: NodeSortPolicy, packing: Packing, smallest: Packed) -> None:
        self.packing = packing
        self.is_binpacking = policy.type == "binpacking"
        self.all: list[Node] = []
        self.kinds: dict[Packed, NodeKind] = {}
        for group in groups:
            for _ in range(group.count):
                capacity = packing.pack(group.resources)
                if capacity not in self.kinds:
                    self.kinds[capacity] = NodeKind(group.resources, policy, packing, smallest)
                self.all.append(Node(len(self.all), self.kinds[capacity]))
        self.size = total(node.kind.resources for node in self.all)
        self.open_ranks = sorted(node.rank for node in self.all)  # A rank holds its node's index.
        self.unfitting: set[Packed] = set()  # Sizes that fit no open node, as found since one last gained room.
        self.freed_holders: dict[Pods, None] = {}  # The pods that have `freed_nodes`.
        self.surplus = lru_cache(CACHE_SIZE)(self._surplus)
        self.could_ever_fit = lru_cache(CACHE_SIZE)(self._could_ever_fit)

    def open_nodes(self) -> list[Node]:
        return [self.all[rank % MAX_NODES] for rank in self.open_ranks]

    def place(self, pods: Pods, count: int) -> list[Node]:
        """Puts up to `count` pods on open nodes, each on the first that has room. Returns the node of each."""
        ranks = self.open_ranks
        nodes = self.all
        size = pods.size
        guards = self.packing.guards
        margin = guards - size  # `Packing.fits` is written out here, as a replay spends much of its time in this loop.
        placed = []
        position = bisect_left(ranks, 0)
        while count and position < len(ranks):
            node = nodes[ranks[position] % MAX_NODES]
            if (node.free + margin) & guards != guards:
                position += 1
                continue
            del ranks[position]
            node.free -= size
            node.running[pods] = node.running.get(pods, 0) + 1
            node.rank = node.kind.rank(node.free) + node.index
            new_position = bisect_left(ranks, node.rank)
            ranks.insert(new_position, node.rank)
            if new_position < position:  # Bin packing moves it forward, past nodes that have no room.
                position = new_position if (node.free + margin) & guards == guards else position + 1
            placed.append(node)
            count -= 1
        if count:
            self.unfitting.add(size)
        return placed

    def place_on_reserved(self, pods: Pods, nodes: list[Node]) -> None:
        for node in nodes:
            node.free -= pods.size
            node.running[pods] = node.running.get(pods, 0) + 1

    def has_room(self, size: Packed) -> bool:
        """Checks whether some open node has room for a pod of this size."""
        if size in self.unfitting:
            return False
        guards = self.packing.guards
        margin = guards - size
        for rank in reversed(self.open_ranks) if self.is_binpacking else self.open_ranks:  # The emptiest first.
            if (self.all[rank % MAX_NODES].free + margin) & guards == guards:
                return True
        self.unfitting.add(size)
        return False

    def release(self, pods: Pods, nodes: list[Node]) -> None:
        """Takes one of the pods off each of the nodes."""
        ranks = self.open_ranks
        size = pods.size
        for node in nodes:
            node.free += size
            node.running[pods] -= 1
            if not node.running[pods]:
                del node.running[pods]
            if node.reservation is None:
                self.unfitting.clear()
                del ranks[bisect_left(ranks, node.rank)]
                node.rank = node.kind.rank(node.free) + node.index
                insort(ranks, node.rank)
            else:
                holder = node.reservation.pods
                if self.packing.fits(holder.size, node.free) and not self.packing.fits(holder.size + size, node.free):
                    self.note_freed(holder, node)

    def note_freed(self, holder: Pods, node: Node) -> None:
        """Notes that a reserved node has room for its pod."""
        holder.freed_nodes.append(node)
        self.freed_holders[holder] = None

    def choose_to_reserve(self, size: Packed, count: int) -> list[Node]:
        """Returns the open nodes that `count` pods would reserve, which are those with the least to spare."""
        nodes = self.open_nodes()
        if len(self.kinds) > 1:
            nodes = [node for node in nodes if self.packing.fits(size, node.kind.capacity)]
        if len(nodes) > count:
            nodes.sort(key=lambda node: self.surplus(size, node.free))
        return nodes[:count]

    def reserve(self, reservation: Reservation) -> None:
        node = reservation.node
        node.reservation = reservation
        del self.open_ranks[bisect_left(self.open_ranks, node.rank)]

    def reopen(self, node: Node) -> None:
        node.reservation = None
        if self.unfitting:
            self.unfitting = {size for size in self.unfitting if not self.packing.fits(size, node.free)}
        node.rank = node.kind.rank(node.free) + node.index
        insort(self.open_ranks, node.rank)

    def _could_ever_fit(self, size: Packed) -> bool:
        return any(self.packing.fits(size, capacity) for capacity in self.kinds)

    def _surplus(self, size: Packed, free: Packed) -> float:
        """Returns the fraction of each free resource that a pod would leave unused, added up."""
        asked = self.packing.unpack(size)
        amounts = self.packing.unpack(free)
        return sum((amount - asked[name]) / amount for name, amount in amounts.items() if amount > asked[name])
