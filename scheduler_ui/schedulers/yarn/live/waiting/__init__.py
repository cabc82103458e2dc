"""Why each application waits: the Capacity Scheduler's gates, tried in its order."""

from collections.abc import Callable, Iterable

from scheduler_ui.schedulers.live import Check, Waiting
from scheduler_ui.schedulers.yarn.live.listing import UNFINISHED_STATES
from scheduler_ui.schedulers.yarn.live.replies import App
from scheduler_ui.schedulers.yarn.live.state import ClusterState
from scheduler_ui.schedulers.yarn.live.waiting import admission, room
from scheduler_ui.schedulers.yarn.live.waiting.case import Case, Said, case_of

Gate = Callable[[ClusterState, Case], Waiting | None]

# Nodes come first, because without a fitting one no other change helps.
GATES: dict[str, Gate] = {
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
    verdicts: dict[Case, Waiting] = {}
    stalled = set()
    unfinished = (app for app in apps if app.state in UNFINISHED_STATES)
    for app in sorted(unfinished, key=lambda app: (-app.priority, app.started_time)):
        if not (case := case_of(state, app)):
            if app.state != "RUNNING":
                waits[app.id] = _without_request(app)
            continue
        if case not in verdicts:
            verdicts[case] = _verdict(state, case)
        waiting, line = verdicts[case], (case.leaf, case.partition)
        if waiting.reason == "queue_maximum":
            stalled.add(line)
        elif waiting.reason == "unknown" and line in stalled and case.leaf.info.ordering_policy_info == "fifo":
            waiting = _behind_another(waiting.checks)
        waits[app.id] = waiting
    return waits


def _verdict(state: ClusterState, case: Case) -> Waiting:
    waiting, checks = None, []
    for name, gate in GATES.items():
        if waiting:
            checks.append(Check(name, "not reached"))
        else:
            waiting = gate(state, case)
            checks.append(Check(name, "blocked" if waiting else "ok"))
    waiting = waiting or Waiting(
        "unknown",
        "No limit found. The scheduler may not have reached this request yet.",
        user_advice="If it still waits in a minute, check its placement constraints and blacklisted nodes.",
    )
    waiting.checks = checks
    return waiting


def _behind_another(checks: list[Check]) -> Waiting:
    return Waiting(
        "in_line",
        "An earlier application in this queue has a request that does not fit, which holds back those behind it.",
        user_advice="Wait for it, or use another queue.",
        operator_advice="Free the earlier application, or raise this one's priority.",
        checks=checks,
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
