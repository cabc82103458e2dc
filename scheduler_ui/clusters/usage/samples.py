"""Each queue's use over time."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import groupby

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from scheduler_ui.clusters.batches import BATCH_SIZE, batches
from scheduler_ui.clusters.models import Cluster, Queue, UsageSample

AMOUNTS = ("used", "pending", "guaranteed", "maximum")
FIGURES = (*AMOUNTS, "waiting")
FINEST = timedelta(minutes=1)
# Samples older than the first are merged into stretches as long as the second.
THINNING = [(timedelta(days=7), timedelta(hours=1)), (timedelta(days=1), timedelta(minutes=10))]
MAX_POINTS = 500  # Each has a start and an end.


def record(cluster: Cluster, now: datetime) -> None:
    """Samples every queue. Only a queue whose figures moved costs a write."""
    current = {
        (sample.queue_id, sample.partition): sample
        for sample in UsageSample.objects.filter(queue__in=cluster.queues.all(), end=None)
    }
    ended, started = [], []
    for queue_id, partitions, waiting in cluster.queues.present().values_list("pk", "partitions", "waiting_count"):
        for partition, share in partitions.items():
            seen = (share.used, share.pending, share.guaranteed, share.ceiling, waiting)
            last = current.pop((queue_id, partition), None)
            if last and _figures(last) == seen:
                continue
            sample = UsageSample(
                queue_id=queue_id, partition=partition, start=now, **dict(zip(FIGURES, seen, strict=True))
            )
            if last and now - last.start < FINEST:
                before = _figures(last)
                if _figures(_peak([last, sample])) != before:
                    last.save(update_fields=FIGURES)
            else:
                ended += [last.pk] if last else []
                started.append(sample)
    for batch in batches(ended + [sample.pk for sample in current.values()]):
        UsageSample.objects.filter(pk__in=batch).update(end=now)
    UsageSample.objects.bulk_create(started, BATCH_SIZE)


def interrupt(cluster: Cluster) -> None:
    """Leaves a gap after the last sync."""
    UsageSample.objects.filter(queue__in=cluster.queues.all(), end=None).update(end=cluster.synced_at)


def series(queue: Queue, partition: str, start: datetime, end: datetime) -> list[UsageSample]:
    """The samples between two times, oldest first, cut to that range and thinned to fit a chart."""
    known_until = queue.cluster.synced_at or timezone.now()
    stored = queue.samples.filter(Q(end=None) | Q(end__gte=start), partition=partition, start__lte=end)
    samples = list(stored.order_by("start"))
    for sample in samples:
        sample.start, sample.end = max(sample.start, start), min(sample.end or known_until, end)
    samples = [sample for sample in samples if sample.end and sample.start <= sample.end]
    return list(_thinned(samples, (end - start) / (MAX_POINTS // 2 - 1))) if len(samples) > MAX_POINTS else samples


def thin(cluster: Cluster, now: datetime) -> None:
    for age, step in THINNING:
        seconds = int(step.total_seconds())
        cutoff = now - age - timedelta(seconds=now.timestamp() % seconds)
        old = UsageSample.objects.filter(queue__in=cluster.queues.all(), end__lt=cutoff, thinned_to__lt=seconds)
        for queue_id, partition in list(old.values_list("queue", "partition").distinct()):
            with transaction.atomic():
                stretch = old.filter(queue=queue_id, partition=partition)
                merged = list(_thinned(list(stretch.order_by("start")), step))
                stretch.delete()
                for sample in merged:
                    sample.thinned_to = seconds
                UsageSample.objects.bulk_create(merged, BATCH_SIZE)


def _thinned(samples: Iterable[UsageSample], step: timedelta) -> Iterator[UsageSample]:
    """Merges the short samples that start within one step. A long one stays, lest a neighbour's peak spread over it."""

    def stretch(sample: UsageSample) -> tuple[float, bool]:
        return sample.start.timestamp() // step.total_seconds(), (sample.end or sample.start) - sample.start > step

    return (_peak(list(group)) for _, group in groupby(samples, stretch))


def _peak(samples: list[UsageSample]) -> UsageSample:
    """Turns the first sample into the peak of them all."""
    first = samples[0]
    for other in samples[1:]:
        first.end, first.waiting = other.end, max(first.waiting, other.waiting)
        for figure in AMOUNTS:
            ours, theirs = getattr(first, figure), getattr(other, figure)
            setattr(first, figure, ours | {name: max(amount, ours.get(name, 0)) for name, amount in theirs.items()})
    return first


def _figures(sample: UsageSample) -> tuple[object, ...]:
    return tuple(getattr(sample, figure) for figure in FIGURES)
