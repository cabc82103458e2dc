"""Lays out queues and their history as CSV. Each amount gets a column for every resource, in the scheduler's unit."""

from collections.abc import Iterable, Mapping, Sequence

from django.http import HttpResponse

from api.v1.spreadsheet import Cell, csv_response
from scheduler_ui.clusters.models import Cluster, Queue, UsageSample
from scheduler_ui.clusters.models.queue import Waits
from scheduler_ui.clusters.usage.demand import resources_of
from scheduler_ui.clusters.usage.samples import AMOUNTS
from scheduler_ui.clusters.usage.status import StatusRule

QUEUE_FIELDS = ("path", "parent_path", "type", "state", "creation_method")


def queues_as_csv(cluster: Cluster, queues: Iterable[Queue], only_partition: str | None) -> HttpResponse:
    """Returns a row for each queue in each of its partitions. Its maximum is what it can reach, as on the pages."""
    partitions = [only_partition] if only_partition is not None else cluster.resources
    resources = list(dict.fromkeys(name for partition in partitions for name in resources_of(cluster, partition)))
    rule = StatusRule(cluster)
    rows = []
    for queue in queues:
        for partition, share in queue.partitions.items():
            if only_partition not in (None, partition):
                continue
            waits = queue.waits.get(partition, Waits())
            row: list[Cell] = [getattr(queue, field) for field in QUEUE_FIELDS]
            row += [partition, share.configured, rule.status(share, waits.since)]
            row += [waits.count, waits.since, waits.reason]
            rows.append(row + _amounts([share.used, share.pending, share.guaranteed, share.ceiling], resources))
    headings = [*QUEUE_FIELDS, "partition", "configured", "status", "waiting_count", "waiting_since", "waiting_reason"]
    return csv_response(f"{cluster}-queues.csv", headings + _headings(AMOUNTS, resources), rows)


def history_as_csv(cluster: Cluster, partition: str, samples: Iterable[UsageSample]) -> HttpResponse:
    """Returns a row for each sample, with its peaks and then its means, which are empty if they are unknown."""
    resources = resources_of(cluster, partition)
    mean_headings = ["mean.waiting", *_headings(["mean.used", "mean.pending"], resources)]
    rows = []
    for sample in samples:
        row: list[Cell] = [sample.start, sample.end, sample.waiting]
        row += _amounts([getattr(sample, field) for field in AMOUNTS], resources)
        if sample.mean:
            row += [sample.mean.waiting, *_amounts([sample.mean.used, sample.mean.pending], resources)]
        else:
            row += [None] * len(mean_headings)
        rows.append(row)
    headings = ["start", "end", "waiting", *_headings(AMOUNTS, resources), *mean_headings]
    return csv_response(f"{cluster}-history.csv", headings, rows)


def _headings(figures: Sequence[str], resources: Sequence[str]) -> list[str]:
    return [f"{figure}.{name}" for figure in figures for name in resources]


def _amounts(figures: Sequence[Mapping[str, float]], resources: Sequence[str]) -> list[Cell]:
    return [amounts.get(name, 0) for amounts in figures for name in resources]
