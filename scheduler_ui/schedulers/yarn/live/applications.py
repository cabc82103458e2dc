"""Turns a ResourceManager's JSON of an application into a row to store, and into the details of its page."""

from datetime import UTC, datetime

import msgspec
import xxhash

from scheduler_ui.schedulers.lenient_json import decode_record
from scheduler_ui.schedulers.live import UNKNOWN_TIME, Application, ApplicationDetails, ContainerGroup, Phase, Waiting
from scheduler_ui.schedulers.resources import excess
from scheduler_ui.schedulers.yarn.live.listing import FINISHED_STATES
from scheduler_ui.schedulers.yarn.live.observation import allocated_and_pending, observe
from scheduler_ui.schedulers.yarn.live.rejections import find_rejection
from scheduler_ui.schedulers.yarn.live.replies import App

CLOCK_REFRESH_MS = 60_000  # How stale the running clocks in a stored document may get while nothing else changes.
DATE_LENGTH = len("[Sat Jan 02 04:30:01 +0000 2027]")


def fingerprint(app: App, document: bytes, waiting: Waiting | None) -> int:
    """Returns a hash that changes when the application does. Its running clocks alone change it once a minute."""
    clocks = [f'"elapsedTime":{app.elapsed_time}']
    if app.timeouts:
        clocks += [f'"remainingTimeInSeconds":{timeout.remaining_time_in_seconds}' for timeout in app.timeouts.timeout]
    if app.state == "ACCEPTED" and app.diagnostics.startswith("["):
        clocks.append(app.diagnostics[:DATE_LENGTH])
    for clock in clocks:
        document = document.replace(clock.encode(), b"", 1)
    rest = msgspec.json.encode((waiting, app.elapsed_time // CLOCK_REFRESH_MS, app.is_hidden))
    return xxhash.xxh3_64_intdigest(document + rest) - 2**63


def describe_application(app: App, document: bytes, digest: int, queue: str, waiting: Waiting | None) -> Application:
    is_finished = app.state in FINISHED_STATES
    allocated, pending = allocated_and_pending(app)
    return Application(
        key=app.id,
        fingerprint=digest,
        id=app.id,
        name=app.name,
        user=app.user,
        queue=queue,
        state=app.state,
        phase=_phase_of(app),
        submitted_at=_to_datetime(app.started_time) if app.started_time else UNKNOWN_TIME,
        finished_at=_to_datetime(app.finished_time) if is_finished and app.finished_time else None,
        document=document,
        partition=waiting.request.partition if waiting and waiting.request else app.am_node_label_expression,
        type=app.application_type,
        tags=[tag for tag in app.application_tags.split(",") if tag],
        allocated=allocated,
        pending=pending,
        priority=app.priority,
        waiting=waiting,
        observation=observe(app, allocated, pending),
    )


def application_details(document: bytes) -> ApplicationDetails:
    app = decode_record(document, App)
    outcome = app.final_status if app.final_status != "UNDEFINED" else app.state
    events = [(app.started_time, "Submitted"), (app.launch_time, "AM launched"), (app.finished_time, outcome.title())]
    return ApplicationDetails(
        timeline=[(_to_datetime(millis), label) for millis, label in events if millis > 0],
        requests=_describe_requests(app),
        allocations=_describe_allocations(app) if app.running_containers > 0 else [],
        diagnostics=app.diagnostics,
        log_url=_web_address(app.am_container_logs),
        tracking_url=_web_address(app.tracking_url),
        rejection=find_rejection(app),
    )


def _web_address(text: str) -> str:
    """Returns the text if it is safe to link to. Applications choose their own addresses."""
    return text if text.startswith(("http://", "https://")) else ""


def _phase_of(app: App) -> Phase:
    if app.state not in FINISHED_STATES:
        return "running" if app.state == "RUNNING" else "waiting"
    return "failed" if {app.state, app.final_status} & {"FAILED", "KILLED"} else "finished"


def _to_datetime(millis: int) -> datetime:
    return datetime.fromtimestamp(millis / 1000, UTC)


def _describe_requests(app: App) -> list[ContainerGroup]:
    return [
        ContainerGroup(
            name=f"Priority {request.priority}" if app.running_containers else "Application master",
            resources=request.capability.amounts(),
            count=request.num_containers,
            note=_partition_note(request.node_label_expression),
        )
        for request in app.unmet_requests()
    ]


def _describe_allocations(app: App) -> list[ContainerGroup]:
    """Returns the AM and the sum of the other containers in each partition. The JSON has no single containers."""
    groups = []
    for usage in app.resource_info.resource_usages_by_partition:
        note = _partition_note(usage.partition_name)
        master = usage.am_used.amounts()
        if usage.am_used.memory:
            groups.append(ContainerGroup("Application master", master, node=app.master_node_id, note=note))
        if others := excess(usage.used.amounts(), master):
            groups.append(ContainerGroup("Other containers, together", others, note=note))
    return groups


def _partition_note(partition: str) -> str:
    return f"Partition {partition}" if partition else ""
