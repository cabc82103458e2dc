"""The nodes of one partition, which take turns to send a heartbeat and so to take a container."""

from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING

from scheduler_ui.schedulers.replay.packing import Packed
from scheduler_ui.schedulers.yarn.replay.calculator import Calculator

if TYPE_CHECKING:
    from scheduler_ui.schedulers.yarn.replay.applications import Application


@dataclass(slots=True, eq=False)
class Node:
    """A NodeManager. It is open if it is not reserved and has room for the smallest container."""

    capacity: Packed
    free: Packed
    is_open: bool = False
    reserved_by: "Application | None" = None


class Nodes:
    """Gives out the room on a partition's nodes. A node with too little room is reserved until it has enough."""

    def __init__(self, capacities: list[Packed], calculator: Calculator) -> None:
        self.fits = calculator.fits
        self.min_allocation = calculator.min_allocation
        self.count = len(capacities)
        self.kinds = set(capacities)
        self.open: deque[Node] = deque()  # In the order of their next heartbeats.
        self.reserved_and_freed: list[Node] = []  # Reserved nodes on which a container has ended.
        self.reserving: dict[Packed, dict[Application, None]] = {}  # Those that have reservations, by their size.
        # A search that has failed need only look at the nodes that have gained room since.
        self.gained_room: list[Node] = []
        self.failed_searches: dict[Packed, int] = {}  # For each size, how long that list was at the time.
        for capacity in capacities:
            self.reopen(Node(capacity, capacity))

    def take(self, application: "Application", count: int) -> list[Node]:
        """Gives an application the next `count` nodes that can serve it, one container or one reservation each.

        Returns the nodes on which a container starts. Those that are reserved join `application.reserved`.
        """
        fits = self.fits
        open_nodes = self.open
        size = application.size
        started = []
        passed_over = 0
        while count and passed_over < len(open_nodes):
            node = open_nodes.popleft()
            if fits(size, node.free):
                node.free -= size
                started.append(node)
                if fits(self.min_allocation, node.free):
                    open_nodes.append(node)
                else:
                    node.is_open = False
            elif fits(size, node.capacity):
                self._reserve(node, application)
            else:
                open_nodes.append(node)
                passed_over += 1
                continue
            count -= 1
            passed_over = 0
        return started

    def take_with_room(self, size: Packed, count: int) -> list[Node]:
        """Starts up to `count` containers on the open nodes that have room, and reserves none."""
        started: list[Node] = []
        while len(started) < count:
            node = self.find_room(size)
            if not node:
                break
            node.free -= size
            started.append(node)
            self.open.remove(node)
            node.is_open = self.fits(self.min_allocation, node.free)
            if node.is_open:
                self.open.append(node)
        return started

    def release(self, size: Packed, nodes: list[Node]) -> None:
        for node in nodes:
            node.free += size
            if node.reserved_by:
                self.reserved_and_freed.append(node)
            elif not node.is_open:
                node.is_open = True
                self.open.append(node)
        self._note_gains(nodes)

    def unreserve(self, node: Node, application: "Application") -> None:
        node.reserved_by = None
        application.reserved.remove(node)
        if not application.reserved:
            del self.reserving[application.size][application]
            if not self.reserving[application.size]:
                del self.reserving[application.size]
        self.reopen(node)

    def reopen(self, node: Node) -> None:
        if self.fits(self.min_allocation, node.free):
            node.is_open = True
            self.open.append(node)
            self._note_gains([node])

    def find_room(self, size: Packed) -> Node | None:
        """Returns an open node that has room for a container of this size, if there is one."""
        searched = self.failed_searches.get(size)
        for node in self.open if searched is None else self.gained_room[searched:]:
            if node.is_open and self.fits(size, node.free):
                return node
        self.failed_searches[size] = len(self.gained_room)
        return None

    def find_movable(self) -> list["Application"]:
        """Returns the applications that have reserved one node, and would fit another."""
        movable: list[Application] = []
        for size, applications in self.reserving.items():
            if self.find_room(size):
                movable += applications
        return movable

    def could_ever_fit(self, size: Packed) -> bool:
        return any(self.fits(size, capacity) for capacity in self.kinds)

    def _reserve(self, node: Node, application: "Application") -> None:
        node.is_open = False
        node.reserved_by = application
        application.reserved.append(node)
        self.reserving.setdefault(application.size, {})[application] = None

    def _note_gains(self, nodes: list[Node]) -> None:
        if self.failed_searches:
            self.gained_room += nodes
            if len(self.gained_room) > self.count:
                self.gained_room.clear()
                self.failed_searches.clear()
