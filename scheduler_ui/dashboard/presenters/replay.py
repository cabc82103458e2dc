"""Gathers what the pages about replays show."""

from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from scheduler_ui.clusters.models import ConfigVersion, Replay
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.models.replay import ReplayQuerySet
from scheduler_ui.dashboard.forms.replays import PERIODS
from scheduler_ui.dashboard.presenters.fix import EditInWords, describe_edits
from scheduler_ui.dashboard.presenters.series_chart import Series, SeriesChart
from scheduler_ui.schedulers.replay.results import Change, JobChange, LostJob
from scheduler_ui.schedulers.replay.wording import format_delay
from scheduler_ui.schedulers.tuning.results import Suggestion

MAX_TITLE_LENGTH = 60
MAX_QUEUE_ROWS = 50
SECONDS_PER_HOUR = 3600


class QueueRow(NamedTuple):
    """One queue's change. Its two bars are given in percent of the longest bar of the table."""

    change: Change
    before_bar: float
    after_bar: float


class JobRow(NamedTuple):
    job: JobChange | LostJob
    url: str  # "" if the application was deleted while the replay ran.


class SuggestionRow(NamedTuple):
    suggestion: Suggestion
    edits: list[EditInWords]


def list_replays(replays: ReplayQuerySet, user: Visitor) -> QuerySet[Replay]:
    """Returns those of the replays that the user may see, newest first, without their results."""
    large_fields = [f"version__{name}" for name in ConfigVersion.LARGE_FIELDS]
    listed = replays.visible_to(user).select_related("source", "version").order_by("-pk")
    return listed.defer(*Replay.LARGE_FIELDS, *large_fields)


def latest_replay(version: ConfigVersion, user: Visitor) -> Replay | None:
    """Returns the newest replay of a version against another one, unless it was cancelled."""
    if version.pk is None:
        return None
    replays = version.replays.filter(kind=Replay.Kind.COMPARE).exclude(status=Replay.Status.CANCELLED)
    return list_replays(replays.exclude(base=version), user).first()


class ReplayPage:
    """The parts of one replay's page."""

    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        self.comparison = replay.comparison

    @property
    def title(self) -> str:
        """As many sentences of the result's first line as make a short heading, and at least one."""
        title, *sentences = self.replay.headline.split(". ")
        while sentences and len(title) + len(sentences[0]) < MAX_TITLE_LENGTH:
            title += f". {sentences.pop(0)}"
        return f"{title}." if sentences else title

    @property
    def subtitle(self) -> str:
        """What the title lacks of the result's first line."""
        return self.replay.headline.removeprefix(self.title).strip()

    @property
    def has_two_sides(self) -> bool:
        """Whether there is a comparison, and anything differs between its two sides."""
        if self.comparison is None:
            return False
        is_same_config = self.replay.version_id == self.replay.base_id and not self.suggestions
        is_same_size = self.comparison.nodes_after == self.comparison.nodes_before
        return not (is_same_config and is_same_size and self.comparison.what_if.load_percent == 100)

    @property
    def pins(self) -> list[str]:
        """The queues and settings that a search had to leave alone."""
        options = self.replay.options
        return [*options.pinned_queues, *options.pinned_settings] if options else []

    @property
    def replays_ahead(self) -> int:
        return Replay.objects.unfinished().filter(pk__lt=self.replay.pk).count()

    @property
    def again_url(self) -> str:
        """The address of the forms, filled in as they were for this replay."""
        replay = self.replay
        values: dict[str, object] = {"version": replay.version.number, "source": replay.source.name}
        length = replay.end - replay.start
        if length.seconds == 0 and length.days in PERIODS and replay.created_at - replay.end < timedelta(days=1):
            values["days"] = length.days
        else:
            values["start"] = f"{timezone.localtime(replay.start):%Y-%m-%dT%H:%M}"
            values["end"] = f"{timezone.localtime(replay.end):%Y-%m-%dT%H:%M}"
        values["nodes"] = _format_change(replay.what_if.nodes_percent)
        values["load"] = _format_change(replay.what_if.load_percent)
        if replay.options:
            values["max_edits"] = replay.options.max_edits
            values["pinned_queues"] = ", ".join(replay.options.pinned_queues)
            values["pinned_settings"] = replay.options.pinned_settings
        filled_in = {name: value for name, value in values.items() if value}
        return reverse("replays", args=[replay.cluster], query=filled_in)

    @cached_property
    def suggestions(self) -> list[SuggestionRow]:
        if self.replay.tuning is None:
            return []
        scheduler = self.replay.cluster.scheduler
        config = self.replay.base.config
        return [
            SuggestionRow(each, describe_edits(scheduler, config, each.edits))
            for each in self.replay.tuning.suggestions
        ]

    @cached_property
    def changed_queues(self) -> list[QueueRow]:
        """The queues whose delay clearly changes, the largest change first."""
        return self._build_queue_rows([change for change in self._queues if change.direction != "unclear"])

    @cached_property
    def other_queues(self) -> list[QueueRow]:
        return self._build_queue_rows([change for change in self._queues if change.direction == "unclear"])

    @property
    def unlisted_queue_count(self) -> int:
        return len(self._queues) - len(self.changed_queues) - len(self.other_queues)

    @property
    def chart(self) -> SeriesChart | None:
        if not (self.comparison and self.comparison.series):
            return None
        points = self.comparison.series
        step = timedelta(seconds=self.comparison.slice_seconds)
        edges = [self.replay.start + timedelta(seconds=point.at) for point in points]
        step_name = format_delay(self.comparison.slice_seconds).removeprefix("1 ")
        longest = max(max(point.before, point.after) for point in points)
        unit, unit_seconds = ("Hours", SECONDS_PER_HOUR) if longest >= SECONDS_PER_HOUR else ("Minutes", 60)
        series = [
            Series("Before", [point.before / unit_seconds for point in points], "warn"),
            Series("After", [point.after / unit_seconds for point in points], "accent"),
        ]
        caption = f"{unit} of waiting of the applications submitted in each {step_name}"
        return SeriesChart(caption, [*edges, edges[-1] + step], series)

    @property
    def winners(self) -> list[JobRow]:
        return [self._link(job) for job in self.comparison.winners] if self.comparison else []

    @property
    def losers(self) -> list[JobRow]:
        return [self._link(job) for job in self.comparison.losers] if self.comparison else []

    @property
    def lost(self) -> list[JobRow]:
        return [self._link(job) for job in self.comparison.lost] if self.comparison else []

    @property
    def _queues(self) -> list[Change]:
        return self.comparison.queues if self.comparison else []

    def _build_queue_rows(self, changes: list[Change]) -> list[QueueRow]:
        longest = max((max(change.before.total, change.after.total) for change in self._queues), default=0) or 1
        return [
            QueueRow(
                change, round(100 * change.before.total / longest, 1), round(100 * change.after.total / longest, 1)
            )
            for change in changes[:MAX_QUEUE_ROWS]
        ]

    def _link(self, job: JobChange | LostJob) -> JobRow:
        stored = self.replay.application_links.get(job.id)
        if stored is None:
            return JobRow(job, "")
        query = {"run": stored.run} if stored.run else None
        return JobRow(job, reverse("application", args=[self.replay.source, stored.application_id], query=query))


def _format_change(percent: float) -> str:
    """Returns how far a percentage lies from 100, or "" if it is 100."""
    return "" if percent == 100 else f"{percent - 100:g}"
