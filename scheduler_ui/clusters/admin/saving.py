"""Saves the admin's changes to a config: into a draft, or in force at once where that is safe."""

from django.contrib import messages
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html

from scheduler_ui.clusters.changes import drafts, editing, workflow
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.schedulers.changes.merge import MergeConflict
from scheduler_ui.schedulers.changes.wording import describe_settings
from scheduler_ui.schedulers.model import Finding
from scheduler_ui.schedulers.repeats import find_new_warnings

WARNINGS_SHOWN = 5


class ConfigChange:
    """The changes that turned the text `shown` into `edited`, merged with what others have changed meanwhile."""

    def __init__(self, request: HttpRequest, cluster: Cluster, shown: str, edited: str, note: str = "") -> None:
        self.request = request
        self.cluster = cluster
        self.shown = shown
        self.edited = edited
        self.note = note
        self.target = self.find_target(request, cluster)
        self.draft: ConfigVersion | None = None  # Unsaved. None if there is nothing new, or a conflict.
        self.has_conflict = False
        try:
            config = editing.merge_into(self.target, shown, edited)
        except MergeConflict:
            self.has_conflict = True
            return
        if config != self.target.config:
            self.draft = drafts.propose(cluster, config, note, self.target.base if self.target.is_open else self.target)

    @staticmethod
    def find_target(request: HttpRequest, cluster: Cluster) -> ConfigVersion:
        """Returns the version that a change goes into. That may be the user's open draft."""
        if cluster.version and cluster.applies_on_save:
            return cluster.version
        return editing.merge_target(cluster, request.user)

    def new_warnings(self) -> list[Finding]:
        new_in_target = find_new_warnings(self.draft.findings if self.draft else [], self.target.findings)
        return find_new_warnings(new_in_target, self.cluster.findings)

    def refusals(self) -> list[Finding]:
        """Returns the errors that the change causes, and its warnings that queues could no longer be auto-created."""
        known = {finding.message for finding in self.target.findings + self.cluster.findings}
        findings = self.draft.findings if self.draft else []
        errors = [finding for finding in findings if finding.level == "error" and finding.message not in known]
        return errors + [warning for warning in self.new_warnings() if warning.code == "auto-creation-fails"]

    def save(self) -> str:
        """Saves the change, and returns the address of the page to show next."""
        request = self.request
        cluster = self.cluster
        if self.has_conflict:
            applies = cluster.applies_on_save
            return editing.conflict_url(cluster, self.shown, self.edited, note=self.note, applies=applies)
        if self.draft is None:
            messages.info(request, f"Nothing was changed: {self.target} is already as you want it.")
        elif not cluster.applies_on_save:
            return version_url(editing.save(cluster, request.user, self.shown, self.edited, note=self.note))
        else:
            warnings = self.new_warnings()
            workflow.apply(workflow.create(self.draft, request.user), request.user)
            link = format_html('<a href="{}">Version {}</a>', version_url(self.draft), self.draft.number)
            effect = self.draft.summary or "no queue changes size"
            messages.success(request, format_html("{} is in force: {}. {}", link, effect, changes_table(self.draft)))
            show_warnings(request, warnings)
        if "_continue" in request.POST:
            return request.get_full_path()
        return reverse("admin:clusters_queue_changelist", query={"cluster": cluster.name})


def warn(request: HttpRequest, text: str) -> None:
    # The admin capitalises a message's first word, which must therefore not be a queue's path.
    messages.warning(request, f"Warning: {text}")


def show_warnings(request: HttpRequest, findings: list[Finding]) -> None:
    for finding in findings[:WARNINGS_SHOWN]:
        warn(request, finding.message)
    if more := findings[WARNINGS_SHOWN:]:
        messages.warning(request, f"The version's page lists {len(more):,} more.")


def changes_table(version: ConfigVersion) -> str:
    rows = describe_settings(version.cluster.scheduler, version.settings)
    return render_to_string("parts/setting_changes.html", {"rows": rows}) if rows else ""


def version_url(version: ConfigVersion) -> str:
    return reverse("version", args=[version.cluster.name, version.number])
