"""A cluster's config versions: list, draft, edit, rebase, revert, erase and export."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from django.db.models import QuerySet, prefetch_related_objects
from django.http import HttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.utils import OpenApiParameter, extend_schema
from msgspec import Struct
from rest_framework import generics, serializers
from rest_framework.request import Request, is_form_media_type
from rest_framework.response import Response

from api.base import ClusterView
from api.formats import read_body
from api.v1.evaluate import Properties
from api.v1.schema import RowSerializer, schema_of, struct
from scheduler_ui.clusters.changes import drafts, editing, workflow
from scheduler_ui.clusters.changes.preview import queues_of
from scheduler_ui.clusters.changes.progress import reported_status
from scheduler_ui.clusters.filters import VersionFilter
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.schedulers.base import Step
from scheduler_ui.schedulers.changes.access import AccessChange
from scheduler_ui.schedulers.changes.effects import Change
from scheduler_ui.schedulers.changes.placements import PlacementCheck
from scheduler_ui.schedulers.changes.settings import SettingChange
from scheduler_ui.schedulers.model import Edit, Finding, Queue, UnusableInput

Side = Literal["mine", "theirs"]


class VersionSerializer(RowSerializer[ConfigVersion]):
    base = serializers.IntegerField(source="base_number", allow_null=True)
    erased = serializers.BooleanField(source="is_erased")
    digest = serializers.CharField(help_text="Names this text. Send it with `apply/`.")
    editors = serializers.ListField(child=serializers.CharField())
    needs_approval = serializers.BooleanField(help_text="The cluster asks for an approval, and this text has none.")

    class Meta:
        model = ConfigVersion
        fields = [
            *("number", "base", "status", "valid", "author", "note", "summary", "created_at"),
            *("applied_by", "applied_at", "outcome", "erased", "digest", "editors"),
            *("needs_approval", "awaits_approval", "approved_by"),
        ]

    def to_representation(self, instance: ConfigVersion) -> dict[str, Any]:
        fields = super().to_representation(instance)
        fields["status"] = reported_status(self.context["view"].cluster, instance)
        return fields


class VersionEvent(Struct):
    """Something that happened to a version. `user` is empty for background work."""

    at: datetime
    user: str
    action: str


class FullVersionSerializer(VersionSerializer):
    settings = struct(list[SettingChange])
    access = struct(list[AccessChange])
    placements = struct(PlacementCheck)
    events = struct(list[VersionEvent], source="event_list")
    findings = struct(list[Finding])
    changes = struct(list[Change])
    steps = struct(list[Step])
    mismatches = struct(list[Finding])
    queues = struct(list[Queue], source="predicted_queues")

    class Meta(VersionSerializer.Meta):
        fields = [*VersionSerializer.Meta.fields, *ConfigVersion.LARGE_FIELDS, "queues", "settings", "events"]

    def to_representation(self, instance: Any) -> dict[str, Any]:
        instance.predicted_queues = queues_of(instance)
        instance.event_list = [VersionEvent(event.at, event.user, event.action) for event in instance.events.all()]
        return super().to_representation(instance)


class NewText(Struct):
    """A new config: a file's text or a map of properties, or `edits`, or both in that order."""

    config: str | Properties | None = None
    edits: list[Edit] = []


class Proposal(NewText):
    """A new draft of the version `base`. With `reuse`, your open draft of the same text is given, if you have one."""

    base: int | None = None
    note: str = ""
    reuse: bool = False


class Choices(Struct):
    """For the `id` of each conflict that a 409 has named, the side that wins."""

    choices: dict[str, Side] = {}


class Revision(NewText):
    """A change to the draft's text that had this `digest`. It is merged with what others have changed since."""

    digest: str | None = None
    choices: dict[str, Side] = {}


def edited_config(cluster: Cluster, start: str | None, body: NewText) -> tuple[str, Sequence[Finding]]:
    """Returns the text `start` as a request changes it, and the warnings about the file that the request holds."""
    if body.config is not None:
        found = drafts.read_upload(cluster, body.config, over=start)
        config = cluster.scheduler.edit(found.text, body.edits) if body.edits else found.text
        return config, found.warnings
    if not body.edits or start is None:
        raise UnusableInput("Give `config`, or `edits` to the config in force.")
    return cluster.scheduler.edit(start, body.edits), []


def reply_with(
    view: ClusterView, draft: ConfigVersion, warnings: Sequence[Finding] = (), status: int = 200
) -> Response:
    draft.findings = [*draft.findings, *warnings]
    return Response(FullVersionSerializer(draft, context={"view": view}).data, status)


class VersionList(ClusterView, generics.ListAPIView[ConfigVersion]):
    """Config versions and drafts, newest first."""

    queryset = ConfigVersion.objects.none()
    serializer_class = VersionSerializer
    filterset_class = VersionFilter
    deferred_fields = ConfigVersion.LARGE_FIELDS
    takes_proposals = True

    def get_queryset(self) -> QuerySet[ConfigVersion]:
        return self.cluster.versions.order_by("-number")

    def paginate_queryset(self, queryset: Any) -> Any:
        page = super().paginate_queryset(queryset)
        prefetch_related_objects(page or [], "events", "cluster")
        return page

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
        base = self.cluster.version
        config, warnings = edited_config(self.cluster, base.config if base else None, proposal)
        store = editing.create_once if proposal.reuse else workflow.create
        draft = store(drafts.propose(self.cluster, config, proposal.note, base), request.user)
        return reply_with(self, draft, warnings, 201)


class VersionView(ClusterView):
    takes_proposals = True  # The workflow checks each action's own permission.

    def get_object(self) -> ConfigVersion:
        return generics.get_object_or_404(self.cluster.versions, number=self.kwargs["number"])


class VersionDetail(VersionView, generics.RetrieveAPIView[ConfigVersion]):
    """One version, with the queues that it gives on today's cluster. DELETE discards a draft."""

    serializer_class = FullVersionSerializer

    def retrieve(self, request: Request, *args: Any, **address: Any) -> Response:
        version = self.get_object()
        drafts.check_placements_again(version)
        return reply_with(self, version)

    @extend_schema(
        description="Changes an open draft. 409 names each conflict.",
        request={"application/json": schema_of(Revision)},
    )
    def patch(self, request: Request, **address: Any) -> Response:
        draft = self.get_object()
        revision = read_body(request, Revision)
        workflow.require_open(draft)
        if revision.digest is None and revision.config is not None:  # A whole file could undo a colleague's edit.
            workflow.require_reviewed(draft, request.user, None)
        shown = draft.config if revision.digest is None else editing.text_with_digest(self.cluster, revision.digest)
        edited, warnings = edited_config(self.cluster, shown, revision)
        editing.save_into(draft, request.user, shown, edited, revision.choices)
        return reply_with(self, draft, warnings)

    @extend_schema(
        parameters=[OpenApiParameter("digest", str, description="Needed if someone else has edited it.")],
        responses={204: None},
    )
    def delete(self, request: Request, **address: Any) -> Response:
        workflow.discard(self.get_object(), request.user, request.query_params.get("digest"))
        return Response(status=204)


class Rebase(VersionView):
    """Carries an outdated draft onto the version in force, with its edits. 409 names each conflict."""

    @extend_schema(request={"application/json": schema_of(Choices)}, responses=FullVersionSerializer)
    def post(self, request: Request, **address: Any) -> Response:
        draft = self.get_object()
        editing.rebase(draft, request.user, choices_in(request))
        return reply_with(self, draft)


class Revert(VersionView):
    """Makes a draft that undoes this version alone, and keeps the later ones. 409 names each conflict."""

    @extend_schema(request={"application/json": schema_of(Choices)}, responses={201: FullVersionSerializer})
    def post(self, request: Request, **address: Any) -> Response:
        draft = editing.revert(self.get_object(), choices_in(request))
        return reply_with(self, editing.create_once(draft, request.user), status=201)


def choices_in(request: Request) -> dict[str, Side]:
    return {} if is_form_media_type(request.content_type) else read_body(request, Choices).choices


class Erase(VersionView):
    """Deletes the text of a version that is not in force, such as one that holds a secret. For admins."""

    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, **address: Any) -> Response:
        workflow.erase(self.get_object(), request.user)
        return Response(status=204)


class Export(VersionView):
    """The config as a file. 409 for an outdated draft, since rolling it out would undo newer changes."""

    @extend_schema(
        parameters=[OpenApiParameter("as", str, description="YARN: xml or properties. YuniKorn: yaml or configmap.")],
        responses={(200, "text/plain"): str},
    )
    def get(self, request: Request, **address: Any) -> HttpResponse:
        formats = self.cluster.scheduler.export_formats
        file_format = request.query_params.get("as", formats[0])
        if file_format not in formats:
            raise serializers.ValidationError({"as": [f"One of: {', '.join(formats)}."]})
        version = self.get_object()
        export = drafts.export(version, file_format)
        workflow.record_export(version, request.user)
        disposition = content_disposition_header(as_attachment=True, filename=export.filename)
        return HttpResponse(export.text, "text/plain; charset=utf-8", headers={"Content-Disposition": disposition})
