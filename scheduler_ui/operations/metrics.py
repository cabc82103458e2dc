"""The Prometheus metrics at `/metrics`. They come from the database, so every web process gives the same."""

from collections.abc import Iterator

from django.db.models import Count, Min, QuerySet
from django.http import HttpResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.request import Request
from rest_framework.views import APIView

from api.protocol import AnyAccept
from scheduler_ui.clusters.models import Application, Cluster, UsageCounters
from scheduler_ui.clusters.usage.status import StatusRule
from scheduler_ui.clusters.usage.totals import SUBMITTED, USED, WAITED
from scheduler_ui.operations.models import Heartbeat
from scheduler_ui.schedulers.model import Share

# The field of `Share` behind each `queue_NAME` metric.
SHARE_FIELDS = {"used": "used", "pending": "pending", "guaranteed": "guaranteed", "maximum": "ceiling"}


class MetricsView(APIView):
    """Serves the metrics of the clusters that the caller may see."""

    content_negotiation_class = AnyAccept
    schema = None

    def get(self, request: Request) -> HttpResponse:
        collector = ClusterCollector(Cluster.objects.visible_to(request.user))
        return HttpResponse(generate_latest(collector), CONTENT_TYPE_PLAIN_0_0_4, headers={"Cache-Control": "no-store"})


def gauge(name: str, description: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"scheduler_ui_{name}", description, labels=labels)


def counter(name: str, description: str, *labels: str) -> CounterMetricFamily:
    return CounterMetricFamily(f"scheduler_ui_{name}", description, labels=labels)


class ClusterCollector(Collector):
    """Collects the metrics of some clusters. Only live clusters have queue metrics."""

    def __init__(self, clusters: QuerySet[Cluster]) -> None:
        self.clusters = list(clusters)
        self.live_clusters = [cluster for cluster in self.clusters if cluster.is_live]

    def collect(self) -> Iterator[Metric]:
        workers_up = gauge("workers_up", "1 if a worker looked for work in the last minute.")
        workers_up.add_metric([], Heartbeat.is_within())
        yield workers_up
        yield from self.collect_syncs()
        yield from self.collect_queues()
        yield from self.collect_waits()
        yield from self.collect_usage()

    def collect_syncs(self) -> list[GaugeMetricFamily]:
        stale = gauge("cluster_stale", "1 once a live cluster has missed three syncs.", "cluster")
        failing = gauge("cluster_sync_failing", "1 if the last sync failed.", "cluster")
        recomputing = gauge("cluster_recomputing", "1 while an edit waits to be computed.", "cluster")
        synced = gauge("cluster_synced_timestamp_seconds", "The time of the last good sync.", "cluster")
        for cluster in self.clusters:
            stale.add_metric([cluster.name], cluster.is_stale)
            failing.add_metric([cluster.name], bool(cluster.sync_error))
            recomputing.add_metric([cluster.name], cluster.is_recomputing)
            if cluster.synced_at:
                synced.add_metric([cluster.name], cluster.synced_at.timestamp())
        return [stale, failing, recomputing, synced]

    def collect_queues(self) -> list[GaugeMetricFamily]:
        label_names = ("cluster", "queue", "partition")
        description = "1 if a queue has had work waiting for a minute while it is below its guarantee."
        starved = gauge("queue_starved", description, *label_names)
        amounts = {}
        for name, field in SHARE_FIELDS.items():
            description = f"A queue's {name} amount, in its scheduler's unit. Parents include their children."
            amounts[field] = gauge(f"queue_{name}", description, *label_names, "resource")
        for cluster in self.live_clusters:
            rule = StatusRule(cluster)
            queues = cluster.queues.present().values_list("path", "partitions", "waits")
            for path, shares, waits in queues:
                for partition, share in shares.items():
                    status = rule.status(share, waits[partition].since if partition in waits else None)
                    labels = [cluster.name, path, partition]
                    starved.add_metric(labels, status == "starved")
                    _add_amounts(amounts, labels, share)
        return [*amounts.values(), starved]

    def collect_waits(self) -> list[GaugeMetricFamily]:
        label_names = ("cluster", "queue", "reason")
        counts = gauge("queue_waiting_applications", "Applications that wait in a leaf queue, by reason.", *label_names)
        oldest = gauge("queue_waiting_since_timestamp_seconds", "When the longest of those waits began.", *label_names)
        cluster_names = {cluster.pk: cluster.name for cluster in self.live_clusters}
        waiting = Application.objects.filter(cluster__in=cluster_names, waiting_since__isnull=False)
        groups = waiting.values_list(*label_names).annotate(Count("pk"), Min("waiting_since"))
        for cluster_id, queue, reason, count, since in groups:
            labels = [cluster_names[cluster_id], queue, reason]
            counts.add_metric(labels, count)
            oldest.add_metric(labels, since.timestamp())
        return [counts, oldest]

    def collect_usage(self) -> list[CounterMetricFamily]:
        label_names = ("cluster", "queue")
        submitted = counter("queue_applications", "Applications submitted to a leaf queue.", *label_names)
        description = "What a leaf queue's applications have used, in its scheduler's unit times seconds."
        used = counter("queue_resource_seconds", description, *label_names, "resource")
        description = "How long a leaf queue's applications have waited, by reason."
        waited = counter("queue_waited_seconds", description, *label_names, "reason")
        stored = UsageCounters.objects.filter(cluster__in=self.live_clusters)
        for cluster_name, amounts_by_queue in stored.values_list("cluster__name", "amounts"):
            for queue, amounts in amounts_by_queue.items():
                for measure, count in amounts.items():
                    amount = count.highest  # Prometheus would take a fall for a restart from 0.
                    if measure == SUBMITTED:
                        submitted.add_metric([cluster_name, queue], amount)
                    elif measure.startswith(USED):
                        used.add_metric([cluster_name, queue, measure.removeprefix(USED)], amount)
                    elif measure.startswith(WAITED):
                        waited.add_metric([cluster_name, queue, measure.removeprefix(WAITED)], amount)
        return [submitted, used, waited]


def _add_amounts(gauges_by_field: dict[str, GaugeMetricFamily], labels: list[str], share: Share) -> None:
    for field, family in gauges_by_field.items():
        amounts = getattr(share, field)
        for resource in share.ceiling.keys() | amounts.keys():
            family.add_metric([*labels, resource], amounts.get(resource, 0))
