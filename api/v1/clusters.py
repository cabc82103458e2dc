"""Clusters and their nodes."""

from django.db.models import QuerySet
from rest_framework import generics, serializers

from api.base import ClusterView
from api.v1.schema import RowSerializer, struct
from scheduler_ui.clusters.models import Cluster, Node
from scheduler_ui.schedulers.model import Finding
from scheduler_ui.schedulers.resources import Resources


class ClusterSerializer(RowSerializer[Cluster]):
    scheduler = serializers.CharField(source="kind")
    live = serializers.BooleanField(source="is_live")
    urls = struct(list[str])
    resources = struct(dict[str, Resources])
    version = serializers.IntegerField(source="version_number", allow_null=True, help_text="The one in force.")
    recomputing = serializers.BooleanField(source="is_recomputing")
    stale = serializers.BooleanField(source="is_stale")
    findings = struct(list[Finding])

    class Meta:
        model = Cluster
        fields = [
            *("name", "scheduler", "release", "live", "urls", "resources", "version", "allow_apply", "writable"),
            *("recomputing", "synced_at", "sync_error", "stale", "access_warning", "findings"),
        ]


class ClusterList(generics.ListAPIView[Cluster]):
    """The clusters that you may see."""

    serializer_class = ClusterSerializer

    def get_queryset(self) -> QuerySet[Cluster]:
        return Cluster.objects.visible_to(self.request.user).order_by("name")


class ClusterDetail(ClusterView, generics.RetrieveAPIView[Cluster]):
    """One cluster, with the time and outcome of its last sync."""

    serializer_class = ClusterSerializer

    def is_from_store(self) -> bool:
        return False  # A sync that finds nothing new still moves `synced_at`.

    def get_object(self) -> Cluster:
        return self.cluster


class NodeSerializer(RowSerializer[Node]):
    capacity = struct(Resources)
    used = struct(Resources)

    class Meta:
        model = Node
        fields = ["name", "partition", "rack", "state", "containers", "capacity", "used"]


class NodeList(ClusterView, generics.ListAPIView[Node]):
    """A live cluster's nodes."""

    queryset = Node.objects.none()
    serializer_class = NodeSerializer
    filterset_fields = ["partition", "state"]

    def get_queryset(self) -> QuerySet[Node]:
        return self.cluster.nodes.order_by("name")
