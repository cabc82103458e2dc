"""Who used what and who waited in a period, as JSON or CSV."""

from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter, extend_schema
from msgspec import Struct
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from api.base import ClusterView
from api.formats import JSONRenderer
from api.v1.schema import schema_of
from api.v1.spreadsheet import CSVRenderer, csv_response
from api.v1.usage_table import UsageTable
from scheduler_ui.clusters.filter_base import TimeField, TrueOrFalseField
from scheduler_ui.clusters.usage.figures import DIMENSIONS, LargeJob, Usage
from scheduler_ui.clusters.usage.report import Report
from scheduler_ui.schedulers.resources import Resources

DEFAULT_PERIOD = timedelta(days=30)
PARAMETERS = [
    OpenApiParameter("start", datetime, description="By default 30 days before `end`. With no offset, it is in UTC."),
    OpenApiParameter("end", datetime, description="The first time that is left out. By default now."),
    OpenApiParameter("by", enum=DIMENSIONS, default="queue"),
    OpenApiParameter("parents", bool, description="With `by=queue`, adds parent queues, with the sums of all below."),
    OpenApiParameter("largest_jobs", bool, description="Also lists the ten jobs that used the most memory."),
]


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


class UsageForm(forms.Form):
    start = TimeField(required=False)
    end = TimeField(required=False)
    by = forms.ChoiceField(
        choices=[(name, name) for name in DIMENSIONS],
        required=False,
        error_messages={"invalid_choice": "Give queue, user, type or tag."},
    )
    parents = TrueOrFalseField(required=False)
    largest_jobs = TrueOrFalseField(required=False)

    def clean(self) -> dict[str, Any]:
        """Fills in the defaults, and checks that the values suit each other."""
        values = self.cleaned_data
        if self.errors:
            return values
        # A record counts the second that is under way.
        now = timezone.now().replace(microsecond=0) + timedelta(seconds=2)
        if values["start"] and values["end"] and values["end"] < values["start"]:
            self.add_error("end", "It is before start.")
            return values
        values["end"] = values["end"] or max(now, values["start"] or now)
        values["start"] = values["start"] or values["end"] - DEFAULT_PERIOD
        values["by"] = values["by"] or "queue"
        if values["parents"] and values["by"] != "queue":
            self.add_error("parents", "Only queues have parents. Give by=queue.")
        return values


class UsageReport(ClusterView):
    """Who used what and who waited in a period, by queue, user, type or tag. Also with `format=csv`."""

    renderer_classes = [JSONRenderer, CSVRenderer]

    def is_from_store(self) -> bool:
        return False  # Running applications add to the totals while the revision stays.

    @extend_schema(parameters=PARAMETERS, responses={200: schema_of(UsageReply)})
    def get(self, request: Request, cluster: str) -> Any:
        form = UsageForm(request.query_params)
        if not form.is_valid():
            raise ValidationError({name: list(map(str, errors)) for name, errors in form.errors.items()})
        asked = form.cleaned_data
        report = Report(self.cluster, asked["start"], asked["end"], asked["by"])
        if request.accepted_renderer.format == "csv":
            table = UsageTable(report, has_parents=bool(asked["parents"]))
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
