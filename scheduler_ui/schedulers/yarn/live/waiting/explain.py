"""Explains why each application waits, by running the Capacity Scheduler's checks in its own order."""

import functools
from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from scheduler_ui.schedulers.live import Request, Waiting
from scheduler_ui.schedulers.waiting import run_checks
from scheduler_ui.schedulers.yarn.live.listing import UNFINISHED_STATES
from scheduler_ui.schedulers.yarn.live.replies import App
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue
from scheduler_ui.schedulers.yarn.live.waiting import admission_checks, allocation_checks
from scheduler_ui.schedulers.yarn.live.waiting.kept_room import KeptRoom, outgrows_free_room
from scheduler_ui.schedulers.yarn.live.waiting.request import Diagnostic, PendingRequest

# Nodes come first, because without a fitting one no other change helps.
CHECKS: dict[str, Callable[[ClusterState, PendingRequest], Waiting | None]] = {
    "Nodes": allocation_checks.check_nodes,
    "Parallel applications": admission_checks.check_parallel_applications,
    "Queue AM limit": admission_checks.check_queue_am_limit,
    "User AM limit": admission_checks.check_user_am_limit,
    "Container size": allocation_checks.check_container_size,
    "Free capacity": allocation_checks.check_free_capacity,
    "Queue maximum": allocation_checks.check_queue_maximum,
    "User limit": allocation_checks.check_user_limit,
    "Node fit": allocation_checks.check_node_fit,
}
AM_CHECKS = (admission_checks.check_queue_am_limit, admission_checks.check_user_am_limit)
NODE_CHECKS = (allocation_checks.check_nodes, allocation_checks.check_free_capacity, allocation_checks.check_node_fit)


def explain_waits(
    state: ClusterState, apps: Iterable[App], requests: Mapping[str, PendingRequest]
) -> dict[str, Waiting]:
    """Returns, by id, why each application that has not started or has one of the `requests` is waiting."""
    waits = {}
    explain = functools.cache(functools.partial(_explain_request, state))
    blockers: dict[tuple[LiveQueue, str], str] = {}  # By FIFO leaf and partition, the id that holds back later ones.
    claimants: dict[tuple[LiveQueue, str], str] = {}  # Likewise, the first that is larger than all free room.
    unfinished = (app for app in apps if app.state in UNFINISHED_STATES)
    for app in sorted(unfinished, key=lambda app: (-app.priority, app.started_time)):
        request = requests.get(app.id)
        if request is None:
            if app.state != "RUNNING":
                waits[app.id] = _explain_without_request(app)
            continue
        waiting = explain(request)
        line = (request.leaf, request.partition)
        if line in blockers and _is_caused_by(waits[blockers[line]], waiting):
            blocked = _explain_blocked_line(blockers[line], waits[blockers[line]])
            waiting = replace(blocked, checks=waiting.checks, request=waiting.request)
        elif _holds_back_line(request, waiting):
            blockers.setdefault(line, app.id)
        elif line in claimants and request.leaf.info.ordering_policy_info == "fifo":
            waiting = _add_claimant(waiting, claimants[line])
        elif line not in claimants and outgrows_free_room(state, request, waiting):
            claimants[line] = app.id
        waits[app.id] = waiting

    find_claimant = functools.cache(KeptRoom(state, claimants).find_claimant)
    for application_id, waiting in waits.items():
        if claimants and waiting.request and waiting.request.has_node:
            waits[application_id] = _add_claimant(waiting, find_claimant(requests[application_id]))
    return waits


def _add_claimant(waiting: Waiting, claimant: str) -> Waiting:
    """Says that the free room is kept for this application, if any. No higher limit can then help."""
    if not claimant or not waiting.request or not waiting.request.has_node:
        return waiting
    cause = f"The free room is kept for {claimant}, which is served first and asks for more than is free."
    has_own_limit = any(check.outcome != "ok" for check in waiting.checks)
    return replace(
        waiting,
        reason=waiting.reason if has_own_limit else "in_line",
        message=f"{waiting.message} {cause}" if has_own_limit else cause,
        blocked_by=claimant,
        request=replace(waiting.request, has_node=False),
        user_advice="Wait until that application has its room.",
        operator_advice="Make room for that application, kill it, or add nodes.",
    )


def _explain_request(state: ClusterState, request: PendingRequest) -> Waiting:
    if borrowing := allocation_checks.explain_borrowed_nodes(state, request):
        return borrowing
    waiting, outcomes = run_checks(CHECKS, state, request)
    described = Request(
        resources=request.asked,
        partition=request.partition,
        has_node=not any(check(state, request) for check in NODE_CHECKS),
        # A fair queue serves those that use least first, and of those the oldest.
        keeps_place=request.is_for_am or request.leaf.info.ordering_policy_info != "fair",
        is_activated=not any(check(state, request) for check in AM_CHECKS),
        is_admitted=not admission_checks.check_parallel_applications(state, request),
    )
    return replace(waiting or _explain_without_limit(request), checks=outcomes, request=described)


def _holds_back_line(request: PendingRequest, waiting: Waiting) -> bool:
    """Returns whether the request is stuck at a queue's maximum, where a FIFO leaf serves none that come after it."""
    is_at_maximum = waiting.reason in ("queue_maximum", "too_large") and waiting.setting is not None
    return is_at_maximum and request.leaf.info.ordering_policy_info == "fifo"


def _is_caused_by(blocker: Waiting, waiting: Waiting) -> bool:
    """Returns whether a wait comes from the blocker ahead. An AM that can never fit also uses up the AM limits."""
    if waiting.reason in ("queue_am_limit", "user_am_limit"):
        return blocker.reason == "too_large"
    return all(check.outcome == "ok" for check in waiting.checks)


def _explain_blocked_line(blocker: str, its_wait: Waiting) -> Waiting:
    user_advice = "Wait for it, or use another queue."
    if its_wait.reason == "too_large":
        user_advice = "That request can never fit, so tell an operator, or use another queue."
    return Waiting(
        "in_line",
        f"An earlier application in this queue, {blocker}, has a request that does not fit, and holds back the rest.",
        blocked_by=blocker,
        user_advice=user_advice,
        operator_advice="Free or kill the earlier application, or raise this one's priority.",
    )


def _explain_without_limit(request: PendingRequest) -> Waiting:
    """Explains the wait of a request that passes every check."""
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
