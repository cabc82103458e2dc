"""The admin pages for adding, editing and deleting clusters."""

from typing import Any

from django.contrib import admin
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from scheduler_ui.clusters import activity, deletion
from scheduler_ui.clusters.admin.base import errors_as_messages
from scheduler_ui.clusters.admin.cluster_form import ClusterForm
from scheduler_ui.clusters.admin.config_forms import EditAdmin
from scheduler_ui.clusters.admin.saving import show_warnings, warn
from scheduler_ui.clusters.changes import running_config
from scheduler_ui.clusters.forms.connection import CREDENTIAL_FIELDS
from scheduler_ui.clusters.forms.size import size_rows
from scheduler_ui.clusters.models import Cluster, Event
from scheduler_ui.runtime.concurrent_edits import retry_on_duplicate

CONFIG_FIELDS = ["file", "text", "note", "digest", "upload_digest"]
LIVE_FIELDS = [
    "addresses",
    "kind",
    "namespace",
    "allow_apply",
    "anonymous_read",
    "is_default",
    "sync_seconds",
    "keep_days",
]
USAGE_FIELDSET = {
    "fields": ["price_per_gib_hour", "price_per_core_hour", "price_per_gpu_hour", "currency", "keep_months"],
    "description": "With any price set, usage reports show cost. A new price also applies to past periods.",
}
SIGN_IN_FIELDSET = {
    "fields": [*CREDENTIAL_FIELDS, "forget_secrets"],
    "classes": ["collapse"],
    "description": "A stored password or token is never shown. Leave it empty to keep it, unless you add an address.",
}


@admin.register(Cluster)
class ClusterAdmin(EditAdmin):
    """Lets operators change a cluster's config and size, and superusers also its addresses and groups."""

    autocomplete_fields = ["viewers", "operators"]
    list_display = ["name", "kind", "status", "queue_list"]
    list_filter = []
    ordering = ["name"]
    search_fields = ["name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Cluster]:
        return Cluster.objects.visible_to(request.user).order_by("name")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    def has_delete_permission(self, request: HttpRequest, obj: Cluster | None = None) -> bool:
        return request.user.is_superuser

    def get_fieldsets(self, request: HttpRequest, obj: Cluster | None = None) -> Any:
        if not self.has_change_permission(request, obj):
            return [(None, {"fields": self.list_display})]
        fieldsets: list[tuple[str | None, dict[str, Any]]] = [
            (None, {"fields": ["name", "status", "queue_list"] if obj else ["name"]}),
            ("Config", {"fields": CONFIG_FIELDS}),
        ]
        if obj is None or not obj.is_live:
            rows = size_rows(obj, request.POST)
            fieldsets.append(("Size", {"fields": [tuple(row) for row in rows], "classes": ["size"]}))
            fieldsets.append(("Planned cluster", {"fields": ["release", "site_text"]}))
        if request.user.is_superuser and (obj is None or obj.is_live):
            fieldsets.append(("Live cluster" if obj else "Or a live cluster", {"fields": LIVE_FIELDS}))
            fieldsets.append(("Signing in to the scheduler", SIGN_IN_FIELDSET))
        if request.user.is_superuser and obj and obj.runs_applications:
            fieldsets.append(("Usage and prices", USAGE_FIELDSET))
        if request.user.is_superuser:
            fieldsets.append(("People", {"fields": ["viewers", "operators", "require_approval"]}))
        return [*fieldsets, ("Warnings", {"fields": ["ignored_codes"], "classes": ["collapse"]})]

    def get_form(self, request: HttpRequest, obj: Cluster | None = None, change: bool = False, **kwargs: Any) -> Any:
        size_fields = {name: field for row in size_rows(obj, request.POST) for name, field in row.items()}
        return super().get_form(request, obj, change, form=type("Form", (ClusterForm,), size_fields), **kwargs)

    def get_readonly_fields(self, request: HttpRequest, obj: Cluster | None = None) -> Any:
        fields = ["status", "queue_list"]
        if obj:
            fields.append("kind")
        if not request.user.is_superuser:
            fields.append("name")
        return fields

    @errors_as_messages
    @retry_on_duplicate
    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, form_url: str = "", extra_context: Any = None
    ) -> Any:
        """Runs Django's view outside its transaction, which would lock SQLite while the form asks a scheduler."""
        return self._changeform_view(request, object_id, form_url, extra_context)  # type: ignore[attr-defined]

    @transaction.atomic
    def save_model(self, request: HttpRequest, obj: Cluster, form: Any, change: bool) -> None:
        if change:
            form.save_changes()
        else:
            obj.save()
            activity.record(obj, Event.Action.SETTINGS, request.user, "Added the cluster.")
        if obj.is_default:
            Cluster.objects.filter(kind=obj.kind).exclude(pk=obj.pk).update(is_default=False)
        if obj.version is None and form.first_config:
            version = running_config.record_config(obj, form.first_config, request.user, form.cleaned_data["note"])
            show_warnings(request, version.findings)
        for warning in form.address_problems:
            warn(request, warning)
        super().save_model(request, obj, form, change)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Returns counts for the confirmation page, where Django would list every application."""
        cluster = objs[0]
        counts = {name: getattr(cluster, name).count() for name in ("versions", "queues", "applications")}
        return [str(cluster)], counts, set(), []

    def delete_model(self, request: HttpRequest, obj: Cluster) -> None:
        deletion.delete(obj, request.user)

    def view_on_site(self, cluster: Cluster) -> str:
        return reverse("overview", args=[cluster.name])

    def status(self, cluster: Cluster) -> str:
        if cluster.is_recomputing:
            return "Recomputing"
        if not cluster.is_live:
            return "Planned"
        synced = f"Synced at {cluster.synced_at:%Y-%m-%d %H:%M:%S} UTC" if cluster.synced_at else "Not synced yet"
        return cluster.sync_error or synced

    @admin.display(description="Queues")
    def queue_list(self, cluster: Cluster) -> str:
        address = reverse("admin:clusters_queue_changelist")
        return format_html('<a href="{}?cluster={}">Edit queues</a>', address, cluster)
