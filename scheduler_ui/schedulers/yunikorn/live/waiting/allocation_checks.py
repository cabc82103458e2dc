"""The checks that every pod must pass. One that fails returns a `Waiting`.

A pod's allocation log is never cleared, so the figures decide. The log only makes a reason count as reported.
"""

from collections.abc import Iterable

from scheduler_ui.schedulers.live import Evidence, Waiting
from scheduler_ui.schedulers.resources import Resources, excess, format_resources, total
from scheduler_ui.schedulers.waiting import Demand, format_subset
from scheduler_ui.schedulers.yunikorn.live.nodes import fits_in
from scheduler_ui.schedulers.yunikorn.live.waiting.preemption import add_borrowers
from scheduler_ui.schedulers.yunikorn.live.waiting.request import PendingRequest

# Messages in a pod's allocation log.
USER_QUOTA = "Not enough user quota"
QUEUE_QUOTA = "Not enough queue quota"
REQUIRED_NODE = "No fit on required node"

WAIT_OR_SHRINK = "Wait for running pods to end, or ask for smaller ones."


def check_nodes(request: PendingRequest) -> Waiting | None:
    """Checks that the partition has a schedulable node, and some of each resource that the pod asks for."""
    offered = request.queues[-1].max_resource
    if not offered:
        return _explain_no_nodes("The partition has no nodes.", "Add nodes, or find out why they have not registered.")
    if not request.room.gaps:
        return _explain_no_nodes("Every node is cordoned.", "Uncordon a node, or add one.")
    if missing := ", ".join(name for name in request.asked if not offered.get(name)):
        return _explain_no_nodes(f"No node offers {missing}.", f"Add nodes with {missing}.")
    return None


def check_pod_size(request: PendingRequest) -> Waiting | None:
    """Checks that the pod would fit on an empty node, and in its queues if they were empty."""
    if request.room.sizes:
        demand = _demand_on_best_node(request.asked, request.room.sizes)
        if demand.shortfall:
            waiting = Waiting(
                "too_large",
                f"A pod of {format_subset(demand.asked, demand.shortfall)} can never fit on any node.",
                user_advice="Ask for smaller pods.",
                operator_advice="Add larger nodes.",
            )
            return demand.add_shortfall_to(waiting)
    for queue in request.queues[:-1]:
        demand = Demand(request.asked, {}, queue.max_resource)
        if demand.shortfall:
            size = format_subset(demand.asked, demand.shortfall)
            waiting = Waiting(
                "too_large",
                f"A pod of {size} can never fit in the maximum of {queue.path}.",
                evidence=request.evidence_for(QUEUE_QUOTA),
                user_advice="Ask for smaller pods, or use another queue.",
            )
            return demand.add_shortfall_to(request.partition.locate(queue, "resources.max").add_to(waiting))
    return None


def check_user_quota(request: PendingRequest) -> Waiting | None:
    """Checks `maxresources` of the application's user and group, and names the quota that lacks most."""
    demands = [Demand(request.asked, quota.usage.resource_usage, quota.usage.max_resources) for quota in request.quotas]
    demand = _worst_shortfall(demands)
    if demand is None:
        return None
    quota = request.quotas[demands.index(demand)]
    path = quota.usage.queue_path
    advice = WAIT_OR_SHRINK
    if excess(request.asked, demand.limit):
        advice = "Ask for smaller pods: this one is larger than the whole quota."
    waiting = Waiting(
        "user_limit",
        f"The quota of {quota.holder} in {path} is used up.",
        setting="limits",
        queue=path,
        group=quota.group,
        evidence=request.evidence_for(USER_QUOTA),
        user_advice=advice,
        operator_advice=f"Raise that {quota.kind}'s maxresources (now {format_resources(demand.limit)}) in {path}.",
    )
    return demand.add_shortfall_to(waiting)


def check_queue_maximum(request: PendingRequest) -> Waiting | None:
    """Checks the maximum of the queue and of its ancestors. Root's maximum is the size of the cluster."""
    demands = [Demand(request.asked, queue.allocated_resource, queue.max_resource) for queue in request.queues]
    demand = _worst_shortfall(demands)
    if demand is None:
        return None
    queue = request.queues[demands.index(demand)]
    if queue is request.queues[-1]:
        return _explain_full_cluster(request, "The cluster is full.", demand, request.evidence_for(QUEUE_QUOTA))
    waiting = Waiting(
        "queue_maximum",
        f"Queue {queue.path} has reached its maximum.",
        evidence=request.evidence_for(QUEUE_QUOTA),
        user_advice=WAIT_OR_SHRINK,
    )
    return demand.add_shortfall_to(request.partition.locate(queue, "resources.max").add_to(waiting))


def check_node_constraints(request: PendingRequest) -> Waiting | None:
    """Checks whether the pod needs one certain node, or Kubernetes has ruled out the nodes that were tried."""
    if node := request.pod.required_node_id:
        return Waiting(
            "node_constraints",
            f"A pod must run on node {node}, which has not taken it.",
            evidence=request.evidence_for(REQUIRED_NODE),
            user_advice="Wait for room on that node, or let the pod run elsewhere.",
            operator_advice=f"Check that {node} is up, and make room on it.",
        )
    if request.logged_cause in ("", USER_QUOTA, QUEUE_QUOTA):
        return None
    return Waiting(
        "node_constraints",
        f"Kubernetes found no suitable node: {request.logged_cause.rstrip('.')}.",
        evidence="reported",
        user_advice="Check the pod's node selector, affinity, tolerations and volumes.",
        operator_advice="Add nodes that suit the pod, or make room on those that do.",
    )


def check_placeholder_size(request: PendingRequest) -> Waiting | None:
    """Checks that a gang's pod fits in the placeholders that it is meant to replace."""
    pod = request.pod
    for group in request.application.placeholder_data:
        has_placeholders = group.min_resource and group.count > group.replaced + group.timedout
        if pod.placeholder or group.task_group_name != pod.task_group_name or not has_placeholders:
            continue
        demand = Demand(request.asked, {}, dict.fromkeys(request.asked, 0) | group.min_resource)
        if demand.shortfall:
            waiting = Waiting(
                "gang",
                f"Its pods are larger than the placeholders of their task group {group.task_group_name}.",
                user_advice="Raise minResource of that task group to what the pods ask for, and submit it again.",
                operator_advice="No setting helps. Its pods are placed one by one once the placeholders are gone.",
            )
            return demand.add_shortfall_to(waiting)
    return None


def check_gang(request: PendingRequest) -> Waiting | None:
    """Checks that all placeholders of the application's gang have a place."""
    if not request.pod.placeholder:
        return None
    return Waiting(
        "gang",
        "It starts only once all of its pods have a place.",
        evidence="reported",
        shortfall=total(pod.resource for pod in request.application.requests if pod.placeholder),
        user_advice="Wait, or lower minMember in its task groups.",
        operator_advice="Add nodes if gangs often time out.",
    )


def check_node_fit(request: PendingRequest) -> Waiting | None:
    """Checks that one single node has room for the pod now."""
    demand = _demand_on_best_node(request.asked, request.room.gaps)
    if not demand.shortfall:
        return None
    if not fits_in(request.asked, request.room.free):
        message = "Cordons or other schedulers' pods leave the nodes no room."
        return _explain_full_cluster(request, message, demand, "inferred")
    waiting = Waiting(
        "node_constraints",
        f"The cluster has room, but no single node has {format_subset(demand.asked, demand.shortfall)} free.",
        user_advice=WAIT_OR_SHRINK,
        operator_advice="Add nodes, or set nodesortpolicy.type to binpacking, which leaves larger gaps.",
    )
    return add_borrowers(demand.add_shortfall_to(waiting), request)


def check_reservations(request: PendingRequest) -> Waiting | None:
    """Checks that some node with room for the pod is not kept for another application's."""
    if request.application.reservations or any(fits_in(request.asked, gap) for gap in request.room.unreserved_gaps):
        return None
    node = next((node for node in request.room.reserved if fits_in(request.asked, node.gap)), None)
    if node is None:
        return None
    holder = request.partition.reserving_applications.get(node.allocation_key, "")
    return Waiting(
        "node_constraints",
        f"Every node with room for it is reserved. {node.id} is kept for a pod of {holder or 'another application'}.",
        blocked_by=holder,
        user_advice="Wait until that pod has its place, or for room on another node.",
        operator_advice=f"Make room for that pod on {node.id}, remove it, or add a node.",
    )


def _worst_shortfall(demands: Iterable[Demand]) -> Demand | None:
    """Returns the demand that lacks most, or None if all fit."""
    unmet = (demand for demand in demands if demand.shortfall)
    return max(unmet, key=lambda demand: demand.lacking_fraction, default=None)


def _demand_on_best_node(asked: Resources, offers: Iterable[Resources]) -> Demand:
    demands = (Demand(asked, {}, dict.fromkeys(asked, 0) | offer) for offer in offers)
    return min(demands, key=lambda demand: demand.lacking_fraction)


def _explain_no_nodes(message: str, operator_advice: str) -> Waiting:
    return Waiting("no_nodes", message, user_advice="Tell the cluster's operator.", operator_advice=operator_advice)


def _explain_full_cluster(request: PendingRequest, message: str, demand: Demand, evidence: Evidence) -> Waiting:
    waiting = Waiting("cluster_full", message, evidence=evidence, user_advice=WAIT_OR_SHRINK)
    waiting.operator_advice = "Add nodes."
    return add_borrowers(demand.add_shortfall_to(waiting), request)
