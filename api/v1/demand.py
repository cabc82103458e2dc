"""Queues' demand against their guarantees: for all queues over a period, and for one queue hour by hour."""

from datetime import timedelta
from typing import Any

from drf_spectacular.utils import extend_schema
from msgspec import Struct
from msgspec.structs import astuple
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from api.formats import JSONRenderer
from api.v1.period import PeriodQuery
from api.v1.queues import PARTITION, QueueView, find_queue
from api.v1.schema import schema_of
from api.v1.spreadsheet import CSVRenderer, csv_response, wants_csv
from scheduler_ui.clusters.usage.demand import resources_of
from scheduler_ui.clusters.usage.guarantees import HourOfDemand, QueueDemand, list_hours, report_demand


class DemandQuery(PeriodQuery):
    default_length = timedelta(days=7)

    resource = serializers.CharField(required=False, help_text="In the scheduler's name and unit. Default: memory.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        resources = self.context["resources"]
        if attrs.setdefault("resource", resources[0]) not in resources:
            raise serializers.ValidationError({"resource": f"Give one of {', '.join(resources)}."})
        return super().validate(attrs)


class DemandView(QueueView):
    """A view that takes a partition, a resource and a period, and answers with rows of JSON or CSV."""

    renderer_classes = [JSONRenderer, CSVRenderer]

    def is_from_store(self) -> bool:
        return False  # Hours are recorded without a new revision.

    def read_query(self) -> dict[str, Any]:
        partition = self.partition or self.cluster.scheduler.default_partition
        resources = resources_of(self.cluster, partition)
        query = DemandQuery(data=self.request.query_params, context={"resources": resources})
        query.is_valid(raise_exception=True)
        return {"partition": partition, **query.validated_data}

    def respond(self, shape: type[Struct], rows: list[Any], resource: str) -> Any:
        if not wants_csv(self.request):
            return Response(rows)
        cells = [(*astuple(row), resource) for row in rows]
        return csv_response(f"{self.cluster}-demand.csv", [*shape.__struct_fields__, "resource"], cells)


class DemandList(DemandView):
    """Each queue's mean and 95th-percentile demand against its guarantee, by default over the last 7 days."""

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
