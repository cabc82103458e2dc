"""The admin pages for config versions: read one, or upload a new one."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html

from scheduler_ui.clusters.admin.config_forms import EditAdmin, WholeConfigForm, version_url
from scheduler_ui.clusters.changes import drafts
from scheduler_ui.clusters.models import ConfigVersion

SHOWN = ["cluster", "number", "base_number", "status", "author", "note", "summary", "created_at", "outcome", "text"]


class VersionForm(WholeConfigForm):
    def new_config(self) -> str:
        return drafts.read_config(self.cluster, self.given_text())


@admin.register(ConfigVersion)
class VersionAdmin(EditAdmin):
    form = VersionForm
    list_display = ["number", "cluster", "status", "author", "note", "summary", "created_at"]
    ordering = ["-pk"]
    deferred_fields = ConfigVersion.LARGE_FIELDS

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_fields(self, request: HttpRequest, obj: ConfigVersion | None = None) -> Any:
        return SHOWN if obj else ["cluster", "config_file", "config_text", "note"]

    def get_readonly_fields(self, request: HttpRequest, obj: ConfigVersion | None = None) -> Any:
        return SHOWN if obj else []

    def view_on_site(self, version: ConfigVersion) -> str:
        return version_url(version)

    @admin.display(description="Config")
    def text(self, version: ConfigVersion) -> str:
        return format_html("<pre>{}</pre>", version.config)
