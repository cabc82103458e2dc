"""The admin's form for a cluster: its config, and either its size or its addresses and credentials."""

from typing import Any

from django import forms

from scheduler_ui.clusters.admin.config_forms import WholeConfigForm
from scheduler_ui.clusters.changes import editing
from scheduler_ui.clusters.forms.config_file import given_config
from scheduler_ui.clusters.forms.connection import ConnectionForm
from scheduler_ui.clusters.forms.helpers import errors_on
from scheduler_ui.clusters.forms.planned import PlannedClusterForm
from scheduler_ui.schedulers.codes import WARNING_CODES
from scheduler_ui.schedulers.files import find_config


class ClusterForm(WholeConfigForm, ConnectionForm, PlannedClusterForm):
    digest = forms.CharField(widget=forms.HiddenInput, required=False)
    ignored_codes = forms.MultipleChoiceField(
        label="Ignored warnings",
        choices=[(code, code) for code in sorted(WARNING_CODES)],
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="Warnings with these codes are left out for this cluster.",
    )

    unmerged_fields = ("config_text", "digest", "note")  # A config is merged setting by setting.

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        cluster = self.cluster
        self.first_config: str | None = None
        self.initial["ignored_codes"] = cluster.ignored_codes
        if cluster.version:
            self.initial.update(config_text=cluster.version.config, digest=cluster.version.digest)

    def clean(self) -> dict[str, Any]:
        super().clean()
        cluster = self.cluster
        digest = self.cleaned_data.get("digest")
        shown = editing.text_with_digest(cluster, digest) if digest else self.initial.get("config_text", "")
        text = given_config(self, "config_file", "config_text", shown)
        is_edited = bool(text.strip()) and text.splitlines() != shown.splitlines()
        if not self.errors and "addresses" in (self._meta.fields or []):
            with errors_on(self, "addresses"):
                self.read_connection()
        if not (self.errors or cluster.is_live):
            with errors_on(self, "config_text"):
                self.read_planned_cluster({} if cluster.pk else self.read_kind_and_site(text))
        if self.errors:
            return self.cleaned_data
        with errors_on(self, "config_text"):
            if is_edited and cluster.version:
                self.refuse_config(self.propose(cluster, shown, self.read_config(cluster, text)))
            elif is_edited:
                self.first_config = self.read_config(cluster, text)
                self.refuse_config(self.errors_at_start(self.first_config))
            if cluster.version and not (cluster.is_live or (self.change and self.change.draft)):
                self.refuse_config(self.errors_at_start(cluster.version.config))  # It may have a new size.
        return self.cleaned_data

    def read_kind_and_site(self, text: str) -> dict[str, str]:
        """Takes a new planned cluster's kind from its config, and returns the site settings in the same file."""
        found = find_config(text)
        self.set_kind(found.scheduler)
        return found.site
