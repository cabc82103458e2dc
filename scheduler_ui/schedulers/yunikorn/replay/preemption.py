"""Preemption in a replay: a pod of a queue below its guarantee takes the place of pods of queues above theirs."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from scheduler_ui.schedulers.yunikorn.replay.nodes import Node
from scheduler_ui.schedulers.yunikorn.replay.partition import Partition
from scheduler_ui.schedulers.yunikorn.replay.pods import Pods, Reservation
from scheduler_ui.schedulers.yunikorn.replay.queues import Queue

SECONDS_BETWEEN_ATTEMPTS = 15


class Victim(NamedTuple):
    pods: Pods
    node: Node


class Preemption:
    """Finds the pods of one partition that may preempt, and lets them."""

    def __init__(self, partition: Partition) -> None:
        self.partition = partition
        self.pending: dict[Pods, None] = {}  # The pods of guaranteed queues that were pending when last seen.

    def run(self) -> None:
        """Preempts for at most one pod. The loop then has the victims ask again, and starts another pass."""
        partition = self.partition
        now = partition.simulation.now
        due = []
        for pods in list(self.pending):
            if not pods.unreserved and not pods.reservations:
                del self.pending[pods]
            elif self._may_preempt(pods):
                moment = max(pods.next_preemption, _oldest_pod(pods, now) + pods.application.leaf.preemption_delay)
                if moment <= now:
                    due.append(pods)
                else:
                    partition.set_timer(moment)
        due.sort(key=_place_in_order)
        for pods in due:
            if self._preempt_for(pods):
                return
            pods.next_preemption = now + SECONDS_BETWEEN_ATTEMPTS

    def _may_preempt(self, pods: Pods) -> bool:
        """Checks that a pod is within its queue's guarantee, and that preemption could lift what holds it."""
        fits = self.partition.packing.fits
        application = pods.application
        leaf = application.leaf
        for queue in leaf.guarantors:
            if not fits(queue.used + pods.size, queue.guarantee):
                return False
        for limit in application.slots_needed:
            if not limit.has_free_slot:
                return False
        for limit in application.limits:
            if (limit.is_per_user or limit is leaf.limit) and not fits(pods.size, limit.room):
                return False
        return bool(leaf.guarantors)

    def _preempt_for(self, pods: Pods) -> bool:
        partition = self.partition
        newest_allowed = partition.simulation.now - pods.application.leaf.preemption_delay
        attempt = Attempt(pods, partition)
        if not attempt.has_victims():
            return False
        open_plan = attempt.plan_on_open_nodes()
        askers: list[Reservation | None] = [
            each for each in pods.reservations.values() if each.pod_created <= newest_allowed and not each.has_preempted
        ]
        if pods.unreserved and pods.unreserved[0] <= newest_allowed:
            askers.append(None)
        for reservation in askers:
            own_plan = attempt.plan_on(reservation.node) if reservation else None
            plan = min(filter(None, (own_plan, open_plan)), key=_cost, default=None)
            victims = attempt.final_victims(plan) if plan else []
            if plan and victims:
                self._carry_out(pods, reservation, plan.node, victims)
                return True
        return False

    def _carry_out(self, pods: Pods, reservation: Reservation | None, node: Node, victims: list[Victim]) -> None:
        partition = self.partition
        pod_created = partition.unreserve(reservation.node).pod_created if reservation else pods.unreserved.popleft()
        partition.reserve(pods, node, pod_created).has_preempted = True
        for victim in victims:
            batch = next(batch for batch in reversed(victim.pods.request.batches) if victim.node in batch.nodes)
            partition.simulation.preempt(batch, victim.node)


class Plan(NamedTuple):
    """A node, and the pods that have to leave it to make room."""

    node: Node
    victims: list[Victim]


class Attempt:
    """One search for victims."""

    def __init__(self, pods: Pods, partition: Partition) -> None:
        self.pods = pods
        self.leaf = pods.application.leaf
        self.nodes = partition.nodes
        self.packing = partition.packing
        self.fence = next(queue for queue in self.leaf.up_to_root if self._is_fence(queue))
        self.verdicts: dict[Pods, bool] = {}
        self.final: dict[Node, list[Victim]] = {}

    def _is_fence(self, queue: Queue) -> bool:
        """Checks whether victims have to come from within a queue. Those outside would not help if it is full."""
        is_full = not self.packing.fits(self.pods.size, queue.limit.room)
        return is_full or queue.preemption_policy == "fence" or queue.parent is None

    def has_victims(self) -> bool:
        return any(self._all_candidates())

    def plan_on_open_nodes(self) -> Plan | None:
        best = None
        for node in sorted(self.nodes.open_nodes(), key=lambda node: node.index):
            if self.packing.fits(self.pods.size, node.free):
                return Plan(node, [])
        for node in sorted(self.nodes.open_nodes(), key=lambda node: node.index):
            plan = self.plan_on(node)
            if plan and (best is None or _cost(plan) < _cost(best)):
                best = plan
                if _cost(best)[:2] == (False, 1):
                    break
        return best

    def plan_on(self, node: Node) -> Plan | None:
        free = node.free
        victims: list[Victim] = []
        if self.packing.fits(self.pods.size, free):
            return Plan(node, victims)
        candidates = sorted(filter(self._is_candidate, reversed(node.running)), key=_newest_first)
        for victim in self._take((Victim(pods, node) for pods in candidates), []):
            victims.append(victim)
            free += victim.pods.size
            if self.packing.fits(self.pods.size, free):
                return Plan(node, victims)
        return None

    def final_victims(self, plan: Plan) -> list[Victim]:
        """Returns the pods to preempt, or none if the plan fails.

        YuniKorn takes victims until they add up to the pod in some resource, whatever room the node had. So it may
        stop short of the plan, or need more, which it seeks among the newest pods of all nodes.
        """
        if plan.node not in self.final:
            self.final[plan.node] = self._final_victims(plan)
        return self.final[plan.node]

    def _final_victims(self, plan: Plan) -> list[Victim]:
        victims = []
        total = 0
        for victim in chain(plan.victims, self._further_victims(plan)):
            if victim.node is plan.node or not plan.victims:
                victims.append(victim)
                total += victim.pods.size
                if total == self.pods.size or not self.packing.fits(total, self.pods.size):
                    return victims
        return []

    def _further_victims(self, plan: Plan) -> Iterator[Victim]:
        yield from self._take(self._newest_pods(Counter(plan.victims)), plan.victims)

    def _newest_pods(self, left_out: Counter[Victim]) -> Iterator[Victim]:
        for pods in sorted(self._all_candidates(), key=_newest_first):
            for batch in reversed(pods.request.batches):
                for node in reversed(batch.nodes):
                    victim = Victim(pods, node)
                    if left_out[victim]:
                        left_out[victim] -= 1
                    else:
                        yield victim

    def _take(self, candidates: Iterator[Victim], already_taken: list[Victim]) -> Iterator[Victim]:
        """Yields the candidates whose queue is still above its guarantee, until they would fill the asker's."""
        lost: Counter[Queue] = Counter()
        for victim in already_taken:
            _note_loss(lost, victim)
        gained = 0
        for victim in candidates:
            if not lost or self._is_above_guarantee(victim.pods.application.leaf, lost):
                _note_loss(lost, victim)
                gained += victim.pods.size
                for queue in self.leaf.guarantors:
                    if not self.packing.fits(queue.used + gained - lost[queue], queue.guarantee):
                        return
                yield victim

    def _all_candidates(self) -> Iterator[Pods]:
        for application in self.fence.applications:
            for request in application.run.requests:
                if request.running and self._is_candidate(request.state):
                    yield request.state

    def _is_candidate(self, pods: Pods) -> bool:
        if pods not in self.verdicts:
            leaf = pods.application.leaf
            self.verdicts[pods] = (
                leaf is not self.leaf
                and leaf.preemption_policy != "disabled"
                and self.fence in leaf.up_to_root
                and self._is_above_guarantee(leaf, Counter())
                and pods.application.run.may_be_preempted
                and self._outranks(pods)
            )
        return self.verdicts[pods]

    def _is_above_guarantee(self, leaf: Queue, lost: Counter[Queue]) -> bool:
        """Checks whether a leaf or one of its ancestors is above its guarantee, or none of them has one."""
        has_guarantee = False
        for queue in leaf.up_to_root:
            if self.leaf.guarantee is not None and queue in self.leaf.up_to_root:
                break  # Between queues with guarantees of their own, those of common ancestors do not count.
            if queue.guarantee is not None:
                if not self.packing.fits(queue.used - lost[queue], queue.guarantee):
                    return True
                has_guarantee = True
        return not has_guarantee

    def _outranks(self, victim: Pods) -> bool:
        """Checks that the asker's priority is at least the victim's, with the offsets of the queues between them."""
        priority = self.pods.find_priority()
        victim_queues = victim.application.leaf.up_to_root
        for queue in self.leaf.up_to_root:
            priority = queue.priority_offset + (0 if queue.is_priority_fence else priority)
            if queue in victim_queues:
                break
        for queue in reversed(victim_queues[: victim_queues.index(queue)]):
            if queue.is_priority_fence:
                return queue.priority_offset <= priority
            priority -= queue.priority_offset
        return victim.find_priority() <= priority


def _note_loss(lost: Counter[Queue], victim: Victim) -> None:
    for queue in victim.pods.application.leaf.up_to_root:
        lost[queue] += victim.pods.size


def _oldest_pod(pods: Pods, now: int) -> int:
    """Returns when the oldest pending pod that may still preempt was created."""
    created = [each.pod_created for each in pods.reservations.values() if not each.has_preempted]
    if pods.unreserved:
        created.append(pods.unreserved[0])
    return min(created, default=now)


def _place_in_order(pods: Pods) -> list[float]:
    return [queue.scale.share(queue.used) for queue in reversed(pods.application.leaf.up_to_root)] + [
        pods.application.run.serial
    ]


def _newest_first(pods: Pods) -> tuple[bool, int]:
    """Sorts tasks before drivers, and new pods before old ones."""
    return pods.request.is_master, -pods.newest_created


def _cost(plan: Plan) -> tuple[bool, int, int]:
    """Sorts plans that spare drivers first, and then those with the fewest victims."""
    return any(victim.pods.request.is_master for victim in plan.victims), len(plan.victims), plan.node.index
