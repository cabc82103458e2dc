"""The rules that bind a parent and its children together."""

from collections.abc import Iterable

from scheduler_ui.schedulers.findings import listing
from scheduler_ui.schedulers.model import Edit
from scheduler_ui.schedulers.yarn.config.java import f32
from scheduler_ui.schedulers.yarn.config.keys import NOT_IN_A_NAME, labelled
from scheduler_ui.schedulers.yarn.config.syntax import ABSOLUTE, PERCENT, WEIGHT, Amounts, apportion, plain
from scheduler_ui.schedulers.yarn.engine.tree import Node, Tree

TOLERANCE = f32(0.0005)
KIND_NAMES = {ABSOLUTE: "absolute amounts", PERCENT: "percentages", WEIGHT: "weights"}


def on(label: str) -> str:
    return f" on label {label}" if label else ""


def as_typed(nodes: list[Node], label: str) -> str:
    named = [f"{node.name} {node.texts.get(labelled(label, 'capacity'), 'unset').strip()}" for node in nodes]
    return listing(named, most=12)


def check_family(tree: Tree, parent: Node) -> None:
    if not tree.config.legacy:
        check_vectors(tree, parent)
    elif parent.readable and all(child.readable for child in parent.children):
        check_legacy_family(tree, parent)


def kinds_used(nodes: Iterable[Node], labels: Iterable[str]) -> dict[str, tuple[Node, str]]:
    """Each kind of capacity among `nodes`, with a queue and label that use it."""
    used: dict[str, tuple[Node, str]] = {}
    for node in nodes:
        for label in labels:
            if part := node.parts.get(label):
                if part.weight >= 0:
                    used[WEIGHT] = node, label
                if part.capacity.is_absolute:
                    used[ABSOLUTE] = node, label
                    used.pop(PERCENT, None)  # The scheduler forgets the percentages so far.
                elif part.fraction > 0:
                    used[PERCENT] = node, label
    return used


def leading_kind(used: dict[str, tuple[Node, str]]) -> str:
    return WEIGHT if WEIGHT in used else ABSOLUTE if ABSOLUTE in used else PERCENT


def check_legacy_family(tree: Tree, parent: Node) -> None:
    among_children, own = kinds_used(parent.children, parent.parts), kinds_used([parent], parent.parts)
    if len(among_children) > 1 or (len(own) > 1 and parent.parent):
        refuse_mix(tree, parent, among_children if len(among_children) > 1 else own)
        return
    kind, own_kind = leading_kind(among_children) if parent.children else WEIGHT, leading_kind(own)
    if ABSOLUTE in (kind, own_kind):
        if kind != own_kind and parent.parent:
            parent.readable = False
            tree.config.refuse(
                f"{parent.path} uses {KIND_NAMES[own_kind]} and its children {KIND_NAMES[kind]}. In legacy queue mode, "
                "use absolute amounts on both levels or on neither.",
                parent.path,
                "capacity",
            )
            return
        check_absolute_sums(tree, parent)
    if kind == PERCENT:
        for label in parent.parts:
            check_percent_sum(tree, parent, label, own_kind == PERCENT)


def refuse_mix(tree: Tree, parent: Node, used: dict[str, tuple[Node, str]]) -> None:
    examples = " and ".join(
        f"{KIND_NAMES[kind]} ({as_typed([node], label)}{on(label)})" for kind, (node, label) in used.items()
    )
    # The odd one out is likeliest to be the mistake.
    counts = {kind: sum(kind in kinds_used([child], parent.parts) for child in parent.children) for kind in used}
    node, label = used[min(reversed(used), key=counts.__getitem__)]
    node.readable = False
    tree.config.refuse(
        f"{'Labels' if node is parent else 'Children'} of {parent.path} mix {examples}. "
        "Use one kind, or set legacy-queue-mode.enabled to false.",
        node.path,
        labelled(label, "capacity"),
    )


def asked_by_children(tree: Tree, parent: Node, label: str) -> Amounts:
    asked = [child.parts[label].asked for child in parent.children if label in child.parts]
    return tuple(map(sum, zip(tree.cluster.nothing, *asked, strict=True)))


def check_absolute_sums(tree: Tree, parent: Node) -> None:
    cluster = tree.cluster
    for label, part in parent.parts.items():
        asked = asked_by_children(tree, parent, label)
        reference = cluster.total(label) if tree.has_nodes else cluster.nothing
        if any(part.asked) and cluster.exceeds(asked, part.asked, reference):
            over = tuple(max(wanted - held, 0) for wanted, held in zip(asked, part.asked, strict=True))
            tree.config.refuse(
                f"Children of {parent.path} are guaranteed more than its {part.capacity.text}{on(label)}: "
                f"{as_typed(parent.children, label)}. Take {cluster.show(over)} from them, or add it to the parent.",
                parent.path,
                labelled(label, "capacity"),
            )
    for child in parent.children:
        for label in child.parts.keys() - parent.parts.keys() if child.is_absolute else ():
            message = f"{child.path} has amounts{on(label)}, where {parent.path} has none. Give the parent some."
            tree.config.refuse(message, parent.path, labelled(label, "capacity"))


def check_percent_sum(tree: Tree, parent: Node, label: str, parent_has_percent: bool) -> None:
    setting, total = labelled(label, "capacity"), 0.0
    fractions = [child.parts.get(label, tree.absent).fraction for child in parent.children]
    for fraction in fractions:
        total = f32(total + fraction)
    strict = parent_has_percent and not parent.values.get("allow-zero-capacity-sum")
    if not abs(f32(1 - total)) > TOLERANCE:
        if strict and parent.parts[label].fraction <= 0:
            tree.config.refuse(
                f"{parent.path} has no capacity{on(label)}, but its children share 100% of it. Give it some, "
                "set theirs to 0, or set its allow-zero-capacity-sum to true.",
                parent.path,
                setting,
            )
            parent.readable = setting in parent.texts  # A missing key throws its siblings' sum off as well.
    elif abs(total) > TOLERANCE or (strict and parent.parts[label].fraction > TOLERANCE):
        refuse_sum(tree, parent, label, [round(fraction * 100, 4) for fraction in fractions])


def refuse_sum(tree: Tree, parent: Node, label: str, percents: list[float]) -> None:
    setting, total = labelled(label, "capacity"), sum(percents)
    remedy = remedy_for_sum(parent, setting, percents)
    if label and not total:
        owners = (queue for (queue, _), labels in tree.config.labels.items() if label in labels)
        owner = parent.path if parent.parent else next(owners, parent.path)
        remedy += f" If the label is no longer used, remove its keys, starting with those of {owner}."
    fix = [
        Edit("set", child.path, setting, plain(new))
        for child, old, new in zip(parent.children, percents, apportion(100, percents), strict=True)
        if new != old
    ]
    message = f"Children of {parent.path} add up to {plain(total)}%{on(label)}: {as_typed(parent.children, label)}."
    tree.config.refuse(f"{message} {remedy}", parent.path, "queues", fix)


def remedy_for_sum(parent: Node, setting: str, percents: list[float]) -> str:
    excess = sum(percents) - 100
    if excess > 0:
        return f"Take {plain(excess)} from {'one of them' if excess <= max(percents) else 'them'}."
    unset = [child for child in parent.children if setting not in child.texts]
    if any(NOT_IN_A_NAME.search(child.name) for child in unset):
        return f"In {parent.path}.queues, write the children's own names, with commas between."
    if len(unset) == 1:
        return f"Set {unset[0].path}.{setting} to {plain(-excess)}."
    return f"Add {plain(-excess)} to one of them."


def check_vectors(tree: Tree, parent: Node) -> None:
    for label, part in parent.parts.items():
        if parent.kind != "managed" and (unknown := part.capacity.vector.keys() - tree.cluster.names):
            tree.config.refuse(
                f"The capacity of {parent.path} names {', '.join(sorted(unknown))}, which the cluster as given lacks. "
                "Remove it, or register it in yarn.resource-types.",
                parent.path,
                labelled(label, "capacity"),
            )
        for child in parent.children:
            check_maximum_vector(tree, child, label)


def check_maximum_vector(tree: Tree, node: Node, label: str) -> None:
    part = node.parts.get(label, tree.absent)
    limit = part.limit
    if WEIGHT in limit.kinds and part.capacity.vector and WEIGHT in (limit.vector[n][1] for n in tree.cluster.names):
        message = f"The maximum of {node.path} is {limit.text}, but cannot be a weight. Use a percentage or an amount."
        tree.config.refuse(message, node.path, labelled(label, "maximum-capacity"))
