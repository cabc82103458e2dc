"""The admin pages for queues. A queue's form edits its own settings and its children's shares."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.html import format_html

from scheduler_ui.clusters.admin.base import VisibleClusters, table
from scheduler_ui.clusters.admin.config_forms import EditAdmin, RowForm
from scheduler_ui.clusters.models import Queue
from scheduler_ui.schedulers.model import Share
from scheduler_ui.schedulers.resources import format_resources

COMPUTED = [
    *("cluster", "parent", "type", "mode", "creation_method", "auto_creation", "state", "sizes", "max_applications"),
    *("user_limit_factor", "max_am_share", "template_properties"),
]


@admin.register(Queue)
class QueueAdmin(EditAdmin):
    list_display = ["path", "cluster", "type", "mode", "creation_method", "auto_creation", "capacity", "guaranteed"]
    list_filter = [VisibleClusters, "type", "creation_method"]
    ordering = ["cluster", "path"]
    readonly_fields = COMPUTED
    search_fields = ["path"]
    deferred_fields = ["limits", "explanation"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Queue]:
        return super().get_queryset(request).filter(removed_at=None)

    def has_change_permission(self, request: HttpRequest, obj: Queue | None = None) -> bool:
        in_config = obj is None or (obj.creation_method == "static" and obj.cluster.version_id is not None)
        return in_config and self.is_operator(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Queue | None = None) -> bool:
        return obj is not None and bool(obj.parent_path) and self.has_change_permission(request, obj)

    def get_form(self, request: HttpRequest, obj: Queue | None = None, change: bool = False, **kwargs: Any) -> Any:
        form = RowForm if self.has_change_permission(request, obj) else forms.ModelForm
        return super().get_form(request, obj, change, form=form, fields=[])

    def get_fieldsets(self, request: HttpRequest, obj: Queue | None = None) -> Any:
        computed = ("What it gets", {"fields": COMPUTED})
        return [(None, {"fields": ["note"]}), computed] if self.has_change_permission(request, obj) else [computed]

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        messages.info(request, "Choose the parent. Its form adds the child, and makes room among the siblings.")
        return HttpResponseRedirect(reverse("admin:clusters_queue_changelist"))

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        queue = get_object_or_404(self.get_queryset(request), pk=object_id if object_id.isdecimal() else 0)
        messages.info(request, f"Tick Remove beside {queue.name}, give its share to its siblings, and save.")
        return HttpResponseRedirect(self.form_of_parent(queue))

    def form_of_parent(self, queue: Queue) -> str:
        parent = get_object_or_404(queue.cluster.queues.only("pk"), path=queue.parent_path)
        return reverse("admin:clusters_queue_change", args=[parent.pk])

    def view_on_site(self, queue: Queue) -> str:
        return reverse("queue", args=[queue.cluster.name, queue.path])

    def parent(self, queue: Queue) -> str:
        if not queue.parent_path:
            return "None"
        return format_html('<a href="{}">{}</a>', self.form_of_parent(queue), queue.parent_path)

    def capacity(self, queue: Queue) -> str:
        return _main_share(queue).configured

    def guaranteed(self, queue: Queue) -> str:
        return format_resources(_main_share(queue).guaranteed)

    def sizes(self, queue: Queue) -> str:
        rows = (
            (name or "default", share.configured, format_resources(share.guaranteed), format_resources(share.ceiling))
            for name, share in queue.partitions.items()
        )
        return table(["Partition", "Set", "Guaranteed", "Maximum"], rows)

    def template_properties(self, queue: Queue) -> str:
        rows = ((kind, key, value) for kind, values in queue.templates.items() for key, value in values.items())
        address = reverse("admin:clusters_queuetemplate_changelist", query={"cluster": queue.cluster.name})
        return format_html('{} <a href="{}">Edit templates</a>', table(["Template", "Key", "Value"], rows), address)


def _main_share(queue: Queue) -> Share:
    return queue.partitions.get(queue.cluster.scheduler.default_partition, Share())
