"""The small forms of a draft: moving capacity, switching its kind, and trying the draft on another cluster."""

from typing import Any

from django import forms

from scheduler_ui.clusters.changes.preview import new_queue_paths
from scheduler_ui.clusters.forms.config import QueueForm
from scheduler_ui.clusters.forms.helpers import input_with_example
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.scenarios import scenario_for
from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.model import Edit, Queue, UnusableInput

MAX_DONORS_LISTED = 100


class ResizeForm(forms.Form):
    """Gives a queue more of its parent, or switches the kind of its children's capacities.

    Its fields are sent with the queue's form, and act on the text that has that form's changes.
    """

    points = forms.FloatField(required=False, min_value=0.0001, max_value=100)  # Percent of the parent.
    donor = forms.ChoiceField(required=False)
    raise_maximum = forms.BooleanField(required=False)
    switch_to = forms.ChoiceField(required=False)
    switch_scope = forms.ChoiceField(required=False, choices=[("", "these children"), ("tree", "the whole tree")])

    def __init__(self, queue_form: QueueForm) -> None:
        super().__init__(queue_form.data if queue_form.is_bound else None)
        self.cluster = queue_form.cluster
        self.scope = queue_form.scope
        definitions = queue_form.definitions
        self.parent_path = self.scope.queue.rpartition(".")[0]
        parent = self.scope._replace(queue=self.parent_path)
        siblings = definitions.children(parent) if self.parent_path and queue_form.children else {}
        self.donors = [path for path in siblings if path != self.scope.queue][:MAX_DONORS_LISTED]
        donor_choices = [(path, path.rpartition(".")[2]) for path in self.donors]
        self.fields["donor"] = forms.ChoiceField(required=False, choices=[("", "all siblings"), *donor_choices])
        self.fields["points"].widget.attrs = {"placeholder": "10", "step": "any"}
        kind_choices = [(kind, kind) for kind in definitions.capacity_kinds]
        self.fields["switch_to"] = forms.ChoiceField(required=False, choices=[("", "choose…"), *kind_choices])
        self.can_switch = bool(kind_choices and queue_form.children and queue_form.children.rows)

        maximum = definitions.shares(parent)[1]
        self.maximum_setting = maximum.setting
        written_maximum = queue_form.written.get(maximum.setting)
        self.maximum = maximum.describe(written_maximum) if written_maximum else ""

    def clean(self) -> dict[str, Any]:
        if "give" in self.data and not (self.cleaned_data.get("points") or self.has_error("points")):
            self.add_error("points", "Enter how many percent to give.")
        if "switch" in self.data and not self.cleaned_data.get("switch_to"):
            self.add_error("switch_to", "Choose what to switch to.")
        return self.cleaned_data

    def apply_to(self, config: str) -> str:
        """Returns the config with the transfer and the switch made. What cannot be made becomes an error."""
        for field, plan_edits in (("points", self.plan_transfer), ("switch_to", self.plan_switch)):
            if self.cleaned_data.get(field):
                try:
                    config = self.cluster.scheduler.edit(config, plan_edits(config))
                except UnusableInput as error:
                    self.add_error(field, str(error))
        return config

    def plan_transfer(self, config: str) -> list[Edit]:
        scheduler = self.cluster.scheduler
        queue = self.scope.queue
        donors = [self.cleaned_data["donor"]] if self.cleaned_data["donor"] else []
        scenario = scenario_for(self.cluster, config)
        edits = scheduler.transfer(scenario, queue, self.cleaned_data["points"], donors, self.scope.partition)
        for edit in edits:
            if (edit.queue, edit.setting) == (queue, self.maximum_setting) and not self.cleaned_data["raise_maximum"]:
                needed = scheduler.definitions.find(queue, edit.setting).describe(edit.value)
                raise UnusableInput(
                    f"Its maximum stands in the way, and would have to be {needed}. Give less, or tick the box."
                )
        return edits

    def plan_switch(self, config: str) -> list[Edit]:
        parent = None if self.cleaned_data["switch_scope"] else self.scope.queue
        definitions = self.cluster.scheduler.definitions
        scenario = scenario_for(self.cluster, config)
        return definitions.switch_capacity_kind(scenario, parent, self.cleaned_data["switch_to"])


class WhatIfForm(forms.Form):
    """Asks how an imagined cluster differs from today's: by its size, or by more auto-created queues."""

    nodes = forms.FloatField(
        label="Change in nodes, %",
        required=False,
        min_value=-99,
        max_value=10_000,
        widget=forms.NumberInput({"placeholder": "-20"}),
    )
    new = forms.IntegerField(label="New auto-created queues", required=False, min_value=0, max_value=1000)
    under = forms.CharField(
        label="Their parent queue", required=False, max_length=600, widget=input_with_example("root.users")
    )

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("under") and not (self.cleaned_data.get("new") or self.has_error("new")):
            self.add_error("new", "Enter how many.")
        return self.cleaned_data

    def is_filled_in(self) -> bool:
        """Returns whether the form is valid and describes any difference."""
        return self.is_valid() and bool(self.cleaned_data["nodes"] or self.cleaned_data["new"])

    @property
    def parent_path(self) -> str:
        return self.cleaned_data["under"] or "root"

    def describe(self) -> str:
        """Returns the differences in words, such as `20% fewer nodes`."""
        differences = []
        if nodes := self.cleaned_data["nodes"]:
            differences.append(f"{abs(nodes):g}% {'more' if nodes > 0 else 'fewer'} nodes")
        if count := self.cleaned_data["new"]:
            differences.append(f"{format_count(count, 'more queue')} under {self.parent_path}")
        return " and ".join(differences)

    def new_queues(self) -> list[str]:
        return new_queue_paths(self.parent_path, self.cleaned_data["new"] or 0)

    def check_created(self, cluster: Cluster, queues: list[Queue]) -> None:
        """Adds an error that says why, if the new queues could not be created. `queues` are the imagined cluster's."""
        wanted = self.new_queues()
        if not wanted:
            return
        by_path = {queue.path: queue for queue in queues}
        path = self.parent_path
        parent = by_path.get(path)
        created_count = sum(each in by_path for each in wanted)
        # An engine may create a missing parent along with its children.
        exists_today = cluster.queues.present().filter(path=path).exists()
        if parent is None or not (parent.creation_method == "static" or exists_today):
            self.add_error("under", f"There is no queue {path}.")
        elif parent.type == "leaf":
            self.add_error("under", f"{path} is a leaf, so no queue can be created under it.")
        elif parent.auto_creation == "off":
            self.add_error("under", f"{path} does not auto-create queues.")
        elif created_count < len(wanted):
            self.add_error("new", f"{path} could create only {created_count:,} of them.")
