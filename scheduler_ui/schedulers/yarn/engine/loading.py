"""Builds the tree of queues from a config, with the checks that the scheduler makes on each queue."""

import sys

from scheduler_ui.schedulers.model import MAX_DEPTH, MAX_QUEUES
from scheduler_ui.schedulers.size_limits import MAX_LENGTH, check_limit
from scheduler_ui.schedulers.yarn.checks import older_releases
from scheduler_ui.schedulers.yarn.checks.parent_and_children import check_children
from scheduler_ui.schedulers.yarn.config.configuration import Labels, describe_setting
from scheduler_ui.schedulers.yarn.config.java import f32, is_enabled, parse_float, parse_int, split_list, truncate
from scheduler_ui.schedulers.yarn.config.keys import (
    FLEXIBLE,
    MANAGED,
    TEMPLATE_PREFIXES,
    queue_names,
    setting_for_label,
)
from scheduler_ui.schedulers.yarn.config.settings import (
    AM_SHARE,
    LEAF_SETTINGS,
    MANAGEMENT_POLICY,
    PARENT_SETTINGS,
    PLAIN_USER_WEIGHT,
    USER_WEIGHT,
    one_of,
)
from scheduler_ui.schedulers.yarn.config.syntax import UnsupportedValue, as_percentage
from scheduler_ui.schedulers.yarn.engine.inheritance import (
    ANY_LABEL,
    apply_overrides,
    check_default_label,
    check_node_sorting_policy,
    check_user_weights,
)
from scheduler_ui.schedulers.yarn.engine.quotas import (
    check_same_kind_on_all_labels,
    is_absolute,
    make_quota,
    read_capacity,
    shares_as_written,
)
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, QueueKind, Tree

DEFAULT_APPLICATION_LIMIT = 10_000
MAX_LABELS = 256
MAX_USER_WEIGHTS = 1000
DEFAULT_PARTITION_ONLY: Labels = {"": None}
KIND_SWITCHES = (MANAGED + "enabled", FLEXIBLE + "enabled", "reservable")
USER_LIMIT = "minimum-user-limit-percent"
USER_LIMIT_SETTINGS = ("user-limit-factor", USER_LIMIT)

parse_management_policy = one_of(MANAGEMENT_POLICY)


def load_tree(tree: Tree) -> Tree:
    """Fills an empty tree with the queues that its config lists, and returns it. Errors are recorded in the config."""
    config = tree.config
    check_node_sorting_policy(tree, "", config.globals.get("multi-node-sorting.policy"))
    if not tree.is_refresh:
        for policy in split_list(config.globals.get("multi-node-sorting.policy.names") or ""):
            check_node_sorting_policy(tree, "", policy, is_in_names=True)
    root = load_queue(tree, None, "root", depth=0)
    if root.kind == "leaf" or not (root.children or tree.release.allows_childless_root):
        config.refuse(
            "The config has no root.queues, so it is at most a fragment of one. List the top-level queues there.",
            "root",
            "queues",
            code="invalid-queue",
        )
    for path, setting in sorted(config.circular_settings):
        if not path or path in tree.queues:
            message = f"{describe_setting(path, setting)} needs too many substitutions."
            config.refuse(f"{message} Look for variables that form a circle.", path, setting, code="invalid-value")
    if not tree.release.allows_repeated_leaf_names:
        older_releases.check_leaf_names_differ(tree)
    tree.has_nodes = True
    return tree


def load_queue(tree: Tree, parent: CSQueue | None, name: str, depth: int) -> CSQueue:
    """Adds a listed queue and all its descendants to the tree."""
    path = f"{parent.path}.{name}" if parent else name
    check_limit(len(path), MAX_LENGTH, "characters in a queue's path")
    texts = tree.config.sections.get(path, {})
    child_names = queue_names(texts["queues"]) if "queues" in texts else []
    check_limit(tree.queue_count + 1 + len(child_names), MAX_QUEUES, "queues")
    labels = tree.config.labels.get((path, None), DEFAULT_PARTITION_ONLY) if parent else root_labels(tree)
    queue = make_queue(tree, parent, name, queue_kind(texts, child_names), texts, labels)
    tree.register(queue)
    if queue.kind == "leaf":
        return queue
    if queue.kind == "plan":
        add_default_reservation_queue(tree, queue)
        return queue
    if queue.values.get("reservable"):
        tree.config.refuse(
            f"{path} is a parent, and only a leaf can be reservable.", path, "reservable", code="invalid-queue"
        )
    if child_names:
        check_limit(depth + 1, MAX_DEPTH, "levels")
    queue.children = [load_queue(tree, queue, child_name, depth + 1) for child_name in child_names]
    if queue.kind == "managed":
        check_managed_parent(tree, queue)
    if child_names and tree.release.checks_children_by_kind:
        check_children(tree, queue)
    elif child_names:
        older_releases.check_children_by_sums(tree, queue)
    return queue


def root_labels(tree: Tree) -> Labels:
    """Returns the labels on which root has a quota: all that any key names, or in older releases its own keys."""
    labels = dict(DEFAULT_PARTITION_ONLY)
    for queue_labels in tree.config.labels.values():
        labels.update(queue_labels)
    check_limit(len(labels) - 1, MAX_LABELS, "node labels")
    if tree.release.root_has_all_labels:
        return labels
    return tree.config.labels.get(("root", None), DEFAULT_PARTITION_ONLY)


def queue_kind(texts: dict[str, str], child_names: list[str]) -> QueueKind:
    """Returns the kind of queue that the scheduler makes from these settings and children."""
    if texts.keys().isdisjoint(KIND_SWITCHES):  # The usual case.
        return "parent" if child_names else "leaf"
    if is_enabled(texts, MANAGED + "enabled"):
        return "managed"
    if is_enabled(texts, FLEXIBLE + "enabled"):
        return "flexible"
    if child_names:
        return "parent"
    return "plan" if is_enabled(texts, "reservable") else "leaf"


def check_managed_parent(tree: Tree, parent: CSQueue) -> None:
    """Checks a managed parent's policy and leaf queue template, which the scheduler reads at load."""
    config = tree.config
    prefix = TEMPLATE_PREFIXES["legacy"]
    policy = MANAGED + "management-policy"
    config.parse_or_refuse(parent.path, policy, parent.texts.get(policy, MANAGEMENT_POLICY), parse_management_policy)
    for quota in parent.quotas.values():
        quota.share_at_template_load = quota.absolute_capacity
    usable_labels = parent.quotas if parent.accessible_labels == ANY_LABEL else parent.accessible_labels
    for label in config.labels.get((parent.path, "legacy"), DEFAULT_PARTITION_ONLY):
        capacity = read_capacity(tree, parent, label, is_maximum=False, prefix=prefix)
        maximum = read_capacity(tree, parent, label, is_maximum=True, prefix=prefix)
        am_share = prefix + setting_for_label(label, AM_SHARE)
        config.parse_or_refuse(parent.path, am_share, parent.texts.get(am_share, "0"), parse_float)
        setting = prefix + setting_for_label(label, "capacity")
        if not tree.release.allows_capacity_above_maximum:
            share, max_share = shares_as_written(parent, label, capacity, maximum)
            older_releases.check_share_within_maximum(tree, parent, label, share, max_share, prefix)
        has_amounts = any(capacity.amounts) and tree.release.managed_leaves_read_whole_config
        if has_amounts and not parent.is_absolute and not parent.has_capacity_error:
            message = f"The template of {parent.path} is absolute, {capacity.text}, but the queue itself is not."
            config.refuse(f"{message} Give the template a percentage.", parent.path, setting, code="mixed-capacities")
        if label and label not in usable_labels:
            message = f"The template of {parent.path} uses the label {label}, which the queue itself lacks."
            config.refuse(
                f"{message} Give it that label and a capacity on it.", parent.path, setting, code="invalid-label"
            )


def add_default_reservation_queue(tree: Tree, plan: CSQueue) -> None:
    """Adds the hidden leaf that takes a reservable queue's applications when they have no reservation."""
    texts = {setting: text for setting, text in plan.texts.items() if setting in USER_LIMIT_SETTINGS}
    texts["capacity"] = "100"
    if tree.release.reservations_take_plans_limits:
        derived_limit = truncate(f32(DEFAULT_APPLICATION_LIMIT * plan.quotas[""].absolute_capacity))
        texts["maximum-applications"] = plan.texts.get("maximum-applications", str(derived_limit))
    else:
        texts[AM_SHARE] = "1"
    leaf = make_queue(tree, plan, f"{plan.name}-default", "leaf", texts, DEFAULT_PARTITION_ONLY)
    leaf.quotas[""].am_share = 0
    plan.children = [leaf]
    tree.register(leaf)
    if not tree.release.checks_children_by_kind:
        older_releases.check_children_by_sums(tree, plan)
    if tree.config.legacy:
        return
    # Outside legacy queue mode, the scheduler treats every capacity of a reservable queue as a percentage.
    plan.is_absolute = False
    for quota in plan.quotas.values():
        quota.capacity = as_percentage(quota.capacity, tree.cluster.resource_types)
        quota.max_capacity = as_percentage(quota.max_capacity, tree.cluster.resource_types)
        if not quota.capacity.text.endswith("w"):
            quota.weight = -1


def make_queue(
    tree: Tree, parent: CSQueue | None, name: str, kind: QueueKind, texts: dict[str, str], labels: Labels
) -> CSQueue:
    """Builds and checks one queue from its settings and what it inherits. Does not add it to the tree."""
    path = f"{parent.path}.{name}" if parent else name
    text_length = sum(map(len, texts)) + sum(map(len, texts.values()))
    tree.budget.steps.spend(sys.getsizeof(path) + len(texts) + text_length // 8 + 10 * len(labels))
    queue = CSQueue(path, name, parent, kind, texts, tree.max_allocation, ANY_LABEL)
    if parent:
        queue.accessible_labels = parent.accessible_labels
        queue.default_label = parent.default_label
        queue.stopped = parent.stopped
        queue.max_allocation = parent.max_allocation
        queue.max_lifetime = parent.max_lifetime
        queue.user_weights = parent.user_weights
    parse_settings(tree, queue)
    for label in labels:
        queue.quotas[label] = make_quota(tree, queue, label)
    queue.is_absolute = is_absolute(tree, queue.quotas[""].capacity)
    apply_overrides(tree, queue)
    if len(labels) > 1 and parent and tree.config.legacy:
        check_same_kind_on_all_labels(tree, queue)
    if kind == "leaf" and (queue.default_label or queue.user_weights):
        check_default_label(tree, queue)
        check_user_weights(tree, queue)
    return queue


def parse_settings(tree: Tree, queue: CSQueue) -> None:
    """Fills a queue's `values` and `user_weights` from the text of its settings."""
    specs = LEAF_SETTINGS if queue.kind == "leaf" else PARENT_SETTINGS
    user_weight = USER_WEIGHT if tree.release.weighs_any_user_name else PLAIN_USER_WEIGHT
    own_weights = {}
    for setting, text in queue.texts.items():
        spec = specs.get(setting)
        if spec and spec.parse is str:
            queue.values[setting] = text
        elif spec:
            queue.values[setting] = tree.config.parse_or_refuse(queue.path, setting, text, spec.parse)
        elif user_weight.match(setting):
            user = setting.removeprefix("user-settings.").replace(".weight", "", 1)
            weight = tree.config.parse_or_refuse(queue.path, setting, text, parse_float) or 0.0
            own_weights[user] = (weight, queue.path)
    if not tree.release.has_decimal_user_limits and queue.values.get(USER_LIMIT) is not None:
        check_whole_user_limit(tree, queue)
    if own_weights:
        tree.budget.settings.spend(len(queue.user_weights))
        queue.user_weights = queue.user_weights | own_weights
        check_limit(len(queue.user_weights), MAX_USER_WEIGHTS, "users with a weight")


def check_whole_user_limit(tree: Tree, leaf: CSQueue) -> None:
    text = leaf.texts[USER_LIMIT]
    try:
        parse_int(text)
    except ValueError:
        advice = UnsupportedValue(f"Hadoop {tree.release.name} takes only a whole number")
        tree.config.refuse_value(leaf.path, USER_LIMIT, text, advice)
