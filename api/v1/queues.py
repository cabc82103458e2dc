"""A cluster's queues, their history and their templates."""

from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from api.base import ClusterView
from api.v1.schema import RowSerializer, struct
from scheduler_ui.clusters.filters import QueueFilter
from scheduler_ui.clusters.models import Queue, QueueTemplate, UsageSample
from scheduler_ui.clusters.usage import samples
from scheduler_ui.schedulers.live import Limit
from scheduler_ui.schedulers.model import Explanation, Share, TemplateKind
from scheduler_ui.schedulers.resources import Resources

PARTITION = OpenApiParameter("partition", str, description="Only this partition. YARN's unlabelled one is empty.")


class QueueSummarySerializer(RowSerializer[Queue]):
    partitions = struct(dict[str, Share])
    properties = struct(dict[str, str])
    templates = struct(dict[TemplateKind, dict[str, str]])

    class Meta:
        model = Queue
        fields = [
            *("path", "type", "mode", "creation_method", "auto_creation", "state", "max_applications"),
            *("max_applications_per_user", "user_limit_factor", "max_am_share", "properties", "templates"),
            *("partitions", "waiting_count", "waiting_since", "waiting_reason"),
        ]

    def to_representation(self, instance: Queue) -> dict[str, Any]:
        chosen = self.context["view"].partition
        if chosen is not None:
            instance.partitions = {name: share for name, share in instance.partitions.items() if name == chosen}
        return super().to_representation(instance)


class QueueDetailSerializer(QueueSummarySerializer):
    limits = struct(list[Limit])
    explanation = struct(Explanation | None)

    class Meta(QueueSummarySerializer.Meta):
        fields = [*QueueSummarySerializer.Meta.fields, "limits", "explanation"]


class QueueView(ClusterView):
    """A view that takes `?partition=`, and can find the queue that its address names."""

    partition: str | None = None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.partition = request.query_params.get("partition")
        if self.partition not in (None, self.cluster.scheduler.default_partition):
            roots = self.cluster.queues.filter(path="root").values_list("partitions", flat=True)
            if not any(self.partition in partitions for partitions in roots):
                raise serializers.ValidationError({"partition": ["This cluster has no such partition."]})

    def find_queue(self, queues: QuerySet[Queue]) -> Queue:
        try:
            return queues.get(path=self.kwargs["path"])
        except Queue.DoesNotExist:
            raise NotFound("There is no such queue. Give its full path, from `root`.") from None


@extend_schema(parameters=[PARTITION])
class QueueList(QueueView, generics.ListAPIView[Queue]):
    """Every queue, with what it gets and uses."""

    queryset = Queue.objects.none()
    serializer_class = QueueSummarySerializer
    filterset_class = QueueFilter
    deferred_fields = ("limits", "explanation")

    def get_queryset(self) -> QuerySet[Queue]:
        return self.cluster.queues.present().order_by("path")


@extend_schema(parameters=[PARTITION])
class QueueDetail(QueueView, generics.RetrieveAPIView[Queue]):
    """One queue, with its limits and the arithmetic behind its size."""

    serializer_class = QueueDetailSerializer

    def get_object(self) -> Queue:
        return self.find_queue(self.cluster.queues.present())


class Period(serializers.Serializer[Any]):
    start = serializers.DateTimeField(
        default=lambda: timezone.now() - timedelta(days=1), help_text="Default: a day ago."
    )
    end = serializers.DateTimeField(default=timezone.now)


class SampleSerializer(RowSerializer[UsageSample]):
    used = struct(Resources)
    pending = struct(Resources)
    guaranteed = struct(Resources)
    maximum = struct(Resources)

    class Meta:
        model = UsageSample
        fields = ["start", "end", *samples.FIGURES]


class QueueHistory(QueueView):
    """Peak figures for each stretch of time, oldest first, in 500 stretches at most."""

    def is_from_store(self) -> bool:
        return False  # The last stretch grows with the clock.

    @extend_schema(parameters=[Period, PARTITION], responses=SampleSerializer(many=True))
    def get(self, request: Request, **address: str) -> Response:
        period = Period(data=request.query_params)
        period.is_valid(raise_exception=True)
        partition = self.partition or self.cluster.scheduler.default_partition
        series = samples.series(self.find_queue(self.cluster.queues.all()), partition, **period.validated_data)
        return Response(SampleSerializer(series, many=True).data)


class QueueTemplateSerializer(RowSerializer[QueueTemplate]):
    properties = struct(dict[str, str])

    class Meta:
        model = QueueTemplate
        fields = ["path", "kind", "properties"]


class TemplateList(ClusterView, generics.ListAPIView[QueueTemplate]):
    """Templates for auto-created queues, as the config writes them."""

    queryset = QueueTemplate.objects.none()
    serializer_class = QueueTemplateSerializer

    def get_queryset(self) -> QuerySet[QueueTemplate]:
        return self.cluster.templates.order_by("path")
