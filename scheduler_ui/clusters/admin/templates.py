"""The admin pages for the templates of auto-created queues."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse

from scheduler_ui.clusters.admin.config_forms import EditAdmin, EditForm, RowForm
from scheduler_ui.clusters.admin.saving import ConfigChange
from scheduler_ui.clusters.changes.errors import InvalidConfig
from scheduler_ui.clusters.forms.helpers import errors_on
from scheduler_ui.clusters.models import QueueTemplate

NEW = "new"  # Stands for the id of a template that the config does not have yet.
PLACE = ("cluster", "path")


class PlaceForm(EditForm):
    """Asks for the parent of the new queues. That parent's form, which has its templates, follows."""

    path = forms.CharField(help_text="A parent that auto-creates queues. YARN also takes a wildcard, such as root.*")

    def clean(self) -> dict[str, Any]:
        if not self.errors:
            cluster = self.cleaned_data["cluster"]
            with errors_on(self, "path"):
                config = ConfigChange.find_target(self.request, cluster).config
                cluster.scheduler.definitions.check_template_path(config, self.cleaned_data["path"])
        return self.cleaned_data


@admin.register(QueueTemplate)
class TemplateAdmin(EditAdmin):
    list_display = ["path", "kind", "cluster", "settings"]
    ordering = [*PLACE, "kind"]
    search_fields = ["path"]

    def has_delete_permission(self, request: HttpRequest, obj: QueueTemplate | None = None) -> bool:
        return self.is_operator(request, obj) and (obj is None or bool(obj.pk))

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> QueueTemplate | None:
        if object_id != NEW:
            return super().get_object(request, object_id, from_field)
        place = self.get_form(request)(request.GET)
        return place.instance if place.is_valid() else None

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        if obj is None:
            return super().get_form(request, form=PlaceForm, fields=PLACE)
        form = RowForm if self.has_change_permission(request, obj) else forms.ModelForm
        return super().get_form(request, obj, change, form=form, fields=[])

    def get_fields(self, request: HttpRequest, obj: QueueTemplate | None = None) -> Any:
        if obj is None:
            return PLACE
        return [*PLACE, "note" if self.has_change_permission(request, obj) else "settings"]

    def get_readonly_fields(self, request: HttpRequest, obj: QueueTemplate | None = None) -> Any:
        return [*PLACE, "settings"] if obj else []

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        place = {"cluster": obj.cluster_id, "path": obj.path}
        request.next_url = reverse("admin:clusters_queuetemplate_change", args=[NEW], query=place)  # type: ignore[attr-defined]
        super().save_model(request, obj, form, change)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        scheduler = obj.cluster.scheduler
        config = ConfigChange.find_target(request, obj.cluster).config
        edits = scheduler.definitions.remove_template(config, obj.path, obj.kind)
        change = ConfigChange(request, obj.cluster, config, scheduler.edit(config, edits))
        if change.draft and not change.draft.valid:
            raise InvalidConfig(change.draft.findings)
        request.next_url = change.save()  # type: ignore[attr-defined]

    def response_delete(self, request: HttpRequest, obj_display: str, obj_id: int) -> Any:
        return self.response_change(request, None)

    def settings(self, template: QueueTemplate) -> str:
        definitions = template.cluster.scheduler.definitions
        found = [(definitions.find(template.path, key), value) for key, value in template.properties.items()]
        return "; ".join(f"{definition.label}: {definition.describe(value)}" for definition, value in found)
