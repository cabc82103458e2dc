"""Pages the API's lists by cursor."""

from typing import Any

from rest_framework import pagination, serializers
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param

from scheduler_ui.clusters.paging import page_of


class PageSize(serializers.Serializer[Any]):
    page_size = serializers.IntegerField(min_value=1, default=100)


class CursorPagination(pagination.CursorPagination):
    """Gives DRF's reply and schema with our own cursor, since DRF's loops on ties.

    A view's `deferred_fields` names the columns not to load.
    """

    page_size_query_param = "page_size"
    page_size_query_description = "100 by default, and 1,000 at most."
    max_page_size = 1000

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        asked = PageSize(data=request.query_params)
        asked.is_valid(raise_exception=True)
        size = min(asked.validated_data["page_size"], self.max_page_size)
        self.address = request.build_absolute_uri()
        self.shown = page_of(queryset, request.query_params.get("cursor"), size, getattr(view, "deferred_fields", ()))
        return self.shown.rows

    def get_next_link(self) -> str | None:
        return self.shown.next and replace_query_param(self.address, "cursor", self.shown.next)

    def get_previous_link(self) -> str | None:
        return self.shown.previous and replace_query_param(self.address, "cursor", self.shown.previous)
