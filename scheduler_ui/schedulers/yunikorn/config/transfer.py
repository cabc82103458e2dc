"""Works out the edits that move part of a guarantee from some queues to their sibling."""

from collections.abc import Iterator, Sequence

from scheduler_ui.schedulers.amounts import split_in_round_amounts
from scheduler_ui.schedulers.model import Edit, Scenario, UnusableInput
from scheduler_ui.schedulers.resources import Resources, excess, format_amount
from scheduler_ui.schedulers.yunikorn.config.configuration import partition_name
from scheduler_ui.schedulers.yunikorn.config.parsing import read_config, require_text
from scheduler_ui.schedulers.yunikorn.config.plain_data import to_flow_yaml
from scheduler_ui.schedulers.yunikorn.config.syntax import format_quantities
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
        raise UnusableInput("Give more than 0%, and at most 100%.")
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
        for donor in taken:
            _shrink_descendants(donor, resource, donor.guaranteed[resource] - taken[donor], new_guarantees)
    if not new_guarantees[queue]:
        raise UnusableInput(f"The siblings of {queue.path} have no guarantee to give. Set one on the queue instead.")
    edits = [_edit_guarantee(changed, amounts, partition) for changed, amounts in new_guarantees.items() if amounts]
    return edits + _raise_maximum(queue, new_guarantees[queue], partition)


def _load_partition(scenario: Scenario, name: str) -> Tree | None:
    config, _ = read_config(require_text(scenario.config))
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
    """Returns what each donor gives of `amount`, in proportion to its guarantee."""
    guarantees = {donor: donor.guaranteed[resource] for donor in donors if donor.guaranteed.get(resource)}
    available = sum(guarantees.values())
    if 0 < available < amount:
        raise UnusableInput(
            f"That takes {format_amount(resource, amount)}, "
            f"and the donors are guaranteed only {format_amount(resource, available)}."
        )
    taken = split_in_round_amounts(resource, amount, {donor.path: held for donor, held in guarantees.items()})
    return {donor: taken[donor.path] for donor in guarantees}


def _shrink_descendants(
    parent: TreeQueue, resource: str, guarantee: int, new_guarantees: dict[TreeQueue, Resources]
) -> None:
    """Lowers the guarantees below a queue in proportion, if they no longer fit in its own. Adds to `new_guarantees`."""
    holders = {holder.path: holder for holder in _nearest_holders(parent, resource)}
    held = {path: holder.guaranteed[resource] for path, holder in holders.items()}
    too_much = sum(held.values()) - guarantee
    if too_much <= 0:
        return
    for path, taken in split_in_round_amounts(resource, too_much, held, round_up=True).items():
        if taken:
            new_guarantees.setdefault(holders[path], {})[resource] = held[path] - taken
            _shrink_descendants(holders[path], resource, held[path] - taken, new_guarantees)


def _nearest_holders(parent: TreeQueue, resource: str) -> Iterator[TreeQueue]:
    """Yields the topmost queues below a parent that are guaranteed some of a resource."""
    for child in parent.children:
        if child.guaranteed.get(resource):
            yield child
        else:
            yield from _nearest_holders(child, resource)


def _raise_maximum(queue: TreeQueue, guaranteed: Resources, partition: str) -> list[Edit]:
    """Returns the edit that raises a queue's maximum to its new guarantee, if it is lower."""
    needed = {resource: guaranteed[resource] for resource in excess(guaranteed, queue.maximum)}
    if not needed:
        return []
    maximum = (queue.bounds.max or {}) | format_quantities(needed)
    return [Edit("set", queue.path, "resources.max", to_flow_yaml(maximum), partition)]


def _edit_guarantee(queue: TreeQueue, amounts: Resources, partition: str) -> Edit:
    """Returns the edit that sets these amounts in a queue's guarantee, and keeps its other resources as written."""
    guaranteed = (queue.bounds.guaranteed or {}) | format_quantities(amounts)
    return Edit("set", queue.path, "resources.guaranteed", to_flow_yaml(guaranteed), partition)
