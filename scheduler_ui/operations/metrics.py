"""Prometheus metrics. They come from the database, so every web process gives the same."""

from collections.abc import Iterator

from django.db.models import Count, Min, QuerySet
from django.http import HttpResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from rest_framework.request import Request
from rest_framework.views import APIView

from api.protocol import AnyAccept
from scheduler_ui.clusters.models import Application, Cluster, Queue
from scheduler_ui.operations.models import Heartbeat

CLUSTER_FIGURES = {
    "stale": ("1 once a live cluster has missed three syncs.", lambda cluster: cluster.is_stale),
    "sync_failing": ("1 if the last sync failed.", lambda cluster: bool(cluster.sync_error)),
    "recomputing": ("1 while an edit waits to be computed.", lambda cluster: cluster.is_recomputing),
    "synced_timestamp_seconds": (
        "The time of the last good sync.",
        lambda cluster: cluster.synced_at and cluster.synced_at.timestamp(),
    ),
}
QUEUE_AMOUNTS = {"used": "used", "pending": "pending", "guaranteed": "guaranteed", "maximum": "ceiling"}


class MetricsView(APIView):
    content_negotiation_class = AnyAccept
    schema = None

    def get(self, request: Request) -> HttpResponse:
        figures = Figures(Cluster.objects.visible_to(request.user))
        return HttpResponse(generate_latest(figures), CONTENT_TYPE_PLAIN_0_0_4, headers={"Cache-Control": "no-store"})


def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"scheduler_ui_{name}", meaning, labels=labels)


class Figures(Collector):
    def __init__(self, clusters: QuerySet[Cluster]) -> None:
        self.clusters = list(clusters)
        self.live = {cluster.pk: cluster.name for cluster in self.clusters if cluster.is_live}

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield from self.health()
        yield from self.amounts()
        yield from self.waits()

    def health(self) -> Iterator[GaugeMetricFamily]:
        workers = gauge("workers_up", "1 if a worker looked for work in the last minute.")
        workers.add_metric([], Heartbeat.is_within())
        yield workers
        for name, (meaning, read) in CLUSTER_FIGURES.items():
            family = gauge(f"cluster_{name}", meaning, "cluster")
            for cluster in self.clusters:
                if (value := read(cluster)) is not None:
                    family.add_metric([cluster.name], value)
            yield family

    def amounts(self) -> Iterator[GaugeMetricFamily]:
        queues = Queue.objects.present().filter(cluster__in=self.live).values_list("cluster", "path", "partitions")
        for name, field in QUEUE_AMOUNTS.items():
            meaning = f"A queue's {name} amount, in its scheduler's unit. Parents include their children."
            family = gauge(f"queue_{name}", meaning, "cluster", "queue", "partition", "resource")
            for cluster_id, path, shares in queues:
                for partition, share in shares.items():
                    for resource in {*share.ceiling, *getattr(share, field)}:
                        labels = [self.live[cluster_id], path, partition, resource]
                        family.add_metric(labels, getattr(share, field).get(resource, 0))
            yield family

    def waits(self) -> Iterator[GaugeMetricFamily]:
        labels = ("cluster", "queue", "reason")
        counts = gauge("queue_waiting_applications", "Applications that wait in a leaf queue, by reason.", *labels)
        oldest = gauge("queue_waiting_since_timestamp_seconds", "When the longest of those waits began.", *labels)
        waiting = Application.objects.filter(cluster__in=self.live, waiting_since__isnull=False).values_list(*labels)
        for cluster_id, queue, reason, count, since in waiting.annotate(Count("pk"), Min("waiting_since")):
            counts.add_metric([self.live[cluster_id], queue, reason], count)
            oldest.add_metric([self.live[cluster_id], queue, reason], since.timestamp())
        yield from (counts, oldest)
