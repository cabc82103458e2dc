"""The reservations of one partition in a replay. A pod that fits its limits but no node claims a node for itself."""

from bisect import insort

from scheduler_ui.schedulers.replay.packing import Packing
from scheduler_ui.schedulers.yunikorn.replay.nodes import Node, Nodes
from scheduler_ui.schedulers.yunikorn.replay.pods import Pods, PodsBySize, Reservation

TIMEOUT = 3600  # After this many seconds, a pod loses its reservation as soon as a limit has no room for it.


class Reservations:
    """Keeps track of which pending pods have reserved a node, and which have not."""

    def __init__(self, nodes: Nodes, packing: Packing) -> None:
        self.nodes = nodes
        self.packing = packing
        self.by_node: dict[Node, Reservation] = {}  # The oldest first.
        self.holders = PodsBySize()  # Those that have a reservation.
        self.unreserved = PodsBySize()  # Those that have pending pods without a reservation.
        self.first_timeout = 0  # None times out before this.
        self.next_timeout = 0  # When to look again, even if nothing else happens.

    def add(self, pods: Pods, node: Node, pod_created: int, now: int) -> Reservation:
        reservation = Reservation(pods, node, now, pod_created)
        if not self.by_node:
            self.first_timeout = now + TIMEOUT
        if self.next_timeout <= now:
            self.next_timeout = now + TIMEOUT
        self.by_node[node] = reservation
        if not pods.reservations:
            self.holders.add(pods)
        if not pods.unreserved:
            self.unreserved.discard(pods)
        pods.reservations[node] = reservation
        self.nodes.reserve(reservation)
        if self.packing.fits(pods.size, node.free):
            self.nodes.note_freed(pods, node)
        if pods.application.slots_needed:
            pods.application.take_slots(of_user_too=False)
        return reservation

    def remove(self, node: Node) -> Reservation:
        reservation = self.by_node.pop(node)
        pods = reservation.pods
        del pods.reservations[node]
        if not pods.reservations:
            self.holders.discard(pods)
        if node in pods.freed_nodes:
            pods.freed_nodes.remove(node)
            if not pods.freed_nodes:
                del self.nodes.freed_holders[pods]
        self.nodes.reopen(node)
        return reservation

    def drop_timed_out(self, now: int) -> bool:
        """Ends the reservations that have timed out and that a limit holds. Returns whether there were any."""
        if now < self.first_timeout:
            return False
        self.first_timeout = next(iter(self.by_node.values())).since + TIMEOUT
        dropped = []
        for reservation in self.by_node.values():
            if reservation.since + TIMEOUT > now:
                self.next_timeout = reservation.since + TIMEOUT
                break
            if self._lacks_room(reservation.pods):
                dropped.append(reservation)
        for reservation in dropped:
            self.remove(reservation.node)
            insort(reservation.pods.unreserved, reservation.pod_created)
            self.unreserved.add(reservation.pods)
        return bool(dropped)

    def _lacks_room(self, pods: Pods) -> bool:
        application = pods.application
        if application.find_limit_without_slot():
            return False  # The scheduler does not look at its reservations.
        return not all(self.packing.fits(pods.size, limit.room) for limit in application.limits)
