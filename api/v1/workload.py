"""`GET /api/v1/clusters/NAME/workload/`, which gives what a cluster ran in the form that a replay takes."""

from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from msgspec.structs import asdict
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from api.base import ClusterView
from api.v1.evaluate import TooBusy
from api.v1.period import TimeParameter
from api.v1.schema import schema_of
from scheduler_ui.clusters.replays.workload import count_applications, first_submission, rebuild_period
from scheduler_ui.runtime.bulkhead import Bulkhead, BulkheadFull
from scheduler_ui.schedulers.replay.workload import MAX_SECONDS, Workload

rebuilds = Bulkhead(max_running=1)


class WorkloadPeriod(serializers.Serializer[Any]):
    start = TimeParameter(required=False, help_text="Time 0. Default: the first submission.")
    end = TimeParameter(default=timezone.now, help_text="Default: now.")

    def validate(self, period: dict[str, datetime]) -> dict[str, datetime]:
        if "start" not in period:
            return period
        if period["start"] >= period["end"]:
            raise serializers.ValidationError({"end": "The end must be later than the start."})
        if period["end"] - period["start"] > timedelta(seconds=MAX_SECONDS):
            raise serializers.ValidationError({"start": "A period can last ten years at most."})
        return period


class RecordedWorkload(Workload, kw_only=True):
    """What a cluster ran in a period, with its site settings and release. `notes` say what is rough or missing."""

    site: dict[str, str]
    release: str
    start: datetime
    end: datetime
    notes: list[str]


class ClusterWorkload(ClusterView):
    """What the cluster ran in a period, with the waiting taken out. It holds 100,000 applications at most."""

    def is_from_store(self) -> bool:
        return False  # The work of running applications grows with every sync.

    @extend_schema(parameters=[WorkloadPeriod], responses={200: schema_of(RecordedWorkload)})
    def get(self, request: Request, **address: str) -> Response:
        query = WorkloadPeriod(data=request.query_params)
        query.is_valid(raise_exception=True)
        end = query.validated_data["end"]
        start = query.validated_data.get("start") or min(first_submission(self.cluster) or end, end)
        count_applications(self.cluster, start, end)  # It refuses too many.
        try:
            with rebuilds.turn():
                period = rebuild_period(self.cluster, start, end)
        except BulkheadFull:
            raise TooBusy("Too many workloads are being rebuilt. Try again shortly.") from None
        reply = asdict(period.workload) | {"start": period.start, "end": period.end, "notes": period.notes}
        reply["site"] = self.cluster.site
        reply["release"] = self.cluster.release
        reply["applications"] = list(map(asdict, period.workload.applications))  # With their empty fields too.
        return Response(reply)
