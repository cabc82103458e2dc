"""Builds the tab that says whose guarantee is wrong."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

from django.core.paginator import Page, Paginator

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.usage.guarantees import DemandReport, QueueDemand, report_demand
from scheduler_ui.dashboard.presenters.formatting import format_mean, format_percent
from scheduler_ui.dashboard.presenters.period import Period
from scheduler_ui.dashboard.presenters.selection import Selection
from scheduler_ui.dashboard.presenters.week import Week, build_weeks
from scheduler_ui.schedulers.model import Share

ROWS_PER_PAGE = 25
MIN_SEEN_SECONDS = 60  # A cluster's first sync records a single moment, which says nothing about its demand.


class GuaranteeRow(NamedTuple):
    demand: QueueDemand
    is_parent: bool
    guaranteed_now: str  # Empty unless it differs from the period's.
    week: Week


class GuaranteesTab:
    """Each queue's demand against its guarantee in a period, for one partition and resource."""

    def __init__(self, cluster: Cluster, period: Period, selection: Selection, page_number: str | None) -> None:
        self.cluster = cluster
        self.period = period
        self.selection = selection
        self.page_number = page_number

    @cached_property
    def report(self) -> DemandReport:
        selection = self.selection
        return report_demand(self.cluster, selection.partition, selection.resource, self.period.start, self.period.end)

    @property
    def has_data(self) -> bool:
        return bool(self.report.queues) and self.report.seen_seconds >= MIN_SEEN_SECONDS

    @property
    def seen_share(self) -> float:
        return min(self.report.seen_seconds / self.period.seconds, 1)

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(queue.verdict for queue in self.report.queues)

    @property
    def headline(self) -> str:
        worst = {queue.verdict: queue for queue in reversed(self.report.queues)}
        findings = []
        if short := worst.get("short"):
            share = format_percent(short.hours_above / short.hours_seen)
            findings.append(f"{short.queue.removeprefix('root.')} wanted more than its guarantee {share} of the time")
        if idle := worst.get("idle"):
            amount = format_mean(idle.misfit, self.selection.resource)
            findings.append(f"{idle.queue.removeprefix('root.')} left {amount} idle")
        if findings:
            return ", while ".join(findings)
        if "unknown" in worst and "fits" not in worst:
            return "Too little was seen to judge the guarantees"
        return "No queue was idle or short of its guarantee"

    @cached_property
    def page(self) -> "Page[QueueDemand]":
        return Paginator(self.report.queues, ROWS_PER_PAGE).get_page(self.page_number)

    @cached_property
    def rows(self) -> list[GuaranteeRow]:
        shown = {demand.queue: demand for demand in self.page}
        queues = list(self.cluster.queues.filter(path__in=shown).only("cluster", "path", "type", "partitions"))
        weeks = build_weeks(self.cluster, self.selection, [queue.pk for queue in queues], self.period.end)
        resource = self.selection.resource
        rows = {}
        for queue in queues:
            demand = shown[queue.path]
            share = queue.partitions.get(self.selection.partition, Share())
            now = format_mean(share.guaranteed.get(resource, 0), resource)
            guaranteed_now = "" if now == format_mean(demand.guaranteed, resource) else now
            rows[queue.path] = GuaranteeRow(demand, queue.type != "leaf", guaranteed_now, weeks[queue.pk])
        return [rows[path] for path in shown if path in rows]
