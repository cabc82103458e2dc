"""The queues of one partition, and the order in which they get containers.

The scheduler sorts the queues again for every container. We give a queue a run of containers instead, which is no
longer than what it is sure to get one by one. That bound is its `allowance`, in the calculator's measure.
"""

from abc import ABC, abstractmethod
from bisect import insort
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from scheduler_ui.schedulers.replay.packing import Packed
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue

if TYPE_CHECKING:
    from scheduler_ui.schedulers.yarn.replay.partition import Partition

NO_GUARANTEE = 1e6  # The load of an empty queue that has no guarantee, and so comes after all that have one.
TIE_BREAK = 1e-9  # Of queues that are equally full, the larger one comes first.


class Queue(ABC):
    """A queue in one partition.

    A queue sleeps while only a change inside it could let it take a container, and its parent then leaves it alone.
    """

    def __init__(self, source: CSQueue, parent: "Parent | None", partition: "Partition") -> None:
        self.source = source
        self.parent = parent
        self.partition = partition
        self.calculator = partition.calculator
        self.nodes = partition.nodes
        self.path_to_root: list[Queue] = [self, *parent.path_to_root] if parent else [self]
        disables_preemption = source.values.get("disable_preemption")
        inherited = parent.is_preemptable if parent else True
        self.is_preemptable: bool = inherited if disables_preemption is None else not disables_preemption
        self.priority: int = source.values.get("priority") or 0
        self.quota = partition.tree.quota(source, partition.label)
        self.guaranteed: Packed = 0
        self.maximum: Packed = 0
        self.guaranteed_measure = 0.0  # In the calculator's measure. Without one, the whole partition.
        self.empty_load = 0.0
        self.load = 0.0  # What it uses, as a fraction of its guarantee.
        self.used: Packed = 0  # With reservations.
        self.is_awake = False
        self.blocked_room: Packed = 0  # The room that it keeps from later queues, for a container that needs more.

    def read_size(self) -> None:
        """Takes the queue's guarantee and maximum from the engine."""
        calculator = self.calculator
        quota = self.quota
        self.guaranteed = calculator.pack(quota.effective_min)
        maximum = calculator.pack(quota.effective_max)
        self.maximum = maximum + self.used - calculator.smallest(maximum, self.used)  # It keeps what it has.
        whole = max(calculator.measure(calculator.total), 1)
        if quota.absolute_capacity > 0:
            self.guaranteed_measure = max(calculator.measure(self.guaranteed), calculator.minimum_memory)
            self.empty_load = -TIE_BREAK * self.guaranteed_measure / whole
        else:
            self.guaranteed_measure = whole
            self.empty_load = NO_GUARANTEE
        self.load = self.empty_load + calculator.measure(self.used) / self.guaranteed_measure

    def wake(self) -> None:
        for queue in self.path_to_root:
            if queue.is_awake:
                return
            queue.is_awake = True
            if queue.parent:
                queue.parent.awake_children.append(queue)

    def sleep(self) -> None:
        """Puts the queue to sleep, with each ancestor that then has no child awake."""
        self.is_awake = False
        if self.parent:
            self.parent.awake_children.remove(self)
            if not self.parent.awake_children:
                self.parent.sleep()

    @abstractmethod
    def allocate(self, room: Packed, allowance: float) -> bool:
        """Starts or reserves containers within the room that its ancestors leave. Returns whether it may want more.

        The last container may pass the allowance.
        """


class Parent(Queue):
    """A parent queue, which serves first the child that uses the least of its guarantee."""

    def __init__(self, source: CSQueue, parent: "Parent | None", partition: "Partition") -> None:
        super().__init__(source, parent, partition)
        self.children: list[Queue] = []  # Those that have had an application.
        self.awake_children: list[Queue] = []
        inherited = parent.respects_priority if parent else False
        policy = source.values.get("ordering-policy")
        self.respects_priority: bool = policy == "priority-utilization" if policy else inherited
        self.order: Any = _order_by_priority if self.respects_priority else attrgetter("load")

    def allocate(self, room: Packed, allowance: float) -> bool:
        calculator = self.calculator
        room = calculator.smallest(room, self.maximum - self.used)
        self.blocked_room = 0
        if len(self.awake_children) == 1:
            child = self.awake_children[0]
            wants_more = child.allocate(room, allowance)
            self.blocked_room = child.blocked_room
            return wants_more

        self.awake_children.sort(key=self.order)
        line = self.awake_children.copy()
        guarantees = sum(map(attrgetter("guaranteed_measure"), line))
        allowance = min(allowance, calculator.measure(self.maximum) - calculator.measure(self.used))
        while line and self.nodes.open and calculator.fits(calculator.min_allocation, room):
            child = line.pop(0)
            used_before = self.used
            wants_more = child.allocate(room, self._allowance_of(child, line, allowance, guarantees))
            taken = self.used - used_before
            room -= taken
            if wants_more:
                insort(line, child, key=self.order)
            else:
                guarantees -= child.guaranteed_measure
                room -= child.blocked_room
                self.blocked_room += child.blocked_room
            allowance -= calculator.measure(taken)
            if taken and allowance <= 0:
                return self.is_awake
        return False

    def _allowance_of(self, child: Queue, others: list[Queue], allowance: float, guarantees: float) -> float:
        """Returns how much the first child in line is sure to get.

        That is what it takes to pass the second, or its part of all there is if that is more.
        """
        if not others:
            return allowance
        if self.respects_priority:
            return 0
        until_second = (others[0].load - child.load) * child.guaranteed_measure
        return min(allowance, max(until_second, allowance * child.guaranteed_measure / guarantees))


def _order_by_priority(queue: Queue) -> tuple[bool, bool, int, float]:
    """Orders queues by priority, but those below their guarantee before the others."""
    has_no_guarantee = queue.empty_load == NO_GUARANTEE
    return has_no_guarantee, queue.load >= 1 - TIE_BREAK, -queue.priority, queue.load
