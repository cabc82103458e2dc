"""Who did what on a cluster."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from rest_framework import generics, serializers
from rest_framework.request import Request

from api.base import ClusterView
from api.formats import JSONRenderer
from api.v1.schema import RowSerializer
from api.v1.spreadsheet import ROWS_PER_QUERY, Cell, CSVRenderer, csv_response, wants_csv
from scheduler_ui.clusters import activity
from scheduler_ui.clusters.filters import EventFilter
from scheduler_ui.clusters.models import Event
from scheduler_ui.clusters.paging import page_of


class EventSerializer(RowSerializer[Event]):
    subject = serializers.CharField(help_text="`version 18`, an application's id, or the cluster's name.")
    version = serializers.IntegerField(source="version_number", allow_null=True)
    application = serializers.CharField(source="application_id")
    detail = serializers.CharField(source="description")

    class Meta:
        model = Event
        fields = ["at", "user", "action", "subject", "version", "application", "detail"]


class ActivityList(ClusterView, generics.ListAPIView[Event]):
    """Who did what, newest first. `user` is empty for background work. With `format=csv`, every match in one file."""

    queryset = Event.objects.none()
    serializer_class = EventSerializer
    renderer_classes = [JSONRenderer, CSVRenderer]
    filterset_class = EventFilter

    def get_queryset(self) -> QuerySet[Event]:
        return activity.newest_first(self.cluster)

    def paginate_queryset(self, queryset: Any) -> Any:
        return activity.with_subjects(self.cluster, super().paginate_queryset(queryset) or [])

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Any:
        if not wants_csv(request):
            return super().list(request, *args, **kwargs)
        events = self.filter_queryset(self.get_queryset())
        return csv_response(f"{self.cluster}-activity.csv", EventSerializer.Meta.fields, self.rows_of(events))

    def rows_of(self, events: QuerySet[Event]) -> Iterator[tuple[Cell, ...]]:
        serializer = EventSerializer()
        cursor: str | None = ""
        while cursor is not None:
            page = page_of(events, cursor, ROWS_PER_QUERY)
            for event in activity.with_subjects(self.cluster, page.rows):
                yield tuple(serializer.to_representation(event).values())
            cursor = page.next
