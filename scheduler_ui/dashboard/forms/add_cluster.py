"""The forms that add a live or a planned cluster. The admin's form for a cluster has the same fields."""

from collections.abc import Callable
from typing import Any

from django import forms

from scheduler_ui.clusters.forms.connection import CREDENTIAL_FIELDS, ConnectionForm
from scheduler_ui.clusters.forms.helpers import errors_on, input_with_example
from scheduler_ui.clusters.forms.planned import PlannedClusterForm
from scheduler_ui.clusters.forms.size import size_rows
from scheduler_ui.clusters.models import Cluster


class ConnectForm(ConnectionForm):
    """Adds a live cluster."""

    class Meta:
        model = Cluster
        fields = ("name", "kind", "namespace", "allow_apply")
        widgets = {"name": input_with_example("production")}

    def credential_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in CREDENTIAL_FIELDS]

    def clean(self) -> dict[str, Any]:
        super().clean()
        if not self.errors:
            self.read_connection()
        return self.cleaned_data


class ImportForm(PlannedClusterForm):
    """Adds a planned cluster. `notify` gets each note and warning about its config file."""

    class Meta:
        model = Cluster
        fields = ("name",)
        widgets = {"name": input_with_example("next-year")}

    def __init__(self, *args: Any, notify: Callable[[str], None]) -> None:
        super().__init__(*args)
        self.notify = notify
        first_row, last_row = size_rows(None)
        self.fields |= first_row | last_row
        self.size_fields = [self[name] for name in first_row]
        self.more_size_fields = [self[name] for name in last_row]

    def has_optional_input(self) -> bool:
        return any(field.value() for field in [*self.more_size_fields, self["site_text"]])

    def clean(self) -> dict[str, Any]:
        super().clean()
        with errors_on(self, "text"):
            if not self.errors:
                self.read_planned_cluster()
            if not self.errors:
                self.read_first_config(self.notify)
        return self.cleaned_data
