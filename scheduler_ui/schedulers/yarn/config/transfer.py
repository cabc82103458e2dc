"""Moves capacity between siblings, each in the kind of capacity that it already uses."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from scheduler_ui.schedulers.model import Edit, Scenario, UnusableInput
from scheduler_ui.schedulers.yarn.config.keys import labelled
from scheduler_ui.schedulers.yarn.config.syntax import ABSOLUTE, PERCENT, WEIGHT, Vector, apportion, entries, plain
from scheduler_ui.schedulers.yarn.engine.evaluate import build
from scheduler_ui.schedulers.yarn.engine.sizing import size_all
from scheduler_ui.schedulers.yarn.engine.tree import Node, Tree

MAX_WEIGHT = 10000


def transfer(scenario: Scenario, queue: str, points: float, donors: Sequence[str], label: str) -> list[Edit]:
    tree, _ = build(replace(scenario, current=None))
    if not all(node.readable for node in tree.nodes.values()):
        raise UnusableInput(f"Correct this first: {tree.config.errors[0].message}")
    taker = tree.nodes.get(queue)
    if not taker or not taker.parent:
        raise UnusableInput(f"The config lists no child queue {queue}.")
    parent = taker.parent
    siblings = {child.path for child in parent.children} - {queue}
    if not siblings or not siblings.issuperset(donors):
        raise UnusableInput(f"{queue} can take capacity only from other children of {parent.path}.")
    if not 0 < points <= 100:
        raise UnusableInput("Move more than 0 and at most 100 points.")
    size_all(tree)
    before = {child.path: vector_of(tree, child, label) for child in parent.children}
    after = {path: dict(vector) for path, vector in before.items()}
    above = parent.parts.get(label, tree.absent)
    for name, size in zip(tree.cluster.names, above.asked if any(above.asked) else above.guaranteed, strict=True):
        moved = move({path: each[name] for path, each in before.items()}, size, queue, points, set(donors) or siblings)
        if name == "memory-mb" and moved is None:
            raise UnusableInput(f"The donors hold less than {points:g} points of {parent.path}.")
        for path, value in (moved or {}).items():
            after[path][name] = value, before[path][name][1]
    changed = [child for child in parent.children if after[child.path] != before[child.path]]
    return [edit for child in changed for edit in rewrite(tree, child, label, before[child.path], after[child.path])]


def vector_of(tree: Tree, node: Node, label: str) -> Vector:
    """A queue with no capacity counts as 0 of the kind that a sibling uses."""
    vector = node.parts.get(label, tree.absent).capacity.vector
    if vector:
        return {name: (round(value, 4), kind) for name, (value, kind) in vector.items()}
    vectors = (each.parts.get(label, tree.absent).capacity.vector for each in (node.parent or node).children)
    model = next(filter(None, vectors), {})
    return {name: (0.0, model[name][1] if model else PERCENT) for name in tree.cluster.names}


def move(
    typed: dict[str, tuple[float, str]], size: int, taker: str, points: float, donors: set[str]
) -> dict[str, float] | None:
    """New values for one resource type, or None where the donors hold too little of it."""
    sums = {kind: sum(value for value, each in typed.values() if each == kind) for kind in (ABSOLUTE, PERCENT, WEIGHT)}
    size = max(size, int(sums[ABSOLUTE]), 1)
    after_amounts = 100 - sums[ABSOLUTE] * 100 / size
    after_percents = after_amounts * max(1 - sums[PERCENT] / 100, 0)
    worth = {ABSOLUTE: 100 / size, PERCENT: after_amounts / 100, WEIGHT: after_percents / (sums[WEIGHT] or 1)}
    held = {path: value * worth[kind] for path, (value, kind) in typed.items()}  # In points of the parent.
    available = sum(held[path] for path in donors)
    if available < points - 1e-6 or not available:
        return None
    for path in donors:
        held[path] *= max(1 - points / available, 0)
    held[taker] += points
    members = {kind: [path for path in typed if typed[path][1] == kind] for kind in sums}
    pooled = {kind: sum(held[path] for path in paths) for kind, paths in members.items()}
    totals = {
        ABSOLUTE: pooled[ABSOLUTE] * size / 100,
        PERCENT: pooled[PERCENT] * 100 / (100 - pooled[ABSOLUTE] or 1),
        WEIGHT: min(sums[WEIGHT], MAX_WEIGHT) or 1,
    }
    moved: dict[str, float] = {}
    for kind, paths in members.items():
        values = apportion(totals[kind], [held[path] for path in paths], 4 if kind else 0) if paths else []
        moved.update(zip(paths, values, strict=True))
    return moved


def rewrite(tree: Tree, node: Node, label: str, before: Vector, after: Vector) -> Iterator[Edit]:
    """The new capacity, and whatever else has to follow for the config to stay valid."""
    part = node.parts.get(label, tree.absent)
    yield Edit("set", node.path, labelled(label, "capacity"), vector_text(after, part.capacity.text))
    limit = part.limit.vector
    raised = {
        name: after[name] if name in after and after[name][1] == kind and 0 < value < after[name][0] else (value, kind)
        for name, (value, kind) in limit.items()
    }
    if raised != limit:
        yield Edit("set", node.path, labelled(label, "maximum-capacity"), vector_text(raised, part.limit.text))
    (old, kind), (new, _) = before["memory-mb"], after["memory-mb"]
    if tree.config.legacy and node.children and kind == PERCENT and not (old and new):
        yield Edit("set", node.path, "allow-zero-capacity-sum", "true")
    ratios = {
        name: value / before[name][0] for name, (value, kind) in after.items() if not kind and value < before[name][0]
    }
    for child in node.children if ratios else ():
        vector = vector_of(tree, child, label)
        shrunk = {
            name: (value, kind) if kind else (int(value * ratios.get(name, 1)), kind)
            for name, (value, kind) in vector.items()
        }
        if shrunk != vector:
            yield from rewrite(tree, child, label, vector, shrunk)


def vector_text(vector: Vector, typed: str) -> str:
    value, kind = vector["memory-mb"]
    if kind != ABSOLUTE and len(set(vector.values())) == 1 and "[" not in typed:
        return plain(value) + kind.strip(PERCENT)
    named = {"memory-mb", *(name for name, _ in entries(typed))}
    pairs = (f"{name}={plain(value)}{kind}" for name, (value, kind) in vector.items() if value or kind or name in named)
    return f"[{','.join(pairs)}]".replace("memory-mb=", "memory=")
