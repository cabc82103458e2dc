"""Moves capacity between sibling queues. Each queue keeps the kind of capacity that it already uses.

Capacity is moved in points: percentage points of the parent's guarantee.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from scheduler_ui.schedulers.amounts import round_down, split_in_round_amounts
from scheduler_ui.schedulers.model import Edit, Scenario, UnusableInput
from scheduler_ui.schedulers.resources import format_amount
from scheduler_ui.schedulers.yarn.config.keys import setting_for_label
from scheduler_ui.schedulers.yarn.config.rebalancing import scale_shares
from scheduler_ui.schedulers.yarn.config.syntax import (
    ABSOLUTE,
    MAX_WEIGHT,
    PERCENT,
    WEIGHT,
    Vector,
    apportion,
    format_number,
    split_entries,
)
from scheduler_ui.schedulers.yarn.engine.evaluate import load_scenario
from scheduler_ui.schedulers.yarn.engine.sizing import size_tree
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Tree


def transfer(scenario: Scenario, path: str, points: float, donors: Sequence[str], label: str) -> list[Edit]:
    """Returns the edits that give the queue at `path` more of its parent, taken from `donors` or from all siblings."""
    tree, _ = load_scenario(replace(scenario, current=None))
    if any(queue.has_capacity_error for queue in tree.queues.values()):
        raise UnusableInput(f"Correct this first: {tree.config.errors[0].message}")
    receiver = tree.queues.get(path)
    if not receiver or not receiver.parent:
        raise UnusableInput(f"The config lists no child queue {path}.")
    parent = receiver.parent
    siblings = {child.path for child in parent.children} - {path}
    if not siblings or not siblings.issuperset(donors):
        raise UnusableInput(f"{path} can take capacity only from other children of {parent.path}.")
    if not 0 < points <= 100:
        raise UnusableInput("Give more than 0%, and at most 100%.")

    size_tree(tree)
    parent_quota = tree.quota(parent, label)
    parent_amounts = parent_quota.configured_min if any(parent_quota.configured_min) else parent_quota.effective_min
    before = vectors_of_children(tree, parent, label)
    after = {child: dict(vector) for child, vector in before.items()}
    for name, parent_amount in zip(tree.cluster.resource_types, parent_amounts, strict=True):
        capacities = {child: vector[name] for child, vector in before.items()}
        new_values = move_points(name, capacities, parent_amount, path, points, set(donors) or siblings)
        if name == "memory-mb" and not new_values:
            raise UnusableInput(f"The donors hold less than {points:g}% of {parent.path}.")
        for child_path, value in new_values.items():
            _, kind = capacities[child_path]
            after[child_path][name] = (value, kind)

    check_maximum_of_other_kind(tree, receiver, label, parent_quota.effective_min[0] * points / 100)
    edits: list[Edit] = []
    for child in parent.children:
        if after[child.path] != before[child.path]:
            edits += edits_for_capacity(tree, child, label, before[child.path], after[child.path])
    return edits


def check_maximum_of_other_kind(tree: Tree, queue: CSQueue, label: str, added_memory: float) -> None:
    """Raises if a maximum would cap the new guarantee, and is of a kind that `raise_maximum` leaves alone."""
    quota = tree.quota(queue, label)
    is_other_kind = quota.max_capacity.text and quota.max_capacity.kinds != quota.capacity.kinds
    if is_other_kind and quota.effective_min[0] + added_memory > quota.effective_max[0] + 1:
        maximum = format_amount("memory-mb", quota.effective_max[0])
        raise UnusableInput(f"The maximum of {queue.path}, {maximum}, stands in the way. Raise it, or give less.")


def vectors_of_children(tree: Tree, parent: CSQueue, label: str) -> dict[str, Vector]:
    """Returns each child's capacity vector, by path. A child with none counts as 0 of the kind that a sibling uses."""
    vectors = {child.path: tree.quota(child, label).capacity.vector for child in parent.children}
    example = next(filter(None, vectors.values()), {})
    zero = {name: (0.0, example[name][1] if example else PERCENT) for name in tree.cluster.resource_types}
    rounded = {}
    for path, vector in vectors.items():
        rounded[path] = {name: (round(value, 4), kind) for name, (value, kind) in vector.items()} or zero
    return rounded


def move_points(
    resource: str,
    capacities: dict[str, tuple[float, str]],
    parent_amount: int,
    receiver: str,
    points: float,
    donors: set[str],
) -> dict[str, float]:
    """Returns each child's new value for one resource type, or an empty dict if the donors hold too little of it."""
    paths_by_kind: dict[str, list[str]] = {ABSOLUTE: [], PERCENT: [], WEIGHT: []}
    for path, (_, kind) in capacities.items():
        paths_by_kind[kind].append(path)
    sums = {kind: sum(capacities[path][0] for path in paths) for kind, paths in paths_by_kind.items()}

    # Convert every capacity to points. Amounts are served first, then percentages, then weights.
    parent_amount = max(parent_amount, int(sums[ABSOLUTE]), 1)
    left_after_amounts = 100 - sums[ABSOLUTE] * 100 / parent_amount
    left_after_percents = left_after_amounts * max(1 - sums[PERCENT] / 100, 0)
    points_per_unit = {
        ABSOLUTE: 100 / parent_amount,
        PERCENT: left_after_amounts / 100,
        WEIGHT: left_after_percents / (sums[WEIGHT] or 1),
    }
    held = {path: value * points_per_unit[kind] for path, (value, kind) in capacities.items()}

    available = sum(held[path] for path in donors)
    if available < points - 1e-6 or not available:
        return {}
    for path in donors:
        held[path] *= max(1 - points / available, 0)
    held[receiver] += points

    # Convert the points back to each queue's own kind.
    held_by_kind = {kind: sum(held[path] for path in paths) for kind, paths in paths_by_kind.items()}
    new_sums = {
        ABSOLUTE: held_by_kind[ABSOLUTE] * parent_amount / 100,
        PERCENT: held_by_kind[PERCENT] * 100 / (100 - held_by_kind[ABSOLUTE] or 1),
        WEIGHT: min(sums[WEIGHT], MAX_WEIGHT) or 1,
    }
    new_values: dict[str, float] = {}
    for kind, paths in paths_by_kind.items():
        if not paths:
            continue
        weights = [held[path] for path in paths]
        exact = apportion(new_sums[kind], weights, 0) if kind == ABSOLUTE else scale_shares(new_sums[kind], weights, 4)
        new_values.update(zip(paths, exact, strict=True))
    if len(paths_by_kind[ABSOLUTE]) == len(capacities):  # Nothing depends on what is left, so amounts can be round.
        old_amounts = {path: int(capacities[path][0]) for path in capacities if path in donors}
        taken = split_in_round_amounts(resource, parent_amount * points / 100, old_amounts)
        new_values = {path: old_amounts[path] - amount for path, amount in taken.items()}
        new_values[receiver] = capacities[receiver][0] + sum(taken.values())
    if len(paths_by_kind[PERCENT]) == len(capacities):
        old_percents = {path: capacities[path][0] for path in capacities if path in donors}
        if given := split_in_short_percents(points, old_percents):
            new_values = {path: round(old_percents[path] - percent, 4) for path, percent in given.items()}
            new_values[receiver] = round(capacities[receiver][0] + points, 4)
    return new_values


def split_in_short_percents(points: float, held: dict[str, float]) -> dict[str, float]:
    """Returns what each donor gives, with as few decimals as add up exactly and keep equal donors equal.

    Returns an empty dict if three decimals are too few.
    """
    for digits in (2, 3):
        given = dict(zip(held, scale_shares(points, list(held.values()), digits), strict=True))
        is_exact = abs(sum(given.values()) - points) < 1e-9
        is_fair = len({(held[path], given[path]) for path in held}) == len(set(held.values()))
        if is_exact and is_fair and all(given[path] <= held[path] for path in held):
            return given
    return {}


def edits_for_capacity(tree: Tree, queue: CSQueue, label: str, before: Vector, after: Vector) -> Iterator[Edit]:
    """Yields the edit that sets a queue's new capacity, and any others that keep the config valid."""
    quota = tree.quota(queue, label)
    yield Edit("set", queue.path, setting_for_label(label, "capacity"), format_vector(after, quota.capacity.text))

    maximum = raise_maximum(quota.max_capacity.vector, after)
    if maximum != quota.max_capacity.vector:
        text = format_vector(maximum, quota.max_capacity.text)
        yield Edit("set", queue.path, setting_for_label(label, "maximum-capacity"), text)

    old_memory, kind = before["memory-mb"]
    new_memory, _ = after["memory-mb"]
    if tree.config.legacy and queue.children and kind == PERCENT and 0 in (old_memory, new_memory):
        yield Edit("set", queue.path, "allow-zero-capacity-sum", "true")

    yield from edits_to_shrink_children(tree, queue, label, before, after)


def raise_maximum(maximum: Vector, capacity: Vector) -> Vector:
    """Returns the maximum, raised to the capacity wherever it is lower and of the same kind."""
    raised = dict(maximum)
    for name, (value, kind) in capacity.items():
        max_value, max_kind = maximum.get(name, (0, kind))
        if max_kind == kind and 0 < max_value < value:
            raised[name] = (value, kind)
    return raised


def edits_to_shrink_children(tree: Tree, parent: CSQueue, label: str, before: Vector, after: Vector) -> Iterator[Edit]:
    """Yields the edits that shrink the children's absolute amounts in step with their parent's."""
    ratios = {}
    for name, (value, kind) in after.items():
        old_value, _ = before[name]
        if kind == ABSOLUTE and value < old_value:
            ratios[name] = value / old_value
    if not ratios:
        return
    vectors = vectors_of_children(tree, parent, label)
    for child in parent.children:
        vector = vectors[child.path]
        shrunk = dict(vector)
        for name, (value, kind) in vector.items():
            if kind == ABSOLUTE and name in ratios:
                shrunk[name] = (round_down(name, round(value * ratios[name], 6)), kind)
        if shrunk != vector:
            yield from edits_for_capacity(tree, child, label, vector, shrunk)


def format_vector(vector: Vector, old_text: str) -> str:
    """Formats a capacity vector in the style of the text that it replaces."""
    value, kind = vector["memory-mb"]
    is_uniform = len(set(vector.values())) == 1
    if kind != ABSOLUTE and is_uniform and "[" not in old_text:
        return format_number(value) + kind.removesuffix(PERCENT)
    always_written = {"memory-mb", *(name for name, _ in split_entries(old_text))}
    entries = [
        f"{name}={format_number(value)}{kind}"
        for name, (value, kind) in vector.items()
        if value or kind != ABSOLUTE or name in always_written
    ]
    return f"[{','.join(entries)}]".replace("memory-mb=", "memory=")
