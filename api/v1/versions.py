"""A cluster's config versions: list, draft, apply, cancel, erase and export."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from msgspec import Struct
from rest_framework import generics, serializers
from rest_framework.parsers import FormParser, MultiPartParser
from rest_framework.request import Request, is_form_media_type
from rest_framework.response import Response

from api.base import ClusterView
from api.formats import JSONParser, read_body
from api.v1.evaluate import Properties
from api.v1.schema import RowSerializer, schema_of, struct
from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.changes.preview import queues_of
from scheduler_ui.clusters.filters import VersionFilter
from scheduler_ui.clusters.models import ConfigVersion
from scheduler_ui.schedulers.base import Step
from scheduler_ui.schedulers.changes.effects import Change
from scheduler_ui.schedulers.model import Edit, Finding, Queue, UnusableInput


class VersionSerializer(RowSerializer[ConfigVersion]):
    base = serializers.IntegerField(source="base_number", allow_null=True)
    erased = serializers.BooleanField(source="is_erased")

    class Meta:
        model = ConfigVersion
        fields = [
            *("number", "base", "status", "valid", "author", "note", "summary", "created_at"),
            *("applied_by", "applied_at", "outcome", "erased"),
        ]

    def to_representation(self, instance: ConfigVersion) -> dict[str, Any]:
        """Reports `applying` until a planned cluster's queues are computed, so that `applied` means they are ready."""
        cluster = self.context["view"].cluster
        is_computing = not cluster.is_live and cluster.is_recomputing and cluster.version_id == instance.pk
        fields = super().to_representation(instance)
        if is_computing:
            fields["status"] = "applying"
        return fields


class Event(Struct):
    """Something that happened to a version. `user` is empty for background work."""

    at: datetime
    user: str
    action: str


class FullVersionSerializer(VersionSerializer):
    digest = serializers.CharField(help_text="Names this text. Send it with `apply/`.")
    events = struct(list[Event], source="event_list")
    findings = struct(list[Finding])
    changes = struct(list[Change])
    steps = struct(list[Step])
    mismatches = struct(list[Finding])
    queues = struct(list[Queue], source="predicted_queues")

    class Meta(VersionSerializer.Meta):
        fields = [*VersionSerializer.Meta.fields, *ConfigVersion.LARGE_FIELDS, "queues", "digest", "events"]

    def to_representation(self, instance: Any) -> dict[str, Any]:
        instance.predicted_queues = queues_of(instance)
        instance.event_list = [Event(event.at, event.user, event.action) for event in instance.events.all()]
        return super().to_representation(instance)


class Proposal(Struct):
    """A new config: a file's text or a map of properties, or `edits` to the config in force."""

    config: str | Properties | None = None
    edits: list[Edit] = []
    base: int | None = None
    note: str = ""


class VersionList(ClusterView, generics.ListAPIView[ConfigVersion]):
    """Config versions and drafts, newest first."""

    queryset = ConfigVersion.objects.none()
    serializer_class = VersionSerializer
    filterset_class = VersionFilter
    deferred_fields = ConfigVersion.LARGE_FIELDS

    def get_queryset(self) -> QuerySet[ConfigVersion]:
        return self.cluster.versions.order_by("-number")

    @extend_schema(
        description="Makes a draft, valid or not. 409 if `base` is no longer the version in force.",
        request={"application/json": schema_of(Proposal)},
        responses={201: FullVersionSerializer},
    )
    def post(self, request: Request, cluster: str) -> Response:
        proposal = read_body(request, Proposal)
        if proposal.base is None and self.cluster.version:
            raise UnusableInput("Give `base`: the number of the version that you started from.")
        workflow.require_base(self.cluster, proposal.base)
        draft = drafts.propose(self.cluster, self.config_of(proposal), proposal.note)
        workflow.create(draft, request.user)
        return Response(FullVersionSerializer(draft, context={"view": self}).data, 201)

    def config_of(self, proposal: Proposal) -> str:
        if proposal.config is not None:
            config = drafts.read_config(self.cluster, proposal.config)
        elif proposal.edits and self.cluster.version:
            config = self.cluster.version.config
        else:
            raise UnusableInput("Give `config`, or `edits` to the config in force.")
        return self.cluster.scheduler.edit(config, proposal.edits) if proposal.edits else config


class VersionView(ClusterView):
    def get_object(self) -> ConfigVersion:
        return generics.get_object_or_404(self.cluster.versions, number=self.kwargs["number"])


class VersionDetail(VersionView, generics.RetrieveDestroyAPIView[ConfigVersion]):
    """One version, with the queues that it gives on today's cluster. DELETE discards a draft."""

    serializer_class = FullVersionSerializer

    def perform_destroy(self, instance: ConfigVersion) -> None:
        workflow.discard(instance, self.request.user)


class Review(serializers.Serializer[Any]):
    digest = serializers.CharField(
        default=None, help_text="That of the text you reviewed. It may be left out if nobody else has edited the draft."
    )


class Apply(VersionView):
    """Puts a draft in force. Its `status` then becomes `applied` or `failed`."""

    parser_classes = [JSONParser, FormParser, MultiPartParser]

    @extend_schema(request=Review, responses={202: VersionSerializer})
    def post(self, request: Request, **address: Any) -> Response:
        version = self.get_object()
        is_form = is_form_media_type(request.content_type)
        review = Review(data=request.data if is_form else read_body(request, object))
        review.is_valid(raise_exception=True)
        workflow.apply(version, request.user, review.validated_data["digest"])
        return Response(VersionSerializer(version, context={"view": self}).data, 202)


class Cancel(VersionView):
    """Undoes an apply that has not ended, such as one that waits for a queue to drain."""

    @extend_schema(request=None, responses={202: None})
    def post(self, request: Request, **address: Any) -> Response:
        workflow.cancel(self.get_object(), request.user)
        return Response(status=202)


class Erase(VersionView):
    """Deletes the text of a version that is not in force, such as one that holds a secret. For admins."""

    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, **address: Any) -> Response:
        workflow.erase(self.get_object(), request.user)
        return Response(status=204)


class Export(VersionView):
    """The config as a file."""

    @extend_schema(
        parameters=[OpenApiParameter("as", str, description="YARN: xml or properties. YuniKorn: yaml or configmap.")],
        responses={(200, "text/plain"): str},
    )
    def get(self, request: Request, **address: Any) -> HttpResponse:
        formats = self.cluster.scheduler.export_formats
        file_format = request.query_params.get("as", formats[0])
        if file_format not in formats:
            raise serializers.ValidationError({"as": [f"One of: {', '.join(formats)}."]})
        export = drafts.export(self.get_object(), file_format)
        disposition = f'attachment; filename="{export.filename}"'
        return HttpResponse(export.text, "text/plain; charset=utf-8", headers={"Content-Disposition": disposition})
