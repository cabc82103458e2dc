"""Why each application waits: the Capacity Scheduler's gates, tried in its order."""

import functools
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.waiting import first_shut
from scheduler_ui.schedulers.yarn.live.listing import UNFINISHED_STATES
from scheduler_ui.schedulers.yarn.live.replies import App
from scheduler_ui.schedulers.yarn.live.state import ClusterState
from scheduler_ui.schedulers.yarn.live.waiting import admission, room
from scheduler_ui.schedulers.yarn.live.waiting.case import Case, Said, case_of

# Nodes come first, because without a fitting one no other change helps.
GATES: dict[str, Callable[[ClusterState, Case], Waiting | None]] = {
    "Nodes": room.nodes,
    "Parallel applications": admission.parallel_applications,
    "Queue AM limit": admission.queue_am_limit,
    "User AM limit": admission.user_am_limit,
    "Free capacity": room.free_capacity,
    "Queue maximum": room.queue_maximum,
    "User limit": room.user_limit,
    "Node fit": room.node_fit,
}


def explain_waits(state: ClusterState, apps: Iterable[App]) -> dict[str, Waiting]:
    """By id, for each application that has not started or has unmet requests."""
    waits = {}
    verdict = functools.cache(functools.partial(first_shut, GATES, state))
    stalled = set()
    unfinished = (app for app in apps if app.state in UNFINISHED_STATES)
    for app in sorted(unfinished, key=lambda app: (-app.priority, app.started_time)):
        if case := case_of(state, app):
            (waiting, checks), line = verdict(case), (case.leaf, case.partition)
            if waiting and waiting.reason == "queue_maximum" and case.leaf.info.ordering_policy_info == "fifo":
                stalled.add(line)
            waits[app.id] = replace(waiting or _unblocked(case, line in stalled), checks=checks)
        elif app.state != "RUNNING":
            waits[app.id] = _without_request(app)
    return waits


def _unblocked(case: Case, is_behind_another: bool) -> Waiting:
    if is_behind_another:
        return Waiting(
            "in_line",
            "An earlier application in this queue has a request that does not fit, which holds back those behind it.",
            user_advice="Wait for it, or use another queue.",
            operator_advice="Free the earlier application, or raise this one's priority.",
        )
    if Said.ACTIVATED in case.said and Said.NODE_TRIED not in case.said:
        message = "No limit holds it. The scheduler has activated it, and has not tried its AM on a node yet."
        return Waiting("in_line", message, user_advice="Wait, or raise its priority.")
    return Waiting(
        "unknown",
        "No limit found. The scheduler may not have reached this request yet.",
        user_advice="If it still waits in a minute, check its placement constraints and blacklisted nodes.",
    )


def _without_request(app: App) -> Waiting:
    if app.state != "ACCEPTED":
        return Waiting("in_line", "The ResourceManager is still taking it in.", evidence="reported")
    if app.running_containers > 0 or Said.AM_STARTING in Said.of(app.diagnostics):
        return Waiting("in_line", "Its AM has a container, and is starting.", evidence="reported")
    if app.unmanaged_application:
        return Waiting("unknown", "Its AM runs outside YARN, and has not registered yet.")
    return Waiting(
        "unknown",
        "The ResourceManager shows us no request of this application.",
        operator_advice="If ACLs are on, give this site's user the right to view it.",
    )
