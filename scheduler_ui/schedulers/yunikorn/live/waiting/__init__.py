"""Why an application waits: the first gate that is shut, and what the scheduler is doing about it."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.waiting import first_shut
from scheduler_ui.schedulers.yunikorn.live import replies
from scheduler_ui.schedulers.yunikorn.live.nodes import Room
from scheduler_ui.schedulers.yunikorn.live.state import Partition
from scheduler_ui.schedulers.yunikorn.live.waiting.gates import GATES, Case

BACKOFF = "properties.application.unschedasks.backoff"


def diagnose(application: replies.Application, partition: Partition, room: Room) -> Waiting | None:
    if not application.requests:
        return _without_requests(application)
    if application.state in replies.ENDED:
        return None
    queues = partition.lineage(application.queue_name)
    if not queues:
        return Waiting("unknown", "Its queue is too new for us to know its limits.")
    request = min(application.requests, key=_turn)
    case = Case(application, request, queues, partition.allowances.binding(application, queues), room)
    waiting, checks = first_shut(GATES, case)
    waiting = waiting or _unblocked(case)
    waiting.message = " ".join((waiting.message, *_remarks(application)))
    waiting.checks = checks
    return waiting


def _without_requests(application: replies.Application) -> Waiting | None:
    if application.state == "Resuming":
        return Waiting("gang", "Its gang timed out, so its pods will be placed one by one.", evidence="reported")
    if application.state in ("New", "Accepted"):
        advice = "Check that its pods were created, and that no scheduling gate holds them."
        return Waiting("unknown", "It has not asked for any pods yet.", evidence="reported", user_advice=advice)
    return None


def _turn(request: replies.Pod) -> tuple[bool, int, int, str]:
    """The request that the scheduler wants to place next sorts first."""
    priority = int(request.priority) if request.priority.removeprefix("-").isdecimal() else 0
    return not request.placeholder, -priority, request.request_time, request.allocation_key


def _unblocked(case: Case) -> Waiting:
    application = case.application
    if _paused(application):
        advice = f"Raise or remove {BACKOFF} on {application.queue_name}."
        return Waiting(
            "in_line", "No limit holds it now.", BACKOFF, case.queues[0].path, "reported", operator_advice=advice
        )
    if any(_remarks(application)):
        return Waiting("in_line", "No limit holds it now.", evidence="reported")
    if not case.request.scheduling_attempted and not case.logged:
        message = "The scheduler has not reached it yet: other queues or applications come first."
        return Waiting("in_line", message, user_advice="Wait, or give its pods a higher priority.")
    said = f' The scheduler last said "{case.logged}".' if case.logged else ""
    return Waiting("unknown", f"No limit found.{said}")


def _remarks(application: replies.Application) -> Iterator[str]:
    if missing := sum(request.placeholder for request in application.requests):
        members = max(sum(group.count for group in application.placeholder_data), missing)
        yield f"Its gang has places for {members - missing:,} of {members:,} pods."
    if _paused(application):
        yield "The scheduler has paused it, after too many pods that it could not place."
    if application.reservations:
        yield "A node is reserved for it."
    if any(request.triggered_preemption for request in application.requests):
        yield "Other pods were preempted for it."
    if any(request.triggered_scale_up for request in application.requests):
        yield "The autoscaler has been asked for a node."


def _paused(application: replies.Application) -> bool:
    with suppress(ValueError, TypeError):  # No deadline, or one that we cannot read.
        return datetime.fromisoformat(application.backoff_deadline) > datetime.now(UTC)
    return False
