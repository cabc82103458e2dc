"""A chart of a few named series over time, as lines or stacked. templates/parts/series_chart.html shows it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from scheduler_ui.dashboard.presenters.formatting import format_mean
from scheduler_ui.schedulers.resources import BYTES_PER_UNIT, UNITS_PER_CORE

# Variables in site.css, for series whose colours only tell them apart.
SERIES_COLOURS = ("series-1", "series-2", "series-3", "series-4", "series-5", "series-6")
OTHERS_COLOUR = "series-others"


class Series(NamedTuple):
    label: str
    values: Sequence[float | None]  # One for each step. None is unknown, and leaves a gap.
    colour: str  # A variable in site.css, such as `accent`, `muted` or one of `SERIES_COLOURS`.


class SeriesChart(NamedTuple):
    caption: str
    edges: Sequence[datetime]  # The start of each step, and then the end of the last.
    series: Sequence[Series]
    resource: str = ""  # The values are amounts of it, in the scheduler's unit. With none, they are counts.
    is_stacked: bool = False

    def script_data(self) -> dict[str, Any]:
        scale = chart_scale(self.resource)
        series = []
        for label, values, colour in self.series:
            scaled = [None if value is None else round(value * scale, 2) for value in values]
            series.append({"label": label, "values": scaled, "colour": colour})
        return {
            "edges": [edge.timestamp() for edge in self.edges],
            "series": series,
            "isStacked": self.is_stacked,
            "isBytes": self.resource in BYTES_PER_UNIT,
        }

    def table_rows(self) -> list[tuple[datetime, list[str]]]:
        """Returns each step's start, with each series' value as text."""
        rows = []
        for step, start in enumerate(self.edges[:-1]):
            rows.append((start, [format_mean(series.values[step], self.resource) for series in self.series]))
        return rows


def chart_scale(resource: str) -> float:
    """Returns the factor that turns a scheduler's amounts into those that charts take: bytes, or whole cores."""
    return BYTES_PER_UNIT.get(resource, 1) / UNITS_PER_CORE.get(resource, 1)
