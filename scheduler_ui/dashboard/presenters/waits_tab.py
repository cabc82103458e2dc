"""Builds the tab that says who waited, for how long and why."""

from functools import cached_property
from typing import NamedTuple

from django.core.paginator import Page, Paginator

from scheduler_ui.clusters.usage.figures import Usage, WaitSeconds
from scheduler_ui.clusters.usage.hours import HOUR
from scheduler_ui.dashboard.presenters.formatting import (
    REASON_LABELS,
    format_figure,
    format_percent,
    format_seconds,
)
from scheduler_ui.dashboard.presenters.report_tab import ROWS_PER_PAGE, ReportTab, describe_change, format_change


class ReasonRow(NamedTuple):
    reason: str
    hours: str
    share: float  # Of all waiting.
    change: str
    url: str  # Of the applications that waited for it.
    queue: str  # Where they waited most.
    queue_share: float
    queue_url: str  # Of those in that queue.
    setting: tuple[str, str] | None  # Its queue and its name.


class WaitRow(NamedTuple):
    label: str
    url: str
    hours: str
    change: str
    waits: list[str]  # The median, the 95th percentile and the longest.
    reason: str  # The main one.
    reason_url: str
    setting: tuple[str, str] | None


class WaitsTab(ReportTab):
    """Who waited in a period, by reason and then by queue, user, type or tag."""

    @property
    def headline(self) -> str:
        seconds = _waited(self.report.total)
        if not seconds:
            return "Nothing waited"
        length = f"{format_figure(seconds / HOUR)} hours" if seconds > HOUR else format_seconds(seconds)
        main = next((row for row in self.reasons if row.reason != "unknown"), None)
        if main is None:
            return f"Applications waited {length}, for no known reason"
        share = format_percent(main.share)
        reason = REASON_LABELS.get(main.reason, main.reason)
        queue = main.queue.removeprefix("root.")
        return f"Applications waited {length}, {share} of it for “{reason}”, most of all in {queue}"

    @property
    def comparison(self) -> str:
        """How the time spent waiting changed from the period before, such as `rose 12%`."""
        before = _waited(self.previous.total) if self.previous else 0
        return describe_change(_waited(self.report.total), before)

    @property
    def start_waits(self) -> list[tuple[str, str, str]]:
        """The name of each figure about the wait to start, with its value now and, if known, in the period before."""
        now = _format_waits(self.report.total.wait_seconds)
        before = _format_waits(self.previous.total.wait_seconds) if self.previous else ["", "", ""]
        return list(zip(["Median wait to start", "95th percentile", "Longest"], now, before, strict=True))

    @cached_property
    def reasons(self) -> list[ReasonRow]:
        waited = {reason: seconds for reason, seconds in self.report.total.waited.items() if seconds}
        if not waited:
            return []
        by_queue = self.report.waited_by_reason_and_queue()
        reasons = sorted(waited, key=waited.__getitem__, reverse=True)
        return [self._build_reason(reason, by_queue[reason]) for reason in reasons]

    @cached_property
    def page(self) -> "Page[Usage]":
        rows = [usage for usage in self.report.rows if usage.waited or usage.wait_seconds.max]
        rows.sort(key=_waited, reverse=True)
        return Paginator(rows, ROWS_PER_PAGE).get_page(self.query.get("page"))

    @property
    def rows(self) -> list[WaitRow]:
        before = self.previous.waited_by_key() if self.previous else {}
        return [self._build_row(usage, before.get(usage.key, 0)) for usage in self.page]

    @cached_property
    def _present_paths(self) -> set[str]:
        return set(self.cluster.queues.present().values_list("path", flat=True))

    def _setting_behind(self, reason: str, queue: str) -> tuple[str, str] | None:
        """Returns the usual setting, unless the queue is gone."""
        if queue not in self._present_paths:
            return None
        return self.cluster.scheduler.definitions.setting_behind(reason, queue)

    def _build_reason(self, reason: str, seconds_by_queue: dict[str, float]) -> ReasonRow:
        seconds = self.report.total.waited[reason]
        worst = max(seconds_by_queue, key=seconds_by_queue.__getitem__)
        return ReasonRow(
            reason=reason,
            hours=format_figure(seconds / HOUR),
            share=seconds / _waited(self.report.total),
            change=format_change(seconds, self.previous.total.waited.get(reason, 0)) if self.previous else "",
            url=self.applications_url(waited_for=reason),
            queue=worst,
            queue_share=seconds_by_queue[worst] / seconds,
            queue_url=self.applications_url(waited_for=reason, queue=worst),
            setting=self._setting_behind(reason, worst),
        )

    def _build_row(self, usage: Usage, seconds_before: float) -> WaitRow:
        reason = max(usage.waited, key=usage.waited.__getitem__, default="")
        return WaitRow(
            label=self.label_of(usage.key),
            url=self.applications_url(usage.key),
            hours=format_figure(_waited(usage) / HOUR),
            change=self.change_of(usage.key, _waited(usage), seconds_before),
            waits=_format_waits(usage.wait_seconds),
            reason=reason,
            reason_url=self.applications_url(usage.key, waited_for=reason),
            setting=self._setting_behind(reason, usage.key) if self.by == "queue" else None,
        )


def _waited(usage: Usage) -> int:
    return sum(usage.waited.values())


def _format_waits(waits: WaitSeconds) -> list[str]:
    return [format_seconds(seconds) for seconds in (waits.p50, waits.p95, waits.max)]
