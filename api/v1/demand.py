"""Queues' demand against their guarantees: for all queues over a period, and for one queue hour by hour."""

from datetime import timedelta
from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from msgspec import Struct
from msgspec.structs import astuple
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from api.formats import JSONRenderer
from api.v1.queues import PARTITION, Period, QueueView, find_queue
from api.v1.schema import schema_of
from api.v1.spreadsheet import CSVRenderer, csv_response
from scheduler_ui.clusters.usage.demand import resources_of
from scheduler_ui.clusters.usage.guarantees import HourOfDemand, QueueDemand, list_hours, report_demand


class DemandQuery(Period):
    start = serializers.DateTimeField(
        default=lambda: timezone.now() - timedelta(days=7), help_text="Default: a week ago."
    )
    resource = serializers.CharField(required=False, help_text="In the scheduler's name and unit. Default: memory.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["end"] <= attrs["start"]:
            raise serializers.ValidationError({"end": "The end must be later than the start."})
        resources = self.context["resources"]
        if attrs.setdefault("resource", resources[0]) not in resources:
            raise serializers.ValidationError({"resource": f"Give one of {', '.join(resources)}."})
        return attrs


class DemandView(QueueView):
    """A view that takes a partition, a resource and a period, and answers with rows of JSON or CSV."""

    renderer_classes = [JSONRenderer, CSVRenderer]

    def is_from_store(self) -> bool:
        return False  # Hours are recorded without a new revision.

    def read_query(self) -> dict[str, Any]:
        partition = self.partition or self.cluster.scheduler.default_partition
        query = DemandQuery(
            data=self.request.query_params, context={"resources": resources_of(self.cluster, partition)}
        )
        query.is_valid(raise_exception=True)
        return {"partition": partition, **query.validated_data}

    def respond(self, shape: type[Struct], rows: list[Any], resource: str) -> Any:
        if not self.wants_csv:
            return Response(rows)
        cells = [(*astuple(row), resource) for row in rows]
        return csv_response(f"{self.cluster}-demand.csv", [*shape.__struct_fields__, "resource"], cells)


class DemandList(DemandView):
    """Each queue's mean and 95th-percentile demand against its guarantee, with the short and idle ones first."""

    @extend_schema(parameters=[DemandQuery, PARTITION], responses={200: schema_of(list[QueueDemand])})
    def get(self, request: Request, **address: str) -> Any:
        query = self.read_query()
        return self.respond(QueueDemand, report_demand(self.cluster, **query).queues, query["resource"])


class QueueHours(DemandView):
    """A queue's mean demand and guarantee in each hour, oldest first. Hours that were not seen are left out."""

    @extend_schema(parameters=[DemandQuery, PARTITION], responses={200: schema_of(list[HourOfDemand])})
    def get(self, request: Request, **address: str) -> Any:
        query = self.read_query()
        queue = find_queue(self.cluster.queues.all(), self.kwargs["path"])
        hours = list_hours(self.cluster, queue_ids=[queue.pk], **query)
        return self.respond(HourOfDemand, hours[queue.pk], query["resource"])
