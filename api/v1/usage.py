"""Who used what and who waited in a period, as JSON or CSV."""

from datetime import datetime
from typing import Any

from drf_spectacular.utils import extend_schema
from msgspec import Struct
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from api.base import ClusterView
from api.formats import JSONRenderer
from api.v1.period import PeriodQuery
from api.v1.schema import schema_of
from api.v1.spreadsheet import CSVRenderer, csv_response, wants_csv
from api.v1.usage_table import UsageTable
from scheduler_ui.clusters.usage.figures import DEFAULT_PERIOD, DIMENSIONS, LargeJob, Usage
from scheduler_ui.clusters.usage.report import Report
from scheduler_ui.schedulers.resources import Resources


class UsageReply(Struct):
    """A usage report. It is never paged, so `next` and `previous` are null."""

    start: datetime
    end: datetime
    by: str
    seen_seconds: int
    seen_share: float
    currency: str
    capacity_seconds: Resources | None
    unused_seconds: Resources | None
    unused_cost: float | None
    total: Usage
    largest_jobs: list[LargeJob] | None
    results: list[Usage]
    next: None = None
    previous: None = None


class UsageQuery(PeriodQuery):
    default_length = DEFAULT_PERIOD

    by = serializers.ChoiceField(
        DIMENSIONS, default="queue", error_messages={"invalid_choice": "Give queue, user, type or tag."}
    )
    parents = serializers.BooleanField(default=False, help_text="Adds parent queues, with the sums of all below.")
    largest_jobs = serializers.BooleanField(default=False, help_text="Also lists the ten that used the most memory.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["parents"] and attrs["by"] != "queue":
            raise serializers.ValidationError({"parents": "Only queues have parents. Give by=queue."})
        return super().validate(attrs)


class UsageReport(ClusterView):
    """Who used what and who waited in a period, by default the last 30 days. Also with `format=csv`."""

    renderer_classes = [JSONRenderer, CSVRenderer]

    def is_from_store(self) -> bool:
        return False  # Running applications add to the totals while the revision stays.

    @extend_schema(parameters=[UsageQuery], responses={200: schema_of(UsageReply)})
    def get(self, request: Request, cluster: str) -> Any:
        query = UsageQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        asked = query.validated_data
        report = Report(self.cluster, asked["start"], asked["end"], asked["by"])
        if wants_csv(request):
            table = UsageTable(report, has_parents=asked["parents"])
            return csv_response(table.filename, table.headings(), table.rows())
        reply = UsageReply(
            start=report.start,
            end=report.end,
            by=report.by,
            seen_seconds=report.seen_seconds,
            seen_share=report.seen_share,
            currency=self.cluster.currency,
            capacity_seconds=report.capacity_seconds,
            unused_seconds=report.unused_seconds,
            unused_cost=report.unused_cost,
            total=report.total,
            largest_jobs=report.largest_jobs() if asked["largest_jobs"] else None,
            results=report.tree if asked["parents"] else report.rows,
        )
        return Response(reply)
