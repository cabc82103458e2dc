"""Builds the queues from a config, with the checks that the scheduler makes on each one."""

from typing import Any

from scheduler_ui.schedulers.model import MAX_DEPTH, MAX_QUEUES
from scheduler_ui.schedulers.yarn.checks.parent_and_children import check_family
from scheduler_ui.schedulers.yarn.config.configuration import (
    MAX_INHERITED,
    MAX_LABELS,
    MAX_LENGTH,
    check_limit,
    subject,
)
from scheduler_ui.schedulers.yarn.config.java import f32, items, parse_boolean, parse_float
from scheduler_ui.schedulers.yarn.config.keys import FLEXIBLE, MANAGED, TEMPLATE_PREFIXES, labelled, queue_names
from scheduler_ui.schedulers.yarn.config.settings import (
    AM_SHARE,
    MANAGEMENT_POLICY,
    ON_LEAF,
    ON_PARENT,
    USER_WEIGHT,
    one_of,
)
from scheduler_ui.schedulers.yarn.config.syntax import ABSOLUTE, Capacity, as_percentage, read_capacity
from scheduler_ui.schedulers.yarn.engine.inheritance import (
    ANY_LABEL,
    OVERRIDES,
    check_default_label,
    check_node_sorting,
    check_user_weights,
)
from scheduler_ui.schedulers.yarn.engine.tree import Kind, Node, Part, Tree

ONLY_DEFAULT = {"": None}
USER_LIMITS = ("user-limit-factor", "minimum-user-limit-percent")


def load(tree: Tree) -> Tree:
    check_node_sorting(tree, "", tree.config.globals.get("multi-node-sorting.policy"))
    for policy in () if tree.refreshing else items(tree.config.globals.get("multi-node-sorting.policy.names") or ""):
        check_node_sorting(tree, "", policy, listed=True)
    if load_queue(tree, None, "root", 0).kind == "leaf":
        tree.config.refuse(
            "The config has no root.queues, so it is at most a fragment of one. List the top-level queues there.",
            "root",
            "queues",
        )
    for queue, setting in sorted(tree.config.endless):
        if not queue or queue in tree.nodes:
            message = f"{subject(queue, setting)} needs too many substitutions. Look for variables that form a circle."
            tree.config.refuse(message, queue, setting)
    tree.has_nodes = True
    return tree


def load_queue(tree: Tree, parent: Node | None, name: str, depth: int) -> Node:
    path = f"{parent.path}.{name}" if parent else name
    check_limit(depth, MAX_DEPTH, "levels")
    check_limit(len(path), MAX_LENGTH, "characters in a queue's path")
    texts = tree.config.sections.get(path, {})
    names = queue_names(texts["queues"]) if "queues" in texts else []
    check_limit(tree.count + 1 + len(names), MAX_QUEUES, "queues")
    labels = tree.config.labels.get((path, None), ONLY_DEFAULT)
    if not parent:
        labels = ONLY_DEFAULT | {label: None for each in tree.config.labels.values() for label in each}
        check_limit(len(labels) - 1, MAX_LABELS, "node labels")
    node = make_node(tree, parent, name, kind_of(texts, names), texts, labels)
    tree.register(node)
    if node.kind == "leaf":
        return node
    if node.kind == "plan":
        add_reservation_queue(tree, node)
        return node
    if node.values.get("reservable"):
        tree.config.refuse(f"{path} is a parent, and only a leaf can be reservable.", path, "reservable")
    node.children = [load_queue(tree, node, child, depth + 1) for child in names]
    if node.kind == "managed":
        check_managed_parent(tree, node)
    if names:
        check_family(tree, node)
    return node


def kind_of(texts: dict[str, str], children: list[str]) -> Kind:
    if (text := texts.get(MANAGED + "enabled")) and parse_boolean(text):
        return "managed"
    if (text := texts.get(FLEXIBLE + "enabled")) and parse_boolean(text):
        return "flexible"
    if children:
        return "parent"
    return "plan" if "reservable" in texts and parse_boolean(texts["reservable"]) else "leaf"


def check_managed_parent(tree: Tree, node: Node) -> None:
    config, prefix = tree.config, TEMPLATE_PREFIXES["legacy"]
    policy = MANAGED + "management-policy"
    config.parsed(node.path, policy, node.texts.get(policy, MANAGEMENT_POLICY), one_of(MANAGEMENT_POLICY))
    for label in config.labels.get((node.path, "legacy"), ONLY_DEFAULT):
        setting, am_share = (prefix + labelled(label, name) for name in ("capacity", AM_SHARE))
        capacity = capacity_of(tree, node, label, False, prefix)
        capacity_of(tree, node, label, True, prefix)
        config.parsed(node.path, am_share, node.texts.get(am_share, "0"), parse_float)
        if any(capacity.amounts) and not node.is_absolute and node.readable:
            message = f"The template of {node.path} is absolute, {capacity.text}, but the queue itself is not."
            config.refuse(f"{message} Give the template a percentage.", node.path, setting)
        if label and label not in (node.parts if node.labels == ANY_LABEL else node.labels):
            message = f"The template of {node.path} uses the label {label}, which the queue itself lacks."
            config.refuse(f"{message} Give it that label and a capacity on it.", node.path, setting)


def add_reservation_queue(tree: Tree, plan: Node) -> None:
    """The hidden leaf that takes the applications with no reservation."""
    name = f"{plan.name}-default"
    texts = {setting: text for setting, text in plan.texts.items() if setting in USER_LIMITS}
    leaf = make_node(tree, plan, name, "leaf", texts | {"capacity": "100", AM_SHARE: "1"}, ONLY_DEFAULT)
    leaf.parts[""].am_share = 0
    plan.children = [leaf]
    tree.register(leaf)
    for part in () if tree.config.legacy else plan.parts.values():  # A plan knows only percentages.
        part.capacity, part.limit = (as_percentage(each, tree.cluster.names) for each in (part.capacity, part.limit))
        plan.is_absolute, part.weight = False, part.weight if part.capacity.text.endswith("w") else -1


def make_node(
    tree: Tree, parent: Node | None, name: str, kind: Kind, texts: dict[str, str], labels: dict[str, None]
) -> Node:
    path = f"{parent.path}.{name}" if parent else name
    rules = ON_LEAF if kind == "leaf" else ON_PARENT
    values: dict[str, Any] = {}
    weights = parent.user_weights if parent else {}
    for setting, text in texts.items():
        if rule := rules.get(setting):
            values[setting] = text if rule.parse is str else tree.config.parsed(path, setting, text, rule.parse)
        elif USER_WEIGHT.match(setting):
            user = setting.removeprefix("user-settings.").replace(".weight", "", 1)
            weights = dict(weights) if parent and weights is parent.user_weights else weights
            weights[user] = tree.config.parsed(path, setting, text, parse_float) or 0.0, path
            check_limit(len(weights), MAX_INHERITED, "users with a weight")
    node = Node(path, name, parent, kind, texts, values, {}, [], ANY_LABEL, tree.max_allocation, weights)
    if parent:
        node.labels, node.default_label, node.stopped = parent.labels, parent.default_label, parent.stopped
        node.max_allocation, node.max_lifetime = parent.max_allocation, parent.max_lifetime
    for label in labels:
        node.parts[label] = make_part(tree, node, label)
    capacity = node.parts[""].capacity
    node.is_absolute = capacity.is_absolute if tree.config.legacy else capacity.kinds == {ABSOLUTE}
    if not OVERRIDES.keys().isdisjoint(values):
        for override in dict.fromkeys(OVERRIDES[setting] for setting in values if setting in OVERRIDES):
            override(tree, node)
    if len(labels) > 1 and parent and tree.config.legacy:
        check_labels_alike(tree, node)
    if kind == "leaf" and (node.default_label or weights):
        check_default_label(tree, node)
        check_user_weights(tree, node)
    return node


def capacity_of(tree: Tree, node: Node, label: str, is_maximum: bool, prefix: str = "") -> Capacity:
    setting = prefix + labelled(label, "maximum-capacity" if is_maximum else "capacity")
    text, on_root = node.texts.get(setting, ""), not (node.parent or prefix)
    try:
        return read_capacity(text, tree.cluster.names, is_maximum, bool(label), on_root)
    except ValueError as advice:
        tree.config.unreadable(node.path, setting, text, advice)
        node.readable = False
        return tree.unset[is_maximum]


def make_part(tree: Tree, node: Node, label: str) -> Part:
    capacity, limit = capacity_of(tree, node, label, False), capacity_of(tree, node, label, True)
    nothing = tree.cluster.nothing
    part = Part(
        capacity, limit, capacity.fraction, limit.fraction, capacity.weight, capacity.amounts, limit.amounts,
        nothing, nothing, am_share=tree.setting(node, AM_SHARE),
    )  # fmt: skip
    if label and (text := node.texts.get(labelled(label, AM_SHARE))):
        part.am_share = tree.config.parsed(node.path, labelled(label, AM_SHARE), text, parse_float) or 0.0
    above = node.parent.parts.get(label, tree.absent) if node.parent else None
    if part.max_fraction > 0:  # This stands wherever a later calculation comes to 0.
        part.absolute_max = f32(part.max_fraction * above.absolute_max) if above else part.max_fraction
    if capacity.is_absolute or limit.is_absolute:
        check_amounts(tree, node, label, part, above or tree.absent)
    return part


def check_amounts(tree: Tree, node: Node, label: str, part: Part, above: Part) -> None:
    cluster = tree.cluster
    reference = cluster.whole if tree.has_nodes else cluster.nothing
    if any(above.asked_max) and cluster.exceeds(part.asked_max, above.asked_max, reference):
        tree.config.refuse(
            f"The maximum of {node.path}, {part.limit.text}, is above its parent's, "
            f"{above.limit.text or cluster.show(above.asked_max)}. Lower it, or raise the parent's.",
            node.path,
            labelled(label, "maximum-capacity"),
        )
    if any(part.asked) and not any(part.asked_max):
        part.asked_max = above.asked_max
    if any(part.asked_max) and cluster.exceeds(part.asked, part.asked_max, reference):
        node.readable = False
        maximum = part.limit.text if any(part.limit.amounts) else f"{cluster.show(part.asked_max)} from its parent"
        tree.config.refuse(
            f"{node.path} is guaranteed {part.capacity.text}, above its maximum of {maximum}. "
            "Lower the capacity, or raise the maximum.",
            node.path,
            labelled(label, "capacity"),
        )


def check_labels_alike(tree: Tree, node: Node) -> None:
    for label, part in node.parts.items():
        if node.readable and part.capacity.is_absolute != node.is_absolute:
            node.readable = False
            tree.config.refuse(
                f"{node.path} has the capacity {node.parts[''].capacity.text or 0}, but {part.capacity.text or 0} on "
                f"label {label}. In legacy queue mode, use absolute amounts on all of its labels or on none.",
                node.path,
                labelled(label, "capacity"),
            )
