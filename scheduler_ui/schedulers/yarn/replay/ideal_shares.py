"""Works out how much each leaf should give back, as Hadoop's ProportionalCapacityPreemptionPolicy does.

Hadoop shares out every resource. We share out one: that of which the partition has least left.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from scheduler_ui.schedulers.replay.packing import UNLIMITED, Packed
from scheduler_ui.schedulers.yarn.replay.leaf import Leaf
from scheduler_ui.schedulers.yarn.replay.partition import Partition
from scheduler_ui.schedulers.yarn.replay.queues import Parent, Queue


@dataclass(slots=True)
class Claim:
    """What a queue has and wants of the scarce resource."""

    queue: Queue
    used: int
    guarantee: int
    pending: float = 0  # As far as the user limits allow, and without what is reserved.
    preemptable: float = 0  # The part of its use above its guarantee that may be taken.
    children: list["Claim"] = field(default_factory=list)
    ideal: float = 0


class IdealShares:
    """The shares that the queues of one partition should have at one moment."""

    def __init__(self, partition: Partition, share_per_round: float) -> None:
        calculator = partition.calculator
        total = calculator.packing.unpack(calculator.total)
        used = calculator.packing.unpack(partition.root.used)
        scarce = max(total, key=lambda name: used[name] / max(total[name], 1))
        self.shift = calculator.packing.shifts[scarce]
        self.allowed = total[scarce] * share_per_round  # The most that one round may preempt.
        self.root = self._claim(partition.root)
        self.root.ideal = total[scarce]

    def amount(self, packed: Packed) -> int:
        """Returns the amount of the scarce resource."""
        return packed >> self.shift & UNLIMITED

    def find_excesses(self, parent: Claim) -> Iterator[tuple[Claim, float]]:
        """Yields each leaf below a parent that has more than it should, and what one round may take from it."""
        self._share_out(parent)
        total_excess = sum(max(child.used - child.ideal, 0) for child in parent.children)
        scale = self.allowed / total_excess if total_excess > self.allowed else 1
        for child in parent.children:
            excess = child.used - max(round(child.ideal), child.guarantee)
            if child.children:
                yield from self.find_excesses(child)
            elif excess > 0 and child.preemptable:
                yield child, excess * scale

    def _claim(self, queue: Queue) -> Claim:
        claim = Claim(queue, self.amount(queue.used), self.amount(queue.minimum))
        borrowed = max(claim.used - claim.guarantee, 0)
        if isinstance(queue, Parent):
            claim.children = [self._claim(child) for child in queue.children if child.used or child.is_awake]
            claim.pending = sum(child.pending for child in claim.children)
            claim.preemptable = min(borrowed, sum(child.preemptable for child in claim.children))
        elif isinstance(queue, Leaf):
            claim.pending = self._pending(queue) if queue.line else 0
            claim.preemptable = borrowed if queue.is_preemptable else 0
        return claim

    def _pending(self, leaf: Leaf) -> float:
        """Returns what a leaf's applications ask for, as far as their users' limits allow."""
        limit = leaf.user_limits.current_limit(leaf.used)
        headrooms = {}
        pending = 0.0
        for application in leaf.line:
            user = application.user
            if user not in headrooms:
                headrooms[user] = max(leaf.user_limits.headroom(user, limit), 0)
            size = leaf.calculator.measure(application.size)
            count = min(application.request.pending - len(application.reserved), headrooms[user] / size)
            headrooms[user] -= count * size
            pending += count * self.amount(application.size)
        return pending

    def _share_out(self, parent: Claim) -> None:
        """Lets each child keep what may not be taken, and shares out the rest of the parent's ideal."""
        ceilings = []
        for child in parent.children:
            child.ideal = child.used - child.preemptable
            ceiling = min(child.used + child.pending, self.amount(child.queue.maximum))
            if not child.children:  # Nothing is preempted to take a leaf above its guarantee.
                ceiling = min(ceiling, max(child.guarantee, child.used))
            if ceiling > child.ideal:
                ceilings.append((child, ceiling))
        for has_guarantee in (True, False):
            left = parent.ideal - sum(child.ideal for child in parent.children)
            raise_evenly([pair for pair in ceilings if bool(pair[0].guarantee) == has_guarantee], left)


def raise_evenly(ceilings: list[tuple[Claim, float]], amount: float) -> None:
    """Adds an amount to the claims' ideals, always to those that have least for their guarantee, up to a ceiling."""
    changes = []  # The levels at which a claim begins and ends taking part, and how that changes the total weight.
    for claim, ceiling in ceilings:
        weight = claim.guarantee or 1
        changes += [(claim.ideal / weight, weight), (ceiling / weight, -weight)]
    level = 0.0
    total_weight = 0
    for next_level, change in sorted(changes):
        needed = (next_level - level) * total_weight
        if needed > amount:
            level += amount / total_weight if total_weight else 0
            break
        amount -= needed
        level = next_level
        total_weight += change
    for claim, ceiling in ceilings:
        claim.ideal = max(claim.ideal, min(level * (claim.guarantee or 1), ceiling))
