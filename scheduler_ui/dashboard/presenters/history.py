"""Turns a queue's usage samples into a chart's points, a table's rows and a summary."""

from datetime import UTC, datetime, timedelta
from itertools import zip_longest
from typing import NamedTuple

from django.utils import timezone

from scheduler_ui.clusters.models import Cluster, UsageSample
from scheduler_ui.clusters.usage.samples import AMOUNTS, FIGURES, overall_mean
from scheduler_ui.dashboard.presenters.formatting import format_duration, format_for_address, format_mean
from scheduler_ui.dashboard.presenters.selection import Selection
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


class TableRow(NamedTuple):
    start: datetime
    end: datetime
    cells: dict[str, str] | None = None  # By figure. None for a gap.

    @property
    def alive_filters(self) -> str:
        """The part of a query that lists the applications which ran or waited in this row's time."""
        return f"alive_after={format_for_address(self.start)}&submitted_before={format_for_address(self.end)}"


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


def table_rows(
    cluster: Cluster, samples: list[UsageSample], resource: str, start: datetime, end: datetime
) -> list[TableRow]:
    """Returns a row for each sample, and one for each gap. A gap too short to be a missed sync has none at the ends."""
    rows: list[TableRow] = []
    for sample in samples:
        if rows and sample.start > rows[-1].end:
            rows.append(TableRow(rows[-1].end, sample.start))
        rows.append(TableRow(sample.start, sample.end or end, _cells(sample, resource)))
    if rows and rows[0].start - start > cluster.stale_after:
        rows.insert(0, TableRow(start, rows[0].start))
    if rows and end - rows[-1].end > cluster.stale_after:
        rows.append(TableRow(rows[-1].end, end))
    return rows


def chart_points(samples: list[UsageSample], resource: str, start: datetime) -> list[list[float | None]]:
    """Returns the points of a step chart. Each holds a time, the five peak figures and the mean use.

    Where no sample follows at once, a point of nulls makes the chart leave a gap.
    """
    points: list[list[float | None]] = []
    nulls = [None] * (len(FIGURES) + 1)
    if samples and samples[0].start > start:
        points.append([start.timestamp(), *nulls])
    for sample, next_sample in zip_longest(samples, samples[1:]):
        mean_use = sample.mean.used.get(resource, 0) if sample.mean else None
        values = [*_amounts(sample, resource), sample.waiting, mean_use]
        points.append([sample.start.timestamp(), *values])
        if sample.end and (next_sample is None or next_sample.start > sample.end):
            points.append([sample.end.timestamp(), *values])
            points.append([sample.end.timestamp(), *nulls])
    return points


def summarize_history(
    cluster: Cluster, samples: list[UsageSample], selection: Selection, start: datetime, end: datetime
) -> str:
    """Returns sentences that say how much of a period was recorded, the peak and mean use, and when the most waited."""
    period = f"{_day_and_time(start)} to {_day_and_time(end)} {timezone.localtime(end):%Z}"
    if len(selection.partitions) > 1:
        period += f" in the {selection.partition or 'default'} partition"
    if not samples:
        return f"Nothing was recorded from {period}."
    recorded = sum(((sample.end or end) - sample.start for sample in samples), timedelta())
    if end - start - recorded > cluster.stale_after:
        scope = f"From {period}, only {format_duration(recorded)} was recorded. In that time,"
    else:
        scope = f"From {period},"
    most_used = max(samples, key=lambda sample: sample.used.get(selection.resource, 0))
    peak = format_amount(selection.resource, most_used.used.get(selection.resource, 0))
    use = f"{scope} use peaked at {peak} ({_day_and_time(most_used.start)})"
    if mean := overall_mean(samples):
        use += f", averaging {format_mean(mean.used.get(selection.resource, 0), selection.resource)}"
    most_waiting = max(samples, key=lambda sample: sample.waiting)
    if not most_waiting.waiting:
        return f"{use}, and nothing waited."
    return f"{use}. Up to {most_waiting.waiting:,} waited, at {_day_and_time(most_waiting.start)}."


def _cells(sample: UsageSample, resource: str) -> dict[str, str]:
    """Returns a sample's figures as text. Its means are left out if they are unknown."""
    cells = {field: format_amount(resource, getattr(sample, field).get(resource, 0)) for field in AMOUNTS}
    cells["waiting"] = f"{sample.waiting:,}"
    if sample.mean:
        cells["mean_used"] = format_mean(sample.mean.used.get(resource, 0), resource)
        cells["mean_pending"] = format_mean(sample.mean.pending.get(resource, 0), resource)
        cells["mean_waiting"] = format_mean(sample.mean.waiting, "")
    return cells


def _amounts(sample: UsageSample, resource: str) -> list[int]:
    """Returns a sample's used, pending, guaranteed and maximum amount of one resource."""
    return [getattr(sample, field).get(resource, 0) for field in AMOUNTS]


def _day_and_time(time: datetime) -> str:
    return f"{timezone.localtime(time):%a %d %b %H:%M}"
