"""The gates that hold an application back before the scheduler activates it."""

from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.resources import Resources, format_amount
from scheduler_ui.schedulers.waiting import Overdraft, count_of
from scheduler_ui.schedulers.yarn.config.keys import labelled
from scheduler_ui.schedulers.yarn.live import user_limits
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue
from scheduler_ui.schedulers.yarn.live.waiting.case import Case, Said


def parallel_applications(state: ClusterState, case: Case) -> Waiting | None:
    """The scheduler says nothing here: a held application only shows in the leaf's counts."""
    leaf = case.leaf
    if not case.for_am or not case.silent or leaf.info.num_applications <= leaf.admitted:
        return None
    admitted, user_limit = state.admitted_by_user[case.username], state.user_parallel_limit(case.username)
    if user_limit is not None and admitted >= user_limit:
        return _user_is_full(case.username, admitted, user_limit)
    limits = {queue: state.parallel_limit(queue) for queue in leaf.lineage()}
    for queue, limit in limits.items():
        if limit is not None and queue.admitted >= limit:
            return _queue_is_full(queue, limit)
    if None not in limits.values():
        return _user_is_full(case.username, admitted, None) if user_limit is None else None
    if any(not state.admitted_by_user[name] for name in leaf.users):
        return _queue_is_full(leaf, None)  # It holds back even a user who runs nothing.
    return Waiting(
        "unknown",
        "A max-parallel-apps limit is reached. This release does not say whether it is the queue's or the user's.",
        user_advice="Wait for a running application to finish.",
        operator_advice=f"Look at max-parallel-apps of {leaf.path}, of its ancestors and of user {case.username}.",
    )


def _user_is_full(user: str, admitted: int, limit: int | None) -> Waiting:
    return Waiting(
        "user_app_limit",
        f"User {user} has reached the limit on parallel applications, with {admitted:,} across all queues.",
        setting=f"user.{user}.max-parallel-apps",
        arithmetic=_one_too_many(admitted, limit),
        user_advice=f"Wait for one of your {count_of(admitted, 'application')} to finish.",
        operator_advice=f"Raise user.{user}.max-parallel-apps{_now(limit)}.",
    )


def _queue_is_full(queue: LiveQueue, limit: int | None) -> Waiting:
    subject = queue.path if limit is not None else f"{queue.path}, or a queue above it,"
    return Waiting(
        "queue_app_limit",
        f"Queue {subject} has reached its limit on parallel applications.",
        setting="max-parallel-apps",
        queue=queue.path,
        arithmetic=_one_too_many(queue.admitted, limit),
        user_advice="Wait for an application in this queue to finish, or use another queue.",
        operator_advice=f"Raise max-parallel-apps{_now(limit)} on {queue.path}.",
    )


def _one_too_many(admitted: int, limit: int | None) -> str:
    return "" if limit is None else f"{admitted:,} admitted + 1 asked > {limit:,}"


def _now(limit: int | None) -> str:
    return "" if limit is None else f" (now {limit:,})"


def queue_am_limit(state: ClusterState, case: Case) -> Waiting | None:
    leaf = case.leaf
    usage = leaf.info.resources.on(case.partition)
    used, limit = usage.am_used.amounts(), usage.am_limit.amounts()
    over = Overdraft(case.asked, used, limit)
    if Said.QUEUE_AM_LIMIT not in case.said and not (over.shortfall and _may_be_inactive(case)):
        return None
    setting = labelled(case.partition, "maximum-am-resource-percent")
    share = leaf.info.capacities.on(case.partition).am_percent / 100
    waiting = Waiting(
        "queue_am_limit",
        f"Queue {leaf.path} has reached its limit for application masters (AMs).",
        setting=setting,
        queue=leaf.path,
        evidence=case.evidence(Said.QUEUE_AM_LIMIT),
        user_advice=f"Wait for an application in this queue to finish{_or_smaller(state, case, used, limit)}.",
        operator_advice=f"Raise {setting} (now {share:g}) on {leaf.path}.",
    )
    return over.added_to(waiting)


def user_am_limit(state: ClusterState, case: Case) -> Waiting | None:
    leaf, user = case.leaf, case.user
    used = user.resources.on(case.partition).am_used.amounts()
    limit = user_limits.user_am_limit(leaf, user, case.partition)
    over = Overdraft(case.asked, used, limit)
    if Said.USER_AM_LIMIT not in case.said and not (over.shortfall and _may_be_inactive(case)):
        return None
    setting, value = "user-limit-factor", leaf.info.user_limit_factor or 0
    if value < 0:
        setting = labelled(case.partition, "maximum-am-resource-percent")
        value = leaf.info.capacities.on(case.partition).am_percent / 100
    running = user.num_active_applications
    wait = f"Wait for your {count_of(running, 'active application')}" if running else "Wait for others in this queue"
    waiting = Waiting(
        "user_am_limit",
        f"User {case.username} has reached the AM limit for one user of this queue.",
        setting=setting,
        queue=leaf.path,
        evidence=case.evidence(Said.USER_AM_LIMIT),
        user_advice=f"{wait}{_or_smaller(state, case, used, limit)}.",
        operator_advice=f"Raise {setting} (now {value:g}) on {leaf.path}.",
    )
    return over.added_to(waiting)


def _may_be_inactive(case: Case) -> bool:
    """For when the application's own diagnostics, such as a failed attempt's, hide the scheduler's."""
    return case.for_am and not case.said and case.user.num_pending_applications > 0


def _or_smaller(state: ClusterState, case: Case, used: Resources, limit: Resources) -> str:
    step = state.minimum_allocation["memory-mb"]
    left = (limit["memory-mb"] - used["memory-mb"]) // step * step
    return f", or ask for an AM of {format_amount('memory-mb', left)}" if 0 < left < case.asked["memory-mb"] else ""
