"""What one user may have of a leaf."""

import math

from scheduler_ui.schedulers.resources import Resources, total
from scheduler_ui.schedulers.yarn.live.replies import UserInfo
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue


def user_am_limit(leaf: LiveQueue, user: UserInfo, partition: str) -> Resources:
    """The tree gives the limit of a user of weight 1 on the leaf, and each user's own as of their last start."""
    if user.user_weight == 1:
        return leaf.info.resources.on(partition).user_am_limit.amounts()
    return user.resources.on(partition).am_limit.amounts()


def user_limit(state: ClusterState, leaf: LiveQueue, user: UserInfo, partition: str) -> Resources:
    """The tree has one figure, for whichever partition was scheduled last. So with several, we work it out."""
    if len(state.partitions) == 1:
        return state.weighed(user.user_resource_limit.amounts())
    if partition not in leaf.user_limits:
        leaf.user_limits[partition] = _unweighted_limit(state, leaf, partition)
    steps = state.minimum_allocation
    return {
        name: int(amount * user.user_weight) // steps.get(name, 1) * steps.get(name, 1)
        for name, amount in leaf.user_limits[partition].items()
    }


def user_cap(state: ClusterState, leaf: LiveQueue, partition: str) -> Resources:
    """The most that `user-limit-factor` allows."""
    capacity, factor = leaf.info.capacities.on(partition), leaf.info.user_limit_factor or 0
    if factor < 0 or not capacity.effective_min_resource.memory:
        return state.weighed(capacity.effective_max_resource.amounts())
    guaranteed = state.weighed(capacity.effective_min_resource.amounts())
    return {name: int(amount * factor) for name, amount in guaranteed.items()}


def _unweighted_limit(state: ClusterState, leaf: LiveQueue, partition: str) -> Resources:
    guaranteed = leaf.info.capacities.on(partition).effective_min_resource.amounts()
    used = leaf.info.resources.on(partition).used.amounts()
    active = [user for user in leaf.users.values() if user.is_active]
    used_by_active = total(user.resources.on(partition).used.amounts() for user in active)
    weights = sum(user.user_weight for user in active)
    limit = {}
    for name, cap in user_cap(state, leaf, partition).items():
        step, in_use = state.minimum_allocation.get(name, 1), used.get(name, 0)
        size = guaranteed[name] if in_use < guaranteed[name] else in_use + step
        fair_share = (used_by_active.get(name, 0) + step) / weights if weights else 0
        limit[name] = math.ceil(min(max(fair_share, size * leaf.info.user_limit / 100), cap) / step) * step
    return limit
