"""Explains why each application waits, by running the Capacity Scheduler's checks in its own order."""

import functools
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.waiting import run_checks
from scheduler_ui.schedulers.yarn.live.listing import UNFINISHED_STATES
from scheduler_ui.schedulers.yarn.live.replies import App
from scheduler_ui.schedulers.yarn.live.state import ClusterState
from scheduler_ui.schedulers.yarn.live.waiting import admission_checks, allocation_checks
from scheduler_ui.schedulers.yarn.live.waiting.request import Diagnostic, PendingRequest, next_request

# Nodes come first, because without a fitting one no other change helps.
CHECKS: dict[str, Callable[[ClusterState, PendingRequest], Waiting | None]] = {
    "Nodes": allocation_checks.check_nodes,
    "Parallel applications": admission_checks.check_parallel_applications,
    "Queue AM limit": admission_checks.check_queue_am_limit,
    "User AM limit": admission_checks.check_user_am_limit,
    "Free capacity": allocation_checks.check_free_capacity,
    "Queue maximum": allocation_checks.check_queue_maximum,
    "User limit": allocation_checks.check_user_limit,
    "Node fit": allocation_checks.check_node_fit,
}


def explain_waits(state: ClusterState, apps: Iterable[App]) -> dict[str, Waiting]:
    """Returns, by id, why each application that has not started or has unmet requests is waiting."""
    waits = {}
    check = functools.cache(functools.partial(run_checks, CHECKS, state))
    blocked_lines = set()  # The FIFO leaves, with the partition, in which an application holds back the later ones.
    unfinished = (app for app in apps if app.state in UNFINISHED_STATES)
    for app in sorted(unfinished, key=lambda app: (-app.priority, app.started_time)):
        request = next_request(state, app)
        if request is None:
            if app.state != "RUNNING":
                waits[app.id] = _explain_without_request(app)
            continue
        waiting, outcomes = check(request)
        line = (request.leaf, request.partition)
        if waiting is None:
            waiting = _explain_without_limit(request, is_behind_another=line in blocked_lines)
        elif waiting.reason == "queue_maximum" and request.leaf.info.ordering_policy_info == "fifo":
            blocked_lines.add(line)
        waits[app.id] = replace(waiting, checks=outcomes)
    return waits


def _explain_without_limit(request: PendingRequest, is_behind_another: bool) -> Waiting:
    """Explains the wait of a request that passes every check."""
    if is_behind_another:
        return Waiting(
            "in_line",
            "An earlier application in this queue has a request that does not fit, which holds back those behind it.",
            user_advice="Wait for it, or use another queue.",
            operator_advice="Free the earlier application, or raise this one's priority.",
        )
    if Diagnostic.ACTIVATED in request.diagnostics and Diagnostic.NODE_TRIED not in request.diagnostics:
        message = "No limit holds it. The scheduler has activated it, and has not tried its AM on a node yet."
        return Waiting("in_line", message, user_advice="Wait, or raise its priority.")
    return Waiting(
        "unknown",
        "No limit found. The scheduler may not have reached this request yet.",
        user_advice="If it still waits in a minute, check its placement constraints and blacklisted nodes.",
    )


def _explain_without_request(app: App) -> Waiting:
    """Explains the wait of an application that has not started and shows no unmet request."""
    if app.state != "ACCEPTED":
        return Waiting("in_line", "The ResourceManager is still taking it in.", evidence="reported")
    if app.running_containers > 0 or Diagnostic.AM_STARTING in app.diagnostics:
        return Waiting("in_line", "Its AM has a container, and is starting.", evidence="reported")
    if app.unmanaged_application:
        return Waiting("unknown", "Its AM runs outside YARN, and has not registered yet.")
    return Waiting(
        "unknown",
        "The ResourceManager shows us no request of this application.",
        operator_advice="If ACLs are on, give this site's user the right to view it.",
    )
