"""A sized tree, in the terms that every scheduler shares."""

from functools import lru_cache

from scheduler_ui.schedulers.model import Queue, Share
from scheduler_ui.schedulers.yarn.config.java import finite, trim
from scheduler_ui.schedulers.yarn.config.settings import AM_SHARE
from scheduler_ui.schedulers.yarn.config.syntax import ABSOLUTE, PERCENT, WEIGHT, Amounts
from scheduler_ui.schedulers.yarn.engine.application_limits import am_limit, application_limits, idle_room
from scheduler_ui.schedulers.yarn.engine.auto_creation import templates_of
from scheduler_ui.schedulers.yarn.engine.explain import explain
from scheduler_ui.schedulers.yarn.engine.tree import Node, Part, Tree

MODES = {frozenset([ABSOLUTE]): "absolute", frozenset([PERCENT]): "percentage", frozenset([WEIGHT]): "weight"}
AUTO_CREATION = {"managed": "legacy", "flexible": "flexible"}


def describe(tree: Tree) -> dict[str, Queue]:
    """By path, parents first. Siblings come in the config's order, whichever the scheduler calculated in."""
    queues: dict[str, Queue] = {}
    room, listed = idle_room(tree), {path: index for index, path in enumerate(tree.nodes)}

    def visit(node: Node, above: dict[str, Amounts]) -> None:
        ceilings = {label: ceiling(tree, node, label, amounts) for label, amounts in above.items()}
        queues[node.path] = describe_queue(tree, node, ceilings, room.get(node.path))
        for child in sorted(node.children, key=lambda child: listed[child.path]) if node.children else ():
            visit(child, ceilings)

    visit(tree.root, tree.cluster.partitions)
    return queues


def ceiling(tree: Tree, node: Node, label: str, above: Amounts) -> Amounts:
    if label and label not in node.labels and "*" not in node.labels:
        return tree.cluster.nothing
    maximum = node.parts.get(label, tree.absent).maximum
    if maximum[0] and not maximum[1] and not tree.cluster.dominant:
        maximum = maximum[0], above[1]  # The default calculator never counts vcores, so none is no limit.
    return tuple(map(min, maximum, above))


def describe_queue(tree: Tree, node: Node, ceilings: dict[str, Amounts], room: Amounts | None) -> Queue:
    named, is_leaf, shares = tree.cluster.named, node.kind == "leaf", {}
    for label, reachable in ceilings.items():
        part = node.parts.get(label, tree.absent)
        shares[label] = Share(
            named(part.guaranteed),
            named(part.maximum),
            named(reachable),
            configured(part),
            finite(part.absolute),
            finite(part.absolute_max),
            finite(part.weight),
            named(am_limit(tree, part, None if label else room)) if is_leaf else None,
        )
    queue = Queue(
        node.path,
        "leaf" if is_leaf else "parent",
        mode(tree, node),
        node.creation,
        AUTO_CREATION.get(node.kind, "off"),
        "stopped" if node.stopped else "running",
        partitions=shares,
    )
    if is_leaf:
        queue.max_applications, queue.max_applications_per_user = application_limits(tree, node)
        queue.user_limit_factor = short(tree.setting(node, "user-limit-factor"))
        queue.max_am_share = short(tree.setting(node, AM_SHARE))
    elif node.kind in AUTO_CREATION:
        for kind, template in templates_of(tree, node).items():
            queue.templates[kind] = {name: value for name, (value, _) in template.items()}
    if tree.explain:
        queue.explanation = explain(tree, node)
    return queue


@lru_cache(maxsize=256)
def short(number: float) -> float:
    """0.1, where the float32 is 0.10000000149."""
    return float(f"{finite(number):.7g}")


def configured(part: Part) -> str:
    text = trim(part.capacity.text)
    return f"{text}%" if text[-1:].isdigit() else text


def mode(tree: Tree, node: Node) -> str:
    part = node.parts[""]
    if tree.config.legacy:
        return "absolute" if node.is_absolute else "percentage" if part.weight == -1 else "weight"
    return MODES.get(part.capacity.kinds, "mixed" if part.capacity.kinds else "unknown")
