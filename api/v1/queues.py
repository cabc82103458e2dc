"""A cluster's queues, their history and their templates."""

from datetime import timedelta
from functools import cached_property
from typing import Any, get_args

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from api.base import ClusterView
from api.formats import JSONRenderer
from api.v1.period import PeriodQuery
from api.v1.queue_tables import QUEUE_FIELDS, history_as_csv, queues_as_csv
from api.v1.schema import RowSerializer, struct
from api.v1.spreadsheet import CSVRenderer, wants_csv
from scheduler_ui.clusters.filter_base import find_partition
from scheduler_ui.clusters.filters import QueueFilter
from scheduler_ui.clusters.models import Queue, QueueTemplate, UsageSample
from scheduler_ui.clusters.models.queue import Load, Waits
from scheduler_ui.clusters.usage import samples
from scheduler_ui.clusters.usage.status import QueueStatus, StatusRule
from scheduler_ui.schedulers.live import Limit
from scheduler_ui.schedulers.model import Explanation, Share, TemplateKind
from scheduler_ui.schedulers.resources import Resources

PARTITION = OpenApiParameter("partition", str, description="Only this partition. YARN's unlabelled one is empty.")
STATUSES = get_args(QueueStatus)  # The most severe first.


class QueueSummarySerializer(RowSerializer[Queue]):
    partitions = struct(dict[str, Share])
    properties = struct(dict[str, str])
    templates = struct(dict[TemplateKind, dict[str, str]])
    waits = struct(dict[str, Waits], help_text="By partition. The `waiting_` fields span all the partitions shown.")
    status = serializers.ChoiceField(STATUSES, read_only=True, help_text="The worst of the partitions shown.")

    class Meta:
        model = Queue
        fields = [
            *("path", "type", "mode", "creation_method", "auto_creation", "state", "max_applications"),
            *("max_applications_per_user", "user_limit_factor", "max_am_share", "properties", "templates"),
            *("partitions", "waiting_count", "waiting_since", "waiting_reason", "waits", "status"),
        ]

    def to_representation(self, instance: Any) -> dict[str, Any]:
        view = self.context["view"]
        if view.partition is not None:
            _narrow_to_partition(instance, view.partition)
        instance.status = _worst_status(instance, view.status_rule)
        return super().to_representation(instance)


def _narrow_to_partition(queue: Queue, partition: str) -> None:
    """Removes all other partitions' sizes and waits from a queue, without saving it."""
    queue.partitions = {name: share for name, share in queue.partitions.items() if name == partition}
    queue.waits = {name: waits for name, waits in queue.waits.items() if name == partition}
    waits = queue.waits.get(partition, Waits())
    queue.waiting_count = waits.count
    queue.waiting_since = waits.since
    queue.waiting_reason = waits.reason


def _worst_status(queue: Queue, rule: StatusRule) -> QueueStatus:
    """Returns the most severe of the statuses that a queue has in its partitions."""
    statuses = set()
    for partition in queue.partitions | queue.waits:
        share = queue.partitions.get(partition, Share())
        statuses.add(rule.status(share, queue.waits.get(partition, Waits()).since))
    return min(statuses, key=STATUSES.index, default="ok")


class QueueDetailSerializer(QueueSummarySerializer):
    limits = struct(list[Limit])
    explanation = struct(Explanation | None)

    class Meta(QueueSummarySerializer.Meta):
        fields = [*QueueSummarySerializer.Meta.fields, "limits", "explanation"]


def find_queue(queues: QuerySet[Queue], path: str) -> Queue:
    try:
        return queues.get(path=path)
    except Queue.DoesNotExist:
        raise NotFound("There is no such queue. Give its full path, from `root`.") from None


class QueueView(ClusterView):
    """A view that takes `?partition=`."""

    partition: str | None = None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if "partition" in request.query_params:
            try:
                self.partition = find_partition(self.cluster, request.query_params["partition"])
            except ValidationError as error:
                raise serializers.ValidationError({"partition": error.messages}) from None

    @cached_property
    def status_rule(self) -> StatusRule:
        return StatusRule(self.cluster)


@extend_schema(parameters=[PARTITION])
class QueueList(QueueView, generics.ListAPIView[Queue]):
    """Every queue, with what it gets and uses. With `format=csv`, every match in one file."""

    queryset = Queue.objects.none()
    renderer_classes = [JSONRenderer, CSVRenderer]
    serializer_class = QueueSummarySerializer
    filterset_class = QueueFilter
    deferred_fields = ("limits", "explanation")

    def get_queryset(self) -> QuerySet[Queue]:
        return self.cluster.queues.present().order_by("path")

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Any:
        if not wants_csv(request):
            return super().list(request, *args, **kwargs)
        queues = self.filter_queryset(self.get_queryset()).only("cluster", "partitions", "waits", *QUEUE_FIELDS)
        return queues_as_csv(self.cluster, queues, self.partition)


@extend_schema(parameters=[PARTITION])
class QueueDetail(QueueView, generics.RetrieveAPIView[Queue]):
    """One queue, with its limits and the arithmetic behind its size."""

    serializer_class = QueueDetailSerializer

    def get_object(self) -> Queue:
        return find_queue(self.cluster.queues.present(), self.kwargs["path"])


class HistoryQuery(PeriodQuery):
    default_length = timedelta(days=1)


class SampleSerializer(RowSerializer[UsageSample]):
    used = struct(Resources)
    pending = struct(Resources)
    guaranteed = struct(Resources)
    maximum = struct(Resources)
    mean = struct(Load | None, help_text="Weighted by time. Null where only the peaks were recorded.")

    class Meta:
        model = UsageSample
        fields = ["start", "end", *samples.FIGURES, "mean"]


class QueueHistory(QueueView):
    """Peak and mean figures for each stretch of time, oldest first, in 500 at most. By default over a day."""

    renderer_classes = [JSONRenderer, CSVRenderer]

    def is_from_store(self) -> bool:
        return False  # The last stretch grows with the clock.

    @extend_schema(parameters=[HistoryQuery, PARTITION], responses=SampleSerializer(many=True))
    def get(self, request: Request, **address: str) -> Any:
        query = HistoryQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        partition = self.partition or self.cluster.scheduler.default_partition
        queue = find_queue(self.cluster.queues.all(), self.kwargs["path"])
        series = samples.series(queue, partition, **query.validated_data)
        if wants_csv(request):
            return history_as_csv(self.cluster, partition, series)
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
