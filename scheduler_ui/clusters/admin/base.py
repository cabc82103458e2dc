"""The base of our admin pages, which show each user only the clusters that they may see."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, wraps
from typing import Any

from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseRedirect
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.html import format_html, format_html_join

from scheduler_ui.clusters.changes.editing import retry_if_overtaken
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.application import in_clusters
from scheduler_ui.schedulers.model import UnusableInput

MAX_COUNTED = 10_000


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Returns an HTML table with its cells escaped, or "None" if it has no rows."""
    body = format_html_join("", "<tr>" + "<td>{}</td>" * len(heads) + "</tr>", rows)
    head = format_html_join("", '<th scope="col">{}</th>', zip(heads))
    return format_html("<table><thead><tr>{}</tr></thead><tbody>{}</tbody></table>", head, body) if body else "None"


def errors_as_messages(view: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates an admin view, so that a save or a delete that a service refuses shows the page again and says why."""

    @wraps(view)
    def wrapper(model_admin: Any, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        try:
            return retry_if_overtaken(view)(model_admin, request, *args, **kwargs)
        except UnusableInput as error:
            if request.method != "POST":  # Such as a draft that does not parse, from which no form can be built.
                messages.error(request, str(error))
                return redirect("admin:index")
            messages.error(request, f"Nothing was changed. {error}")
        return HttpResponseRedirect(request.get_full_path())

    return wrapper


class CappedPaginator(Paginator):
    """Stops counting at `MAX_COUNTED` rows, since counting them all can take seconds."""

    @cached_property
    def count(self) -> int:
        return self.object_list.order_by().values("pk")[:MAX_COUNTED].count()  # type: ignore[attr-defined]


class VisibleClusters(admin.SimpleListFilter):
    title = parameter_name = "cluster"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return list(Cluster.objects.visible_to(request.user).order_by("name").values_list("name", "name"))

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        chosen = Cluster.objects.filter(name=self.value()).values_list("pk", flat=True)
        return queryset.filter(in_clusters(chosen)) if self.value() else queryset


class ClusterScopedAdmin(admin.ModelAdmin):
    """A read-only admin for staff. A cluster's groups decide who sees its rows, and not Django's permissions."""

    actions = None
    list_filter = [VisibleClusters]
    list_per_page = 50
    paginator = CappedPaginator
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    deferred_fields: Sequence[str] = ()  # Large columns that its list does not show.

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        visible = Cluster.objects.visible_to(request.user).values_list("pk", flat=True)
        return (
            super()
            .get_queryset(request)
            .filter(in_clusters(visible))
            .defer(*self.deferred_fields)
            .prefetch_related("cluster")
        )

    def get_list_select_related(self, request: HttpRequest) -> Any:
        return ()

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def is_operator(self, request: HttpRequest, row: Any = None) -> bool:
        """Returns whether the user operates the row's cluster or, with no row, any cluster."""
        if row is not None:
            return getattr(row, "cluster", row).is_operated_by(request.user)
        return request.user.is_superuser or Cluster.objects.operated_by(request.user).exists()

    @errors_as_messages
    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return super().changeform_view(request, *args, **kwargs)

    @errors_as_messages
    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return super().delete_view(request, *args, **kwargs)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        response = super().changelist_view(request, extra_context)
        recomputing = Cluster.objects.visible_to(request.user).recomputing()
        names = ", ".join(recomputing.values_list("name", flat=True))
        if names and isinstance(response, TemplateResponse):
            messages.warning(request, f"Recomputing {names}. Reload to see the new figures.")
        return response
