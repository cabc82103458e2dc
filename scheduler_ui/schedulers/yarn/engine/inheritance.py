"""Settings that a queue inherits unless it sets them, and the checks on each."""

from scheduler_ui.schedulers.yarn.config.java import f32, items, parse_int, quotient
from scheduler_ui.schedulers.yarn.config.keys import LABELS
from scheduler_ui.schedulers.yarn.config.settings import NODE_SORTING_POLICY, one_of
from scheduler_ui.schedulers.yarn.config.syntax import Amounts, read_allocation
from scheduler_ui.schedulers.yarn.engine.tree import Node, Tree

ANY_LABEL = frozenset("*")
ALLOCATION_SETTINGS = ("maximum-allocation", "maximum-allocation-mb", "maximum-allocation-vcores")
LIFETIMES = ("maximum-application-lifetime", "default-application-lifetime")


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
            return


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
