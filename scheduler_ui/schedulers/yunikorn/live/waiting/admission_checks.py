"""The checks that an application must pass before YuniKorn lets it run. One that fails returns a `Waiting`."""

from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.yunikorn.live.waiting.request import PendingRequest


def check_queue_applications(request: PendingRequest) -> Waiting | None:
    """Checks `maxapplications` of the queue and of its ancestors."""
    if request.application.state != "Accepted":
        return None
    for queue in request.queues:
        limit = queue.max_running_apps
        running = queue.started_applications
        if 0 < limit <= running and request.application.id not in queue.allocating_accepted_apps:
            waiting = Waiting(
                "queue_app_limit",
                f"Queue {queue.path} has reached its limit of {format_count(limit, 'application')} at once.",
                arithmetic=f"{running:,} running + 1 > {limit:,}",
                user_advice="Wait for one to finish, or use another queue.",
            )
            return request.partition.locate(queue, "maxapplications").add_to(waiting)
    return None


def check_user_applications(request: PendingRequest) -> Waiting | None:
    """Checks `maxapplications` of the application's user and group."""
    if request.application.state != "Accepted":
        return None
    for quota in request.quotas:
        kind, _, usage = quota
        limit = usage.max_applications
        running = len(usage.running_applications)
        if 0 < limit <= running and request.application.id not in usage.running_applications:
            applications = format_count(limit, "application")
            return Waiting(
                "user_app_limit",
                f"Only {applications} of {quota.holder} may run at once in {usage.queue_path}.",
                setting="limits",
                queue=usage.queue_path,
                group=quota.group,
                arithmetic=f"{running:,} running + 1 > {limit:,}",
                user_advice=f"Wait for an application of {quota.holder} to finish.",
                operator_advice=f"Raise that {kind}'s maxapplications (now {limit:,}) in {usage.queue_path}.",
            )
    return None
