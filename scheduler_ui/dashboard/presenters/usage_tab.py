"""Builds the tab that says who used what: its finding, its stacked chart, its table and its largest jobs."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from django.core.paginator import Page, Paginator

from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.usage.figures import OTHER_TAGS, LargeJob, Usage
from scheduler_ui.clusters.usage.prices import unit_hours, unit_of
from scheduler_ui.dashboard.presenters.formatting import RESOURCE_LABELS, format_figure, format_percent
from scheduler_ui.dashboard.presenters.report_tab import ROWS_PER_PAGE, ReportTab, describe_change, format_change
from scheduler_ui.dashboard.presenters.series_chart import OTHERS_COLOUR, SERIES_COLOURS, Series, SeriesChart
from scheduler_ui.dashboard.presenters.usage_tree import TreeRow, UsageTree
from scheduler_ui.schedulers.resources import Resources, total


class Figures(NamedTuple):
    """The cells that every row of the table has."""

    hours: dict[str, str]  # By unit, such as GiB.
    share: float | None  # Of the cluster's capacity of the chosen resource, in the time that was seen.
    cost: float | None


class Row(NamedTuple):
    key: str
    label: str
    url: str
    figures: Figures
    applications: int
    change: str = ""
    colour: str = ""  # That of the series in the chart which it is part of.
    place: TreeRow | None = None  # In the tree.


class UsageTab(ReportTab):
    """Who used what in a period. Rows are ranked and charted by one resource."""

    has_chart = True
    shows_waits = False

    @cached_property
    def resources(self) -> list[str]:
        """Memory, cores, and any kind of GPU that the cluster has or had."""
        scheduler = self.cluster.scheduler
        amounts = total([*self.cluster.resources.values(), self.report.total.resource_seconds or {}])
        others = [name for name, amount in amounts.items() if amount and unit_of(name)]
        return list(dict.fromkeys([scheduler.memory, scheduler.cores, *others]))

    @cached_property
    def resource(self) -> str:
        chosen = self.query.get("resource", "")
        return chosen if chosen in self.resources else self.resources[0]

    @cached_property
    def units(self) -> list[str]:
        return list(dict.fromkeys(map(_unit_name, self.resources)))

    @property
    def unit(self) -> str:
        return _unit_name(self.resource)

    @cached_property
    def tree(self) -> UsageTree:
        return UsageTree(self.report.tree, self._size_of, self.query)

    @cached_property
    def under(self) -> str:
        """The parent queue whose children are listed and charted, or "" for the whole tree."""
        path = self.query.get("under", "")
        return path if self.by == "queue" and path in self.tree.children else ""

    @cached_property
    def ranked(self) -> list[Usage]:
        """What the finding and the chart compare, the largest first. For queues, that is one level of the tree."""
        if self.by == "queue":
            return self.tree.first_fork(self.under)
        return sorted(self.report.rows, key=self._size_of, reverse=True)

    @cached_property
    def colours(self) -> dict[str, str]:
        keys = [usage.key for usage in self.ranked if self._size_of(usage)]
        return dict(zip(keys, SERIES_COLOURS, strict=False))

    @property
    def headline(self) -> str:
        resource = RESOURCE_LABELS.get(self.resource, self.resource)
        used = [usage for usage in self.ranked if self._size_of(usage)]
        if not used:
            return f"The applications used no {resource}"
        largest = next((usage for usage in used if usage.key not in ("", OTHER_TAGS)), used[0])
        label = self.label_of(largest.key)
        if largest is not used[0]:
            label = f"Apart from {self.label_of(used[0].key)}, {label}"
        figures = self._figures_of(largest)
        if figures.share is None:
            return f"{label} used the most {resource}: {figures.hours[self.unit]} {self.unit}-hours"
        finding = f"{label} used the most, {format_percent(figures.share)} of the cluster's {resource}"
        if self.under or self.unused is None or self.unused.share is None:
            return finding
        return f"{finding}, while {format_percent(self.unused.share)} went unused"

    @property
    def whole_cost(self) -> float:
        """What the use and the unused capacity cost together."""
        return (self.report.total.cost or 0) + (self.report.unused_cost or 0)

    @property
    def comparison(self) -> str:
        """How use changed from the period before, such as `rose 12%`."""
        before = self._size_of(self.previous.total) if self.previous else 0
        return describe_change(self._size_of(self.report.total), before)

    @cached_property
    def chart(self) -> SeriesChart:
        over_time = self.report.use_over_time(self.resource, list(self.colours))
        series = [Series(self.label_of(key), over_time.used[key], colour) for key, colour in self.colours.items()]
        if any(over_time.other):
            series.append(Series("All others", over_time.other, OTHERS_COLOUR))
        caption = f"Mean use of {RESOURCE_LABELS.get(self.resource, self.resource)}, by {self.by}"
        return SeriesChart(caption, over_time.times, series, self.resource, is_stacked=True)

    @cached_property
    def page(self) -> "Page[Usage] | None":
        """The page of a flat table, or None if the table is the tree."""
        if self.by == "queue" and not self.under:
            return None
        rows = self.tree.children[self.under] if self.under else self.ranked
        return Paginator(rows, ROWS_PER_PAGE).get_page(self.query.get("page"))

    @cached_property
    def rows(self) -> list[Row]:
        if self.page is not None:
            return [self._build_row(usage, self.label_of(usage.key)) for usage in self.page]
        return [self._build_tree_row(place) for place in self.tree.rows()]

    @property
    def total_row(self) -> Row:
        """The sum of a flat table. That of the tree is its root."""
        if self.under:
            return self._build_row(self.tree.by_path[self.under], f"All of {self.label_of(self.under)}")
        usage = self.report.total
        change = format_change(self._size_of(usage), self._size_of(self.previous.total)) if self.previous else ""
        return Row("", "All applications", "", self._figures_of(usage), usage.applications, change)

    @cached_property
    def unused(self) -> Figures | None:
        """The capacity that nothing used, if we know the cluster's size."""
        report = self.report
        if report.unused_seconds is None:
            return None
        return self._figures(report.unused_seconds, report.unused_share, report.unused_cost)

    @cached_property
    def largest_jobs(self) -> list[tuple[LargeJob, Figures, bool]]:
        """Each job with its figures, and whether its application is still stored."""
        jobs = self.report.largest_jobs()
        stored = self.cluster.applications.filter(application_id__in=[job.id for job in jobs])
        stored_ids = set(stored.values_list("application_id", flat=True))
        return [(job, self._figures_of(job), job.id in stored_ids) for job in jobs]

    @cached_property
    def _sizes_before(self) -> dict[str, float]:
        """What each key used in the period before. A queue sums its subtree."""
        own_sizes = self.previous.used_by_key(self.resource) if self.previous else {}
        if self.by != "queue":
            return own_sizes
        sizes: dict[str, float] = defaultdict(float)
        for path, size in own_sizes.items():
            for ancestor in lineage(path):
                sizes[ancestor] += size
        return sizes

    def _size_of(self, usage: Usage) -> float:
        return (usage.resource_seconds or {}).get(self.resource, 0)

    def _figures_of(self, usage: Usage | LargeJob) -> Figures:
        return self._figures(usage.resource_seconds, usage.share, usage.cost)

    def _figures(self, used: Resources | None, shares: dict[str, float] | None, cost: float | None) -> Figures:
        if used is None:
            return Figures(dict.fromkeys(self.units, "–"), share=None, cost=None)
        hours = unit_hours(used)
        share = (shares or {}).get(self.resource)
        return Figures({unit: format_figure(hours[unit]) for unit in self.units}, share, cost)

    def _build_row(self, usage: Usage, label: str) -> Row:
        change = self.change_of(usage.key, self._size_of(usage), self._sizes_before.get(usage.key, 0))
        url = self.applications_url(usage.key)
        keys = lineage(usage.key) if self.by == "queue" else [usage.key]
        colour = next((self.colours[key] for key in keys if key in self.colours), "")
        return Row(usage.key, label, url, self._figures_of(usage), usage.applications, change, colour)

    def _build_tree_row(self, place: TreeRow) -> Row:
        if not place.hidden:
            name = place.usage.key.rpartition(".")[2] if place.depth else self.label_of(place.usage.key)
            return self._build_row(place.usage, name)._replace(place=place)
        cost = sum(usage.cost or 0 for usage in place.hidden) if self.cluster.has_prices else None
        resource_seconds = total(usage.resource_seconds or {} for usage in place.hidden)
        shares = [usage.share.get(self.resource, 0) for usage in place.hidden if usage.share]
        figures = self._figures(resource_seconds, {self.resource: sum(shares)} if shares else None, cost)
        applications = sum(usage.applications for usage in place.hidden)
        return Row(place.usage.key, f"{len(place.hidden):,} more", "", figures, applications, place=place)


def _unit_name(resource: str) -> str:
    unit = unit_of(resource)
    return unit.name if unit else resource
