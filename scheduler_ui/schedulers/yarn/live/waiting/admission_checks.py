"""The checks that an application must pass before the scheduler activates it. One that fails returns a `Waiting`."""

from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.resources import format_amount
from scheduler_ui.schedulers.waiting import Demand
from scheduler_ui.schedulers.yarn.config.keys import setting_for_label
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue
from scheduler_ui.schedulers.yarn.live.user_limits import user_am_limit
from scheduler_ui.schedulers.yarn.live.waiting.request import Diagnostic, PendingRequest


def check_parallel_applications(state: ClusterState, request: PendingRequest) -> Waiting | None:
    """Checks `max-parallel-apps` of the user, the queue and its ancestors.

    The scheduler gives no diagnostics here. An application that it holds back shows only in the leaf's counts.
    """
    leaf = request.leaf
    username = request.username
    if not request.is_for_am or request.has_diagnostics or leaf.info.num_applications <= leaf.admitted:
        return None
    admitted = state.admitted_by_user[username]
    user_limit = state.user_parallel_limit(username)
    if user_limit is not None and admitted >= user_limit:
        return _explain_user_app_limit(username, admitted, user_limit)
    queue_limits = {queue: state.parallel_limit(queue) for queue in leaf.lineage()}
    for queue, limit in queue_limits.items():
        if limit is not None and queue.admitted >= limit:
            return _explain_queue_app_limit(queue, limit)

    # No limit that we know of is reached, so it must be one that we cannot read.
    if None not in queue_limits.values():
        return _explain_user_app_limit(username, admitted, None) if user_limit is None else None
    if any(not state.admitted_by_user[name] for name in leaf.users):
        return _explain_queue_app_limit(leaf, None)  # It holds back even a user who runs nothing.
    return Waiting(
        "unknown",
        "A max-parallel-apps limit is reached. This release does not say whether it is the queue's or the user's.",
        user_advice="Wait for a running application to finish.",
        operator_advice=f"Look at max-parallel-apps of {leaf.path}, of its ancestors and of user {username}.",
    )


def check_queue_am_limit(state: ClusterState, request: PendingRequest) -> Waiting | None:
    leaf = request.leaf
    usage = leaf.usage_in(request.partition)
    demand = Demand(request.asked, usage.am_used.amounts(), usage.am_limit.amounts())
    if not _is_held_by_am_limit(request, demand, Diagnostic.QUEUE_AM_LIMIT):
        return None
    setting, owner, advice = _advise_on_am_limit(request, None)
    place = f" in {request.partition_label}" if request.partition else ""
    waiting = Waiting(
        "queue_am_limit",
        f"Queue {leaf.path} has reached its limit for application masters (AMs){place}.",
        setting=setting,
        queue=owner,
        evidence=request.evidence_for(Diagnostic.QUEUE_AM_LIMIT),
        user_advice=f"Wait for an application in this queue to finish{_suggest_smaller_am(state, demand)}.",
        operator_advice=advice,
    )
    return demand.add_shortfall_to(waiting)


def check_user_am_limit(state: ClusterState, request: PendingRequest) -> Waiting | None:
    leaf = request.leaf
    user = request.user
    used = user.resources.in_partition(request.partition).am_used.amounts()
    demand = Demand(request.asked, used, user_am_limit(leaf, user, request.partition))
    if not _is_held_by_am_limit(request, demand, Diagnostic.USER_AM_LIMIT):
        return None
    setting, owner, operator_advice = _advise_on_am_limit(request, leaf.info.user_limit_factor)
    if user.num_active_applications:
        advice = f"Wait for your {format_count(user.num_active_applications, 'active application')}"
    else:
        advice = "Wait for others in this queue"
    waiting = Waiting(
        "user_am_limit",
        f"User {request.username} has reached the AM limit for one user of this queue.",
        setting=setting,
        queue=owner,
        evidence=request.evidence_for(Diagnostic.USER_AM_LIMIT),
        user_advice=f"{advice}{_suggest_smaller_am(state, demand)}.",
        operator_advice=operator_advice,
    )
    return demand.add_shortfall_to(waiting)


def _advise_on_am_limit(request: PendingRequest, factor: float | None) -> tuple[str, str, str]:
    """Returns the setting behind an AM limit, the queue that has it, and the advice. A user's limit has a `factor`."""
    leaf = request.leaf
    capacity = leaf.capacity_in(request.partition)
    # Only the queue's limit in the default partition follows its maximum. The others are a share of its guarantee.
    if not capacity.effective_min_resource.memory and (request.partition or factor is not None):
        setting, owner = leaf.locate(setting_for_label(request.partition, "capacity"))
        return setting, owner, f"Give {leaf.path} a share of {request.partition_label}, with {setting} on {owner}."
    if factor is None or (factor < 0 and capacity.am_percent < 100):
        name = setting_for_label(request.partition, "maximum-am-resource-percent")
        value = capacity.am_percent / 100
    else:
        name = "user-limit-factor"
        value = factor
    setting, owner = leaf.locate(name)
    return setting, owner, f"Raise {setting} (now {value:g}) on {owner}."


def _explain_user_app_limit(user: str, admitted: int, limit: int | None) -> Waiting:
    return Waiting(
        "user_app_limit",
        f"User {user} has reached the limit on parallel applications, with {admitted:,} across all queues.",
        setting=f"user.{user}.max-parallel-apps",
        arithmetic=_format_arithmetic(admitted, limit),
        user_advice="Wait for an application of yours to finish.",
        operator_advice=f"Raise user.{user}.max-parallel-apps{_format_current_value(limit)}.",
    )


def _explain_queue_app_limit(queue: LiveQueue, limit: int | None) -> Waiting:
    subject = queue.path if limit is not None else f"{queue.path}, or a queue above it,"
    setting, owner = queue.locate("max-parallel-apps")
    return Waiting(
        "queue_app_limit",
        f"Queue {subject} has reached its limit on parallel applications.",
        setting=setting,
        queue=owner,
        arithmetic=_format_arithmetic(queue.admitted, limit),
        user_advice="Wait for an application in this queue to finish, or use another queue.",
        operator_advice=f"Raise {setting}{_format_current_value(limit)} on {owner}.",
    )


def _format_arithmetic(admitted: int, limit: int | None) -> str:
    return "" if limit is None else f"{admitted:,} admitted + 1 asked > {limit:,}"


def _format_current_value(limit: int | None) -> str:
    return "" if limit is None else f" (now {limit:,})"


def _is_held_by_am_limit(request: PendingRequest, demand: Demand, diagnostic: Diagnostic) -> bool:
    """Returns whether the scheduler's diagnostics name this AM limit, or else whether the figures point to it.

    The figures are needed when the application's own diagnostics, such as a failed attempt's, hide the scheduler's.
    """
    if request.diagnostics:
        return diagnostic in request.diagnostics
    return request.is_for_am and request.user.num_pending_applications > 0 and bool(demand.shortfall)


def _suggest_smaller_am(state: ClusterState, demand: Demand) -> str:
    """Returns a clause that names the largest AM that would fit, or "" if none would."""
    step = state.minimum_allocation["memory-mb"]
    free = demand.limit["memory-mb"] - demand.used["memory-mb"]
    largest = free // step * step
    if 0 < largest < demand.asked["memory-mb"]:
        return f", or ask for an AM of {format_amount('memory-mb', largest)}"
    return ""
