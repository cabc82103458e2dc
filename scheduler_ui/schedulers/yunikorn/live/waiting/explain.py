"""Explains why an application waits, by running YuniKorn's checks in its own order."""

from collections.abc import Callable
from datetime import UTC, datetime

from scheduler_ui.schedulers.live import Request, Waiting
from scheduler_ui.schedulers.resources import total
from scheduler_ui.schedulers.waiting import run_checks
from scheduler_ui.schedulers.yunikorn.live import replies
from scheduler_ui.schedulers.yunikorn.live.nodes import NodeRoom
from scheduler_ui.schedulers.yunikorn.live.state import PartitionState
from scheduler_ui.schedulers.yunikorn.live.waiting import admission_checks, allocation_checks
from scheduler_ui.schedulers.yunikorn.live.waiting.request import PendingRequest, next_pod

BACKOFF = "properties.application.unschedasks.backoff"
CHECKS: dict[str, Callable[[PendingRequest], Waiting | None]] = {
    "Nodes": allocation_checks.check_nodes,
    "Queue application limit": admission_checks.check_queue_applications,
    "User application limit": admission_checks.check_user_applications,
    "Placeholder size": allocation_checks.check_placeholder_size,
    "Pod size": allocation_checks.check_pod_size,
    "User quota": allocation_checks.check_user_quota,
    "Queue and cluster room": allocation_checks.check_queue_maximum,
    "Node constraints": allocation_checks.check_node_constraints,
    "Gang": allocation_checks.check_gang,
    "Node fit": allocation_checks.check_node_fit,
    "Reservations": allocation_checks.check_reservations,
}
NODE_CHECKS = (
    allocation_checks.check_nodes,
    allocation_checks.check_placeholder_size,
    allocation_checks.check_node_constraints,
    allocation_checks.check_node_fit,
    allocation_checks.check_reservations,
)


def explain_wait(application: replies.Application, partition: PartitionState, room: NodeRoom) -> Waiting | None:
    """Returns why the application waits, or None if it has started and has no unmet request."""
    if not application.requests:
        return _explain_without_request(application)
    if application.state in replies.ENDED_STATES:
        return None
    queues = partition.lineage(application.queue_name)
    if not queues:
        return Waiting("unknown", "Its queue is too new for us to know its limits.")
    quotas = partition.quotas.applying_to(application, queues)
    request = PendingRequest(application, next_pod(application), queues, quotas, room, partition)
    waiting, outcomes = run_checks(CHECKS, request)
    progress = _describe_progress(application)
    if waiting is None:
        waiting = _explain_without_limit(request, has_progress=bool(progress))
    waiting.message = " ".join([waiting.message, *progress])
    waiting.checks = outcomes
    waiting.request = _describe_request(request)
    return waiting


def _describe_request(request: PendingRequest) -> Request:
    """Returns what the application needs in order to go on. A gang needs all of its placeholders."""
    application = request.application
    leaf = request.queues[0]
    placeholders = [pod.resource for pod in application.requests if pod.placeholder]
    return Request(
        resources={
            name: amount for name, amount in sorted((total(placeholders) or request.asked).items()) if amount > 0
        },
        partition=request.partition.name,
        pods=len(placeholders) or 1,
        group=request.partition.quotas.charged_group(application),
        has_node=not any(check(request) for check in NODE_CHECKS),
        keeps_place=leaf.properties.get("application.sort.policy") != "fair",
        is_admitted=application.state != "Accepted" or application.id in leaf.allocating_accepted_apps,
    )


def _explain_without_request(application: replies.Application) -> Waiting | None:
    if application.state == "Resuming":
        return Waiting("gang", "Its gang timed out, so its pods will be placed one by one.", evidence="reported")
    if application.state in ("New", "Accepted"):
        advice = "Check that its pods were created, and that no scheduling gate holds them."
        return Waiting("unknown", "It has not asked for any pods yet.", evidence="reported", user_advice=advice)
    return None


def _explain_without_limit(request: PendingRequest, has_progress: bool) -> Waiting:
    """Explains the wait of a request that passes every check."""
    application = request.application
    if _is_backed_off(application):
        return Waiting(
            "in_line",
            "No limit holds it now.",
            setting=BACKOFF,
            queue=request.queues[0].path,
            evidence="reported",
            operator_advice=f"Raise or remove {BACKOFF} on {application.queue_name}.",
        )
    if has_progress:
        return Waiting("in_line", "No limit holds it now.", evidence="reported")
    if request.logged_cause:
        return Waiting("unknown", f'No limit found. The scheduler last said "{request.logged_cause}".')
    if request.pod.scheduling_attempted:
        return Waiting("unknown", "No limit found.")
    message = "The scheduler has not reached it yet: other queues or applications come first."
    return Waiting("in_line", message, user_advice="Wait, or give its pods a higher priority.")


def _describe_progress(application: replies.Application) -> list[str]:
    """Returns sentences on what the scheduler is doing about the application's unmet requests."""
    sentences = []
    if missing := sum(pod.placeholder for pod in application.requests):
        members = max(sum(group.count for group in application.placeholder_data), missing)
        sentences.append(f"Its gang has places for {members - missing:,} of {members:,} pods.")
    if _is_backed_off(application):
        sentences.append("The scheduler has paused it, after too many pods that it could not place.")
    if application.reservations:
        sentences.append("A node is reserved for it.")
    if any(pod.triggered_preemption for pod in application.requests):
        sentences.append("Other pods were preempted for it.")
    if any(pod.triggered_scale_up for pod in application.requests):
        sentences.append("The autoscaler has been asked for a node.")
    return sentences


def _is_backed_off(application: replies.Application) -> bool:
    try:
        return datetime.fromisoformat(application.backoff_deadline) > datetime.now(UTC)
    except (ValueError, TypeError):  # It has no deadline, or one that we cannot read.
        return False
