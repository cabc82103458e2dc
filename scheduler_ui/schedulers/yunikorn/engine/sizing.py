"""Works out how much of a partition each queue can reach."""

from typing import TYPE_CHECKING

from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yunikorn.config.configuration import DEFAULT_PARTITION

if TYPE_CHECKING:
    from scheduler_ui.schedulers.yunikorn.engine.tree import Tree


def partition_size(scenario: Scenario, partition: str) -> Resources:
    """Returns the resources that a scenario gives a partition. The default partition may also be called ""."""
    size = scenario.resources.get(partition, {})
    if not size and partition == DEFAULT_PARTITION:
        size = scenario.resources.get("", {})
    return {name: amount for name, amount in size.items() if amount > 0}


def calculate_ceilings(tree: "Tree", size: Resources) -> dict[str, Resources]:
    """Returns the most that each queue can reach under its own and its ancestors' maximums, by path."""
    ceilings: dict[str, Resources] = {}
    for queue in tree.root.walk():
        parent_ceiling = ceilings[queue.parent.path] if queue.parent else size
        ceiling = narrow_ceiling(parent_ceiling, queue.maximum, size)
        tree.budget.amounts.spend(max(len(ceiling), len(queue.guaranteed)))
        ceilings[queue.path] = ceiling
    return ceilings


def narrow_ceiling(parent_ceiling: Resources, maximum: Resources, size: Resources) -> Resources:
    """Returns a child's ceiling, which is the lower of its parent's ceiling and its own maximum."""
    ceiling = dict(parent_ceiling)
    for name, amount in maximum.items():
        if name in ceiling:
            ceiling[name] = min(amount, ceiling[name])
        else:
            ceiling[name] = 0 if size else amount  # If the partition's size is known, it has none of this resource.
    return ceiling


def fraction_of_partition(amounts: Resources, size: Resources) -> float:
    """Returns the amounts' share of the partition's memory or, if either has no memory, of its cores."""
    for name in ("memory", "vcore"):
        if name in amounts and name in size:
            return amounts[name] / size[name]
    return 0
