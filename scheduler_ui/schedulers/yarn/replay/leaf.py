"""A leaf queue, which chooses the application that gets its next containers."""

from bisect import insort
from math import ceil
from operator import attrgetter
from typing import TYPE_CHECKING

from scheduler_ui.schedulers.replay.packing import Packed
from scheduler_ui.schedulers.replay.rules import Obstacle
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue
from scheduler_ui.schedulers.yarn.replay.am_limits import AmLimits
from scheduler_ui.schedulers.yarn.replay.applications import Application
from scheduler_ui.schedulers.yarn.replay.calculator import memory_of
from scheduler_ui.schedulers.yarn.replay.nodes import Node
from scheduler_ui.schedulers.yarn.replay.queues import Parent, Queue
from scheduler_ui.schedulers.yarn.replay.users import UserLimits, Users

if TYPE_CHECKING:
    from scheduler_ui.schedulers.yarn.replay.ideal_shares import Claim
    from scheduler_ui.schedulers.yarn.replay.partition import Partition

FAIR_ORDER = attrgetter("memory", "run.serial")


class Leaf(Queue):
    """A leaf in one partition. It serves its applications in order, and passes over those at their user's limit."""

    def __init__(self, source: CSQueue, parent: Parent, partition: "Partition", elsewhere: list["Leaf"]) -> None:
        super().__init__(source, parent, partition)
        policy = source.values.get("ordering-policy") or ""
        self.is_fair = policy == "fair" or policy.endswith("FairOrderingPolicy")
        self.users: Users = elsewhere[0].users if elsewhere else Users(source)
        self.in_all_partitions = [self, *elsewhere]
        for other in elsewhere:
            other.in_all_partitions.append(self)
        self.user_limits = UserLimits(self.users, self.calculator)
        self.am_limits = AmLimits(self)
        self.active: dict[Application, None] = {}
        self.line: list[Application] = []  # The active applications that have pending containers, in order.
        self.asking_count = 0  # The applications that have pending containers, active or not.
        self.current_limit: Packed = 0  # What it could have grown to when it was last offered a node.
        self.claim: Claim | None = None  # What preemption last made of it. None once its use or its demand changes.

    def wake(self) -> None:
        self.claim = None
        super().wake()

    def read_size(self) -> None:
        super().read_size()
        self.claim = None
        self.user_limits.read_size(self.partition.tree, self.source, self.quota)
        self.current_limit = self.maximum
        self.am_limits.forget_limits()

    def update_current_limit(self) -> None:
        """Brings `current_limit` up to date if the leaf sleeps with pending containers.

        The scheduler offers such a leaf every node, though we spare ourselves that.
        """
        if self.asking_count and not self.is_awake:
            room = self.maximum - self.used
            for queue in self.path_to_root:
                room = self.calculator.smallest(room, queue.maximum - queue.used)
            self.current_limit = self.used + room

    # Requests

    def begin_asking(self, application: Application) -> None:
        application.is_asking = True
        self.asking_count += 1
        if application.user.active_applications:
            application.makes_user_active = True
            self.users.begin_asking(application.user)
            for leaf in self.in_all_partitions:
                leaf.claim = None
        if application.is_active:
            insort(self.line, application)
            self.wake()

    def end_asking(self, application: Application) -> None:
        application.is_asking = False
        self.claim = None
        self.asking_count -= 1
        if application.makes_user_active:
            application.makes_user_active = False
            self.users.end_asking(application.user)
        if application.is_active:
            self.line.remove(application)
        if not self.line and self.is_awake:
            self.sleep()
        self._wake_everywhere()

    def _wake_everywhere(self) -> None:
        """Wakes the queue in each partition where it has applications in line, whose users' limits may have risen."""
        for leaf in self.in_all_partitions:
            if leaf.line:
                leaf.wake()

    def activate(self, application: Application) -> None:
        application.is_active = True
        self.active[application] = None
        self.users.count_applications(application.user, active=1)
        if application.is_asking:
            insort(self.line, application)
            self.wake()

    def deactivate(self, application: Application) -> None:
        application.is_active = False
        del self.active[application]
        self.users.count_applications(application.user, runnable=-1, active=-1)
        self._wake_everywhere()

    # Containers

    def allocate(self, room: Packed, allowance: float) -> bool:
        room = self.calculator.smallest(room, self.maximum - self.used)
        if room:
            self.current_limit = self.used + room
        self.blocked_room = 0
        if self.is_fair:
            self.line.sort(key=FAIR_ORDER)
        stays_awake = False
        limit = self.user_limits.reachable_limit(self.used, self.line[0].user)
        for application in self.line:
            headroom = self.user_limits.headroom(application.user, limit)
            if headroom >= 0 and self._grow(application, room, headroom, allowance):
                return self.is_awake
            if application.reserved and self.move_reservations(application):
                return self.is_awake
            if application.reserved or (headroom >= 0 and self.calculator.fits(application.size, room)):
                stays_awake = True  # It waits for a node.
            elif headroom >= 0:  # It keeps its place in line, and the room that there is.
                self.blocked_room = room
                self.partition.short_of_room[self] = None
                stays_awake = stays_awake or not self._is_at_maximum(application.size)
                break
        if not stays_awake:
            self.sleep()
        return False

    def _is_at_maximum(self, size: Packed) -> bool:
        """Checks whether the leaf's own maximum leaves too little for a container, of every resource."""
        measure = self.calculator.measure
        return measure(self.maximum - self.used) < measure(size)

    def _grow(self, application: Application, room: Packed, headroom: float, allowance: float) -> bool:
        """Starts or reserves more containers for an application. Returns whether there was one."""
        if not self.calculator.fits(application.size, room):
            return False
        if self.is_fair and len(self.line) > 1:
            allowance = self._fair_allowance(application, allowance)
        size = application.size
        reserved_before = len(application.reserved)
        measured = self.calculator.measure(size)
        allowed = ceil(allowance / measured) if allowance > measured else 1
        wanted = min(application.request.pending - reserved_before, int(headroom / measured) + 1, allowed)
        count = self.calculator.count_fitting(size, room, wanted)
        if not count:
            return False
        started = self.nodes.take(application, count)
        reserved = len(application.reserved) - reserved_before
        if not (started or reserved):
            return False
        self._count_use(application, size * (len(started) + reserved))
        if started:
            self._start(application, started)
        return True

    def _fair_allowance(self, application: Application, allowance: float) -> float:
        """Returns what takes an application past the next in line, or its part of the allowance if that is more."""
        later = self.line[self.line.index(application) + 1 :]
        if not later:
            return allowance
        return min(allowance, max(later[0].memory - application.memory, allowance / (len(later) + 1)))

    def move_reservations(self, application: Application) -> bool:
        """Starts reserved containers on other nodes that have room. Returns whether there was one.

        That takes no more from the queues, so only a user who is far above its limit is refused.
        """
        if not self.nodes.find_room(application.size):
            return False
        limit = self.user_limits.reachable_limit(self.used, application.user)
        if -self.user_limits.headroom(application.user, limit) > self.calculator.measure(application.size):
            return False
        started = self.nodes.take_with_room(application.size, len(application.reserved))
        for node in application.reserved[: len(started)]:
            self.nodes.unreserve(node, application)
        self._start(application, started)
        return True

    def fulfil_reservation(self, application: Application, node: Node) -> None:
        node.free -= application.size
        self.nodes.unreserve(node, application)
        self._start(application, [node])

    def cancel_reservation(self, application: Application) -> None:
        self.nodes.unreserve(application.reserved[-1], application)
        self._count_use(application, -application.size)
        self.wake()

    def release(self, application: Application, size: Packed, nodes: list[Node]) -> None:
        self.update_current_limit()
        self.nodes.release(size, nodes)
        self._count_use(application, -size * len(nodes))
        if self.line:
            self.wake()

    def _start(self, application: Application, nodes: list[Node]) -> None:
        self.partition.simulation.start(application.request, nodes)
        if not application.request.pending:
            self.end_asking(application)

    def _count_use(self, application: Application, change: Packed) -> None:
        """Adds to what an application, its user and its queues use. A negative change takes away."""
        measure = self.calculator.measure
        for queue in self.path_to_root:
            queue.used += change
            queue.load = queue.empty_load + measure(queue.used) / queue.guaranteed_measure
        self.claim = None
        application.used += change
        application.memory = memory_of(application.used)
        self.user_limits.used[application.user] += change

    def find_obstacle(self, application: Application) -> Obstacle:
        """Returns why an active application's pending containers cannot start."""
        if not self.nodes.could_ever_fit(application.size):
            return Obstacle("too_large" if self.nodes.count else "no_nodes")
        limit = self.user_limits.reachable_limit(self.used, application.user)
        if self.user_limits.headroom(application.user, limit) < 0:
            return Obstacle("user_limit", self.source.path)
        first = next(each for each in self.line if self.user_limits.headroom(each.user, limit) >= 0)
        size = max(application.size, first.size, key=self.calculator.measure)  # The first in line holds up the others.
        for queue in reversed(self.path_to_root):  # A maximum that a queue only inherits is its ancestor's.
            is_below_cluster = queue.maximum != self.calculator.total
            if is_below_cluster and not self.calculator.fits(size, queue.maximum - queue.used):
                return Obstacle("queue_maximum", queue.source.path)
        return Obstacle("cluster_full")
