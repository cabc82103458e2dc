"""Explains the waits that the simulator found in an example, by the limits of its queues."""

from msgspec.structs import replace

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.dashboard.demo.applications import ExampleApplication
from scheduler_ui.dashboard.demo.descriptions import Example, LimitKind
from scheduler_ui.dashboard.demo.limits import Limits
from scheduler_ui.dashboard.presenters.formatting import REASON_LABELS
from scheduler_ui.schedulers.live import Check, Limit, Request, Waiting
from scheduler_ui.schedulers.waiting import Demand

LIMIT_MESSAGES = {
    "queue_app_limit": "Queue {queue} has reached its limit on running applications.",
    "queue_am_limit": "Queue {queue} has reached its limit for application masters (AMs).",
    "user_am_limit": "User {user} has reached the AM limit for one user of {queue}.",
    "queue_maximum": "Queue {queue} has reached its maximum.",
    "user_limit": "User {user} has reached the limit for one user of {queue}.",
}
IN_LINE = Waiting("in_line", "Earlier applications of its queue are served first.")
NO_ROOM = Waiting("cluster_full", "No node has room for what it needs next.")


def explain_wait(cluster: Cluster, example: Example, config: str, run: ExampleApplication, limits: Limits) -> Waiting:
    """Explains a wait by a limit that has the simulator's reason, and that the application's next request exceeds."""
    reason = run.record.reason
    request = Request(run.next_request, run.report.partition)
    suspects = _limits_with_its_reason(run, limits)
    if not suspects and reason != IN_LINE.reason:
        return replace(NO_ROOM, request=replace(request, has_node=False))
    reached = [(path, limit) for path, limit in suspects if _is_reached(limit, run)]
    if not reached:
        return replace(IN_LINE, request=request)

    path, limit = reached[-1]  # The nearest to its own queue.
    value = cluster.scheduler.written_settings(config, path).get(limit.setting, "not set")
    waiting = Waiting(
        limit.reason or "unknown",
        LIMIT_MESSAGES[reason].format(queue=path, user=run.report.user),
        setting=limit.setting,
        queue=path,
        user_advice="Wait for an application in this queue to finish.",
        operator_advice=f"Raise {limit.setting} (now {value}) on {path}.",
        checks=_list_checks(example.limits, reason),
        request=request,
    )
    return _with_arithmetic(waiting, limit, run)


def _limits_with_its_reason(run: ExampleApplication, limits: Limits) -> list[tuple[str, Limit]]:
    """Returns the limits that could be behind an application's wait, each with its queue's path, from root down."""
    found = []
    for path in lineage(run.report.queue):
        for limit in limits.get(path, []):
            binds_its_user = limit.user in ("", run.report.user)
            if binds_its_user and limit.reason == run.record.reason:
                found.append((path, limit))
    return found


def _is_reached(limit: Limit, run: ExampleApplication) -> bool:
    asked = run.next_request[limit.resource] if limit.resource else 1
    return limit.used + asked > limit.allowed


def _with_arithmetic(waiting: Waiting, limit: Limit, run: ExampleApplication) -> Waiting:
    """Adds the sum which shows that the application's next request exceeds the limit."""
    name = limit.resource
    if not name:
        return replace(waiting, arithmetic=f"{limit.used} running + 1 asked > {limit.allowed}")
    demand = Demand({name: run.next_request[name]}, {name: limit.used}, {name: limit.allowed})
    return demand.add_shortfall_to(waiting)


def _list_checks(kinds: list[LimitKind], blocking_reason: str) -> list[Check]:
    """Returns the scheduler's checks: those that pass, the one that blocks, and those that it does not reach."""
    checks = []
    is_blocked = False
    for kind in kinds:
        label = REASON_LABELS[kind.reason]
        name = label[0].upper() + label[1:]
        if kind.reason == blocking_reason:
            is_blocked = True
            checks.append(Check(name, "blocked"))
        else:
            checks.append(Check(name, "not reached" if is_blocked else "ok"))
    return checks
