"""The forms that ask for a replay, and for suggested changes."""

from datetime import datetime
from typing import Any

from django import forms

from scheduler_ui.clusters.changes.editing import version_in_force
from scheduler_ui.clusters.forms.helpers import input_with_example, split_list
from scheduler_ui.clusters.models import Cluster, ConfigVersion, Replay
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.replays import actions
from scheduler_ui.dashboard.presenters.period import EARLIEST
from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.replay.results import WhatIf
from scheduler_ui.schedulers.tuning.results import Options

PERIODS = {1: "Last 24 hours", 3: "Last 3 days", 7: "Last 7 days", 14: "Last 14 days", 30: "Last 30 days"}
MAX_LISTED_DRAFTS = 50
MAX_EDITS = 10
MAX_PIN_CHARACTERS = 5000


def _time_field(label: str) -> forms.DateTimeField:
    return forms.DateTimeField(label=label, required=False, widget=forms.DateTimeInput({"type": "datetime-local"}))


class PeriodForm(forms.Form):
    """Asks for the period to replay. Every field may be left out, so that a lone button can stand for the form."""

    days = forms.TypedChoiceField(
        label="Period", choices=PERIODS, coerce=int, empty_value=None, required=False, initial=actions.USUAL_DAYS
    )
    start = _time_field("Or from")
    end = _time_field("Until")

    def __init__(self, cluster: Cluster, data: Any = None, **options: Any) -> None:
        super().__init__(data, **options)
        self.cluster = cluster

    def clean(self) -> dict[str, Any]:
        for name in ("start", "end"):
            time: datetime | None = self.cleaned_data.get(name)
            if time and time.year < EARLIEST.year:
                self.add_error(name, f"Enter a time in {EARLIEST.year} or later.")
        return self.cleaned_data

    def propose_for_period(self, version: ConfigVersion, kind: Replay.Kind, source: Cluster | None = None) -> Replay:
        """Returns an unsaved replay of the chosen period, which ends no later than the record does."""
        replay = actions.propose(version, kind, source, self.cleaned_data["days"] or actions.USUAL_DAYS)
        length = replay.end - replay.start
        replay.end = min(self.cleaned_data["end"] or replay.end, replay.end)
        replay.start = self.cleaned_data["start"] or replay.end - length
        return replay


class ReplayForm(PeriodForm):
    """Asks which config to replay, on whose applications, and with how many nodes and how much load."""

    version = forms.TypedChoiceField(
        label="Config", coerce=int, error_messages={"invalid_choice": "That is no longer a draft, or in force."}
    )
    source = forms.ModelChoiceField(
        Cluster.objects.none(), label="The applications of", to_field_name="name", empty_label=None
    )
    nodes = forms.FloatField(
        label="Change in nodes, %",
        required=False,
        min_value=-99,
        max_value=900,
        widget=forms.NumberInput({"placeholder": "-20"}),
    )
    load = forms.FloatField(
        label="More load, %",
        required=False,
        min_value=0,
        max_value=900,
        widget=forms.NumberInput({"placeholder": "25"}),
    )

    def __init__(self, cluster: Cluster, user: Visitor, data: Any = None, **options: Any) -> None:
        super().__init__(cluster, data, auto_id="replay_%s", **options)
        drafts = cluster.versions.open().order_by("-number").values_list("number", "author")[:MAX_LISTED_DRAFTS]
        choices = [(number, f"Draft {number}, by {author}") for number, author in drafts]
        if number_in_force := cluster.version_number:
            choices.append((number_in_force, f"Version {number_in_force}, in force"))
        self.fields["version"].choices = choices  # type: ignore[attr-defined]
        if cluster.runs_applications:
            del self.fields["source"]
        else:
            self.fields["source"].queryset = actions.sources_for(cluster, user)  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        is_in_force = self.cleaned_data.get("version") == self.cluster.version_number
        has_what_if = self.cleaned_data.get("nodes") or self.cleaned_data.get("load")
        if self.kind == Replay.Kind.SPARE_NODES and self.cleaned_data.get("nodes"):
            self.add_error("nodes", "Leave this empty to find how many nodes could go.")
        is_as_recorded = is_in_force and self.cluster.runs_applications and not has_what_if
        if self.kind == Replay.Kind.COMPARE and is_as_recorded and not self.errors:
            raise forms.ValidationError("Nothing would differ. Choose a draft, or change the nodes or the load.")
        return super().clean()

    @property
    def kind(self) -> Replay.Kind:
        return Replay.Kind.SPARE_NODES if "spare_nodes" in self.data else Replay.Kind.COMPARE

    def propose(self) -> Replay:
        version = self.cluster.versions.get(number=self.cleaned_data["version"])
        replay = self.propose_for_period(version, self.kind, self.cleaned_data.get("source"))
        replay.what_if = WhatIf(100 + (self.cleaned_data["nodes"] or 0), 100 + (self.cleaned_data["load"] or 0))
        return replay


class SuggestForm(PeriodForm):
    """Asks how many edits a search may suggest, and what it must leave alone."""

    max_edits = forms.IntegerField(
        label="Edits at most", required=False, min_value=1, max_value=MAX_EDITS, initial=Options().max_edits
    )
    pinned_queues = forms.CharField(
        label="Queues to leave alone",
        required=False,
        max_length=MAX_PIN_CHARACTERS,
        widget=input_with_example("root.prod, root.etl"),
    )
    pinned_settings = forms.MultipleChoiceField(
        label="Settings to leave alone", required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, cluster: Cluster, data: Any = None, **options: Any) -> None:
        super().__init__(cluster, data, auto_id="suggest_%s", **options)
        settings = cluster.scheduler.tuner(Scenario(""), {}).settings
        self.fields["pinned_settings"].choices = [(name, name) for name in settings]  # type: ignore[attr-defined]

    def clean_pinned_queues(self) -> tuple[str, ...]:
        """Returns full paths. A pin with a typo would pin nothing, so it is an error."""
        names = split_list(self.cleaned_data["pinned_queues"])
        paths = [name if name.partition(".")[0] == "root" else f"root.{name}" for name in names]
        known = set(self.cluster.queues.present().filter(path__in=paths).values_list("path", flat=True))
        for path in paths:
            if path not in known:
                raise forms.ValidationError(f"There is no queue {path}.")
        return tuple(paths)

    def propose(self) -> Replay:
        replay = self.propose_for_period(version_in_force(self.cluster), Replay.Kind.SUGGEST)
        replay.options = Options(
            max_edits=self.cleaned_data["max_edits"] or Options().max_edits,
            pinned_queues=self.cleaned_data["pinned_queues"],
            pinned_settings=tuple(self.cleaned_data["pinned_settings"]),
        )
        return replay
