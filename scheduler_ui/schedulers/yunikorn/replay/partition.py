"""The scheduling passes of one partition in a replay.

YuniKorn first serves the pods that have reserved a node, and then the others. It takes the queues and applications in
order, and sorts them again after each pod. A pod that does not fit is skipped, and holds up nobody.
"""

from bisect import bisect_right, insort
from itertools import repeat
from typing import TYPE_CHECKING

from scheduler_ui.schedulers.replay.packing import Packed, Packing
from scheduler_ui.schedulers.yunikorn.replay.nodes import Node, Nodes
from scheduler_ui.schedulers.yunikorn.replay.order import Order
from scheduler_ui.schedulers.yunikorn.replay.pods import Application, Pods, Reservation
from scheduler_ui.schedulers.yunikorn.replay.queues import Queue

if TYPE_CHECKING:
    from scheduler_ui.schedulers.replay.simulation import Simulation

SECONDS_BEFORE_RESERVING = 2
RESERVATION_TIMEOUT = 3600  # After this, a pod that a limit holds loses its reservation.


class Partition:
    def __init__(self, root: Queue, nodes: Nodes, packing: Packing, simulation: "Simulation") -> None:
        self.root = root
        self.nodes = nodes
        self.packing = packing
        self.simulation = simulation
        self.order = Order(root, simulation.random)
        self.reservations: dict[Node, Reservation] = {}  # The oldest first.
        self.next_timeout = 0  # No reservation times out before this.
        self.next_timer: int | None = None

    # What changes between passes

    def ask(self, pods: Pods, count: int) -> None:
        was_pending = pods.unreserved or pods.reservations
        pods.unreserved.extend(repeat(self.simulation.now, count))
        if not was_pending:
            self.order.add(pods)

    def release(self, pods: Pods, nodes: list[Node]) -> None:
        self.nodes.release(pods, nodes)
        self._use(pods, -pods.size * len(nodes))
        for limit in pods.application.limits:
            if limit.waiting_for_room:
                self.wake(limit.waiting_for_room)

    def finish(self, application: Application) -> None:
        for request in application.run.requests:
            if request.pending:  # Its driver was preempted, and its tasks ended before the driver was back.
                self._withdraw(request.state)
        for queue in application.leaf.up_to_root:
            queue.applications.pop(application, None)
        for limit in application.limits:
            if limit not in application.slots_needed:
                limit.applications -= 1
                self.wake(limit.waiting_for_slot)

    def wake(self, waiting: list[Pods]) -> None:
        """Lets the pods that a limit has held try again."""
        for pods in waiting:
            if pods.unreserved or pods.reservations:
                self.order.add(pods)
        waiting.clear()

    def _withdraw(self, pods: Pods) -> None:
        for node in list(pods.reservations):
            self.unreserve(node)
        pods.unreserved.clear()
        if pods in self.order.ready:
            self.order.remove(pods)

    # The passes

    def schedule(self) -> None:
        self.next_timer = None
        while True:
            if self.reservations:
                self._drop_old_reservations()
                self._serve_reserved()
            if self.order.ready:
                self._serve_unreserved()
            if not self.reservations or not self._drop_old_reservations():
                break
        if self.reservations:
            self.set_timer(self.next_timeout)

    def set_timer(self, moment: int) -> None:
        if moment > self.simulation.now and (self.next_timer is None or moment < self.next_timer):
            self.next_timer = moment

    def _serve_reserved(self) -> None:
        """Starts pods that have a reservation, on their own node or on any open one."""
        holders = [pods for pods in self.order.ready if pods.reservations]
        fits = self.packing.fits
        while holders:
            open_nodes = list(self.nodes.open_nodes())
            sizes = {pods.size for pods in holders}
            fitting = {size for size in sizes if any(fits(size, node.free) for node in open_nodes)}
            candidates = [pods for pods in holders if pods.freed_nodes or pods.size in fitting]
            if not candidates:
                return
            pods = candidates[0] if len(candidates) == 1 else self.order.first(candidates)
            if self._count_allowed(pods, 1):
                self._start_reserved(pods)
            if not pods.reservations or pods not in self.order.ready:
                holders.remove(pods)

    def _start_reserved(self, pods: Pods) -> None:
        random = self.simulation.random
        if pods.freed_nodes:
            reserved = random.choice(pods.freed_nodes)
            self.nodes.place_on_reserved(pods, reserved)
            placed = [reserved]
        else:
            reserved = random.choice(list(pods.reservations))
            placed = self.nodes.place(pods, 1)
        pods.newest_created = self.unreserve(reserved).pod_created
        self._start(pods, placed)

    def _serve_unreserved(self) -> None:
        """Starts pods on open nodes. Those that the cluster has room for, but no single node, reserve one."""
        order = self.order
        fits = self.packing.fits
        cluster = self.root.limit
        candidates = {pods: None for pods in order.ready if pods.unreserved and fits(pods.size, cluster.room)}
        while candidates and self.nodes.open_ranks:
            is_contested = len(candidates) > 1
            pods = order.first(candidates) if is_contested else next(iter(candidates))
            if not fits(pods.size, cluster.room):
                candidates = {pods: None for pods in candidates if fits(pods.size, cluster.room)}
                continue
            count = self._count_allowed(pods, len(pods.unreserved))
            if count > 1 and is_contested:
                count = order.count_turns(pods, count)
            placed = self.nodes.place(pods, count) if count else None
            if placed:
                for _ in placed:
                    pods.newest_created = pods.unreserved.popleft()
                self._start(pods, placed)
            elif count:
                self._reserve_nodes(pods)
            if not placed or not pods.unreserved:
                del candidates[pods]

    def _count_allowed(self, pods: Pods, count: int) -> int:
        """Returns how many of `count` pods the limits allow. If none, leaves the pods with the limit that holds them."""
        application = pods.application
        for limit in application.slots_needed:
            if not limit.has_free_slot:
                self.order.remove(pods)
                limit.waiting_for_slot.append(pods)
                return 0
        packing = self.packing
        for limit in application.limits:
            if not packing.fits(pods.size, limit.room):
                self.order.remove(pods)
                limit.waiting_for_room.append(pods)
                return 0
            if count > 1:
                count = packing.count_fitting(pods.size, limit.room, count)
        return count

    def _start(self, pods: Pods, nodes: list[Node]) -> None:
        application = pods.application
        if application.slots_needed:
            for limit in application.slots_needed:
                limit.applications += 1
            application.slots_needed = ()
        if not application.used:
            for queue in application.leaf.up_to_root:
                queue.applications[application] = None
        self._use(pods, pods.size * len(nodes))
        self.simulation.start(pods.request, nodes)
        if not pods.request.pending:
            self.order.remove(pods)

    def _use(self, pods: Pods, amount: Packed) -> None:
        """Adds to what an application and its queues use. A negative amount gives some back."""
        application = pods.application
        application.used += amount
        for limit in application.limits:
            limit.room -= amount
        member: Queue | Pods = pods
        for queue in application.leaf.up_to_root:
            queue.used += amount
            if queue.line:
                queue.moved[member] = None
            member = queue

    # Reservations

    def _reserve_nodes(self, pods: Pods) -> None:
        """Reserves a node for each of the pods that is old enough, while there are open nodes."""
        newest_allowed = self.simulation.now - SECONDS_BEFORE_RESERVING
        if pods.unreserved[0] <= newest_allowed:
            for node in self.nodes.choose_to_reserve(pods.size, bisect_right(pods.unreserved, newest_allowed)):
                self.reserve(pods, node, pods.unreserved.popleft())
        if pods.unreserved:
            self.set_timer(pods.unreserved[0] + SECONDS_BEFORE_RESERVING)

    def reserve(self, pods: Pods, node: Node, pod_created: int) -> Reservation:
        reservation = Reservation(pods, node, self.simulation.now, pod_created)
        if not self.reservations:
            self.next_timeout = reservation.since + RESERVATION_TIMEOUT
        self.reservations[node] = reservation
        pods.reservations[node] = reservation
        self.nodes.reserve(reservation)
        if self.packing.fits(pods.size, node.free):
            pods.freed_nodes.append(node)
        application = pods.application
        if application.slots_needed:  # Its queues count it from now on, but its user only once it has started.
            for limit in application.slots_needed:
                if not limit.is_per_user:
                    limit.applications += 1
            application.slots_needed = tuple(limit for limit in application.slots_needed if limit.is_per_user)
        return reservation

    def unreserve(self, node: Node) -> Reservation:
        reservation = self.reservations.pop(node)
        pods = reservation.pods
        del pods.reservations[node]
        if node in pods.freed_nodes:
            pods.freed_nodes.remove(node)
        self.nodes.reopen(node)
        return reservation

    def _drop_old_reservations(self) -> bool:
        """Ends the reservations that have timed out, if a limit has no room for their pod. Returns whether any did."""
        now = self.simulation.now
        if now < self.next_timeout:
            return False
        dropped = []
        for position, reservation in enumerate(self.reservations.values()):
            if reservation.since + RESERVATION_TIMEOUT > now:
                if position == 0:
                    self.next_timeout = reservation.since + RESERVATION_TIMEOUT
                self.set_timer(reservation.since + RESERVATION_TIMEOUT)
                break
            pods = reservation.pods
            application = pods.application
            if all(limit.has_free_slot for limit in application.slots_needed):
                if not all(self.packing.fits(pods.size, limit.room) for limit in application.limits):
                    dropped.append(reservation)
        for reservation in dropped:
            self.unreserve(reservation.node)
            insort(reservation.pods.unreserved, reservation.pod_created)
        return bool(dropped)
