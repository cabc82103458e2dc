"""The admin pages for config versions: read one, or upload a new one."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html

from scheduler_ui.clusters.admin.config_forms import EditAdmin, EditForm
from scheduler_ui.clusters.admin.saving import changes_table, version_url
from scheduler_ui.clusters.forms.config_file import ConfigFileForm
from scheduler_ui.clusters.forms.helpers import errors_on
from scheduler_ui.clusters.models import ConfigVersion

SHOWN = [
    *("cluster", "number", "base_number", "status", "author", "note", "summary", "created_at", "outcome"),
    *("changed_settings", "config_text"),
]


class VersionForm(ConfigFileForm, EditForm):
    def clean(self) -> dict[str, Any]:
        super().clean()
        if not self.errors:
            cluster = self.cleaned_data["cluster"]
            with errors_on(self, "text"):
                self.refuse_config(self.propose_file(cluster, cluster.version.config if cluster.version else ""))
        return self.cleaned_data


@admin.register(ConfigVersion)
class VersionAdmin(EditAdmin):
    form = VersionForm
    list_display = ["number", "cluster", "status", "author", "note", "summary", "created_at"]
    ordering = ["-pk"]
    deferred_fields = ConfigVersion.LARGE_FIELDS

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_fields(self, request: HttpRequest, obj: ConfigVersion | None = None) -> Any:
        return SHOWN if obj else ["cluster", *ConfigFileForm.base_fields, "note"]

    def get_readonly_fields(self, request: HttpRequest, obj: ConfigVersion | None = None) -> Any:
        return SHOWN if obj else []

    def view_on_site(self, version: ConfigVersion) -> str:
        return version_url(version)

    def changed_settings(self, version: ConfigVersion) -> str:
        return changes_table(version)

    @admin.display(description="Config")
    def config_text(self, version: ConfigVersion) -> str:
        return format_html("<pre>{}</pre>", version.config)
