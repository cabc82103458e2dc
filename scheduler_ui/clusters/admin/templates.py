"""The admin pages for the templates of auto-created queues."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse

from scheduler_ui.clusters.admin.config_forms import EditAdmin, EditForm, as_lines, edits_between, text_area
from scheduler_ui.clusters.changes import drafts
from scheduler_ui.clusters.changes.errors import InvalidConfig
from scheduler_ui.clusters.models import Cluster, QueueTemplate
from scheduler_ui.schedulers.model import TemplateKind, UnusableInput

LINES_HELP = "One key=value on each line, such as capacity=2w for YARN or resources.max=memory: 8Gi for YuniKorn."


def with_template(cluster: Cluster, path: str, kind: TemplateKind, lines: str) -> str:
    """Returns the config in force, with this template's properties replaced."""
    prefix = cluster.scheduler.template_prefixes.get(kind)
    if prefix is None:
        kinds = ", ".join(cluster.scheduler.template_prefixes)
        raise UnusableInput(f"{cluster.scheduler.title} has only these kinds of template: {kinds}.")
    if cluster.version is None:
        raise UnusableInput(f"The config of {cluster} is not known. Upload it on the cluster's form.")
    config = cluster.version.config
    return cluster.scheduler.edit(config, edits_between(written_lines(cluster, path, kind), lines, path, prefix))


def written_lines(cluster: Cluster, path: str, kind: TemplateKind) -> str:
    """Returns a template's properties in the config in force, as `key=value` lines."""
    prefix = cluster.scheduler.template_prefixes[kind]
    written = cluster.scheduler.written_settings(cluster.version.config, path) if cluster.version else {}
    return as_lines({key.removeprefix(prefix): value for key, value in written.items() if key.startswith(prefix)})


class TemplateForm(EditForm):
    lines = text_area(8, label="Properties", required=True, help_text=LINES_HELP)
    default_error_field = "lines"

    class Meta:
        widgets = {"path": forms.TextInput({"class": "vTextField"})}
        help_texts = {"path": "The parent of the new queues. YARN also takes a wildcard, such as root.*"}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.instance.pk:
            self.initial["lines"] = written_lines(self.cluster, self.instance.path, self.instance.kind)

    def new_config(self) -> str:
        typed = {"path": self.instance.path, "kind": self.instance.kind} | self.cleaned_data
        if typed["path"].partition(".")[0] != "root":
            raise UnusableInput("Give the full path, from root.")
        return with_template(self.cluster, typed["path"], typed["kind"], typed["lines"])


@admin.register(QueueTemplate)
class TemplateAdmin(EditAdmin):
    form = TemplateForm
    list_display = ["path", "kind", "cluster", "settings"]
    ordering = ["cluster", "path", "kind"]
    search_fields = ["path"]

    def has_delete_permission(self, request: HttpRequest, obj: QueueTemplate | None = None) -> bool:
        return self.is_operator(request, obj)

    def get_fields(self, request: HttpRequest, obj: QueueTemplate | None = None) -> Any:
        editable = ["lines", "note", "base"] if self.has_change_permission(request, obj) else ["settings"]
        return ["cluster", "path", "kind", *editable]

    def get_readonly_fields(self, request: HttpRequest, obj: QueueTemplate | None = None) -> Any:
        return ["cluster", "path", "kind", "settings"] if obj else []

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        draft = drafts.propose(obj.cluster, with_template(obj.cluster, obj.path, obj.kind, ""))
        if draft.valid:
            self.save_version(request, draft)
        else:
            messages.error(request, str(InvalidConfig(draft.findings)))

    def response_delete(self, request: HttpRequest, obj_display: str, obj_id: int) -> HttpResponse:
        return self.redirect_after_edit(request) or self.response_post_save_change(request, None)

    def settings(self, template: QueueTemplate) -> str:
        return ", ".join(f"{key}={value}" for key, value in template.properties.items())
