"""Lays out a queue's demand over seven days by day and hour, in the visitor's time zone, as a heat map."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.usage.demand import HOURS_PER_DAY
from scheduler_ui.clusters.usage.guarantees import TOLERANCE, HourOfDemand, list_hours
from scheduler_ui.dashboard.presenters.formatting import format_mean
from scheduler_ui.dashboard.presenters.period import DAY, PRESET_DAYS, Period
from scheduler_ui.dashboard.presenters.selection import Selection

# Each shade's CSS class, with the largest share of the guarantee that it stands for.
SHADES = {"heat-none": 0, "heat-low": 1 / 3, "heat-middle": 2 / 3, "heat-high": TOLERANCE, "heat-above": 2}
DARKEST_SHADE = "heat-far-above"


class Week(NamedTuple):
    period: Period
    resource: str
    days: list[date]
    hours: list[HourOfDemand]  # Those that were seen.
    grid: list[list[HourOfDemand | None]]  # A row for each day, and a column for each hour. None is unknown.

    @property
    def has_guarantee(self) -> bool:
        return any(hour.guaranteed for hour in self.hours)

    @property
    def summary(self) -> str:
        if not self.hours:
            return "No demand was recorded in these 7 days."
        peak = max(self.hours, key=lambda hour: hour.demand)
        seen = "the 1 hour seen" if len(self.hours) == 1 else f"the {len(self.hours)} hours seen"
        if not peak.demand:
            return f"It wanted nothing in {seen}."
        amount = format_mean(peak.demand, self.resource)
        busiest = f"its busiest hour began {timezone.localtime(peak.start):%a %H:%M} and averaged {amount}."
        if not self.has_guarantee:
            return f"Of {seen}, {busiest}"
        above_count = sum(hour.is_above for hour in self.hours)
        return f"It wanted more than its guarantee in {above_count or 'none'} of {seen}; {busiest}"

    def heat_map(self) -> SafeString:
        """Returns an SVG with a cell for each hour that was seen. With no guarantee, shades go by the busiest hour."""
        peak = 0 if self.has_guarantee else max((hour.demand for hour in self.hours), default=0)
        lines: dict[str, str] = defaultdict(str)
        for row, hours in enumerate(self.grid):
            column = 0
            for shade, run in groupby(_shade(hour, peak) for hour in hours):
                length = len(list(run))
                if shade:
                    lines[shade] += f"M{column} {row}h{length}"
                column += length
        return format_html(
            '<svg class="heat-map" viewBox="0 -.5 24 7" preserveAspectRatio="none" role="img" aria-label="{}">{}</svg>',
            self.summary,
            format_html_join("", '<path class="{}" d="{}"/>', lines.items()),
        )

    def table_rows(self) -> list[tuple[str, list[tuple[str, bool]]]]:
        """Returns each hour of the day, with each day's demand as text and whether that was above the guarantee."""
        minute = timezone.localtime(self.hours[0].start).minute  # Some zones are half an hour off UTC.
        has_guarantee = self.has_guarantee
        rows = []
        for number, hours in enumerate(zip(*self.grid, strict=True)):
            rows.append((f"{number:02}:{minute:02}", [self._cell(hour, has_guarantee) for hour in hours]))
        return rows

    def _cell(self, hour: HourOfDemand | None, has_guarantee: bool) -> tuple[str, bool]:
        if hour is None:
            return "–", False
        return format_mean(hour.demand, self.resource), has_guarantee and hour.is_above


def build_weeks(cluster: Cluster, selection: Selection, queue_ids: Sequence[int], end: datetime) -> dict[int, Week]:
    """Returns each of these queues' seven days up to `end`, by id."""
    last_moment = timezone.localtime(end - timedelta.resolution)  # Midnight ends the day before.
    period = Period(Period.from_preset("7d", last_moment).start, end)
    days = [last_moment.date() - days_ago * DAY for days_ago in reversed(range(PRESET_DAYS["7d"]))]
    hours_by_queue = list_hours(cluster, selection.partition, selection.resource, queue_ids, period.start, period.end)
    starts = {hour.start for hours in hours_by_queue.values() for hour in hours if hour.start >= period.start}
    cells = {start: _cell_of(start, days[0]) for start in starts}
    weeks = {}
    for queue_id, all_hours in hours_by_queue.items():
        hours = [hour for hour in all_hours if hour.start in cells]
        grid: list[list[HourOfDemand | None]] = [[None] * HOURS_PER_DAY for _ in days]
        for hour in hours:  # Where the clocks go back, the second of the two hours shows.
            row, column = cells[hour.start]
            grid[row][column] = hour
        weeks[queue_id] = Week(period, selection.resource, days, hours, grid)
    return weeks


def _cell_of(time: datetime, first_day: date) -> tuple[int, int]:
    local = timezone.localtime(time)
    return (local.date() - first_day).days, local.hour


def _shade(hour: HourOfDemand | None, peak: float) -> str:
    """Returns the CSS class of an hour's cell, or "" if it is unknown."""
    if hour is None:
        return ""
    for shade, share in SHADES.items():
        if hour.demand <= share * (hour.guaranteed or peak):
            return shade
    return DARKEST_SHADE
