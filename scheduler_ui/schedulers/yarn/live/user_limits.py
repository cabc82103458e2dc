"""Works out how much of a leaf queue one user may have."""

import math

from scheduler_ui.schedulers.resources import Resources, total
from scheduler_ui.schedulers.yarn.live.replies import UserInfo
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue


def user_am_limit(leaf: LiveQueue, user: UserInfo, partition: str) -> Resources:
    """Returns how much the user's application masters may take.

    The leaf's figure is current, but is for a user of weight 1. A user's own dates from their last activation.
    """
    if user.user_weight == 1:
        return leaf.usage_in(partition).user_am_limit.amounts()
    return user.resources.in_partition(partition).am_limit.amounts()


def user_limit(state: ClusterState, leaf: LiveQueue, user: UserInfo, partition: str) -> Resources:
    """Returns how much the user may take in this partition.

    The ResourceManager reports the figure of whichever partition it scheduled last, so with several we compute it.
    It has none for a user whose applications it has not tried yet.
    """
    if len(state.partitions) == 1 and user.user_resource_limit.memory:
        return state.counted(user.user_resource_limit.amounts())
    if partition not in leaf.user_limits:
        leaf.user_limits[partition] = _unweighted_limit(state, leaf, partition)
    limit = {}
    for name, amount in leaf.user_limits[partition].items():
        step = state.minimum_allocation.get(name, 1)
        limit[name] = int(amount * user.user_weight) // step * step
    return limit


def user_cap(state: ClusterState, leaf: LiveQueue, partition: str) -> Resources:
    """Returns the most that `user-limit-factor` lets one user take."""
    capacity = leaf.capacity_in(partition)
    factor = leaf.info.user_limit_factor or 0
    if factor < 0 or not capacity.effective_min_resource.memory:
        return state.counted(capacity.effective_max_resource.amounts())
    guaranteed = state.counted(capacity.effective_min_resource.amounts())
    return {name: int(amount * factor) for name, amount in guaranteed.items()}


def _unweighted_limit(state: ClusterState, leaf: LiveQueue, partition: str) -> Resources:
    """Returns the limit of a user of weight 1, as the scheduler's `UsersManager` computes it."""
    guaranteed = leaf.capacity_in(partition).effective_min_resource.amounts()
    used = leaf.usage_in(partition).used.amounts()
    active_users = [user for user in leaf.users.values() if user.is_active]
    used_by_active = total(user.resources.in_partition(partition).used.amounts() for user in active_users)
    total_weight = sum(user.user_weight for user in active_users)
    limit = {}
    for name, cap in user_cap(state, leaf, partition).items():
        step = state.minimum_allocation.get(name, 1)
        in_use = used.get(name, 0)
        current_capacity = guaranteed[name] if in_use < guaranteed[name] else in_use + step
        minimum_share = current_capacity * leaf.info.user_limit / 100
        fair_share = (used_by_active.get(name, 0) + step) / total_weight if total_weight else 0
        amount = min(max(fair_share, minimum_share), cap)
        limit[name] = math.ceil(amount / step) * step
    return limit
