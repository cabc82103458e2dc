"""The admin's form for a cluster. It adds to the dashboard's two forms what changing a stored cluster needs."""

from copy import copy
from typing import Any

from django import forms
from django.utils import timezone
from msgspec.structs import asdict, replace

from scheduler_ui.clusters import settings_log
from scheduler_ui.clusters.admin.config_forms import EditForm
from scheduler_ui.clusters.changes import editing
from scheduler_ui.clusters.forms.connection import ConnectionForm
from scheduler_ui.clusters.forms.helpers import errors_on
from scheduler_ui.clusters.forms.planned import PlannedClusterForm
from scheduler_ui.clusters.forms.size import resize
from scheduler_ui.clusters.models.encryption import SECRETS, secrets_in
from scheduler_ui.runtime.concurrent_edits import MergingForm
from scheduler_ui.schedulers.codes import WARNING_CODES

COLUMNS_BY_FIELD = {"addresses": "urls", "site_text": "site"}


class ClusterForm(EditForm, MergingForm, ConnectionForm, PlannedClusterForm):
    digest = forms.CharField(widget=forms.HiddenInput, required=False)
    forget_secrets = forms.BooleanField(label="Forget the password and token", required=False)
    ignored_codes = forms.MultipleChoiceField(
        label="Ignored warnings",
        choices=[(code, code) for code in sorted(WARNING_CODES)],
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="Warnings with these codes are left out for this cluster.",
    )

    requires_config = False
    unmerged_fields = ("text", "digest", "upload_digest", "note")  # A config is merged setting by setting.

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        cluster = self.instance
        self.fields = {name: field for name, field in self.fields.items() if name in (self._meta.fields or ())}
        self.initial.update(asdict(replace(cluster.encrypted_credentials, password="", token="")))
        self.initial["addresses"] = "\n".join(cluster.urls)
        self.initial["ignored_codes"] = cluster.ignored_codes
        site_lines = [f"{key}={' '.join(value.splitlines())}" for key, value in cluster.site.items()]
        self.initial["site_text"] = "\n".join(site_lines)
        if cluster.version:
            digest = self.data.get("digest") or cluster.version.digest
            self.initial.update(text=editing.text_with_digest(cluster, digest), digest=digest)

    def clean(self) -> dict[str, Any]:
        super().clean()
        cluster = self.instance
        if not self.errors and "addresses" in self.fields and (cluster.pk or self.cleaned_data["addresses"].strip()):
            self.read_connection()
        with errors_on(self, "text"):
            if not (self.errors or cluster.is_live):
                self.read_planned_cluster()
            if not self.errors:
                self.read_config(self.cleaned_data["config"], self.initial.get("text", ""))
        return self.cleaned_data

    def read_config(self, text: str, shown: str) -> None:
        cluster = self.instance
        is_edited = bool(text.strip()) and text.splitlines() != shown.splitlines()
        if is_edited and cluster.version:
            self.refuse_config(self.propose_file(cluster, shown))
        elif is_edited:
            self.read_first_config(self.warn)
        if cluster.version and not (cluster.is_live or (self.change and self.change.draft)):
            self.check_start(cluster.version.config)  # It may have a new size.

    def credentials_to_write(self, new_urls: list[str]) -> list[str]:
        """Keeps a stored secret whose field is empty, but never sends it to an address that it was not typed for."""
        names = super().credentials_to_write(new_urls)
        forgets = self.cleaned_data["forget_secrets"]
        if new_urls and not forgets:
            for name in secrets_in(self.instance.encrypted_credentials).keys() - names:
                self.add_error(name, f"Type the {name} again for the new address, or tick Forget below.")
        return [*names, *SECRETS] if new_urls or forgets else names

    def save_changes(self) -> None:
        """Writes only what the user changed, since others may have saved while the form asked a scheduler."""
        cluster = self.instance
        changed = [COLUMNS_BY_FIELD.get(name, name) for name in self.changed_data]
        if self.identity:
            changed.append("reveals_config")
        values = {each.name: getattr(cluster, each.name) for each in cluster._meta.fields if each.name in changed}
        cluster.lock()
        before = copy(cluster)
        values["resources"] = resize(cluster.resources, self.size_changes) if self.size_changes else cluster.resources
        values["encrypted_credentials"] = replace(cluster.encrypted_credentials, **self.credential_changes)
        # Other credentials may see more or less, so the next sync starts afresh.
        cluster.record_change(recompute=True, sync_due_at=timezone.now(), poll_state={}, **values)
        settings_log.record_changes(before, cluster, list(values), self.request.user)
