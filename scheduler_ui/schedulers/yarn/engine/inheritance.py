"""Applies and checks the settings that a queue inherits from its parent unless it sets them itself."""

from functools import partial

from scheduler_ui.schedulers.yarn.config.java import divide, f32, parse_int, split_trimmed
from scheduler_ui.schedulers.yarn.config.keys import LABELS
from scheduler_ui.schedulers.yarn.config.settings import NODE_SORTING_POLICY, one_of
from scheduler_ui.schedulers.yarn.config.syntax import Amounts, parse_allocation
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Tree

ANY_LABEL = frozenset(["*"])
ALLOCATION_SETTINGS = ("maximum-allocation", "maximum-allocation-mb", "maximum-allocation-vcores")

parse_node_sorting_class = one_of(NODE_SORTING_POLICY)


def apply_overrides(tree: Tree, queue: CSQueue) -> None:
    """Replaces what a new queue has inherited with its own settings, where it has any."""
    if OVERRIDES.keys().isdisjoint(queue.values):
        return
    overrides = [OVERRIDES[setting] for setting in queue.values if setting in OVERRIDES]
    for override in dict.fromkeys(overrides):
        override(tree, queue)


def set_state(tree: Tree, queue: CSQueue) -> None:
    """Applies a queue's own state. It cannot be RUNNING under a stopped parent."""
    state = queue.values["state"]
    if state == "STOPPED":
        queue.stopped = True
    elif state == "RUNNING" and queue.stopped:
        highest_stopped = [ancestor for ancestor in queue.self_and_ancestors() if ancestor.stopped][-1]
        tree.config.refuse(
            f"{queue.path} is set to RUNNING under {highest_stopped.path}, which is STOPPED. "
            "Remove its state, or stop it too.",
            queue.path,
            "state",
            code="invalid-queue",
        )


def set_labels(tree: Tree, queue: CSQueue) -> None:
    """Applies a queue's own accessible labels and default label. It may use only labels that its parent may use."""
    if queue.parent and LABELS in queue.values:
        queue.accessible_labels = queue.values[LABELS]
        parent_labels = queue.parent.accessible_labels
        if not queue.accessible_labels.issuperset(parent_labels):
            queue.default_label = None  # Only a queue with all its parent's labels inherits the default label.
        extra_labels = queue.accessible_labels - parent_labels
        if extra_labels and parent_labels != ANY_LABEL:
            tree.config.refuse(
                f"{queue.path} asks for the labels {', '.join(sorted(extra_labels))}, which {queue.parent.path} "
                f"cannot use. Add them to the parent's {LABELS}, or remove them here.",
                queue.path,
                LABELS,
                code="invalid-label",
            )
    queue.default_label = queue.values.get("default-node-label-expression", queue.default_label)


def check_default_label(tree: Tree, leaf: CSQueue) -> None:
    """Checks that a leaf may use every label in its default label expression."""
    if not leaf.default_label or leaf.accessible_labels == ANY_LABEL:
        return
    tree.budget.steps.spend(len(leaf.default_label))
    if not leaf.accessible_labels.issuperset(split_trimmed(leaf.default_label, "&")):
        tree.config.refuse(
            f"{leaf.path} runs on the label {leaf.default_label} by default, but cannot use it. Add it to {LABELS}.",
            leaf.path,
            "default-node-label-expression",
            code="invalid-label",
        )


def set_max_allocation(tree: Tree, queue: CSQueue) -> None:
    """Applies a queue's own largest container. `maximum-allocation` beats the two older settings."""
    config = tree.config
    if text := queue.texts.get("maximum-allocation"):
        tree.budget.steps.spend(len(text))
        parse = partial(parse_allocation, resource_types=tree.cluster.resource_types)
        amounts = config.parse_or_refuse(queue.path, "maximum-allocation", text, parse)
        accept_max_allocation(tree, queue, "maximum-allocation", amounts or queue.max_allocation)
        return
    for index, setting in enumerate(["maximum-allocation-mb", "maximum-allocation-vcores"]):
        amount = config.parse_or_refuse(queue.path, setting, queue.texts.get(setting, "-1"), parse_int)
        if amount is not None and amount != -1:
            amounts = (*queue.max_allocation[:index], amount, *queue.max_allocation[index + 1 :])
            accept_max_allocation(tree, queue, setting, amounts)


def accept_max_allocation(tree: Tree, queue: CSQueue, setting: str, amounts: Amounts) -> None:
    """Gives a queue this maximum allocation, or records an error if it is above the cluster's."""
    for name, amount, limit in zip(tree.cluster.resource_types, amounts, tree.max_allocation, strict=True):
        if amount > limit:
            key = f"yarn.scheduler.maximum-allocation-{name.removeprefix('memory-')}"
            assumed = "" if key in tree.config.properties else ", which is Hadoop's default and assumed here"
            tree.config.refuse(
                f"{setting} of {queue.path} is {queue.texts[setting]}, above the cluster's {limit} {name}{assumed}. "
                "Lower it, or raise the maximum allocation in yarn-site.xml.",
                queue.path,
                setting,
                code="above-maximum",
            )
            return
    queue.max_allocation = amounts


def set_lifetimes(tree: Tree, queue: CSQueue) -> None:
    """Applies a queue's own maximum application lifetime, and checks its default lifetime against the maximum."""
    own_maximum = queue.values.get("maximum-application-lifetime")
    if own_maximum is not None and own_maximum >= 0:
        queue.max_lifetime = own_maximum
    default = queue.values.get("default-application-lifetime") or 0
    if queue.parent and 0 < queue.max_lifetime < default:
        tree.config.refuse(
            f"The default lifetime in {queue.path}, {default} s, is above its maximum of {queue.max_lifetime} s. "
            "Lower it.",
            queue.path,
            "default-application-lifetime",
            code="invalid-value",
        )


def check_user_weights(tree: Tree, leaf: CSQueue) -> None:
    """Checks that no user's weight, times the leaf's minimum-user-limit-percent, comes to more than 100%."""
    percent = min(100.0, tree.own_or_global(leaf, "minimum-user-limit-percent"))
    max_weight = f32(divide(100, percent))
    for user, (weight, source_path) in leaf.user_weights.items():
        if weight < 0 or weight > max_weight:
            tree.config.refuse(
                f"The weight of {user} in {source_path} is {weight:g}. With a minimum-user-limit-percent of "
                f"{percent:g} it must be from 0 to {max_weight:g}. Change either.",
                source_path,
                f"user-settings.{user}.weight",
                code="invalid-value",
            )
            return


def check_node_sorting_policy(tree: Tree, path: str, policy: str | None, is_in_names: bool = False) -> None:
    """Checks that a multi-node sorting policy has a known class.

    `is_in_names` means that the policy comes from `multi-node-sorting.policy.names`, where `default` needs no class.
    """
    class_setting = f"multi-node-sorting.policy.{policy}.class"
    if text := tree.config.sections[""].get(class_setting):
        tree.config.parse_or_refuse("", class_setting, text, parse_node_sorting_class)
    elif policy is not None and not (is_in_names and policy == "default"):
        setting = "multi-node-sorting.policy.names" if is_in_names else "multi-node-sorting.policy"
        tree.config.refuse(
            f"The node sorting policy {policy} has no class. Set {class_setting}.", path, setting, code="invalid-value"
        )


def check_own_node_sorting_policy(tree: Tree, queue: CSQueue) -> None:
    check_node_sorting_policy(tree, queue.path, queue.values["multi-node-sorting.policy"])


# For each inherited setting, the function to call when a queue sets it itself.
OVERRIDES = {
    "state": set_state,
    LABELS: set_labels,
    "default-node-label-expression": set_labels,
    "multi-node-sorting.policy": check_own_node_sorting_policy,
    "maximum-application-lifetime": set_lifetimes,
    "default-application-lifetime": set_lifetimes,
    **dict.fromkeys(ALLOCATION_SETTINGS, set_max_allocation),
}
