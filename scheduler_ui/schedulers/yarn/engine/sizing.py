"""Calculates each queue's guarantee and maximum, from root down, and puts the arithmetic into words."""

from functools import lru_cache

from scheduler_ui.schedulers.yarn.checks.parent_and_children import sum_configured_amounts
from scheduler_ui.schedulers.yarn.config.java import f32, finite_or_zero, sum_f32, truncate
from scheduler_ui.schedulers.yarn.config.syntax import ABSOLUTE, Amounts
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Quota, Tree
from scheduler_ui.schedulers.yarn.engine.vector_sizing import divide_by_vectors

# Between auto-creations, a parent with more children than this is sized again only when they grow by this factor.
MAX_ALWAYS_RESIZED = 100
RESIZE_GROWTH = 1.05

Siblings = list[tuple[CSQueue, Quota]]  # A parent's children that have a quota on one label, each with that quota.


def size_tree(tree: Tree) -> None:
    """Brings the size of every queue up to date."""
    size_root(tree)
    size_descendants(tree, tree.root)


def size_descendants(tree: Tree, parent: CSQueue) -> None:
    if parent.sized_child_count != len(parent.children):
        size_children(tree, parent)
    for child in parent.children:
        if child.children:
            size_descendants(tree, child)


def size_queue(tree: Tree, queue: CSQueue) -> None:
    """Brings the size of one queue and its ancestors up to date, between auto-creations.

    Each new queue changes all its siblings, which would take quadratic time. So a parent with many children is sized
    again only as they grow by 5%, and until then a new child copies the size of a sibling with the same settings.
    """
    parent = queue.parent
    if not parent:
        size_root(tree)
        return
    size_queue(tree, parent)
    child_count = len(parent.children)
    if parent.sized_child_count == child_count:
        return
    is_nearly_current = MAX_ALWAYS_RESIZED < child_count < parent.sized_child_count * RESIZE_GROWTH
    if is_nearly_current and (queue is not parent.children[-1] or copy_size_of_sibling(tree, parent, queue)):
        return
    size_children(tree, parent)


def copy_size_of_sibling(tree: Tree, parent: CSQueue, queue: CSQueue) -> bool:
    """Gives a queue the size of a recently sized sibling with the same settings. Returns whether there was one."""
    tree.budget.steps.spend(len(queue.texts) + len(queue.quotas))
    recent = parent.children[parent.sized_child_count - MAX_ALWAYS_RESIZED // 2 : parent.sized_child_count]
    sibling = next((child for child in reversed(recent) if child.texts == queue.texts), None)
    if not sibling:
        return False
    for label in queue.quotas.keys() & sibling.quotas.keys():
        quota = queue.quotas[label]
        quota.effective_min = sibling.quotas[label].effective_min
        quota.effective_max = sibling.quotas[label].effective_max
        quota.absolute_capacity = sibling.quotas[label].absolute_capacity
    return True


def size_root(tree: Tree) -> None:
    tree.budget.steps.spend(len(tree.root.quotas))
    for label, quota in tree.root.quotas.items():
        if quota.is_configured:
            quota.effective_min = quota.effective_max = tree.cluster.partition_size(label)
            quota.absolute_capacity = 1.0
            quota.min_explanation = quota.max_explanation = "Root holds the whole partition."


def size_children(tree: Tree, parent: CSQueue) -> None:
    """Sizes a parent's children on every label, and marks their own children as needing it too."""
    siblings_by_label: dict[str, Siblings] = {label: [] for label in parent.quotas}
    for child in parent.children:
        child.sized_child_count = -1
        if child.is_absolute and tree.release.sizes_on_parents_labels:
            add_missing_quotas(tree, child, parent)
        for label, quota in child.quotas.items():
            siblings_by_label.setdefault(label, []).append((child, quota))
    for label, siblings in siblings_by_label.items():
        size_siblings(tree, parent, label, siblings)
    parent.sized_child_count = len(parent.children)


def add_missing_quotas(tree: Tree, child: CSQueue, parent: CSQueue) -> None:
    """Gives a child an empty quota on each label of its parent that its own keys do not name."""
    for label in parent.quotas:
        if label not in child.quotas:
            tree.budget.amounts.spend(len(tree.cluster.resource_types))
            child.quotas[label] = tree.make_empty_quota()


def size_siblings(tree: Tree, parent: CSQueue, label: str, siblings: Siblings) -> None:
    """Sizes a parent's children on one label, in the order given."""
    steps_per_amount = 8 if tree.explain else 3
    tree.budget.steps.spend(steps_per_amount * (len(siblings) + 1) * len(tree.cluster.resource_types))
    if tree.config.legacy:
        size_in_legacy_mode(tree, parent, label, siblings)
    else:
        size_by_vectors(tree, parent, label, siblings)


def size_by_vectors(tree: Tree, parent: CSQueue, label: str, siblings: Siblings) -> None:
    """Sizes siblings outside legacy queue mode, where the amounts come first and the fractions follow from them."""
    cluster = tree.cluster
    parent_quota = tree.quota(parent, label)
    partition_size = cluster.partition_size(label)
    quotas = [quota for _, quota in siblings if quota.is_configured]
    if parent_quota.is_configured:
        divide_by_vectors(tree, parent, label, [quota for quota in quotas if quota.capacity.vector])
    if parent.kind == "managed":
        # In Hadoop, the auto-created leaves with absolute amounts share one object, so all get the last one's figure.
        sharing = [
            quota
            for child, quota in siblings
            if child.is_absolute and child.template_sources and any(quota.configured_min)
        ]
        for quota in sharing:
            quota.effective_min = sharing[-1].effective_min
    for quota in quotas:
        # A scheduler that started in legacy mode goes on taking fractions from the text.
        if not cluster.started_in_legacy_mode or ABSOLUTE in quota.capacity.kinds:
            quota.fraction = cluster.ratio(quota.effective_min, parent_quota.effective_min, partition_size)
            quota.max_fraction = cluster.ratio(quota.effective_max, parent_quota.effective_max, partition_size)
        quota.absolute_capacity = f32(quota.fraction * parent_quota.absolute_capacity)
        if quota.max_fraction > 0:
            quota.absolute_max_capacity = f32(quota.max_fraction * parent_quota.absolute_max_capacity)


def size_in_legacy_mode(tree: Tree, parent: CSQueue, label: str, siblings: Siblings) -> None:
    """Sizes siblings in legacy queue mode, where percentages and weights are multiplied down from root."""
    parent_quota = tree.quota(parent, label)
    partition_size = tree.cluster.partition_size(label)
    weights = (quota.weight for _, quota in siblings if quota.weight > 0)
    weight_sum = sum_f32(weights) if label in parent.quotas else 0.0
    has_amounts = any(child.is_absolute for child, _ in siblings)
    factors = downscaling_factors(tree, parent, label, siblings) if has_amounts else None
    for child, quota in siblings:
        if weight_sum > 1e-6:
            quota.normalized_weight = f32(quota.weight / weight_sum)
        is_sized = parent_quota.is_configured if tree.release.sizes_on_parents_labels else quota.is_configured
        if child.is_absolute and is_sized:
            size_absolute_queue(tree, parent, label, quota, factors)
            continue
        fraction = max(quota.fraction, quota.normalized_weight)
        if fraction > 0:
            quota.absolute_capacity = f32(fraction * parent_quota.absolute_capacity)
        if quota.max_fraction > 0:
            quota.absolute_max_capacity = f32(quota.max_fraction * parent_quota.absolute_max_capacity)
        if is_sized:
            quota.effective_min = share_of(partition_size, quota.absolute_capacity)
            quota.effective_max = share_of(partition_size, quota.absolute_max_capacity)
            if tree.explain:
                share = f"Weight {quota.weight:g} of {weight_sum:g}" if quota.weight >= 0 else format_percent(fraction)
                explain_fractions(tree, parent, label, quota, share)


@lru_cache(maxsize=1024)  # Many queues have the same share, and most the same maximum.
def share_of(size: Amounts, fraction: float) -> Amounts:
    return tuple(truncate(amount * fraction) for amount in size)


def format_percent(fraction: float) -> str:
    return f"{finite_or_zero(fraction) * 100:.5g}%"


def explain_fractions(tree: Tree, parent: CSQueue, label: str, quota: Quota, share: str) -> None:
    """Writes the explanations of a queue that has a percentage or a weight. `share` is that figure in words."""
    parent_quota = tree.quota(parent, label)
    ending = f"of the partition's {tree.cluster.format(tree.cluster.partition_size(label))}, rounded down."
    quota.min_explanation = (
        f"{share} × {parent.path}'s {format_percent(parent_quota.absolute_capacity)} = "
        f"{format_percent(quota.absolute_capacity)} {ending}"
    )
    quota.max_explanation = (
        f"{format_percent(quota.max_fraction)} × {parent.path}'s {format_percent(parent_quota.absolute_max_capacity)} "
        f"= {format_percent(quota.absolute_max_capacity)} {ending}"
    )


def downscaling_factors(tree: Tree, parent: CSQueue, label: str, siblings: Siblings) -> list[float] | None:
    """Returns the factor for each resource type if the children ask for more than their parent has, or else None."""
    available = tree.quota(parent, label).effective_min
    requested = sum_configured_amounts(tree, [quota for _, quota in siblings])
    is_empty_root = not parent.parent and not any(available)
    if is_empty_root or not tree.cluster.exceeds(requested, available, tree.cluster.total):
        return None
    return [f32(f32(has) / f32(wants)) if wants else 1.0 for has, wants in zip(available, requested, strict=True)]


def size_absolute_queue(tree: Tree, parent: CSQueue, label: str, quota: Quota, factors: list[float] | None) -> None:
    """Sizes a queue that has absolute amounts, in legacy queue mode."""
    cluster = tree.cluster
    parent_quota = tree.quota(parent, label)
    if factors:
        pairs = zip(quota.configured_min, factors, strict=True)
        quota.effective_min = tuple(truncate(f32(f32(amount) * factor)) for amount, factor in pairs)
        quota.adjustment = "scaled"
    else:
        quota.effective_min = quota.configured_min
        quota.adjustment = ""
    parent_maximum = find_bound_for_amounts(tree, parent, label)
    if any(quota.configured_max):
        quota.effective_max = cluster.smaller(quota.configured_max, parent_maximum, cluster.partition_size(label))
    else:
        quota.effective_max = parent_maximum
    quota.fraction = cluster.ratio(quota.effective_min, parent_quota.effective_min, cluster.total)
    quota.max_fraction = cluster.ratio(quota.effective_max, parent_quota.effective_max, cluster.total)
    quota.absolute_capacity = f32(quota.fraction * parent_quota.absolute_capacity)
    quota.absolute_max_capacity = f32(quota.max_fraction * parent_quota.absolute_max_capacity)
    if tree.explain:
        explain_amounts(tree, parent, quota, factors, parent_maximum)


def find_bound_for_amounts(tree: Tree, parent: CSQueue, label: str) -> Amounts:
    """Returns the most that a parent lets a child with absolute amounts have as its maximum."""
    quota = tree.quota(parent, label)
    if not parent.parent and tree.release.root_maximum_is_partition:
        return quota.effective_max
    return quota.configured_max if any(quota.configured_max) else quota.effective_max


def explain_amounts(
    tree: Tree, parent: CSQueue, quota: Quota, factors: list[float] | None, parent_maximum: Amounts
) -> None:
    """Writes the explanations of a queue that has absolute amounts."""
    cluster = tree.cluster
    tree.budget.steps.spend(len(quota.max_capacity.text))
    quota.min_explanation = f"Set to {cluster.format(quota.configured_min)}."
    if factors:
        pairs = zip(cluster.resource_types, factors, strict=True)
        scaling = ", ".join(f"{name} × {factor:.4g}" for name, factor in pairs)
        quota.min_explanation += f" The children of {parent.path} ask for more than it has, so: {scaling}."
    has_own_maximum = any(quota.max_capacity.amounts)
    opening = f"The smaller of its own {quota.max_capacity.text} and that" if has_own_maximum else "That"
    quota.max_explanation = f"{opening} of {parent.path}: {cluster.format(parent_maximum)}."
