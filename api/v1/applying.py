"""Putting a version in force: approve, apply now or at set times, and cancel."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.parsers import FormParser, MultiPartParser
from rest_framework.request import Request, is_form_media_type
from rest_framework.response import Response

from api.base import ClusterView
from api.formats import JSONParser, read_body
from api.v1.schema import struct
from api.v1.versions import VersionSerializer, VersionView
from scheduler_ui.clusters.changes import approval, timed, workflow
from scheduler_ui.clusters.forms.timing import PeriodForm, TimetableForm
from scheduler_ui.clusters.models import ConfigVersion, TimedChange
from scheduler_ui.clusters.timing import Timing


class Review(serializers.Serializer[Any]):
    digest = serializers.CharField(
        default=None,
        allow_null=True,
        help_text="That of the text you reviewed. It may be left out if nobody else has edited the draft.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """Refuses any other field. Its sender expects it to hold the action back or to change it."""
        if unknown := set(self.initial_data) - {*self.fields, "csrfmiddlewaretoken"}:
            raise serializers.ValidationError({name: ["This field is not known."] for name in unknown})
        return attrs


class Approval(Review):
    digest = serializers.CharField(help_text="That of the text you reviewed.")


class Repeat(serializers.Serializer[Any]):
    days = serializers.ListField(child=serializers.CharField(), help_text="On which it starts: `mon` to `sun`.")
    start = serializers.CharField(help_text="Such as `20:00`.")
    end = serializers.CharField(help_text="Such as `06:00`. If it is not after `start`, it is on the next day.")
    time_zone = serializers.CharField(help_text="Such as `Europe/Berlin`.")


class TimedReview(Review):
    at = serializers.CharField(default=None, allow_null=True, help_text="An ISO 8601 time. By default, now.")
    until = serializers.CharField(default=None, allow_null=True, help_text="Just this change is reverted then.")
    repeat = Repeat(default=None, allow_null=True, help_text="A weekly timetable, instead of `at` and `until`.")


def _read_timing(fields: dict[str, Any]) -> Timing:
    if fields["repeat"] and (fields["at"] or fields["until"]):
        raise serializers.ValidationError({"repeat": ["A timetable takes no `at` or `until`."]})
    form = TimetableForm(fields["repeat"]) if fields["repeat"] else PeriodForm(fields)
    if not form.is_valid():
        raise serializers.ValidationError({name: list(map(str, errors)) for name, errors in form.errors.items()})
    return form.timing()


class VersionAction(VersionView):
    """The base of the actions that take the digest of the text which their user has reviewed."""

    parser_classes = [JSONParser, FormParser, MultiPartParser]

    def read(self, shape: type[Review]) -> dict[str, Any]:
        request = self.request
        review = shape(data=request.data if is_form_media_type(request.content_type) else read_body(request, object))
        review.is_valid(raise_exception=True)
        return review.validated_data

    def reply(self, version: ConfigVersion, status: int = 200) -> Response:
        return Response(VersionSerializer(version, context={"view": self}).data, status)


class AskForApproval(VersionAction):
    """Says that a draft is ready to be approved, on the overview and to the cluster's receivers."""

    @extend_schema(request=Review, responses=VersionSerializer)
    def post(self, request: Request, **address: Any) -> Response:
        version = self.get_object()
        approval.ask(version, request.user, self.read(Review)["digest"])
        return self.reply(version)


class Approve(VersionAction):
    """Approves one text of a draft. 403 if you have edited it, and 409 if its digest is another by now."""

    @extend_schema(request=Approval, responses=VersionSerializer)
    def post(self, request: Request, **address: Any) -> Response:
        version = self.get_object()
        approval.approve(version, request.user, self.read(Approval)["digest"])
        return self.reply(version)


class Apply(VersionAction):
    """Puts a draft in force. Its `status` then becomes `applied` or `failed`, and is `scheduled` until it starts."""

    @extend_schema(request=TimedReview, responses={202: VersionSerializer})
    def post(self, request: Request, **address: Any) -> Response:
        version = self.get_object()
        fields = self.read(TimedReview)
        timed.apply(version, request.user, _read_timing(fields), fields["digest"])
        return self.reply(version, 202)


class Cancel(VersionView):
    """Undoes an apply that has not ended, or makes a scheduled version a draft again."""

    @extend_schema(request=None, responses={202: None})
    def post(self, request: Request, **address: Any) -> Response:
        version = self.get_object()
        if version.status == ConfigVersion.Status.SCHEDULED:
            timed.unschedule(version, request.user)
        else:
            workflow.cancel(version, request.user)
        return Response(status=202)


class Keep(VersionView):
    """Leaves a version that was applied with `until` in force for good."""

    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, **address: Any) -> Response:
        timed.keep(self.get_object(), request.user)
        return Response(status=204)


class TimedChangeSerializer(serializers.ModelSerializer[TimedChange]):
    version = serializers.IntegerField(source="version.number")
    timing = struct(Timing)
    in_force = serializers.IntegerField(source="in_force.number", allow_null=True, help_text="The version to revert.")
    due_at = serializers.DateTimeField(help_text="When it next starts or ends.")

    class Meta:
        model = TimedChange
        fields = ["version", "author", "timing", "in_force", "due_at"]


class TimedChangeList(ClusterView, generics.ListAPIView[TimedChange]):
    """The changes that are still to be applied or reverted, the next one first."""

    queryset = TimedChange.objects.none()
    serializer_class = TimedChangeSerializer

    def get_queryset(self) -> QuerySet[TimedChange]:
        return self.cluster.timed_changes.order_by("due_at")
