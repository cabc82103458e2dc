"""Reads what an application's record needs from the ResourceManager's JSON of it."""

from scheduler_ui.schedulers.lenient_json import decode_record
from scheduler_ui.schedulers.record import Demand
from scheduler_ui.schedulers.record.updating import Observation
from scheduler_ui.schedulers.resources import Resources, total
from scheduler_ui.schedulers.yarn.live.listing import FINISHED_STATES
from scheduler_ui.schedulers.yarn.live.rejections import find_rejection
from scheduler_ui.schedulers.yarn.live.replies import App


def observe_document(document: bytes) -> Observation | None:
    app = decode_record(document, App)
    return observe(app, *allocated_and_pending(app))


def allocated_and_pending(app: App) -> tuple[Resources, Resources]:
    if app.state in FINISHED_STATES:
        return {}, {}
    usages = app.resource_info.resource_usages_by_partition
    return total(usage.used.amounts() for usage in usages), total(usage.pending.amounts() for usage in usages)


def observe(app: App, allocated: Resources, pending: Resources) -> Observation | None:
    """Returns the application's times, totals and demand, or None if an ACL hides them."""
    if not app.started_time:
        return None
    seen = Observation(app.started_time // 1000, _start_of(app), used=app.resource_seconds())
    if app.preempted_memory_seconds:
        seen.preempted = {"memory-mb": app.preempted_memory_seconds, "vcores": app.preempted_vcore_seconds}
    if app.state in FINISHED_STATES:
        seen.ended = max(app.finished_time, app.started_time) // 1000
        if find_rejection(app):  # Otherwise `queue` is where the placement rules sent it.
            seen.requested_queue = app.queue
        return seen
    requests = app.unmet_requests()
    seen.demand = Demand(
        held=_without_zeros(allocated),
        containers=max(app.running_containers, 0),
        asked=_without_zeros(pending),
        requests=sum(request.num_containers for request in requests),
        priority=requests[0].priority if requests else 0,
    )
    for usage in app.resource_info.resource_usages_by_partition:
        if usage.am_used.memory:
            seen.master = _without_zeros(usage.am_used.amounts())
    if requests and app.state == "ACCEPTED" and not seen.master:
        seen.master = _without_zeros(requests[0].capability.amounts())
    return seen


def _start_of(app: App) -> int | None:
    if app.launch_time > 0:
        return app.launch_time // 1000
    # An unmanaged AM has no launch time, and waits for no container.
    has_run = app.state == "RUNNING" or (app.state in FINISHED_STATES and app.memory_seconds > 0)
    return app.started_time // 1000 if has_run else None


def _without_zeros(amounts: Resources) -> Resources:
    return {name: amount for name, amount in amounts.items() if amount > 0}
