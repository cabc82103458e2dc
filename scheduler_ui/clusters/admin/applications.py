"""The admin pages for applications."""

from datetime import datetime
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse

from scheduler_ui.clusters.admin.base import MAX_COUNTED, ClusterScopedAdmin
from scheduler_ui.clusters.applications import remove_application, submit_application
from scheduler_ui.clusters.filter_base import split_words, unquote
from scheduler_ui.clusters.filters import with_word
from scheduler_ui.clusters.forms.submission import SubmissionForm
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.narrowing import has_key
from scheduler_ui.clusters.scenarios import placement_of

LISTED = ("application_id", "name", "cluster", "user", "queue", "state", "reason", "submitted")
MAX_WORDS = 100  # SQLite refuses a query with a thousand conditions.


class AddForm(SubmissionForm, forms.ModelForm):
    def clean(self) -> dict[str, Any]:
        if not self.errors:
            queue, reason = placement_of(self.cleaned_data["cluster"], self.submission())
            if queue is None:
                self.add_error("asks", reason)
        return self.cleaned_data

    def _post_clean(self) -> None:
        """Builds no application from the fields, since `submit_application` does."""


@admin.register(Application)
class ApplicationAdmin(ClusterScopedAdmin):
    """Lists applications. On a planned cluster, operators also submit and remove them."""

    form = AddForm
    list_display = LISTED
    ordering = ["-submitted_at", "-pk"]
    readonly_fields = ["submitted"]
    search_fields = ["search_text"]
    deferred_fields = ["document", "record"]
    sortable_by = ()

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.is_operator(request)

    def has_delete_permission(self, request: HttpRequest, obj: Application | None = None) -> bool:
        return obj is not None and not obj.cluster.is_live and self.is_operator(request, obj)

    def get_fields(self, request: HttpRequest, obj: Application | None = None) -> Any:
        return [*LISTED, "type", "finished_at"] if obj else ["cluster", *SubmissionForm.base_fields]

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Any], search_term: str) -> Any:
        if search_term:
            matches = queryset
            for word in split_words(search_term)[:MAX_WORDS]:
                matches = with_word(matches, unquote(word))
            keys = list(matches.values_list("pk", flat=True)[:MAX_COUNTED])  # One search for the count and the page.
            queryset = queryset.filter(has_key(keys))
        may_have_duplicates = False
        return queryset, may_have_duplicates

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        planned = Cluster.objects.operated_by(request.user).planned()
        return super().formfield_for_foreignkey(db_field, request, queryset=planned, **kwargs)

    def save_model(self, request: HttpRequest, obj: Application, form: Any, change: bool) -> None:
        obj.pk = submit_application(form.cleaned_data["cluster"], form.submission(), request.user).pk
        obj.refresh_from_db()

    def delete_model(self, request: HttpRequest, obj: Application) -> None:
        remove_application(obj, request.user)

    def submitted(self, application: Application) -> datetime | None:
        return application.known_submitted_at

    def view_on_site(self, application: Application) -> str:
        run = {"run": application.pk}  # YuniKorn lets several applications have one id.
        return reverse("application", args=[application.cluster.name, application.application_id], query=run)
