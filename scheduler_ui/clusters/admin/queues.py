"""The admin pages for queues. A queue's form edits its own settings and its children's shares."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import urlencode

from scheduler_ui.clusters.admin.base import VisibleClusters, table
from scheduler_ui.clusters.admin.config_forms import EditAdmin, EditForm, as_lines, edits_between, text_area
from scheduler_ui.clusters.models import Queue
from scheduler_ui.schedulers.model import Edit, Share, UnusableInput
from scheduler_ui.schedulers.resources import format_resources

NEW_CHILD_ROWS = 2
COMPUTED = [
    *("cluster", "parent", "type", "mode", "creation_method", "auto_creation", "state", "sizes", "max_applications"),
    *("user_limit_factor", "max_am_share", "template_properties"),
]


class QueueForm(EditForm):
    """Edits a queue's own settings, and all its children at once, since their shares must add up."""

    others = text_area(5, label="Other settings", help_text="One key=value on each line.")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.scheduler = self.cluster.scheduler
        self.path = self.instance.path
        partitions = [*self.instance.partitions]
        self.partition = None if self.scheduler.default_partition in partitions else partitions[0]
        self.own_fields = self.add_own_fields()
        self.child_rows = self.add_child_rows()

    def add_setting(self, name: str, queue: str, setting: str, written: dict[str, str], **options: Any) -> str:
        initial = "".join(written.get(setting, "").splitlines())  # As a browser sends it back, untouched.
        self.fields[name] = forms.CharField(required=False, strip=False, initial=initial, **options)
        self.field_of[queue, setting] = name
        return name

    def add_own_fields(self) -> list[str]:
        written = self.scheduler.written_settings(self.config, self.path, self.partition)
        offered = self.scheduler.queue_fields + (self.scheduler.share_fields if self.instance.parent_path else ())
        names = [
            self.add_setting(f"own-{setting}", self.path, setting, written, label=label, help_text=help_text)
            for setting, label, help_text in offered
        ]
        rest = {key: value for key, value in written.items() if self.is_other(key)}
        self.initial["others"] = as_lines(rest)
        self.field_of |= {(self.path, key): "others" for key in rest}
        return [*names, "others"]

    def is_other(self, setting: str) -> bool:
        """Returns whether a setting belongs under Other settings, because no field or page of its own edits it."""
        templates = tuple(self.scheduler.template_prefixes.values())
        return (self.path, setting) not in self.field_of and setting != "queues" and not setting.startswith(templates)

    def add_child_rows(self) -> list[list[str]]:
        self.children = self.scheduler.settings_of_children(self.config, self.path, self.partition)
        columns = self.share_columns()
        rows = []
        for child, written in self.children.items():
            name = child.removeprefix(f"{self.path}.")
            row = [
                self.add_setting(f"child-{name}-{setting}", child, setting, written, label=f"{name}: {label}")
                for setting, label in columns.items()
            ]
            self.fields[f"remove-{name}"] = forms.BooleanField(label=f"Remove {name}", required=False)
            rows.append([*row, f"remove-{name}"])
        for number in range(NEW_CHILD_ROWS):
            self.fields[f"new-{number}"] = forms.CharField(label="New child", required=False)
            child = f"{self.path}.{self.data.get(f'new-{number}', '').strip()}"
            if child in self.children:  # The name is refused later, and must not take over that child's fields.
                child += "."
            row = [
                self.add_setting(f"new-{number}-{setting}", child, setting, {}, label=label)
                for setting, label in columns.items()
            ]
            rows.append([f"new-{number}", *row])
        return rows

    def share_columns(self) -> dict[str, str]:
        """Returns the label of each setting in the children's table: guarantee and maximum, also for node labels."""
        columns = {field.setting: field.label for field in self.scheduler.share_fields}
        suffixes = tuple(f".{setting}" for setting in columns)
        keys = {key for written in self.children.values() for key in written if key.endswith(suffixes)}
        return columns | {key: " ".join(key.split(".")[-2:]) for key in sorted(filter(self.is_other, keys))}

    def new_config(self) -> str | None:
        typed = self.cleaned_data
        changed = set(self.changed_data)
        removed = {child for child in self.children if typed[f"remove-{child.removeprefix(f'{self.path}.')}"]}
        edits = [Edit("remove", child, partition=self.partition) for child in self.children if child in removed]
        for number in range(NEW_CHILD_ROWS):
            name = typed[f"new-{number}"]
            if "." in name:
                self.add_error(f"new-{number}", "Give only the child's own name, which has no dot.")
                return None
            if name:
                edits.append(Edit("add", f"{self.path}.{name}", partition=self.partition))
            elif any(field.startswith(f"new-{number}-") for field in changed):
                raise UnusableInput("Give the new child a name.")
        for (queue, setting), field in self.field_of.items():
            if field in changed and field != "others" and queue not in removed:
                value = typed[field] if "acl" in setting else typed[field].strip()  # Spaces matter in an ACL.
                edits.append(Edit("set", queue, setting, value, self.partition))
        edits += edits_between(self.initial["others"], typed["others"], self.path, partition=self.partition)
        return self.scheduler.edit(self.config, edits) if edits else None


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
        form = QueueForm if self.has_change_permission(request, obj) else forms.ModelForm
        return super().get_form(request, obj, change, form=form, fields=[])

    def get_fieldsets(self, request: HttpRequest, obj: Queue | None = None) -> Any:
        computed = ("What it gets", {"fields": COMPUTED})
        if not self.has_change_permission(request, obj):
            return [computed]
        form = self.get_form(request, obj)(instance=obj)
        return [
            ("Children", {"fields": form.child_rows, "classes": ["children"]}),
            ("Settings", {"fields": [*form.own_fields, "note", "base"]}),
            computed,
        ]

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        messages.info(request, "Choose the parent. Its form adds the child, and makes room among the siblings.")
        return HttpResponseRedirect(reverse("admin:clusters_queue_changelist"))

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        queue = get_object_or_404(self.get_queryset(request), pk=object_id if object_id.isdecimal() else 0)
        messages.info(request, f"Tick “Remove {queue.name}”, give its share to its siblings, and save.")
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
        address = reverse("admin:clusters_queuetemplate_changelist") + "?" + urlencode({"cluster": queue.cluster.name})
        return format_html('{} <a href="{}">Edit templates</a>', table(["Template", "Key", "Value"], rows), address)


def _main_share(queue: Queue) -> Share:
    return queue.partitions.get(queue.cluster.scheduler.default_partition, Share())
