"""The form for a planned cluster's config, size, release and site settings."""

from collections.abc import Callable

from django import forms

from scheduler_ui.clusters.changes import drafts
from scheduler_ui.clusters.forms.config_file import ConfigFileForm
from scheduler_ui.clusters.forms.helpers import errors_on, input_with_example, text_area
from scheduler_ui.clusters.forms.size import SizeChanges, read_size_changes, resize
from scheduler_ui.schedulers.files import find_config, read_site
from scheduler_ui.schedulers.model import Scenario, UnusableInput
from scheduler_ui.schedulers.release_names import require_release


class ReleaseField(forms.CharField):
    """Takes a scheduler's version, such as 3.3.6."""

    def validate(self, value: str) -> None:
        super().validate(value)
        try:
            require_release(value)
        except UnusableInput as error:
            raise forms.ValidationError(str(error)) from None


class PlannedClusterForm(ConfigFileForm, forms.ModelForm):
    """Asks for what a planned cluster has no scheduler to report, and checks that one would start with it.

    A subclass adds the fields of `size.size_rows`, and calls the `read_` methods from `clean`.
    """

    release = ReleaseField(
        required=False,
        widget=input_with_example("3.3.6"),
        help_text="The version of Hadoop or YuniKorn. Empty means the latest.",
    )
    site_text = text_area(3, label="Site settings", help_text="Optional: yarn-site.xml, or key=value lines.")

    first_config = ""
    size_changes: SizeChanges | None = None

    def read_planned_cluster(self) -> None:
        """Gives the cluster its size, release and site settings. A new one takes its kind from its config."""
        cluster = self.instance
        site_in_config = {}
        if not cluster.pk:
            found = find_config(self.cleaned_data["config"])
            cluster.kind = found.scheduler
            self.cleaned_data["kind"] = found.scheduler  # Django copies this to the cluster after `clean`.
            site_in_config = found.site
        self.size_changes = read_size_changes(self, cluster)
        cluster.resources = resize(cluster.resources, self.size_changes)
        if not (cluster.resources or self.errors):
            self.add_error("memory", "A planned cluster needs a size.")
        cluster.release = self.cleaned_data["release"]
        if not cluster.pk or "site_text" in self.changed_data:
            with errors_on(self, "site_text"):
                cluster.site = site_in_config | read_site(self.cleaned_data["site_text"])

    def read_first_config(self, notify: Callable[[str], None]) -> None:
        """Sets `first_config`. `notify` gets each note and warning about its file."""
        self.first_config = drafts.read_config(self.instance, self.cleaned_data["config"], notify)
        self.check_start(self.first_config)

    def check_start(self, config: str) -> None:
        """Refuses the config with the errors that the cluster's scheduler would give if it started on it."""
        cluster = self.instance
        scenario = Scenario(config, cluster.resources, cluster.site, release=cluster.release)
        evaluation = cluster.scheduler.evaluate(scenario)
        drafts.require_storable(config)
        drafts.require_storable_paths(cluster, evaluation)
        self.refuse_config(finding for finding in evaluation.findings if finding.level == "error")
