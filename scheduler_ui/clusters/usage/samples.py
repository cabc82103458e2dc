"""Records each queue's use over time, thins the samples as they age, and reads them back for charts."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from scheduler_ui.clusters.batches import BATCH_SIZE, batches
from scheduler_ui.clusters.models import Cluster, Queue, UsageSample

AMOUNTS = ("used", "pending", "guaranteed", "maximum")
FIGURES = (*AMOUNTS, "waiting")
FINEST = timedelta(minutes=1)
NO_GAP = timedelta(0)
# Each entry is an age and a step: samples older than the age are merged into one for each step.
THINNING = [(timedelta(days=7), timedelta(hours=1)), (timedelta(days=1), timedelta(minutes=10))]
MAX_POINTS = 500  # Each has a start and an end.
MAX_GAPS = 100  # A chart keeps this many of the longest gaps.


def record(cluster: Cluster, now: datetime) -> None:
    """Samples every queue. Only a queue whose figures have changed costs a write."""
    open_samples = {
        (sample.queue_id, sample.partition): sample
        for sample in UsageSample.objects.filter(queue__in=cluster.queues.all(), end=None)
    }
    to_end = []
    to_start = []
    for queue_id, partitions, waits in cluster.queues.present().values_list("pk", "partitions", "waits"):
        for partition, share in partitions.items():
            waiting = waits[partition].count if partition in waits else 0
            figures = (share.used, share.pending, share.guaranteed, share.ceiling, waiting)
            last = open_samples.pop((queue_id, partition), None)
            if last and _figures(last) == figures:
                continue
            fields = dict(zip(FIGURES, figures, strict=True))
            sample = UsageSample(queue_id=queue_id, partition=partition, start=now, **fields)
            if last and abs(now - last.start) < FINEST:
                _raise_peak(last, sample)
                continue
            if last:
                to_end.append(last.pk)
            to_start.append(sample)
    to_end += [sample.pk for sample in open_samples.values()]  # Their queues are gone.
    for batch in batches(to_end):
        UsageSample.objects.filter(pk__in=batch).update(end=now)
    UsageSample.objects.bulk_create(to_start, BATCH_SIZE)


def interrupt(cluster: Cluster) -> None:
    """Ends the open samples at the last good sync, so that an outage shows as a gap."""
    UsageSample.objects.filter(queue__in=cluster.queues.all(), end=None).update(end=cluster.synced_at)


def series(queue: Queue, partition: str, start: datetime, end: datetime) -> list[UsageSample]:
    """Returns the samples between two times, oldest first, cut to that range and thinned to fit a chart."""
    return fit_to_chart(recorded(queue, partition, start, end))


def recorded(queue: Queue, partition: str, start: datetime, end: datetime) -> list[UsageSample]:
    """Returns all samples between two times, oldest first and cut to that range. Each has an end."""
    known_until = queue.cluster.synced_at or timezone.now()
    stored = queue.samples.filter(Q(end=None) | Q(end__gte=start), partition=partition, start__lte=end)
    samples = []
    earliest_start = start
    for sample in stored.order_by("start"):
        sample.start = max(sample.start, earliest_start)  # Samples overlap if the clock was set back.
        sample.end = min(sample.end or known_until, end)
        if sample.start <= sample.end:
            samples.append(sample)
            earliest_start = sample.end
    return samples


def fit_to_chart(samples: list[UsageSample]) -> list[UsageSample]:
    """Merges recorded samples, in place, until at most `MAX_POINTS` are left. Returns those."""
    if len(samples) <= MAX_POINTS:
        return samples
    gaps = sorted((_gap_between(earlier, later) for earlier, later in pairwise(samples)), reverse=True)
    # Each step can leave two samples: one for its short ones, and a long one. Each gap that is kept adds one.
    kept_gap_count = sum(gap > gaps[MAX_GAPS] for gap in gaps)
    step_count = (MAX_POINTS - kept_gap_count) // 2 - 1
    span = max(samples[-1].start - samples[0].start, FINEST)
    return list(_thinned(samples, span / step_count, bridged_gap=gaps[MAX_GAPS]))


def thin(cluster: Cluster, now: datetime) -> None:
    """Merges old samples into longer ones, as `THINNING` says."""
    for age, step in THINNING:
        seconds = int(step.total_seconds())
        cutoff = now - age - timedelta(seconds=now.timestamp() % seconds)
        old = UsageSample.objects.filter(queue__in=cluster.queues.all(), end__lt=cutoff, thinned_to__lt=seconds)
        for queue_id, partition in list(old.values_list("queue", "partition").distinct()):
            with transaction.atomic():
                of_queue = old.filter(queue=queue_id, partition=partition)
                merged = list(_thinned(list(of_queue.order_by("start")), step))
                of_queue.delete()
                for sample in merged:
                    sample.thinned_to = seconds
                UsageSample.objects.bulk_create(merged, BATCH_SIZE)


def _raise_peak(stored: UsageSample, newer: UsageSample) -> None:
    """Merges a newer sample into a stored one, and saves that if any of its figures rose."""
    before = _figures(stored)
    _merge([stored, newer])
    if _figures(stored) != before:
        stored.save(update_fields=FIGURES)


def _thinned(samples: list[UsageSample], step: timedelta, bridged_gap: timedelta = NO_GAP) -> Iterator[UsageSample]:
    """Merges the short samples that start within one step, unless a gap longer than `bridged_gap` parts them.

    A long sample stays apart, or a peak would spread over it.
    """

    def group_of(sample: UsageSample) -> tuple[float, bool]:
        step_number = sample.start.timestamp() // step.total_seconds()
        is_long = (sample.end or sample.start) - sample.start > step
        return step_number, is_long

    group: list[UsageSample] = []
    for sample in samples:
        if group and (group_of(sample) != group_of(group[0]) or _gap_between(group[-1], sample) > bridged_gap):
            yield _merge(group)
            group = []
        group.append(sample)
    if group:
        yield _merge(group)


def _gap_between(earlier: UsageSample, later: UsageSample) -> timedelta:
    return later.start - (earlier.end or later.start)


def _merge(samples: list[UsageSample]) -> UsageSample:
    """Extends the first sample over them all, with the peak of each figure, and returns it."""
    first = samples[0]
    for other in samples[1:]:
        first.end = other.end
        first.waiting = max(first.waiting, other.waiting)
        for figure in AMOUNTS:
            ours = getattr(first, figure)
            peaks = {name: max(amount, ours.get(name, 0)) for name, amount in getattr(other, figure).items()}
            setattr(first, figure, ours | peaks)
    return first


def _figures(sample: UsageSample) -> tuple[object, ...]:
    return tuple(getattr(sample, figure) for figure in FIGURES)
