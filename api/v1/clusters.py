"""Clusters and their nodes."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import generics, serializers

from api.base import ClusterView
from api.v1.schema import RowSerializer, struct
from api.v1.searchable import SearchableList
from scheduler_ui.clusters.filters import NodeFilter
from scheduler_ui.clusters.models import Cluster, Node
from scheduler_ui.clusters.sync.schedule import describe_delay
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
    sync_delay = serializers.CharField(read_only=True, help_text="What holds up a sync that is late, or empty.")
    findings = struct(list[Finding])

    class Meta:
        model = Cluster
        fields = [
            *("name", "scheduler", "release", "live", "urls", "resources", "version", "allow_apply", "writable"),
            *("recomputing", "synced_at", "sync_error", "sync_delay", "stale", "access_warning", "findings"),
            *("require_approval", "namespace", "config_owner"),
        ]

    def to_representation(self, instance: Any) -> dict[str, Any]:
        instance.sync_delay = describe_delay(instance)
        return super().to_representation(instance)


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


class NodeList(SearchableList[Node]):
    """A live cluster's nodes."""

    queryset = Node.objects.none()
    serializer_class = NodeSerializer
    filterset_class = NodeFilter

    def get_queryset(self) -> QuerySet[Node]:
        return self.cluster.nodes.order_by("name")
