"""The base of the lists whose filters the pages share."""

from typing import Any

from django.db.models import QuerySet
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework import generics
from rest_framework.request import Request
from rest_framework.response import Response

from api.base import ClusterView
from api.v1.schema import Row


class ClusterFilterBackend(DjangoFilterBackend):
    """Gives a `SearchableFilter` its cluster, and gives the view that filter's warnings."""

    def get_filterset_kwargs(self, request: Request, queryset: Any, view: ClusterView) -> dict[str, Any]:
        return {**super().get_filterset_kwargs(request, queryset, view), "cluster": view.cluster}

    def get_filterset(self, request: Request, queryset: QuerySet[Any], view: "SearchableList[Any]") -> Any:
        filters = super().get_filterset(request, queryset, view)
        view.warnings = list(filters.warnings().values())
        return filters


class SearchableList(ClusterView, generics.ListAPIView[Row]):
    """A list with a `SearchableFilter`. If its address has parameters with no effect, the reply has `warnings`."""

    filter_backends = [ClusterFilterBackend]
    warnings: list[str]

    def get_paginated_response(self, data: Any) -> Response:
        response = super().get_paginated_response(data)
        if self.warnings:
            response.data["warnings"] = self.warnings
        return response
