"""Works out the edits that move part of a guarantee from some queues to their sibling."""

from collections.abc import Sequence

from scheduler_ui.schedulers.model import Edit, Scenario, UnusableInput
from scheduler_ui.schedulers.resources import BYTES_PER_UNIT, Resources, format_amount
from scheduler_ui.schedulers.yunikorn.config.configuration import partition_name
from scheduler_ui.schedulers.yunikorn.config.parsing import read_config
from scheduler_ui.schedulers.yunikorn.config.plain_data import to_flow_yaml
from scheduler_ui.schedulers.yunikorn.config.syntax import SUFFIXES, format_quantities
from scheduler_ui.schedulers.yunikorn.engine.sizing import calculate_ceilings, partition_size
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, TreeQueue


def transfer(scenario: Scenario, path: str, points: float, donor_paths: Sequence[str], partition: str) -> list[Edit]:
    """Returns the edits that give a queue `points` percent more of its parent's guarantee, taken from the donors.

    For a resource that the parent has no guarantee of, the percentage is of the most that the parent can reach.
    """
    partition = partition_name(partition)
    tree = _load_partition(scenario, partition)
    queue = tree and tree.find(path)
    if not tree or not queue or not queue.parent:
        raise UnusableInput(f"The config lists no queue {path} below root in the partition {partition}.")
    if not 0 < points <= 100:
        raise UnusableInput("Move more than 0 points, and at most 100.")
    donors = _find_donors(queue.parent, queue, donor_paths)
    ceilings = calculate_ceilings(tree, partition_size(scenario, partition))
    parent_amounts = ceilings[queue.parent.path] | queue.parent.guaranteed
    new_guarantees: dict[TreeQueue, Resources] = {each: {} for each in (queue, *donors)}
    for resource, parent_amount in parent_amounts.items():
        taken = _split_among_donors(resource, round(parent_amount * points / 100), donors)
        changes = {donor: -amount for donor, amount in taken.items()}
        changes[queue] = sum(taken.values())
        for changed, change in changes.items():
            if change:
                new_guarantees[changed][resource] = changed.guaranteed.get(resource, 0) + change
    if not new_guarantees[queue]:
        raise UnusableInput(f"The siblings of {queue.path} have no guarantee to give. Set one on the queue instead.")
    return [_edit_guarantee(changed, amounts, partition) for changed, amounts in new_guarantees.items() if amounts]


def _load_partition(scenario: Scenario, name: str) -> Tree | None:
    config, _ = read_config(scenario.config)
    for partition in config.partitions:
        if partition_name(partition.name) == name:
            return Tree(partition)
    return None


def _find_donors(parent: TreeQueue, queue: TreeQueue, paths: Sequence[str]) -> list[TreeQueue]:
    """Returns the siblings of a queue that have these paths, or all its siblings if there are no paths."""
    siblings = {child.path: child for child in parent.children if child is not queue}
    if not paths:
        return list(siblings.values())
    for path in paths:
        if path.lower() not in siblings:
            raise UnusableInput(f"{path} is not a sibling of {queue.path}.")
    return list(dict.fromkeys(siblings[path.lower()] for path in paths))


def _split_among_donors(resource: str, amount: int, donors: list[TreeQueue]) -> dict[TreeQueue, int]:
    """Returns what each donor gives of `amount`, in proportion to its guarantee. Later donors make up for rounding."""
    guarantees = {donor: donor.guaranteed[resource] for donor in donors if donor.guaranteed.get(resource)}
    available = sum(guarantees.values())
    if 0 < available < amount:
        raise UnusableInput(
            f"That takes {format_amount(resource, amount)}, "
            f"and the donors are guaranteed only {format_amount(resource, available)}."
        )
    taken = {}
    for donor, guarantee in guarantees.items():
        step = _rounding_step(resource, guarantee, amount)
        share = round(amount * guarantee / available / step) * step
        taken[donor] = min(guarantee, max(0, share))
        amount -= taken[donor]
        available -= guarantee
    return taken


def _rounding_step(resource: str, guarantee: int, amount: int) -> int:
    """Returns the unit to round a donor's share to. Bytes move in whole M or Mi, which keeps quantities readable."""
    if resource not in BYTES_PER_UNIT or amount < 100 * SUFFIXES["M"]:
        return 1
    return SUFFIXES["M"] if guarantee % SUFFIXES["Mi"] else SUFFIXES["Mi"]


def _edit_guarantee(queue: TreeQueue, amounts: Resources, partition: str) -> Edit:
    """Returns the edit that sets these amounts in a queue's guarantee, and keeps its other resources as written."""
    guaranteed = (queue.bounds.guaranteed or {}) | format_quantities(amounts)
    return Edit("set", queue.path, "resources.guaranteed", to_flow_yaml(guaranteed), partition)
