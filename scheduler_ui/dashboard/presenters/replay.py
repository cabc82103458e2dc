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
from scheduler_ui.clusters.replays.launching import list_in_line
from scheduler_ui.dashboard.forms.replays import PERIODS
from scheduler_ui.dashboard.presenters.fix import EditInWords, describe_edits
from scheduler_ui.dashboard.presenters.replay_comparison import ComparisonSection
from scheduler_ui.schedulers.replay.wording import describe_doubts
from scheduler_ui.schedulers.tuning.results import Suggestion

MAX_TITLE_LENGTH = 60


class SuggestionRow(NamedTuple):
    suggestion: Suggestion
    edits: list[EditInWords]


def list_replays(replays: ReplayQuerySet, user: Visitor) -> QuerySet[Replay]:
    """Returns those of the replays that the user may see, newest first, without their results."""
    large_fields = [f"version__{name}" for name in ConfigVersion.LARGE_FIELDS]
    listed = replays.visible_to(user).select_related("source", "version").order_by("-pk")
    return listed.defer(*Replay.LARGE_FIELDS, *large_fields)


def latest_replay(version: ConfigVersion, user: Visitor) -> Replay | None:
    """Returns the newest replay or search that compares a version with another, unless it was cancelled."""
    if version.pk is None:
        return None
    replays = version.replays.exclude(kind=Replay.Kind.SPARE_NODES).exclude(status=Replay.Status.CANCELLED)
    return list_replays(replays.exclude(base=version), user).first()


class ReplayPage:
    """The parts of one replay's page."""

    def __init__(self, replay: Replay) -> None:
        self.replay = replay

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
    def effect_of_fewer_nodes(self) -> str:
        """For spare nodes, the comparison's first line without the doubts that the title gives already."""
        comparison = self.replay.comparison
        if not (comparison and self.section and self.replay.kind == Replay.Kind.SPARE_NODES):
            return ""
        return comparison.headline.removeprefix(" ".join(describe_doubts(comparison))).strip()

    @cached_property
    def section(self) -> ComparisonSection | None:
        """The comparison's chart and tables, unless nothing differs between its two sides."""
        comparison = self.replay.comparison
        if comparison is None:
            return None
        is_same_config = self.replay.version_id == self.replay.base_id and not self.suggestions
        is_same_size = comparison.nodes_after == comparison.nodes_before
        if is_same_config and is_same_size and comparison.what_if.load_percent == 100:
            return None
        return ComparisonSection(self.replay, comparison)

    @property
    def pins(self) -> list[str]:
        """The queues and settings that a search had to leave alone."""
        options = self.replay.options
        return [*options.pinned_queues, *options.pinned_settings] if options else []

    @property
    def replays_ahead(self) -> int:
        line = list_in_line()
        return line.index(self.replay.pk) if self.replay.pk in line else 0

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
        values["nodes"] = _format_offset_from_100(replay.what_if.nodes_percent)
        values["load"] = _format_offset_from_100(replay.what_if.load_percent)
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


def _format_offset_from_100(percent: float) -> str:
    """Returns how far a percentage lies from 100, or "" if it is 100."""
    return "" if percent == 100 else f"{percent - 100:g}"
