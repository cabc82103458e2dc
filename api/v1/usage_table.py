"""Lays a usage report out as the columns of a spreadsheet."""

from collections.abc import Iterator

from api.v1.spreadsheet import Cell
from scheduler_ui.clusters.usage.figures import Usage
from scheduler_ui.clusters.usage.prices import UNITS, unit_hours
from scheduler_ui.clusters.usage.report import Report
from scheduler_ui.schedulers.resources import Resources

UNUSED_KEY = "(unused capacity)"
HOUR_HEADINGS = [f"{unit.lower()}_hours" for unit in UNITS]


class UsageTable:
    """A report as a table. With parents, the `own_` columns leave out the queues below, so that they can be summed."""

    def __init__(self, report: Report, has_parents: bool) -> None:
        self.report = report
        self.has_parents = has_parents
        self.filename = f"{report.cluster}-usage-by-{report.by}-{report.start:%Y-%m-%d}.csv"
        self.resources = sorted(report.total.resource_seconds or {})
        self.reasons = sorted(report.total.waited)
        self.period_cells: dict[str, Cell] = {
            "seen_share": round(report.seen_share, 4),
            "start": report.start.isoformat(),
            "end": report.end.isoformat(),
        }

    def headings(self) -> list[str]:
        headings = ["key", "applications", *HOUR_HEADINGS, "cost", "currency"]
        if self.has_parents:
            headings += ["parent", "depth", *(f"own_{name}" for name in [*HOUR_HEADINGS, "cost"])]
        headings += [f"resource_seconds.{resource}" for resource in self.resources]
        headings += [f"share.{resource}" for resource in self.resources]
        headings += ["wait_seconds.p50", "wait_seconds.p95", "wait_seconds.max"]
        headings += [f"waited.{reason}" for reason in self.reasons]
        return [*headings, "partly_seen", *self.period_cells]

    def rows(self) -> Iterator[list[Cell]]:
        report = self.report
        own_usage = {usage.key: usage for usage in report.rows}
        for usage in report.tree if self.has_parents else report.rows:
            hours_and_cost = _hours_and_cost(usage.resource_seconds, usage.cost)
            cells: list[Cell] = [usage.key, usage.applications, *hours_and_cost, report.cluster.currency]
            if self.has_parents:
                cells += [usage.key.rpartition(".")[0], usage.key.count(".")]
                cells += self._own_cells(own_usage.get(usage.key))
            yield [*cells, *self._details(usage), *self.period_cells.values()]
        if self.has_parents and report.unused_cost is not None:
            yield self._unused_row()

    def _own_cells(self, usage: Usage | None) -> list[Cell]:
        if usage:
            return _hours_and_cost(usage.resource_seconds, usage.cost)
        return _hours_and_cost({}, 0 if self.report.cluster.has_prices else None)

    def _details(self, usage: Usage) -> list[Cell]:
        used = usage.resource_seconds or {}
        shares = usage.share or {}
        cells: list[Cell] = [used.get(resource) for resource in self.resources]
        cells += [round(shares[resource], 6) if resource in shares else None for resource in self.resources]
        cells += [usage.wait_seconds.p50, usage.wait_seconds.p95, usage.wait_seconds.max]
        cells += [usage.waited.get(reason, 0) for reason in self.reasons]
        return [*cells, usage.partly_seen]

    def _unused_row(self) -> list[Cell]:
        """Returns a row with which the costs add up to that of the whole cluster."""
        cells: dict[str, Cell] = {"key": UNUSED_KEY, "currency": self.report.cluster.currency, **self.period_cells}
        hours_and_cost = _hours_and_cost(self.report.unused_seconds, self.report.unused_cost)
        for heading, cell in zip([*HOUR_HEADINGS, "cost"], hours_and_cost, strict=True):
            cells[heading] = cell
            cells[f"own_{heading}"] = cell
        return [cells.get(heading) for heading in self.headings()]


def _hours_and_cost(resource_seconds: Resources | None, cost: float | None) -> list[Cell]:
    if resource_seconds is None:
        return [None for _ in (*UNITS, "cost")]
    return [*(round(hours, 4) for hours in unit_hours(resource_seconds).values()), cost]
