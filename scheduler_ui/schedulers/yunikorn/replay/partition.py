"""The scheduling passes of one partition in a replay.

YuniKorn first serves the pods that have reserved a node, and then the others. It takes the queues and applications in
order, and sorts them again after each pod. A pod that does not fit is skipped, and holds up nobody.
"""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import repeat

from scheduler_ui.schedulers.replay.packing import Packed, Packing
from scheduler_ui.schedulers.replay.simulation import Simulation
from scheduler_ui.schedulers.yunikorn.replay.backlog import Backlogs
from scheduler_ui.schedulers.yunikorn.replay.limits import Limit
from scheduler_ui.schedulers.yunikorn.replay.nodes import Node, Nodes
from scheduler_ui.schedulers.yunikorn.replay.order import BY_AGE, Order
from scheduler_ui.schedulers.yunikorn.replay.pods import Application, Pods
from scheduler_ui.schedulers.yunikorn.replay.queues import Queue
from scheduler_ui.schedulers.yunikorn.replay.reservations import Reservations

SECONDS_BEFORE_RESERVING = 2
TURNS_TO_RESERVE_ALL = 10
AMPLE = 4  # Under a limit with room for so many times what pods take, it hardly matters who goes first.
# With fewer nodes, the one that a pod lands on can change much, so pods always start in their exact order.
MANY_NODES = 64


class Partition:
    """A partition's queues, nodes and pending pods."""

    def __init__(self, root: Queue, nodes: Nodes, packing: Packing, simulation: Simulation) -> None:
        self.root = root
        self.nodes = nodes
        self.packing = packing
        self.simulation = simulation
        self.order = Order(simulation.random)
        self.reservations = Reservations(nodes, packing)
        self.backlogs = Backlogs()
        self.ready: set[Pods] = set()  # The pending pods that no limit holds, other than the partition's size.
        self.running: dict[Pods, None] = {}  # In the order in which they last started one.
        self.full_parents: dict[Limit, None] = {}  # The maxima of parent queues that hold pods.
        # So many pods may start in a row, whatever the order. On a large cluster, that hardly moves a share.
        self.shortest_run = 1 + len(nodes.all) // MANY_NODES
        self.next_timer: int | None = None
        self.has_new_candidates = False  # Whether pods have come out of a backlog during a pass.

    # What changes between passes

    def ask(self, pods: Pods, count: int) -> None:
        was_pending = pods.unreserved or pods.reservations
        if not pods.unreserved:
            self.reservations.unreserved.add(pods)
        pods.unreserved.extend(repeat(self.simulation.now, count))
        if not was_pending and (pods.application.has_started or self.backlogs.enter(pods)):
            self._add(pods)

    def release(self, pods: Pods, nodes: list[Node]) -> None:
        self.nodes.release(pods, nodes)
        if not pods.request.running:
            del self.running[pods]
        self._use(pods, -pods.size * len(nodes))
        for limit in pods.application.limits:
            if limit.waiting_for_room:
                limit.wake_for_room()
        pods.application.leaf.wake_for_guarantee()

    def finish(self, application: Application) -> None:
        if not application.has_started:  # It never asked for a pod.
            return
        master = application.run.master
        if master and master.pending:  # It was preempted, and the tasks ended before it was back.
            self._withdraw(master.state)
        for limit in application.limits:
            limit.applications -= 1
            limit.wake_for_slot()

    def _add(self, pods: Pods) -> None:
        self.ready.add(pods)
        self.order.add(pods)

    def _withdraw(self, pods: Pods) -> None:
        for node in list(pods.reservations):
            self.reservations.remove(node)
        pods.unreserved.clear()
        self.reservations.unreserved.discard(pods)
        self.ready.discard(pods)
        self.order.remove(pods)

    # The passes

    def schedule(self) -> None:
        """Starts and reserves until nothing more can, and sets `next_timer`."""
        self.next_timer = None
        reservations = self.reservations
        now = self.simulation.now
        while True:
            self.has_new_candidates = False
            if reservations.by_node:
                reservations.drop_timed_out(now)
                self._serve_reserved()
            if self.ready and self.nodes.open_ranks:
                self._serve_unreserved()
            has_dropped = reservations.by_node and reservations.drop_timed_out(now)
            if not has_dropped and not self.has_new_candidates:
                break
        if reservations.by_node:
            self.set_timer(reservations.next_timeout)

    def set_timer(self, moment: int) -> None:
        if moment > self.simulation.now and (self.next_timer is None or moment < self.next_timer):
            self.next_timer = moment

    def _serve_reserved(self) -> None:
        """Starts pods that have a reservation, on their own node or on any open one."""
        nodes = self.nodes
        for pods in list(nodes.freed_holders):
            if pods in self.ready and self._is_far_from_limits(pods, len(pods.freed_nodes)):
                self._start_reserved(pods, len(pods.freed_nodes))  # They take nothing that others could have.
        while candidates := self._find_holders_with_room():
            if len(candidates) > 1:
                pods = self.order.first_with_reservation(candidates)
                count = self._count_allowed(pods, self.shortest_run)
            else:
                pods = candidates.pop()
                count = self._count_allowed(pods, len(pods.freed_nodes or pods.reservations))
            if count:
                self._start_reserved(pods, count)

    def _find_holders_with_room(self) -> set[Pods]:
        holders = self.reservations.holders.select(self.nodes.has_room) if self.nodes.open_ranks else set()
        holders.update(self.nodes.freed_holders)
        return holders & self.ready

    def _start_reserved(self, pods: Pods, count: int) -> None:
        """Starts up to `count` pods, on their own nodes if any have room, and ends as many reservations."""
        if pods.freed_nodes:
            placed = self._draw(pods.freed_nodes, min(count, len(pods.freed_nodes)))
            self.nodes.place_on_reserved(pods, placed)
            given_up = placed
        else:
            placed = self.nodes.place(pods, min(count, len(pods.reservations)))
            given_up = self._draw(pods.reservations, len(placed))
        for node in given_up:
            pods.newest_created = self.reservations.remove(node).pod_created
        self._start(pods, placed)

    def _draw(self, nodes: Iterable[Node], count: int) -> list[Node]:
        """Returns some of the nodes by chance, as the scheduler takes reservations in no particular order."""
        drawn = list(nodes)
        if count == len(drawn):
            return drawn
        random = self.simulation.random
        return [drawn.pop(int(random.random() * len(drawn))) for _ in range(count)]

    def _is_far_from_limits(self, pods: Pods, count: int) -> bool:
        """Checks that the limits, other than the partition's size, leave room for others once the pods have started."""
        application = pods.application
        ample = pods.size * count * AMPLE
        for limit in application.limits:
            if limit is not self.root.limit and not self.packing.fits(ample, limit.room):
                return False
        return not application.slots_needed

    def _serve_unreserved(self) -> None:
        """Starts pods on open nodes. Those that the cluster has room for, but no single node, reserve one."""
        fits = self.packing.fits
        cluster = self.root.limit
        candidates = self._find_unreserved_with_room() & self.ready
        while candidates and self.nodes.open_ranks:
            pods = self.order.first(candidates)
            if not fits(pods.size, cluster.room):
                candidates &= self._find_unreserved_with_room()
                continue
            count = self._count_allowed(pods, len(pods.unreserved))
            if not count:
                candidates -= self._hold_neighbours(pods, candidates)
                continue
            if self.nodes.has_room(pods.size):
                self._start_unreserved(pods, self._count_turns(pods, count, len(candidates)))
            elif not self._reserve(pods):
                candidates.remove(pods)
            if not pods.unreserved:
                candidates.remove(pods)

    def _find_unreserved_with_room(self) -> set[Pods]:
        fits = self.packing.fits
        room = self.root.limit.room
        return self.reservations.unreserved.select(lambda size: fits(size, room))

    def _hold_neighbours(self, held: Pods, candidates: set[Pods]) -> set[Pods]:
        """Returns the held pods, with the other candidates in their leaf that a limit holds.

        What holds one mostly holds them all, and this spares a search of the order for each.
        """
        neighbours = sorted(candidates & held.application.leaf.waiting - {held}, key=BY_AGE)
        return {held, *(pods for pods in neighbours if not self._count_allowed(pods, 1))}

    def _count_turns(self, pods: Pods, at_most: int, contenders: int) -> int:
        """Returns how many pods start before the order is worked out again. That is more while there is much room."""
        if contenders == 1 or at_most <= self.shortest_run:
            return at_most
        in_turn = max(self.order.count_turns(pods, at_most), self.shortest_run)
        if in_turn == at_most or len(self.nodes.all) < MANY_NODES or self.reservations.by_node:
            return in_turn
        leaf = pods.application.leaf
        for_everyone = pods.size * contenders * 2  # All together then take at most half of the room.
        count = at_most
        for limit in pods.application.limits:
            is_shared = limit is not leaf.limit or len(leaf.line) > 1
            if is_shared:
                count = self.packing.count_fitting(for_everyone, limit.room, count)
        return max(count, in_turn)

    def _start_unreserved(self, pods: Pods, count: int) -> None:
        """Starts as many of `count` pods as the open nodes have room for."""
        placed = self.nodes.place(pods, count)
        for _ in placed:
            pods.newest_created = pods.unreserved.popleft()
        if not pods.unreserved:
            self.reservations.unreserved.discard(pods)
        self._start(pods, placed)

    def _reserve(self, pods: Pods) -> bool:
        """Reserves open nodes for the pods that are old enough. Returns whether it did for any."""
        now = self.simulation.now
        count = bisect_right(pods.unreserved, now - SECONDS_BEFORE_RESERVING)
        if not count:
            self.set_timer(pods.unreserved[0] + SECONDS_BEFORE_RESERVING)
            return False
        if count > 1 and not self.order.is_steady():
            # The order may be another at the next pass. Reserving one node at a time would take too long.
            count = min(count, 1 + len(self.nodes.open_ranks) // TURNS_TO_RESERVE_ALL)
        nodes = self.nodes.choose_to_reserve(pods.size, count)
        for node in nodes:
            self.reservations.add(pods, node, pods.unreserved.popleft(), now)
        return bool(nodes)

    def _count_allowed(self, pods: Pods, count: int) -> int:
        """Returns how many of `count` pods the limits allow. If none, leaves them with the limit that holds them."""
        application = pods.application
        if application.slots_needed and (full := application.find_limit_without_slot()):
            self.ready.remove(pods)
            full.waiting_for_slot.append(pods)
            return 0
        packing = self.packing
        guards = packing.guards
        margin = guards - pods.size * count  # `Packing.fits` is written out, as this runs for every pod that is tried.
        for limit in application.limits:
            if (limit.room + margin) & guards == guards:
                continue
            if not packing.fits(pods.size, limit.room):
                self.ready.remove(pods)
                limit.waiting_for_room.append(pods)
                if not limit.is_per_user and limit is not application.leaf.limit:
                    self.full_parents[limit] = None
                return 0
            count = packing.count_fitting(pods.size, limit.room, count)
        return count

    def _start(self, pods: Pods, nodes: list[Node]) -> None:
        if not pods.application.has_started:
            self._start_application(pods)
        self._use(pods, pods.size * len(nodes))
        self.running.pop(pods, None)
        self.running[pods] = None
        self.simulation.start(pods.request, nodes)
        if not pods.request.pending:
            self.ready.remove(pods)
            self.order.remove(pods)

    def _start_application(self, pods: Pods) -> None:
        application = pods.application
        application.has_started = True
        application.take_slots(of_user_too=True)
        if successor := self.backlogs.leave(pods):
            self._add(successor)
            self.has_new_candidates = True

    def _use(self, pods: Pods, amount: Packed) -> None:
        """Adds to what an application and its queues use. A negative amount gives some back."""
        application = pods.application
        application.used += amount
        for limit in application.limits:
            limit.room -= amount
        leaf = application.leaf
        if not leaf.is_fifo and pods in leaf.line:
            leaf.moved[pods] = None
        for queue in leaf.up_to_root:
            queue.used += amount
            if queue.line and queue.parent:
                queue.parent.moved[queue] = None
