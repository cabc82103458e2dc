"""Builds the queues from a config, with the checks that the scheduler makes on each one."""

from typing import Any

from scheduler_ui.schedulers.model import MAX_DEPTH, MAX_QUEUES, UnusableInput
from scheduler_ui.schedulers.yarn.families import check_family
from scheduler_ui.schedulers.yarn.java import f32, items, parse_boolean, parse_float, parse_int, quotient
from scheduler_ui.schedulers.yarn.keys import FLEXIBLE, LABELS, MANAGED, TEMPLATE_PREFIXES, labelled, queue_names
from scheduler_ui.schedulers.yarn.settings import (
    AM_SHARE,
    MANAGEMENT_POLICY,
    NODE_SORTING_POLICY,
    ON_LEAF,
    ON_PARENT,
    USER_WEIGHT,
    one_of,
)
from scheduler_ui.schedulers.yarn.syntax import ABSOLUTE, Amounts, Capacity, read_allocation, read_capacity
from scheduler_ui.schedulers.yarn.tree import Kind, Node, Part, Tree

ANY_LABEL = frozenset("*")
ONLY_DEFAULT = {"": None}
ALLOCATION_SETTINGS = ("maximum-allocation", "maximum-allocation-mb", "maximum-allocation-vcores")
LIFETIMES = ("maximum-application-lifetime", "default-application-lifetime")


def load(tree: Tree) -> Tree:
    check_node_sorting(tree, "", tree.config.globals.get("multi-node-sorting.policy"))
    for policy in items(tree.config.globals.get("multi-node-sorting.policy.names") or ""):
        check_node_sorting(tree, "", policy, listed=True)
    if load_queue(tree, None, "root", 0).kind == "leaf":
        tree.config.refuse(
            "The config has no root.queues, so it is at most a fragment of one. List the top-level queues there.",
            "root",
            "queues",
        )
    return tree


def load_queue(tree: Tree, parent: Node | None, name: str, depth: int) -> Node:
    if depth > MAX_DEPTH or tree.count >= MAX_QUEUES:
        raise UnusableInput(f"The config is past the limit of {MAX_QUEUES:,} queues or {MAX_DEPTH} levels.")
    path = f"{parent.path}.{name}" if parent else name
    texts = tree.config.sections.get(path, {})
    names = queue_names(texts["queues"]) if "queues" in texts else []
    labels = tree.config.labels.get((path, None), ONLY_DEFAULT)
    if not parent:
        labels = ONLY_DEFAULT | {label: None for each in tree.config.labels.values() for label in each}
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
    texts = tree.config.sections.get(f"{plan.path}.{name}", {}) | {"capacity": "100"}
    plan.children = [make_node(tree, plan, name, "leaf", texts, ONLY_DEFAULT)]
    tree.register(plan.children[0])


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
        elif user := USER_WEIGHT.fullmatch(setting):
            weights = dict(weights) if parent and weights is parent.user_weights else weights
            weights[user[1]] = tree.config.parsed(path, setting, text, parse_float) or 0.0, path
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
    reference = cluster.whole if tree.refreshing else cluster.nothing  # No node has registered yet at a start.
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


def set_state(tree: Tree, node: Node) -> None:
    if node.values["state"] == "STOPPED":
        node.stopped = True
    elif node.values["state"] and node.stopped:
        stopped = next(each for each in node.lineage() if not each.parent or not each.parent.stopped)
        tree.config.refuse(
            f"{node.path} is set to RUNNING under {stopped.path}, which is STOPPED. Remove its state, or stop it too.",
            node.path,
            "state",
        )


def set_labels(tree: Tree, node: Node) -> None:
    if node.parent and LABELS in node.values:
        node.labels, allowed = node.values[LABELS], node.parent.labels
        if not node.labels >= allowed:
            node.default_label = None
        if allowed != ANY_LABEL and (extra := node.labels - allowed):
            tree.config.refuse(
                f"{node.path} asks for the labels {', '.join(sorted(extra))}, which {node.parent.path} cannot use. "
                f"Add them to the parent's {LABELS}, or remove them here.",
                node.path,
                LABELS,
            )
    node.default_label = node.values.get("default-node-label-expression", node.default_label)


def check_default_label(tree: Tree, node: Node) -> None:
    if node.labels != ANY_LABEL and not node.labels.issuperset(items(node.default_label or "", "&")):
        tree.config.refuse(
            f"{node.path} runs on the label {node.default_label} by default, but cannot use it. Add it to {LABELS}.",
            node.path,
            "default-node-label-expression",
        )


def set_max_allocation(tree: Tree, node: Node) -> None:
    config, names = tree.config, tree.cluster.names
    if text := node.texts.get("maximum-allocation"):
        amounts = config.parsed(node.path, "maximum-allocation", text, lambda text: read_allocation(text, names))
        check_max_allocation(tree, node, "maximum-allocation", amounts or node.max_allocation)
        return
    for index, setting in enumerate(ALLOCATION_SETTINGS[1:]):
        amount = config.parsed(node.path, setting, node.texts.get(setting, "-1"), parse_int)
        if amount is not None and amount != -1:
            amounts = (*node.max_allocation[:index], amount, *node.max_allocation[index + 1 :])
            check_max_allocation(tree, node, setting, amounts)


def check_max_allocation(tree: Tree, node: Node, setting: str, amounts: Amounts) -> None:
    for name, amount, most in zip(tree.cluster.names, amounts, tree.max_allocation, strict=True):
        if amount > most:
            key = f"yarn.scheduler.maximum-allocation-{name.removeprefix('memory-')}"
            assumed = "" if key in tree.config.properties else ", which is Hadoop's default and assumed here"
            tree.config.refuse(
                f"{setting} of {node.path} is {node.texts[setting]}, above the cluster's {most} {name}{assumed}. "
                "Lower it, or raise the maximum allocation in yarn-site.xml.",
                node.path,
                setting,
            )
            return
    node.max_allocation = amounts


def set_lifetimes(tree: Tree, node: Node) -> None:
    own_maximum, own_default = (-1 if node.values.get(name) is None else node.values[name] for name in LIFETIMES)
    maximum = node.max_lifetime = own_maximum if own_maximum >= 0 else node.max_lifetime
    if node.parent and 0 < maximum < own_default:
        tree.config.refuse(
            f"The default lifetime in {node.path}, {own_default} s, is above its maximum of {maximum} s. Lower it.",
            node.path,
            LIFETIMES[1],
        )


def check_user_weights(tree: Tree, node: Node) -> None:
    percent = min(100.0, tree.setting(node, "minimum-user-limit-percent"))
    most = f32(quotient(100, percent))
    for user, (weight, owner) in node.user_weights.items():
        if weight < 0 or weight > most:
            tree.config.refuse(
                f"The weight of {user} in {owner} is {weight:g}. With a minimum-user-limit-percent of {percent:g} it "
                f"must be from 0 to {most:g}. Change either.",
                owner,
                f"user-settings.{user}.weight",
            )


def check_node_sorting(tree: Tree, queue: str, policy: str | None, listed: bool = False) -> None:
    setting = f"multi-node-sorting.policy.{policy}.class"
    if text := tree.config.sections[""].get(setting):
        tree.config.parsed("", setting, text, one_of(NODE_SORTING_POLICY))
    elif policy is not None and not (listed and policy == "default"):
        message = f"The node sorting policy {policy} has no class. Set {setting}."
        tree.config.refuse(message, queue, "multi-node-sorting.policy" + ".names" * listed)


def set_node_sorting(tree: Tree, node: Node) -> None:
    check_node_sorting(tree, node.path, node.values["multi-node-sorting.policy"])


# What to do where a queue sets one of these, and so departs from its parent.
OVERRIDES = {
    "state": set_state,
    LABELS: set_labels,
    "default-node-label-expression": set_labels,
    "multi-node-sorting.policy": set_node_sorting,
    **dict.fromkeys(ALLOCATION_SETTINGS, set_max_allocation),
    **dict.fromkeys(LIFETIMES, set_lifetimes),
}
