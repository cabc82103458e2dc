"""Reads a queue's capacity and maximum on each label into a quota, and checks them as the scheduler does."""

from scheduler_ui.schedulers.yarn.checks import older_releases
from scheduler_ui.schedulers.yarn.config.java import f32, parse_float
from scheduler_ui.schedulers.yarn.config.keys import setting_for_label
from scheduler_ui.schedulers.yarn.config.settings import AM_SHARE
from scheduler_ui.schedulers.yarn.config.syntax import ABSOLUTE, Capacity, parse_capacity
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Quota, Tree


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


def is_absolute(tree: Tree, capacity: Capacity) -> bool:
    """Returns whether the scheduler treats a queue with this capacity as one that has absolute amounts."""
    if not tree.config.legacy:
        return capacity.kinds == {ABSOLUTE}
    return capacity.is_absolute if tree.release.brackets_make_queue_absolute else any(capacity.amounts)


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
