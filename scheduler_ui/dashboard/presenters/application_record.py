"""Describes an application's record for its page: what it used, when it waited, and how long its wait may last."""

from datetime import datetime
from typing import NamedTuple

from scheduler_ui.clusters.advice.other_queues import queues_with_room
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.usage.prices import unit_hours
from scheduler_ui.clusters.usage.report import usual_waits
from scheduler_ui.dashboard.presenters.formatting import PAST_REASON_LABELS, format_figure, format_seconds
from scheduler_ui.schedulers.record import Record, Wait, to_datetime

FEWEST_STARTS = 3  # Fewer say nothing about what is usual.


class Outlook(NamedTuple):
    """What an application that has not started can expect."""

    usual_wait: str  # A sentence, or "" if too few have started in its queue.
    other_queues: list[str]
    lacks_config: bool  # Whether we cannot name other queues, because we do not know who may use them.


def build_outlook(cluster: Cluster, application: Application) -> Outlook | None:
    if application.phase != "waiting" or application.submission:
        return None
    usual = usual_waits(cluster, application.queue)
    sentence = ""
    if usual and usual.count >= FEWEST_STARTS:
        sentence = (
            f"Of the {usual.count:,} that started in this queue in the last week, half waited at most "
            f"{format_seconds(usual.p50 or 0)}, and 95% at most {format_seconds(usual.p95 or 0)}."
        )
    return Outlook(sentence, queues_with_room(cluster, application), lacks_config=cluster.version is None)


def describe_use(record: Record | None) -> str:
    """Returns what an application used, such as `12.5 GiB-hours, 3 core-hours`."""
    used = record.resource_seconds if record else None
    if record is None or used is None:
        return "Unknown. We did not see it run."
    text = ", ".join(f"{format_figure(hours)} {unit}-hours" for unit, hours in unit_hours(used).items() if hours)
    if record.is_partial:
        return f"At least {text}. We did not see all of its run."
    return text or "Nothing"


def describe_waiting(record: Record | None) -> str:
    """Returns how long an application waited, such as `4 min to start, and 20 s for more resources`."""
    if record is None:
        return ""
    before = sum(wait.seconds for wait in record.waits if record.is_before_start(wait))
    after = sum(record.waited.values()) - before
    if record.started is None:
        return f"{format_seconds(before)}, without starting"
    text = f"{format_seconds(before)} to start"
    return f"{text}, and {format_seconds(after)} for more resources" if after else text


def wait_events(record: Record | None, submitted_at: datetime) -> list[tuple[datetime, str]]:
    """Returns a line for the timeline at the start of each wait. The record drops fractions of a second."""
    if record is None:
        return []
    return [(max(to_datetime(wait.start), submitted_at), _describe_wait(record, wait)) for wait in record.waits]


def _describe_wait(record: Record, wait: Wait) -> str:
    goal = "to start" if record.is_before_start(wait) else "for more resources"
    reason = PAST_REASON_LABELS.get(wait.reason, wait.reason)
    on_and_off = ", on and off," if wait.seconds < wait.end - wait.start else ""
    return f"Waited {format_seconds(wait.seconds)}{on_and_off} {goal}: {reason}"
