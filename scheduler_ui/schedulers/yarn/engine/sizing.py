"""Each queue's guarantee and maximum, from root down, and the arithmetic behind them in words."""

from scheduler_ui.schedulers.yarn.checks.parent_and_children import asked_by_children
from scheduler_ui.schedulers.yarn.config.java import f32, finite, trunc
from scheduler_ui.schedulers.yarn.config.syntax import ABSOLUTE, Amounts
from scheduler_ui.schedulers.yarn.engine.tree import Node, Part, Tree
from scheduler_ui.schedulers.yarn.engine.vector_sizing import divide_by_vectors

EXACT_SIBLINGS = 100
GROWTH_STEP = 1.05


def size_all(tree: Tree, node: Node | None = None) -> None:
    node = node or size_root(tree)
    if node.sized_children != len(node.children):
        size_children(tree, node)
    for child in node.children:
        if child.children:
            size_all(tree, child)


def size_lineage(tree: Tree, node: Node) -> None:
    """Brings one queue up to date between auto-creations.

    Each new queue changes all its siblings. To stay linear, a large family is recalculated only as it grows by a
    twentieth, and until then a new member borrows the figures of an elder with the same settings.
    """
    if not (parent := node.parent):
        size_root(tree)
        return
    size_lineage(tree, parent)
    sized, count = parent.sized_children, len(parent.children)
    if sized == count:
        return
    if EXACT_SIBLINGS < count < sized * GROWTH_STEP:
        if node is not parent.children[-1]:
            return
        elders = reversed(parent.children[sized - EXACT_SIBLINGS // 2 : sized])
        if elder := next((each for each in elders if each.texts == node.texts), None):
            for label in node.parts.keys() & elder.parts.keys():
                part, model = node.parts[label], elder.parts[label]
                part.guaranteed, part.maximum, part.absolute = model.guaranteed, model.maximum, model.absolute
            return
    size_children(tree, parent)


def size_root(tree: Tree) -> Node:
    for label, part in tree.root.parts.items():
        if part.configured:
            part.guaranteed = part.maximum = tree.cluster.total(label)
            part.absolute = 1.0
            part.why_guaranteed = part.why_maximum = "Root holds the whole partition."
    return tree.root


def size_children(tree: Tree, parent: Node) -> None:
    families: dict[str, list[tuple[Node, Part]]] = {label: [] for label in parent.parts}
    for child in parent.children:
        child.sized_children = -1
        for label, part in child.parts.items():
            families.setdefault(label, []).append((child, part))
    for label, family in families.items():
        (size_legacy if tree.config.legacy else size_by_vectors)(tree, parent, label, family)
    parent.sized_children = len(parent.children)


def size_by_vectors(tree: Tree, parent: Node, label: str, family: list[tuple[Node, Part]]) -> None:
    cluster, above = tree.cluster, parent.parts.get(label, tree.absent)
    parts, total = [part for _, part in family if part.configured], cluster.total(label)
    if above.configured:
        divide_by_vectors(tree, parent, label, [part for part in parts if part.capacity.vector])
    if parent.kind == "managed":  # Its entitled leaves share one record of their guarantee, and the last writes it.
        entitled = [part for child, part in family if child.is_absolute and child.sources and any(part.asked)]
        for part in entitled:
            part.guaranteed = entitled[-1].guaranteed
    for part in parts:
        # A scheduler that started in legacy mode goes on taking fractions from the text.
        if not cluster.started_legacy or ABSOLUTE in part.capacity.kinds:
            part.fraction = cluster.ratio(part.guaranteed, above.guaranteed, total)
            part.max_fraction = cluster.ratio(part.maximum, above.maximum, total)
        part.absolute = f32(part.fraction * above.absolute)
        if part.max_fraction > 0:
            part.absolute_max = f32(part.max_fraction * above.absolute_max)


def size_legacy(tree: Tree, parent: Node, label: str, family: list[tuple[Node, Part]]) -> None:
    above, total = parent.parts.get(label, tree.absent), tree.cluster.total(label)
    weights = 0.0
    for _, part in family if label in parent.parts else ():
        if part.weight > 0:
            weights = f32(weights + part.weight)
    ratios = scaling(tree, parent, label) if any(child.is_absolute for child, _ in family) else None
    for child, part in family:
        if weights > 1e-6:
            part.weight_fraction = f32(part.weight / weights)
        if child.is_absolute and part.configured:
            size_absolute(tree, parent, label, part, ratios)
            continue
        fraction = max(part.fraction, part.weight_fraction)
        if fraction > 0:
            part.absolute = f32(fraction * above.absolute)
        if part.max_fraction > 0:
            part.absolute_max = f32(part.max_fraction * above.absolute_max)
        if part.configured:
            part.guaranteed = tuple([trunc(amount * part.absolute) for amount in total])
            part.maximum = tuple([trunc(amount * part.absolute_max) for amount in total])
            if tree.explain:
                share = f"Weight {part.weight:g} of {weights:g}" if part.weight >= 0 else percent(fraction)
                part.why_guaranteed = product(tree, share, parent, above.absolute, part.absolute, total)
                share = percent(part.max_fraction)
                part.why_maximum = product(tree, share, parent, above.absolute_max, part.absolute_max, total)


def percent(fraction: float) -> str:
    return f"{finite(fraction) * 100:.5g}%"


def product(tree: Tree, share: str, parent: Node, above: float, result: float, total: Amounts) -> str:
    return (
        f"{share} × {parent.path}'s {percent(above)} = {percent(result)} of the partition's "
        f"{tree.cluster.show(total)}, rounded down."
    )


def scaling(tree: Tree, parent: Node, label: str) -> list[float] | None:
    """The factor for each resource type, where the children ask for more than their parent has."""
    cluster = tree.cluster
    held, asked = parent.parts.get(label, tree.absent).guaranteed, asked_by_children(tree, parent, label)
    if (parent.parent or any(held)) and cluster.exceeds(asked, held, cluster.whole):
        return [f32(f32(has) / f32(wants)) if wants else 1.0 for has, wants in zip(held, asked, strict=True)]
    return None


def size_absolute(tree: Tree, parent: Node, label: str, part: Part, ratios: list[float] | None) -> None:
    cluster, above = tree.cluster, parent.parts.get(label, tree.absent)
    part.guaranteed, part.cut = part.asked, ""
    if ratios:
        part.guaranteed = tuple(trunc(f32(f32(asks) * ratio)) for asks, ratio in zip(part.asked, ratios, strict=True))
        part.cut = "scaled"
    bound = above.asked_max if any(above.asked_max) else above.maximum
    part.maximum = cluster.smaller(part.asked_max, bound, cluster.total(label)) if any(part.asked_max) else bound
    part.fraction = cluster.ratio(part.guaranteed, above.guaranteed, cluster.whole)
    part.max_fraction = cluster.ratio(part.maximum, above.maximum, cluster.whole)
    part.absolute = f32(part.fraction * above.absolute)
    part.absolute_max = f32(part.max_fraction * above.absolute_max)
    if tree.explain:
        part.why_guaranteed = f"Set to {cluster.show(part.asked)}."
        if ratios:
            factors = ", ".join(f"{name} × {ratio:.4g}" for name, ratio in zip(cluster.names, ratios, strict=True))
            part.why_guaranteed += f" The children of {parent.path} ask for more than it has, so: {factors}."
        own = f"The smaller of its own {part.limit.text} and that" if any(part.limit.amounts) else "That"
        part.why_maximum = f"{own} of {parent.path}: {cluster.show(bound)}."
