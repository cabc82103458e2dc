"""The fields that describe a planned cluster, which has no scheduler to ask: its size, release and site settings."""

from typing import Any

from django import forms

from scheduler_ui.clusters.changes import drafts
from scheduler_ui.clusters.forms.helpers import errors_on, text_area
from scheduler_ui.clusters.forms.size import read_size
from scheduler_ui.runtime.concurrent_edits import MergingForm
from scheduler_ui.schedulers.files import read_site
from scheduler_ui.schedulers.model import Finding, Scenario
from scheduler_ui.schedulers.release_names import require_release


class PlannedClusterForm(MergingForm):
    """A subclass adds the fields of `size.size_rows`, which depend on the cluster's partitions."""

    release = forms.CharField(required=False, help_text="The scheduler's version, such as 3.3.6. Empty is the latest.")
    site_text = text_area(3, label="Site settings", help_text="Optional: yarn-site.xml, or key=value lines.")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        lines = [f"{key}={' '.join(value.splitlines())}" for key, value in self.instance.site.items()]
        self.initial["site_text"] = "\n".join(lines)

    def read_planned_cluster(self, site_in_config: dict[str, str]) -> None:
        """Gives the cluster what was typed. Its kind must be known."""
        cluster = self.instance
        cluster.resources = read_size(self, cluster)
        with errors_on(self, "site_text"):
            cluster.site = site_in_config | read_site(self.cleaned_data["site_text"])
        with errors_on(self, "release"):
            cluster.release = self.cleaned_data["release"]
            require_release(cluster.release)

    def errors_at_start(self, config: str) -> list[Finding]:
        """Returns the errors that the cluster's scheduler would give if it started on this config."""
        cluster = self.instance
        scenario = Scenario(config, cluster.resources, cluster.site, release=cluster.release)
        evaluation = cluster.scheduler.evaluate(scenario)
        drafts.require_storable(config)
        drafts.require_storable_paths(cluster, evaluation)
        return [finding for finding in evaluation.findings if finding.level == "error"]
