"""A ResourceManager's application, as a row to store and as a page to show."""

from datetime import UTC, datetime

import msgspec
import xxhash

from scheduler_ui.schedulers.live import Application, ApplicationDetails, Phase, Placed, Waiting
from scheduler_ui.schedulers.resources import excess, total
from scheduler_ui.schedulers.yarn.live.listing import FINISHED_STATES
from scheduler_ui.schedulers.yarn.live.replies import App, record

CLOCK_REFRESH_MS = 60_000  # How stale the clocks in a stored document may get while nothing else changes.
DATE_LENGTH = len("[Sat Jan 02 04:30:01 +0000 2027]")


def fingerprint(app: App, document: bytes, waiting: Waiting | None) -> int:
    clocks = [f'"elapsedTime":{app.elapsed_time}']
    if app.timeouts:
        clocks += [f'"remainingTimeInSeconds":{timeout.remaining_time_in_seconds}' for timeout in app.timeouts.timeout]
    if app.state == "ACCEPTED" and app.diagnostics.startswith("["):
        clocks.append(app.diagnostics[:DATE_LENGTH])
    for clock in clocks:
        document = document.replace(clock.encode(), b"", 1)
    rest = msgspec.json.encode((waiting, app.elapsed_time // CLOCK_REFRESH_MS))
    return xxhash.xxh3_64_intdigest(document + rest) - 2**63


def summarise(app: App, document: bytes, queue: str, waiting: Waiting | None) -> Application:
    finished = app.state in FINISHED_STATES
    usages = [] if finished else app.resource_info.resource_usages_by_partition
    return Application(
        key=app.id,
        fingerprint=fingerprint(app, document, waiting),
        id=app.id,
        name=app.name,
        user=app.user,
        queue=queue,
        state=app.state,
        phase=_phase(app),
        # Times are 0 where an ACL hides them. The id then still tells when its ResourceManager started.
        submitted_at=_time(app.started_time or app.cluster_id),
        finished_at=_time(app.finished_time) if finished and app.finished_time else None,
        document=document,
        partition=app.am_node_label_expression,
        type=app.application_type,
        tags=[tag for tag in app.application_tags.split(",") if tag],
        allocated=total(usage.used.amounts() for usage in usages),
        pending=total(usage.pending.amounts() for usage in usages),
        waiting=waiting,
    )


def _phase(app: App) -> Phase:
    if app.state not in FINISHED_STATES:
        return "running" if app.state == "RUNNING" else "waiting"
    return "failed" if {app.state, app.final_status} & {"FAILED", "KILLED"} else "finished"


def _time(millis: int) -> datetime:
    return datetime.fromtimestamp(millis / 1000, UTC)


def application_details(document: bytes) -> ApplicationDetails:
    app = record(document, App)
    outcome = app.final_status if app.final_status != "UNDEFINED" else app.state
    events = [(app.started_time, "Submitted"), (app.launch_time, "AM launched"), (app.finished_time, outcome.title())]
    return ApplicationDetails(
        timeline=[(_time(millis), words) for millis, words in events if millis > 0],
        requests=[
            Placed(
                f"Priority {ask.priority}" if app.running_containers else "Application master",
                ask.capability.amounts(),
                ask.num_containers,
                note=_partition_note(ask.node_label_expression),
            )
            for ask in app.asks()
        ],
        allocations=_allocations(app) if app.running_containers > 0 else [],
        diagnostics=app.diagnostics,
        log_url=app.am_container_logs if app.am_container_logs.startswith(("http://", "https://")) else "",
    )


def _allocations(app: App) -> list[Placed]:
    """The list of applications gives sums by partition, not single containers."""
    placed = []
    for usage in app.resource_info.resource_usages_by_partition:
        note, master = _partition_note(usage.partition_name), usage.am_used.amounts()
        if usage.am_used.memory:
            placed.append(Placed("Application master", master, node=app.master_node_id, note=note))
        if others := excess(usage.used.amounts(), master):
            placed.append(Placed("Other containers, together", others, note=note))
    return placed


def _partition_note(partition: str) -> str:
    return f"Partition {partition}" if partition else ""
