"""Gathers the chart and the tables with which a replay's page shows before and after."""

from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

from django.urls import reverse

from scheduler_ui.clusters.models import Replay
from scheduler_ui.clusters.usage.hours import HOUR
from scheduler_ui.dashboard.presenters.series_chart import Series, SeriesChart
from scheduler_ui.schedulers.replay.results import Change, Comparison, JobChange, LostJob
from scheduler_ui.schedulers.replay.wording import format_delay

MAX_QUEUE_ROWS = 50


class QueueRow(NamedTuple):
    """One queue's change. Its two bars are given in percent of the longest bar of the table."""

    change: Change
    before_bar: float
    after_bar: float


class JobRow(NamedTuple):
    job: JobChange | LostJob
    url: str  # "" if the application was deleted while the replay ran.


class ComparisonSection:
    """The parts of a replay's page that show its comparison."""

    def __init__(self, replay: Replay, comparison: Comparison) -> None:
        self.replay = replay
        self.comparison = comparison

    @cached_property
    def changed_queues(self) -> list[QueueRow]:
        """The queues whose delay clearly changes, the largest change first."""
        return self._build_queue_rows([change for change in self.comparison.queues if change.direction != "unclear"])

    @cached_property
    def other_queues(self) -> list[QueueRow]:
        return self._build_queue_rows([change for change in self.comparison.queues if change.direction == "unclear"])

    @property
    def unlisted_queue_count(self) -> int:
        return len(self.comparison.queues) - len(self.changed_queues) - len(self.other_queues)

    @property
    def chart(self) -> SeriesChart | None:
        if not self.comparison.series:
            return None
        points = self.comparison.series
        step = timedelta(seconds=self.comparison.slice_seconds)
        edges = [self.replay.start + timedelta(seconds=point.at) for point in points]
        step_name = format_delay(self.comparison.slice_seconds).removeprefix("1 ")
        longest = max(max(point.before, point.after) for point in points)
        unit, unit_seconds = ("Hours", HOUR) if longest >= HOUR else ("Minutes", 60)
        series = [
            Series("Before", [point.before / unit_seconds for point in points], "warn"),
            Series("After", [point.after / unit_seconds for point in points], "accent"),
        ]
        caption = f"{unit} of waiting of the applications submitted in each {step_name}"
        return SeriesChart(caption, [*edges, edges[-1] + step], series)

    @property
    def winners(self) -> list[JobRow]:
        return [self._link(job) for job in self.comparison.winners]

    @property
    def losers(self) -> list[JobRow]:
        return [self._link(job) for job in self.comparison.losers]

    @property
    def lost(self) -> list[JobRow]:
        return [self._link(job) for job in self.comparison.lost]

    @property
    def unlisted_lost_count(self) -> int:
        return self.comparison.total.lost - len(self.comparison.lost)

    def _build_queue_rows(self, changes: list[Change]) -> list[QueueRow]:
        totals = [side.total for change in self.comparison.queues for side in (change.before, change.after)]
        longest = max(totals, default=0) or 1

        def bar(seconds: float) -> float:
            return round(100 * seconds / longest, 1)

        shown = changes[:MAX_QUEUE_ROWS]
        return [QueueRow(change, bar(change.before.total), bar(change.after.total)) for change in shown]

    def _link(self, job: JobChange | LostJob) -> JobRow:
        stored = self.replay.application_links.get(job.id)
        if stored is None:
            return JobRow(job, "")
        query = {"run": stored.run} if stored.run else None
        return JobRow(job, reverse("application", args=[self.replay.source, stored.application_id], query=query))
