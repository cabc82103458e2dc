"""The gates that a request must pass, in YuniKorn's order. Each gives a `Waiting` if it is shut.

A request's log is never cleared, so the numbers decide, and the log only makes a reason a reported one.
"""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.resources import Resources, excess, format_resources, total
from scheduler_ui.schedulers.waiting import Overdraft, count_of, only
from scheduler_ui.schedulers.yunikorn.live import replies
from scheduler_ui.schedulers.yunikorn.live.nodes import Room, lacking
from scheduler_ui.schedulers.yunikorn.live.state import Allowance

USER_QUOTA = "Not enough user quota"
QUEUE_QUOTA = "Not enough queue quota"
REQUIRED_NODE = "No fit on required node"
PREEMPTION = ("Preemption ", "Victims picked")  # These accompany a cause, and are not one.
SMALLER_PODS = "Wait for running pods to end, or ask for smaller ones."


class Case(NamedTuple):
    application: replies.Application
    request: replies.Pod
    queues: list[replies.Queue]  # From its own up to root.
    allowances: list[Allowance]
    room: Room

    @property
    def asked(self) -> Resources:
        return {name: amount for name, amount in self.request.resource.items() if amount > 0}

    @property
    def logged(self) -> str:
        """The latest cause that the scheduler gave."""
        messages = (entry.message for entry in reversed(self.request.allocation_log))
        return next((message for message in messages if not message.startswith(PREEMPTION)), "")

    def evidence(self, message: str) -> Literal["reported", "inferred"]:
        return "reported" if self.logged.startswith(message) else "inferred"


def nodes(case: Case) -> Waiting | None:
    offered = case.queues[-1].max_resource
    if not offered:
        message, advice = "The partition has no nodes.", "Add nodes, or find out why they have not registered."
    elif not case.room.gaps:
        message, advice = "Every node is cordoned.", "Uncordon a node, or add one."
    elif missing := ", ".join(name for name in case.asked if not offered.get(name)):
        message, advice = f"No node offers {missing}.", f"Add nodes with {missing}."
    else:
        return None
    return Waiting("no_nodes", message, user_advice="Tell the cluster's operator.", operator_advice=advice)


def queue_applications(case: Case) -> Waiting | None:
    if case.application.state != "Accepted":
        return None
    for queue in case.queues:
        limit, running = queue.max_running_apps, queue.started_applications
        if 0 < limit <= running and case.application.id not in queue.allocating_accepted_apps:
            return Waiting(
                "queue_app_limit",
                f"Queue {queue.path} has reached its limit of {count_of(limit, 'application')} at once.",
                *_setting(queue, "maxapplications"),
                arithmetic=f"{running:,} running + 1 > {limit:,}",
                user_advice="Wait for one to finish, or use another queue.",
                operator_advice=_raise(queue, f"maxapplications (now {limit:,})"),
            )
    return None


def user_applications(case: Case) -> Waiting | None:
    if case.application.state != "Accepted":
        return None
    for kind, name, usage in case.allowances:
        limit, running = usage.max_applications, len(usage.running_applications)
        if 0 < limit <= running and case.application.id not in usage.running_applications:
            return Waiting(
                "user_app_limit",
                f"{kind.title()} {name} may run only {count_of(limit, 'application')} at once in {usage.queue_path}.",
                setting="limits",
                queue=usage.queue_path,
                group=name if kind == "group" else "",
                arithmetic=f"{running:,} running + 1 > {limit:,}",
                user_advice=f"Wait for one of {kind} {name}'s applications to finish.",
                operator_advice=f"Raise that {kind}'s maxapplications (now {limit:,}) in {usage.queue_path}.",
            )
    return None


def size(case: Case) -> Waiting | None:
    advice = "Ask for smaller pods."
    if case.room.sizes and (over := _against_best_node(case.asked, case.room.sizes)).shortfall:
        message = f"A pod of {only(over.asked, over.shortfall)} can never fit on any node."
        return over.added_to(Waiting("too_large", message, user_advice=advice, operator_advice="Add larger nodes."))
    for queue in case.queues[:-1]:
        if (over := Overdraft(case.asked, {}, queue.max_resource)).shortfall:
            waiting = Waiting(
                "too_large",
                f"A pod of {only(over.asked, over.shortfall)} can never fit in the maximum of {queue.path}.",
                *_setting(queue, "resources.max"),
                evidence=case.evidence(QUEUE_QUOTA),
                user_advice="Ask for smaller pods, or use another queue.",
                operator_advice=_raise(queue, f"resources.max (now {format_resources(queue.max_resource)})"),
            )
            return over.added_to(waiting)
    return None


def user_quota(case: Case) -> Waiting | None:
    overs = [Overdraft(case.asked, usage.resource_usage, usage.max_resources) for _, _, usage in case.allowances]
    if not (over := _worst(overs)):
        return None
    kind, name, usage = case.allowances[overs.index(over)]
    never = excess(case.asked, over.limit)
    waiting = Waiting(
        "user_limit",
        f"{kind.title()} {name} has reached their quota in {usage.queue_path}.",
        setting="limits",
        queue=usage.queue_path,
        group=name if kind == "group" else "",
        evidence=case.evidence(USER_QUOTA),
        user_advice="Ask for smaller pods: this one is larger than the whole quota." if never else SMALLER_PODS,
        operator_advice=f"Raise that {kind}'s maxresources (now {format_resources(over.limit)}) in {usage.queue_path}.",
    )
    return over.added_to(waiting)


def queue_quota(case: Case) -> Waiting | None:
    """Root's maximum is the sum of the nodes."""
    overs = [Overdraft(case.asked, queue.allocated_resource, queue.max_resource) for queue in case.queues]
    if not (over := _worst(overs)):
        return None
    queue = case.queues[overs.index(over)]
    if queue is case.queues[-1]:
        return _full("The cluster is full.", over, case.evidence(QUEUE_QUOTA))
    waiting = Waiting(
        "queue_maximum",
        f"Queue {queue.path} has reached its maximum.",
        *_setting(queue, "resources.max"),
        evidence=case.evidence(QUEUE_QUOTA),
        user_advice=SMALLER_PODS,
        operator_advice=_raise(queue, f"resources.max (now {format_resources(queue.max_resource)})"),
    )
    return over.added_to(waiting)


def constraints(case: Case) -> Waiting | None:
    if node := case.request.required_node_id:
        return Waiting(
            "node_constraints",
            f"A pod must run on node {node}, which has not taken it.",
            evidence=case.evidence(REQUIRED_NODE),
            user_advice="Wait for room on that node, or let the pod run elsewhere.",
            operator_advice=f"Check that {node} is up, and make room on it.",
        )
    if case.logged in ("", USER_QUOTA, QUEUE_QUOTA):
        return None
    return Waiting(
        "node_constraints",
        f"Kubernetes found no suitable node: {case.logged.rstrip('.')}.",
        evidence="reported",
        user_advice="Check the pod's node selector, affinity, tolerations and volumes.",
        operator_advice="Add nodes that suit the pod, or make room on those that do.",
    )


def gang(case: Case) -> Waiting | None:
    if not case.request.placeholder:
        return None
    return Waiting(
        "gang",
        "It starts only once all of its pods have a place.",
        evidence="reported",
        shortfall=total(request.resource for request in case.application.requests if request.placeholder),
        user_advice="Wait, or lower minMember in its task groups.",
        operator_advice="Add nodes if gangs often time out.",
    )


def node_fit(case: Case) -> Waiting | None:
    if not (over := _against_best_node(case.asked, case.room.gaps)).shortfall:
        return None
    if lacking(case.asked, case.room.free):
        return _full("Cordons or other schedulers' pods leave the nodes no room.", over, "inferred")
    waiting = Waiting(
        "node_constraints",
        f"The cluster has room, but no single node has {only(over.asked, over.shortfall)} free.",
        user_advice=SMALLER_PODS,
        operator_advice="Add nodes, or set nodesortpolicy.type to binpacking, which leaves larger gaps.",
    )
    return over.added_to(waiting)


GATES: dict[str, Callable[[Case], Waiting | None]] = {
    "Nodes": nodes,
    "Queue application limit": queue_applications,
    "User application limit": user_applications,
    "Pod size": size,
    "User quota": user_quota,
    "Queue and cluster room": queue_quota,
    "Node constraints": constraints,
    "Gang": gang,
    "Node fit": node_fit,
}


def _worst(overs: Iterable[Overdraft]) -> Overdraft | None:
    return max((over for over in overs if over.shortfall), key=lambda over: over.severity, default=None)


def _against_best_node(asked: Resources, offers: Iterable[Resources]) -> Overdraft:
    overs = (Overdraft(asked, {}, dict.fromkeys(asked, 0) | offer) for offer in offers)
    return min(overs, key=lambda over: over.severity)


def _full(message: str, over: Overdraft, evidence: Literal["reported", "inferred"]) -> Waiting:
    advice = "Add nodes, or raise this queue's resources.guaranteed so that it may preempt others."
    waiting = Waiting("cluster_full", message, evidence=evidence, user_advice=SMALLER_PODS, operator_advice=advice)
    return over.added_to(waiting)


def _setting(queue: replies.Queue, name: str) -> tuple[str, str]:
    """A dynamic queue is not in the config: its limits came from its parent's template."""
    return (name, queue.path) if queue.is_managed else (f"childtemplate.{name}", queue.path.rpartition(".")[0])


def _raise(queue: replies.Queue, setting: str) -> str:
    if queue.is_managed:
        return f"Raise {setting} on {queue.path}."
    return f"Raise {setting} in the namespace's annotations, or for new queues in the parent's childtemplate."
