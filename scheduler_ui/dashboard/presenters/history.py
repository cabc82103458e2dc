"""Turns a queue's usage samples into a chart's points, a table's rows and a summary."""

from datetime import UTC, datetime, timedelta
from itertools import zip_longest

from django.utils import timezone

from scheduler_ui.clusters.models import UsageSample
from scheduler_ui.clusters.usage.samples import AMOUNTS
from scheduler_ui.schedulers.resources import format_amount

RANGE_LABELS = {
    "1h": "1 hour",
    "6h": "6 hours",
    "24h": "24 hours",
    "night": "Last night",
    "7d": "7 days",
    "30d": "30 days",
}
RANGE_HOURS = {"1h": 1, "6h": 6, "24h": 24, "7d": 7 * 24, "30d": 30 * 24}
DEFAULT_RANGE = "24h"
NIGHT_START_HOUR = 18
NIGHT_LENGTH = timedelta(hours=14)


def parse_range(text: str) -> tuple[datetime, datetime]:
    """Returns the start and end of a time range: a key of `RANGE_LABELS`, or two Unix times with a dash between.

    Anything else means the last 24 hours.
    """
    now = timezone.localtime()
    if text == "night":
        yesterday = now - timedelta(days=1)
        start = yesterday.replace(hour=NIGHT_START_HOUR, minute=0, second=0, microsecond=0)
        return start, min(start + NIGHT_LENGTH, now)
    try:
        start, end = sorted(datetime.fromtimestamp(int(part), UTC) for part in text.split("-"))
    except (ValueError, OverflowError, OSError):
        hours = RANGE_HOURS.get(text, RANGE_HOURS[DEFAULT_RANGE])
        return now - timedelta(hours=hours), now
    return min(start, now), min(end, now)


def table_row(sample: UsageSample, resource: str) -> tuple[str, list[str]]:
    """Returns a sample's start time and its other cells, as text."""
    start = f"{timezone.localtime(sample.start):%d %b %H:%M}"
    amounts = [format_amount(resource, amount) for amount in _amounts(sample, resource)]
    return start, [*amounts, f"{sample.waiting:,}"]


def chart_points(samples: list[UsageSample], resource: str) -> list[list[float | None]]:
    """Returns the points of a step chart. Each holds a time, the four amounts and the number of waiting applications.

    Where no sample follows at once, a point of nulls makes the chart leave a gap.
    """
    points: list[list[float | None]] = []
    for sample, next_sample in zip_longest(samples, samples[1:]):
        values = [*_amounts(sample, resource), sample.waiting]
        points.append([sample.start.timestamp(), *values])
        if sample.end and (next_sample is None or next_sample.start > sample.end):
            nulls = [None for _ in values]
            points.append([sample.end.timestamp(), *values])
            points.append([sample.end.timestamp(), *nulls])
    return points


def summarize_history(samples: list[UsageSample], resource: str, start: datetime, end: datetime) -> str:
    """Returns two sentences that say when the use peaked, and when the most applications waited."""
    period = f"{timezone.localtime(start):%a %d %b %H:%M} to {timezone.localtime(end):%a %d %b %H:%M %Z}"
    if not samples:
        return f"Nothing was recorded from {period}."
    most_used = max(samples, key=lambda sample: sample.used.get(resource, 0))
    peak = format_amount(resource, most_used.used.get(resource, 0))
    use = f"From {period}, use peaked at {peak} ({_day_and_time(most_used.start)})."
    most_waiting = max(samples, key=lambda sample: sample.waiting)
    if not most_waiting.waiting:
        return f"{use} Nothing waited."
    return f"{use} Up to {most_waiting.waiting:,} waited, at {_day_and_time(most_waiting.start)}."


def _amounts(sample: UsageSample, resource: str) -> list[int]:
    """Returns a sample's used, pending, guaranteed and maximum amount of one resource."""
    return [getattr(sample, field).get(resource, 0) for field in AMOUNTS]


def _day_and_time(time: datetime) -> str:
    return f"{timezone.localtime(time):%a %H:%M}"
