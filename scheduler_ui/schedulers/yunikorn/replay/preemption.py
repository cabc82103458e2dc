"""Preemption in a replay: a pod of a queue below its guarantee takes the place of pods of queues above theirs."""

from collections import defaultdict

from scheduler_ui.schedulers.yunikorn.replay.nodes import Node
from scheduler_ui.schedulers.yunikorn.replay.partition import Partition
from scheduler_ui.schedulers.yunikorn.replay.pods import Pods, Reservation
from scheduler_ui.schedulers.yunikorn.replay.queues import Queue
from scheduler_ui.schedulers.yunikorn.replay.victims import Victim, VictimSearch

SECONDS_BETWEEN_ATTEMPTS = 15
MAX_ATTEMPTS = 20  # How many of a leaf's pods try and fail before the first ones have their turn again.


class Preemption:
    """Finds the pods of one partition that may preempt, and lets them."""

    def __init__(self, partition: Partition) -> None:
        self.partition = partition
        self.searches: dict[tuple[Queue, int, int], VictimSearch] = {}  # Pods that are alike find the same victims.

    def run(self) -> None:
        """Lets the pods that are due preempt. The loop then has the victims ask again, and calls anew."""
        due = self._find_due()
        while due:
            due = self._preempt_once_for_each(due)

    def _preempt_once_for_each(self, due: list[Pods]) -> list[Pods]:
        """Preempts for at most one pod of each request. Returns the requests for which it did."""
        winners = []
        attempts: dict[Queue, int] = defaultdict(int)
        self.searches.clear()
        for pods in sorted(due, key=_place_in_order):
            if not pods.request.pending or not self._may_preempt(pods):  # An earlier preemption has changed that.
                continue
            leaf = pods.application.leaf
            askers = self._find_askers(pods)
            if not askers:
                continue
            del askers[MAX_ATTEMPTS - attempts[leaf] :]
            if self._preempt_for(pods, askers):
                winners.append(pods)
                self.searches.clear()
                self.partition.schedule()
            else:
                attempts[leaf] += len(askers)
                pods.next_preemption = self.partition.simulation.now + SECONDS_BETWEEN_ATTEMPTS
        return winners

    def _find_due(self) -> list[Pods]:
        """Returns the pods that may try to preempt now, and sets the timer for those that may later."""
        partition = self.partition
        pending = list(partition.ready)
        for limit in list(partition.full_parents):
            pending += limit.waiting_for_room
            if not limit.waiting_for_room:
                del partition.full_parents[limit]
        due = []
        for pods in pending:
            if pods.exceeds_guarantee:
                continue
            if partition.next_timer and partition.next_timer <= pods.next_preemption:  # We look again by then.
                continue
            if not self._may_preempt(pods):
                continue
            created = [each.pod_created for each in pods.reservations.values() if not each.has_preempted]
            if pods.unreserved:
                created.append(pods.unreserved[0])
            if created:
                moment = max(pods.next_preemption, min(created) + pods.application.leaf.preemption_delay)
                partition.set_timer(moment)
                if moment <= partition.simulation.now:
                    due.append(pods)
        return due

    def _may_preempt(self, pods: Pods) -> bool:
        """Checks that a pod is within its queue's guarantee, and that preemption could lift what holds it.

        If it is not within the guarantee, leaves the pods with that queue.
        """
        application = pods.application
        if not application.leaf.guaranteed_queues:
            return False
        fits = self.partition.packing.fits
        for queue in application.leaf.guaranteed_queues:
            if not fits(queue.used + pods.size, queue.guarantee):
                pods.exceeds_guarantee = True
                queue.waiting_for_guarantee.append(pods)
                return False
        for limit in application.limits:
            if (limit.is_per_user or limit is application.leaf.limit) and not fits(pods.size, limit.room):
                return False
        return not application.find_limit_without_slot()

    def _find_askers(self, pods: Pods) -> list[Reservation | None]:
        """Returns the reservation of each pod that has waited long enough. One None stands for all that have none."""
        newest_allowed = self.partition.simulation.now - pods.application.leaf.preemption_delay
        askers: list[Reservation | None] = [
            each for each in pods.reservations.values() if each.pod_created <= newest_allowed and not each.has_preempted
        ]
        if pods.unreserved and pods.unreserved[0] <= newest_allowed:
            askers.append(None)
        return askers

    def _preempt_for(self, pods: Pods, askers: list[Reservation | None]) -> bool:
        for reservation in askers:
            if not reservation and not self.partition.nodes.open_ranks:  # There is no node that it could take.
                continue
            if plan := self._find_search(pods).find_plan(reservation.node if reservation else None):
                self._carry_out(pods, reservation, plan.node, plan.victims)
                return True
        return False

    def _find_search(self, pods: Pods) -> VictimSearch:
        key = pods.application.leaf, pods.size, pods.find_priority()
        if key not in self.searches:
            self.searches[key] = VictimSearch(pods, self.partition)
        return self.searches[key]

    def _carry_out(self, pods: Pods, reservation: Reservation | None, node: Node, victims: list[Victim]) -> None:
        reservations = self.partition.reservations
        simulation = self.partition.simulation
        pod_created = reservations.remove(reservation.node).pod_created if reservation else pods.unreserved.popleft()
        reservations.add(pods, node, pod_created, simulation.now).has_preempted = True
        for victim in victims:
            batch = next(batch for batch in reversed(victim.pods.request.batches) if victim.node in batch.nodes)
            simulation.preempt(batch, victim.node)


def _place_in_order(pods: Pods) -> tuple[list[float], int, bool]:
    """Sorts pods by their queues' shares from root down, and then by the age of their application."""
    shares = [queue.scale.share(queue.used) for queue in reversed(pods.application.leaf.up_to_root)]
    return shares, pods.application.run.serial, not pods.request.is_master
