"""Derives a leaf's limits from its size: how many applications it takes, and how much their masters may use."""

from functools import cache, lru_cache

from scheduler_ui.schedulers.yarn.config.java import INT_MAX, f32, sort_as_hash_map, truncate
from scheduler_ui.schedulers.yarn.config.syntax import Amounts
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Quota, Tree


def application_limits(tree: Tree, leaf: CSQueue) -> tuple[int, int]:
    """Returns the most applications that a leaf takes, in all and from one user."""
    limit = leaf.values.get("maximum-applications")
    if limit is None or limit < 0:
        limit = derive_application_limit(tree, leaf)
    percent = tree.own_or_global(leaf, "minimum-user-limit-percent")
    factor = tree.own_or_global(leaf, "user-limit-factor")
    if factor == -1 and tree.release.has_unlimited_users:
        return limit, limit
    return limit, limit_per_user(limit, percent, factor)


@lru_cache(maxsize=1024)
def limit_per_user(queue_limit: int, user_limit_percent: float, user_limit_factor: float) -> int:
    user_share = f32(f32(queue_limit) * f32(user_limit_percent / 100))
    return min(queue_limit, truncate(f32(user_share * user_limit_factor), INT_MAX))


@lru_cache(maxsize=1024)
def share_of_limit(limit: int, share: float) -> int:
    return truncate(f32(f32(limit) * share), INT_MAX)


def derive_application_limit(tree: Tree, leaf: CSQueue) -> int:
    """Returns the application limit of a leaf that sets none: its largest share of the cluster's limit."""
    if not tree.release.limits_applications_by_best_label:
        return derive_limit_from_one_label(tree, leaf)
    base: int = tree.config.globals["maximum-applications"]
    limit_for_every_queue: int = tree.config.globals["global-queue-max-application"]
    if limit_for_every_queue > 0:
        base = min(base, limit_for_every_queue)
        if not leaf.is_absolute:
            return base
    if not tree.config.legacy and not any(tree.cluster.total):
        return base
    limit = -1
    for quota in leaf.quotas.values():
        if quota.is_configured:
            limit = max(limit, share_of_limit(base, quota.absolute_capacity))
    return limit


def derive_limit_from_one_label(tree: Tree, leaf: CSQueue) -> int:
    """Returns a leaf's application limit as older releases derive it.

    They use the default partition. For absolute amounts they use whichever label of the parent they calculate last.
    """
    limit_for_every_queue: int = tree.config.globals["global-queue-max-application"]
    if limit_for_every_queue > 0 and not leaf.is_absolute:
        return limit_for_every_queue
    base = limit_for_every_queue if limit_for_every_queue > 0 else tree.config.globals["maximum-applications"]
    quota = leaf.quotas[""]
    share = quota.absolute_capacity
    if leaf.parent and leaf.is_absolute:
        labels = [label for label, parent_quota in leaf.parent.quotas.items() if parent_quota.is_configured]
        tree.budget.steps.spend(sum(map(len, labels)))
        last_label = sort_as_hash_map("", [*filter(None, labels), ""])[-1]
        share = tree.quota(leaf, last_label).absolute_capacity
    elif leaf.parent and leaf.creation_method == "dynamicLegacy":  # Even one that got no capacity keeps this limit.
        share = f32(quota.capacity.fraction * leaf.parent.quotas[""].absolute_capacity)
    return share_of_limit(base, share)


def idle_headrooms(tree: Tree) -> dict[str, Amounts]:
    """Returns, by path, what each leaf could take in the default partition if nothing else ran."""
    cluster = tree.cluster
    headrooms = {}

    @cache  # Siblings mostly have the same maximum.
    def headroom_under(maximum: Amounts, limit: Amounts) -> Amounts:
        return cluster.smaller(cluster.round_down(maximum), limit, cluster.total)

    def visit(parent: CSQueue, limit: Amounts, resized_at: int) -> None:
        if parent.resized_at > resized_at:  # A recalculation that began at this queue ignored its ancestors' limits.
            limit = cluster.total
            resized_at = parent.resized_at
        limit = cluster.round_down(cluster.smaller(limit, parent.quotas[""].effective_max, cluster.total))
        for child in parent.children:
            if child.kind == "leaf" and child.resized_at:  # It was sized alone, when it was created.
                headrooms[child.path] = cluster.total
            elif child.kind == "leaf":
                headrooms[child.path] = headroom_under(child.quotas[""].effective_max, limit)
            else:
                visit(child, limit, resized_at)

    visit(tree.root, cluster.total, 0)
    return headrooms


def am_limit(tree: Tree, quota: Quota, headroom: Amounts | None) -> Amounts:
    """Returns what a leaf's application masters may use: the AM share of its headroom or guarantee, whichever is more.

    On a label, pass None for `headroom`, as only the guarantee counts there.
    """
    base = headroom if headroom and tree.cluster.fits(quota.effective_min, headroom) else quota.effective_min
    return tree.cluster.multiply_and_round_up(base, quota.am_share)


def user_am_limit(tree: Tree, leaf: CSQueue, quota: Quota, active_users: int, weight: float) -> Amounts:
    """Returns what one user's application masters may use, unless the leaf's own AM limit is lower."""
    factor = tree.own_or_global(leaf, "user-limit-factor")
    if factor == -1 and tree.release.has_unlimited_users:
        return tree.cluster.multiply_and_round_up(quota.effective_min, quota.am_share)
    minimum_share = f32(tree.own_or_global(leaf, "minimum-user-limit-percent") / 100)
    share = min(f32(max(minimum_share, f32(1 / max(active_users, 1))) * weight), 1.0)
    return tree.cluster.multiply_and_round_up(quota.effective_min, f32(f32(quota.am_share * share) * factor))


def user_cap(tree: Tree, leaf: CSQueue, quota: Quota) -> Amounts:
    """Returns the most that `user-limit-factor` lets a user of weight 1 take."""
    cluster = tree.cluster
    factor = tree.own_or_global(leaf, "user-limit-factor")
    if tree.release.has_unlimited_users and (factor == -1 or not any(quota.effective_min)):
        return cluster.round_down(quota.effective_max)
    is_tiny = cluster.exceeds(cluster.min_allocation, quota.effective_min, cluster.total)
    guarantee = cluster.min_allocation if is_tiny else quota.effective_min
    return cluster.multiply_and_round_up(tuple(truncate(amount * factor) for amount in guarantee), 1)
