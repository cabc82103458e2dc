"""A cluster's applications: list, read, submit, kill and move."""

from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from msgspec import Struct
from rest_framework import generics, serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from api.base import ClusterView
from api.formats import JSONRenderer, read_body
from api.v1.queues import find_queue
from api.v1.schema import RowSerializer, schema_of, struct
from api.v1.searchable import SearchableList
from api.v1.spreadsheet import CSVRenderer, application_rows, wants_csv
from scheduler_ui.clusters.advice.line import place_in_line
from scheduler_ui.clusters.advice.rejections import explain_rejection
from scheduler_ui.clusters.applications import (
    find_application,
    kill_application,
    move_application,
    require_accepted,
    submit_application,
)
from scheduler_ui.clusters.filters import ApplicationFilter
from scheduler_ui.clusters.models import Application
from scheduler_ui.clusters.models.application import at_or_below
from scheduler_ui.schedulers.live import ApplicationDetails, Waiting
from scheduler_ui.schedulers.model import Submission
from scheduler_ui.schedulers.resources import Resources


class ApplicationSerializer(RowSerializer[Application]):
    id = serializers.CharField(source="application_id")
    run = serializers.IntegerField(
        allow_null=True, help_text="Tells the runs of one id apart. Null where the scheduler never uses an id again."
    )
    submitted_at = serializers.DateTimeField(
        source="known_submitted_at", allow_null=True, help_text="Null if the scheduler hides it from us."
    )
    started_at = serializers.DateTimeField(allow_null=True, help_text="When it got its first container or pod.")
    resource_seconds = struct(Resources | None, help_text="What it has used, by resource. Null if that is unknown.")
    waited = struct(
        dict[str, int] | None, help_text="Seconds by reason, before its start and with unmet requests after it."
    )
    tags = struct(list[str])
    allocated = struct(Resources)
    pending = struct(Resources)
    waiting = struct(Waiting | None)

    class Meta:
        model = Application
        fields = [
            *("id", "run", "name", "user", "queue", "partition", "type", "tags", "state", "phase", "submitted_at"),
            *("finished_at", "dropped_at", "allocated", "priority", "pending", "waiting", "waiting_since"),
            *("started_at", "resource_seconds", "waited"),
        ]

    def to_representation(self, instance: Any) -> dict[str, Any]:
        if instance.waiting and instance.waiting.fix:  # The advice is for the first limit alone, and may differ.
            instance.waiting.operator_advice = "Apply the edits in `fix`."
        return super().to_representation(instance)


class FullApplicationSerializer(ApplicationSerializer):
    details = struct(ApplicationDetails)
    place_in_line = struct(int | None, help_text="Among those that wait in its queue, from 1.")
    rejected_because = struct(str | None, help_text="Why the scheduler rejected it, as `evaluate` would explain.")

    class Meta(ApplicationSerializer.Meta):
        fields = [*ApplicationSerializer.Meta.fields, "details", "place_in_line", "rejected_because"]

    def to_representation(self, instance: Any) -> dict[str, Any]:
        rejection = instance.details.rejection
        instance.place_in_line = place_in_line(instance)
        instance.rejected_because = explain_rejection(instance.cluster, rejection) if rejection else None
        return super().to_representation(instance)


class ViewOfRecords(ClusterView):
    """A view that shows `resource_seconds` and `waited`, which grow with every sync although no row changes."""

    def data_version(self) -> str:
        cluster = self.cluster
        if cluster.synced_at and cluster.applications.uncounted().exists():
            return f"{cluster.revision} {cluster.synced_at:%F %H:%M}"  # By the minute, so that polling stays cheap.
        return super().data_version()


class ApplicationListBase(ViewOfRecords, SearchableList[Application]):
    """The base of both lists of applications, which come as pages of JSON or as one CSV file."""

    queryset = Application.objects.none()
    serializer_class = ApplicationSerializer
    renderer_classes = [JSONRenderer, CSVRenderer]
    filterset_class = ApplicationFilter
    deferred_fields = ("document",)

    def get_queryset(self) -> QuerySet[Application]:
        return Application.objects.of_cluster(self.cluster)

    def paginate_queryset(self, queryset: Any) -> Any:
        page = super().paginate_queryset(queryset)
        for application in page or ():
            application.cluster = self.cluster  # Otherwise each unfinished one would fetch it for its last sync.
        return page

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Any:
        if not wants_csv(request):
            return super().list(request, *args, **kwargs)
        return StreamingHttpResponse(
            application_rows(self.cluster, self.filter_queryset(self.get_queryset())),
            content_type="text/csv; charset=utf-8",
            headers={"Content-Disposition": f'attachment; filename="{self.cluster}-applications.csv"'},
        )


class ApplicationList(ApplicationListBase):
    """All applications, newest first. With `format=csv`, every match in one file."""

    @extend_schema(
        description="Submits an application to a planned cluster, which places it and recomputes.",
        request={"application/json": schema_of(Submission)},
        responses={201: ApplicationSerializer},
    )
    def post(self, request: Request, cluster: str) -> Response:
        application = submit_application(self.cluster, read_body(request, Submission), request.user)
        return Response(ApplicationSerializer(application).data, 201)


class QueueApplicationList(ApplicationListBase):
    """The applications of a queue and of all below it."""

    def get_queryset(self) -> QuerySet[Application]:
        queue = find_queue(self.cluster.queues.only("path"), self.kwargs["path"])
        return super().get_queryset().filter(at_or_below(queue.path))


class ApplicationView(ViewOfRecords):
    def get_object(self) -> Application:
        application = find_application(self.cluster, self.kwargs["id"], ask_scheduler=True)
        if application is None:
            raise NotFound("There is no application with this id.")
        return application


class RunChoice(serializers.Serializer[Any]):
    run = serializers.IntegerField(required=False, help_text="The `run` that a list gives. Default: the newest.")


@extend_schema(parameters=[RunChoice])
class ApplicationDetail(ApplicationView, generics.RetrieveAPIView[Application]):
    """One application. An id that was used twice means its newest run, unless `run` names another."""

    serializer_class = FullApplicationSerializer

    def get_object(self) -> Application:
        choice = RunChoice(data=self.request.query_params)
        choice.is_valid(raise_exception=True)
        if "run" not in choice.validated_data:
            return super().get_object()
        runs = self.cluster.applications.filter(application_id=self.kwargs["id"])
        return generics.get_object_or_404(runs, pk=choice.validated_data["run"])


class Kill(ApplicationView):
    """Asks the scheduler to kill it. For operators, where changes are allowed."""

    @extend_schema(request=None, responses={202: None})
    def post(self, request: Request, **address: str) -> Response:
        require_accepted(kill_application(self.cluster, self.get_object().application_id, request.user))
        return Response(status=202)


class Destination(Struct):
    queue: str


class Move(ApplicationView):
    """Asks the scheduler to move it to another queue. For operators, where changes are allowed."""

    @extend_schema(request={"application/json": schema_of(Destination)}, responses={202: None})
    def post(self, request: Request, **address: str) -> Response:
        queue = read_body(request, Destination).queue
        require_accepted(move_application(self.cluster, self.get_object().application_id, queue, request.user))
        return Response(status=202)
