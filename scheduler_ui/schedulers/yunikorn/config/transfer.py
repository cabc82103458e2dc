"""Moves guaranteed amounts between siblings."""

from collections.abc import Sequence

from scheduler_ui.schedulers.model import Edit, Scenario, UnusableInput
from scheduler_ui.schedulers.resources import BYTES_PER_UNIT, Resources, format_amount
from scheduler_ui.schedulers.yunikorn.config.configuration import partition_name
from scheduler_ui.schedulers.yunikorn.config.keys import flow
from scheduler_ui.schedulers.yunikorn.config.parsing import read_config
from scheduler_ui.schedulers.yunikorn.config.syntax import SUFFIXES, spell
from scheduler_ui.schedulers.yunikorn.engine.evaluate import as_text, size_of
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, TreeQueue, ceilings


def transfer(scenario: Scenario, path: str, points: float, donor_paths: Sequence[str], partition: str) -> list[Edit]:
    """A point is a hundredth of the parent's guarantee or, for a resource that it lacks, of its ceiling."""
    partition = partition_name(partition)
    trees = map(Tree, read_config(as_text(scenario.config))[0].partitions)
    tree = next((each for each in trees if each.name == partition), None)
    queue = tree and tree.find(path)
    if not tree or not queue or not queue.parent:
        raise UnusableInput(f"The config lists no queue {path} below root in the partition {partition}.")
    if not 0 < points <= 100:
        raise UnusableInput("Move more than 0 points, and at most 100.")
    donors = _donors(queue.parent, queue, donor_paths)
    whole = ceilings(tree, size_of(scenario, partition))[queue.parent.path] | queue.parent.guaranteed
    changes: dict[TreeQueue, Resources] = {each: {} for each in (queue, *donors)}
    for resource, amount in whole.items():
        taken = _take(resource, round(amount * points / 100), donors)
        for each, change in ((queue, sum(taken.values())), *((donor, -part) for donor, part in taken.items())):
            if change:
                changes[each][resource] = each.guaranteed.get(resource, 0) + change
    if not changes[queue]:
        raise UnusableInput(f"The siblings of {queue.path} have no guarantee to give. Set one on the queue instead.")
    return [
        Edit("set", each.path, "resources.guaranteed", flow((each.bounds.guaranteed or {}) | _spelled(new)), partition)
        for each, new in changes.items()
        if new
    ]


def _donors(parent: TreeQueue, queue: TreeQueue, paths: Sequence[str]) -> list[TreeQueue]:
    siblings = {child.path: child for child in parent.children if child is not queue}
    if strangers := [path for path in paths if path.lower() not in siblings]:
        raise UnusableInput(f"{strangers[0]} is not a sibling of {queue.path}.")
    return [siblings[path] for path in dict.fromkeys(map(str.lower, paths)) or siblings]


def _take(resource: str, amount: int, donors: list[TreeQueue]) -> dict[TreeQueue, int]:
    """In proportion to what each holds. What rounding leaves over falls to the later donors."""
    holdings = {donor: held for donor in donors if (held := donor.guaranteed.get(resource))}
    available = sum(holdings.values())
    if 0 < available < amount:
        needed, held_by_all = format_amount(resource, amount), format_amount(resource, available)
        raise UnusableInput(f"That takes {needed}, and the donors are guaranteed only {held_by_all}.")
    taken = {}
    for donor, held in holdings.items():
        step = _step(resource, held, amount)
        taken[donor] = min(held, max(0, round(amount * held / available / step) * step))
        amount, available = amount - taken[donor], available - held
    return taken


def _step(resource: str, held: int, amount: int) -> int:
    """Bytes move in whole megabytes of the kind that the donor uses, which keeps the quantities readable."""
    if resource not in BYTES_PER_UNIT or amount < 100 * SUFFIXES["M"]:
        return 1
    return SUFFIXES["M" if held % SUFFIXES["Mi"] else "Mi"]


def _spelled(resources: Resources) -> dict[str, str]:
    return {name: spell(name, amount) for name, amount in resources.items()}
