"""Works out how much each leaf should give back, as Hadoop's ProportionalCapacityPreemptionPolicy does.

Hadoop shares out each resource. We share out one number, the calculator's measure.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from scheduler_ui.schedulers.replay.packing import Packed
from scheduler_ui.schedulers.yarn.replay.leaf import Leaf
from scheduler_ui.schedulers.yarn.replay.queues import Parent, Queue
from scheduler_ui.schedulers.yarn.replay.users import User


@dataclass(slots=True)
class Claim:
    """What a queue has and wants at one moment."""

    queue: Queue
    children: list["Claim"]
    used: float
    guarantee: float
    pending: float  # As far as the user limits allow, and without what is reserved.
    preemptable: float  # The part of its use above its guarantee that may be taken.
    ideal: float = 0  # What it should have.


def find_excesses(root: Parent, most_per_round: float) -> list[tuple[Leaf, float]]:
    """Returns each leaf that has more than it should, and how much of that one round may take."""
    claim = _claim(root)
    claim.ideal = root.calculator.measure(root.maximum)
    return list(_excesses_below(claim, most_per_round))


def _claim(parent: Parent) -> Claim:
    children = []
    for child in parent.children:
        if not child.used and not child.is_awake:
            continue
        if isinstance(child, Parent):
            children.append(_claim(child))
        elif isinstance(child, Leaf):
            children.append(child.claim or _renew_claim(child))
    guarantee = parent.calculator.measure(parent.guaranteed)
    claim = Claim(parent, children, 0, guarantee, 0, 0)
    for part in claim.children:
        claim.used += part.used
        claim.pending += part.pending
        claim.preemptable += part.preemptable
    claim.preemptable = min(claim.preemptable, max(claim.used - guarantee, 0))
    return claim


def _renew_claim(leaf: Leaf) -> Claim:
    """Works out a leaf's claim, which the leaf keeps until it changes. Few do from one round to the next."""
    used = leaf.calculator.measure(leaf.used)
    guarantee = leaf.calculator.measure(leaf.guaranteed)
    pending = _pending(leaf) if leaf.line else 0
    preemptable = max(used - guarantee, 0) if leaf.is_preemptable else 0
    leaf.claim = Claim(leaf, [], used, guarantee, pending, preemptable)
    return leaf.claim


def _pending(leaf: Leaf) -> float:
    """Returns what a leaf's applications ask for, as far as their users' limits allow."""
    limit = leaf.user_limits.current_limit(leaf.used)
    wanted_by: dict[User, Packed] = defaultdict(int)
    for application in leaf.line:
        wanted_by[application.user] += application.size * (application.request.pending - len(application.reserved))
    pending = 0.0
    for user, wanted in wanted_by.items():
        pending += min(leaf.calculator.measure(wanted), max(leaf.user_limits.headroom(user, limit), 0))
    return pending


def _excesses_below(parent: Claim, most_per_round: float) -> Iterator[tuple[Leaf, float]]:
    if parent.used + parent.pending <= parent.ideal + 1:  # There is enough for all. The 1 is for errors in rounding.
        return
    _share_out(parent)
    total_excess = sum(max(child.used - child.ideal, 0) for child in parent.children)
    scale = most_per_round / total_excess if total_excess > most_per_round else 1
    for child in parent.children:
        excess = child.used - max(child.ideal, child.guarantee)
        if not isinstance(child.queue, Leaf):
            yield from _excesses_below(child, most_per_round)
        elif excess >= 1:
            yield child.queue, excess * scale


def _share_out(parent: Claim) -> None:
    """Lets each child keep what may not be taken, and shares out the rest of the parent's ideal."""
    ceilings = []
    for child in parent.children:
        child.ideal = child.used - child.preemptable
        ceiling = min(child.used + child.pending, child.queue.calculator.measure(child.queue.maximum))
        if not child.children:  # Nothing is preempted to take a leaf above its guarantee.
            ceiling = min(ceiling, max(child.guarantee, child.used))
        if ceiling > child.ideal:
            ceilings.append((child, ceiling))
    for has_guarantee in (True, False):
        left = parent.ideal - sum(child.ideal for child in parent.children)
        if left > 0:
            _raise_evenly(
                [(child, ceiling) for child, ceiling in ceilings if bool(child.guarantee) == has_guarantee], left
            )


def _raise_evenly(ceilings: list[tuple[Claim, float]], amount: float) -> None:
    """Adds an amount to the claims' ideals, always to those that have least for their guarantee, up to a ceiling."""
    changes = []  # The levels at which a claim begins and ends taking part, and how that changes the total weight.
    for claim, ceiling in ceilings:
        weight = claim.guarantee or 1
        changes += [(claim.ideal / weight, weight), (ceiling / weight, -weight)]
    level = 0.0
    total_weight = 0.0
    for next_level, change in sorted(changes):
        needed = (next_level - level) * total_weight
        if needed > amount:
            level += amount / total_weight
            break
        amount -= needed
        level = next_level
        total_weight += change
    for claim, ceiling in ceilings:
        claim.ideal = max(claim.ideal, min(level * (claim.guarantee or 1), ceiling))
