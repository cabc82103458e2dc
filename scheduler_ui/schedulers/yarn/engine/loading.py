"""Builds the tree of queues from a config, with the checks that the scheduler makes on each queue."""

import sys

from scheduler_ui.schedulers.model import MAX_DEPTH, MAX_QUEUES
from scheduler_ui.schedulers.size_limits import MAX_LENGTH, check_limit
from scheduler_ui.schedulers.yarn.checks import older_releases
from scheduler_ui.schedulers.yarn.checks.parent_and_children import check_children
from scheduler_ui.schedulers.yarn.config.configuration import Labels, describe_setting
from scheduler_ui.schedulers.yarn.config.java import f32, parse_boolean, parse_float, parse_int, split_list, truncate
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
from scheduler_ui.schedulers.yarn.config.syntax import (
    ABSOLUTE,
    Capacity,
    UnsupportedValue,
    as_percentage,
    parse_capacity,
)
from scheduler_ui.schedulers.yarn.engine.inheritance import (
    ANY_LABEL,
    apply_overrides,
    check_default_label,
    check_node_sorting_policy,
    check_user_weights,
)
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, QueueKind, Quota, Tree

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


def is_enabled(texts: dict[str, str], setting: str) -> bool:
    return setting in texts and bool(parse_boolean(texts[setting]))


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


def shares_as_written(parent: CSQueue | None, label: str, capacity: Capacity, maximum: Capacity) -> tuple[float, float]:
    """Returns the share and the maximum share of a partition that a child's percentages give it, before any sizing."""
    share = max(capacity.fraction, 0)
    max_share = max(maximum.fraction, 0)
    if not parent:
        return share, max_share
    if label not in parent.quotas:
        return 0, 0
    parent_quota = parent.quotas[label]
    return f32(share * parent_quota.absolute_capacity), f32(max_share * parent_quota.absolute_max_capacity)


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


def is_absolute(tree: Tree, capacity: Capacity) -> bool:
    """Returns whether the scheduler treats a queue with this capacity as one that has absolute amounts."""
    if not tree.config.legacy:
        return capacity.kinds == {ABSOLUTE}
    return capacity.is_absolute if tree.release.brackets_make_queue_absolute else any(capacity.amounts)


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


def read_capacity(tree: Tree, queue: CSQueue, label: str, is_maximum: bool, prefix: str = "") -> Capacity:
    """Returns a queue's capacity or maximum on a label, or with `prefix` its template's.

    If the text cannot be parsed, records an error and treats the setting as unset.
    """
    setting = prefix + setting_for_label(label, "maximum-capacity" if is_maximum else "capacity")
    text = queue.texts.get(setting, "")
    is_root = not (queue.parent or prefix)
    unset = tree.unset_maximum if is_maximum else tree.unset_capacity
    if not text and not is_root:
        return unset
    resource_types = tree.cluster.resource_types
    try:
        capacity = parse_capacity(text, resource_types, is_maximum, bool(label), is_root, tree.release)
    except ValueError as advice:
        tree.config.refuse_value(queue.path, setting, text, advice)
        queue.has_capacity_error = True
        return unset
    if len(capacity.vector) > len(resource_types):  # A vector also keeps the types that the cluster lacks.
        tree.budget.amounts.spend(len(capacity.vector) - len(resource_types))
    return capacity


def make_quota(tree: Tree, queue: CSQueue, label: str) -> Quota:
    """Builds a queue's quota on one label from its settings. Its effective amounts are calculated later."""
    capacity = read_capacity(tree, queue, label, False)
    maximum = read_capacity(tree, queue, label, True)
    quota = Quota(
        capacity,
        maximum,
        fraction=capacity.fraction,
        max_fraction=maximum.fraction,
        weight=capacity.weight,
        configured_min=capacity.amounts,
        configured_max=maximum.amounts,
        effective_min=tree.cluster.zero,
        effective_max=tree.cluster.zero,
        am_share=tree.own_or_global(queue, AM_SHARE),
    )
    if label:
        setting = setting_for_label(label, AM_SHARE)
        if text := queue.texts.get(setting):
            quota.am_share = tree.config.parse_or_refuse(queue.path, setting, text, parse_float) or 0.0
    parent_quota = tree.quota(queue.parent, label) if queue.parent else tree.missing_quota
    if quota.max_fraction > 0:  # The scheduler keeps this figure wherever a later calculation comes to 0.
        parent_maximum = parent_quota.absolute_max_capacity if queue.parent else 1
        quota.absolute_max_capacity = f32(quota.max_fraction * parent_maximum)
    if not tree.release.allows_capacity_above_maximum:
        quota.absolute_capacity, max_share = shares_as_written(queue.parent, label, capacity, maximum)
        older_releases.check_share_within_maximum(tree, queue, label, quota.absolute_capacity, max_share)
    if capacity.is_absolute or maximum.is_absolute:
        check_absolute_amounts(tree, queue, label, quota, parent_quota)
    return quota


def check_absolute_amounts(tree: Tree, queue: CSQueue, label: str, quota: Quota, parent_quota: Quota) -> None:
    """Checks that a queue's guarantee is within its maximum, and its maximum within its parent's.

    A queue that has an absolute guarantee but no absolute maximum is given its parent's.
    """
    cluster = tree.cluster
    reference = cluster.total if tree.has_nodes else cluster.zero
    parent_maximum = parent_quota.configured_max
    if any(parent_maximum) and cluster.exceeds(quota.configured_max, parent_maximum, reference):
        tree.config.refuse(
            f"The maximum of {queue.path}, {quota.max_capacity.text}, is above its parent's, "
            f"{parent_quota.max_capacity.text or cluster.format(parent_maximum)}. Lower it, or raise the parent's.",
            queue.path,
            setting_for_label(label, "maximum-capacity"),
            code="above-maximum",
        )
    has_own_maximum = any(quota.configured_max)
    if any(quota.configured_min) and not has_own_maximum:
        quota.configured_max = parent_maximum
    must_fit = has_own_maximum or (tree.release.checks_inherited_maximum and any(quota.configured_max))
    if must_fit and cluster.exceeds(quota.configured_min, quota.configured_max, reference):
        queue.has_capacity_error = True
        maximum = quota.max_capacity.text if has_own_maximum else f"{cluster.format(parent_maximum)} from its parent"
        tree.config.refuse(
            f"{queue.path} is guaranteed {quota.capacity.text}, above its maximum of {maximum}. "
            "Lower the capacity, or raise the maximum.",
            queue.path,
            setting_for_label(label, "capacity"),
            code="above-maximum",
        )


def check_same_kind_on_all_labels(tree: Tree, queue: CSQueue) -> None:
    """Checks that a queue uses absolute amounts on all its labels or on none, as legacy queue mode requires."""
    for label, quota in queue.quotas.items():
        if not queue.has_capacity_error and is_absolute(tree, quota.capacity) != queue.is_absolute:
            queue.has_capacity_error = True
            default_text = queue.quotas[""].capacity.text or "0"
            label_text = quota.capacity.text or "0"
            tree.config.refuse(
                f"{queue.path} has the capacity {default_text}, but {label_text} on label {label}. "
                "In legacy queue mode, use absolute amounts on all of its labels or on none.",
                queue.path,
                setting_for_label(label, "capacity"),
                code="mixed-capacities",
            )
