"""The admin pages for applications, and for the record of kills and moves."""

from datetime import datetime
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse

from scheduler_ui.clusters.admin.base import MAX_COUNTED, ClusterScopedAdmin
from scheduler_ui.clusters.applications import submit_application
from scheduler_ui.clusters.changes.scenarios import placement_of
from scheduler_ui.clusters.models import Application, ApplicationAction, Cluster
from scheduler_ui.schedulers.model import Submission

LISTED = ("application_id", "name", "cluster", "user", "queue", "state", "reason", "submitted")


class SubmissionForm(forms.ModelForm):
    user = forms.CharField(initial="user")
    groups = forms.CharField(required=False, help_text="With commas between.")
    queue = forms.CharField(required=False, help_text="A full path or a short name. A missing queue may be created.")
    name = forms.CharField(initial="job")

    def clean(self) -> dict[str, Any]:
        typed = self.cleaned_data
        if not self.errors:
            groups = typed["groups"].replace(",", " ").split()
            self.submission = Submission(typed["user"], groups, typed["queue"] or None, typed["name"])
            queue, reason = placement_of(typed["cluster"], self.submission)
            if queue is None:
                self.add_error("queue", reason)
        return typed


@admin.register(Application)
class ApplicationAdmin(ClusterScopedAdmin):
    """Lists applications. Adding one submits it to a planned cluster."""

    form = SubmissionForm
    list_display = LISTED
    ordering = ["-submitted_at", "-pk"]
    readonly_fields = ["submitted"]
    search_fields = ["search_text"]
    deferred_fields = ["document"]
    sortable_by = ()

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.is_operator(request)

    def get_fields(self, request: HttpRequest, obj: Application | None = None) -> Any:
        return [*LISTED, "type", "finished_at"] if obj else ["cluster", "user", "groups", "queue", "name"]

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Any], search_term: str) -> Any:
        if search_term:
            matches = queryset.filter(search_text__contains=search_term.strip().lower()).values("pk")
            queryset = queryset.filter(pk__in=matches[:MAX_COUNTED])
        may_have_duplicates = False
        return queryset, may_have_duplicates

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        planned = Cluster.objects.operated_by(request.user).filter(urls=[])
        return super().formfield_for_foreignkey(db_field, request, queryset=planned, **kwargs)

    def save_model(self, request: HttpRequest, obj: Application, form: Any, change: bool) -> None:
        obj.pk = submit_application(obj.cluster, form.submission, request.user).pk
        obj.refresh_from_db()

    def submitted(self, application: Application) -> datetime | None:
        return application.known_submitted_at

    def view_on_site(self, application: Application) -> str:
        return reverse("application", args=[application.cluster.name, application.application_id])


@admin.register(ApplicationAction)
class ActionAdmin(ClusterScopedAdmin):
    list_display = ["at", "cluster", "user", "action", "application_id", "outcome"]
    ordering = ["-pk"]
