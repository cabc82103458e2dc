"""Chooses the node that a pod clears by preemption, and the pods that it preempts."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, islice, repeat
from operator import attrgetter
from typing import NamedTuple

from scheduler_ui.schedulers.replay.packing import Packed
from scheduler_ui.schedulers.yunikorn.replay.nodes import Node
from scheduler_ui.schedulers.yunikorn.replay.partition import Partition
from scheduler_ui.schedulers.yunikorn.replay.pods import Pods
from scheduler_ui.schedulers.yunikorn.replay.queues import Queue

# The scheduler compares a plan for every node, which on a large cluster would take most of a replay's time.
MAX_NODES_TRIED = 40
MAX_PLANS_COMPARED = 10

Losses = dict[Queue, Packed]  # What each queue would give up to the victims that are chosen so far.


class Victim(NamedTuple):
    """One running pod that may be preempted."""

    pods: Pods
    node: Node


class Plan(NamedTuple):
    """A node for the pod, and the pods that have to go."""

    node: Node
    victims: list[Victim]

    def cost(self) -> tuple[bool, int, int]:
        """Sorts plans that spare drivers first, and then those with the fewest victims."""
        return any(victim.pods.request.is_master for victim in self.victims), len(self.victims), self.node.index


class VictimSearch:
    """A search for victims on behalf of some pending pods. It holds only while nothing starts or ends."""

    def __init__(self, pods: Pods, partition: Partition) -> None:
        self.pods = pods
        self.leaf = pods.application.leaf
        self.partition = partition
        self.nodes = partition.nodes
        self.fits = partition.packing.fits
        self.fence = next(queue for queue in self.leaf.up_to_root if self._is_fence(queue))
        # Against a leaf with a guarantee of its own, those of common ancestors do not count.
        self.ignored_queues = self.leaf.up_to_root if self.leaf.has_guarantee else ()
        self.may_lose_pods: dict[Queue, bool] = {}
        self.final_plans: dict[Node, Plan | None] = {}

    def find_plan(self, own_node: Node | None) -> Plan | None:
        """Returns the best plan for one pod, which may take an open node or the one that it has reserved."""
        if not self._has_candidates:
            return None
        own_plan = self._plan_on(own_node) if own_node else None
        open_plan = self._plan_on_open_nodes if self.nodes.open_ranks else None
        plan = min(own_plan, open_plan, key=Plan.cost) if own_plan and open_plan else own_plan or open_plan
        if plan is None:
            return None
        if plan.node not in self.final_plans:
            self.final_plans[plan.node] = self._finalize(plan)
        return self.final_plans[plan.node]

    # The node

    @cached_property
    def _plan_on_open_nodes(self) -> Plan | None:
        if self.nodes.has_room(self.pods.size):  # It is a parent's maximum that holds the pod.
            roomy = (node for node in self.nodes.open_nodes() if self.fits(self.pods.size, node.free))
            return Plan(min(roomy, key=attrgetter("index")), [])
        nodes = self.nodes.open_nodes()
        if len(nodes) > MAX_NODES_TRIED:
            nodes = self.partition.simulation.random.sample(nodes, MAX_NODES_TRIED)
        nodes.sort(key=attrgetter("index"))
        plans = []
        for plan in islice(filter(None, map(self._plan_on, nodes)), MAX_PLANS_COMPARED):
            if len(plan.victims) == 1 and not plan.victims[0].pods.request.is_master:
                return plan
            plans.append(plan)
        return min(plans, key=Plan.cost, default=None)

    def _plan_on(self, node: Node) -> Plan | None:
        plan = Plan(node, [])
        free = node.free
        if self.fits(self.pods.size, free):
            return plan
        if not self.fits(self.pods.size, node.kind.capacity):
            return None
        candidates = filter(self._is_candidate, sorted(node.running, key=_newest_first))
        victims = chain.from_iterable(repeat(Victim(pods, node), node.running[pods]) for pods in candidates)
        for victim in self._take(victims, {}):
            plan.victims.append(victim)
            free += victim.pods.size
            if self.fits(self.pods.size, free):
                return plan
        return None

    def _finalize(self, plan: Plan) -> Plan | None:
        """Returns the plan with the victims that YuniKorn really takes, or None if it finds too few.

        It takes them until they add up to the pod's size in some resource, whatever room the node had. So it may stop
        short of the plan, or need more, which it seeks among the newest pods of all nodes.
        """
        size = self.pods.size
        victims = []
        freed = 0
        for victim in chain(plan.victims, self._find_further_victims(plan)):
            if victim.node is plan.node or not plan.victims:
                victims.append(victim)
                freed += victim.pods.size
                if freed == size or not self.fits(freed, size):
                    return Plan(plan.node, victims)
        return None

    def _find_further_victims(self, plan: Plan) -> Iterator[Victim]:
        losses: Losses = {}
        for victim in plan.victims:
            _add_loss(losses, victim)
        yield from self._take(self._newest_pods(but=Counter(plan.victims)), losses)

    def _newest_pods(self, but: Counter[Victim]) -> Iterator[Victim]:
        for pods in self._find_candidates():
            for batch in reversed(pods.request.batches):
                for node in reversed(batch.nodes):
                    victim = Victim(pods, node)
                    if but.get(victim):
                        but[victim] -= 1
                    else:
                        yield victim

    def _take(self, candidates: Iterable[Victim], losses: Losses) -> Iterator[Victim]:
        """Yields the candidates whose queue is still above its guarantee, until they would overfill the asker's."""
        gained = 0
        for victim in candidates:
            if losses and not self._is_above_guarantee(victim.pods.application.leaf, losses):
                continue
            _add_loss(losses, victim)
            gained += victim.pods.size
            for queue in self.leaf.guaranteed_queues:
                if not self.fits(queue.used + gained - losses.get(queue, 0), queue.guarantee):
                    return
            yield victim

    # Who may be preempted

    def _is_fence(self, queue: Queue) -> bool:
        """Checks whether victims have to come from within a queue. Those outside would not help if it is full."""
        is_full = queue.is_limited and not self.fits(self.pods.size, queue.limit.room)
        return is_full or queue.preemption_policy == "fence" or queue.parent is None

    @cached_property
    def _has_candidates(self) -> bool:
        return any(self._find_candidates())

    def _find_candidates(self) -> Iterator[Pods]:
        """Yields the running pods that may be preempted: tasks before drivers, and the last to start first."""
        for wants_drivers in (False, True):
            for pods in reversed(self.partition.running):
                if pods.request.is_master == wants_drivers and self._is_candidate(pods):
                    yield pods

    def _is_candidate(self, pods: Pods) -> bool:
        application = pods.application
        if not self._may_lose_pods(application.leaf) or not application.run.may_be_preempted:
            return False
        return not self.fence.has_priorities or self._outranks(pods)

    def _may_lose_pods(self, leaf: Queue) -> bool:
        if leaf not in self.may_lose_pods:
            self.may_lose_pods[leaf] = (
                leaf is not self.leaf
                and leaf.preemption_policy != "disabled"
                and self.fence in leaf.up_to_root
                and self._is_above_guarantee(leaf, {})
            )
        return self.may_lose_pods[leaf]

    def _is_above_guarantee(self, leaf: Queue, losses: Losses) -> bool:
        """Checks whether a leaf or one of its ancestors is above its guarantee, or none of them has one."""
        is_protected = False
        for queue in leaf.up_to_root:
            if queue in self.ignored_queues:
                break
            if queue.has_guarantee:
                if not self.fits(queue.used - losses.get(queue, 0), queue.guarantee):
                    return True
                is_protected = True
        return not is_protected

    def _outranks(self, victim: Pods) -> bool:
        """Checks that the asker's priority is at least the victim's, with the offsets of the queues between them."""
        own_queues = self.leaf.up_to_root
        victim_queues = victim.application.leaf.up_to_root
        priority = self.pods.find_priority()
        for queue in own_queues:
            priority = queue.priority_offset if queue.is_priority_fence else priority + queue.priority_offset
            if queue in victim_queues:
                break
        for queue in reversed(victim_queues):
            if queue in own_queues:
                continue
            if queue.is_priority_fence:
                return queue.priority_offset <= priority
            priority -= queue.priority_offset
        return victim.find_priority() <= priority


def _add_loss(losses: Losses, victim: Victim) -> None:
    for queue in victim.pods.application.leaf.up_to_root:
        losses[queue] = losses.get(queue, 0) + victim.pods.size


def _newest_first(pods: Pods) -> tuple[bool, int]:
    """Sorts tasks before drivers, and new pods before old ones."""
    return pods.request.is_master, -pods.newest_created
