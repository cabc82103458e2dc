"""Records each queue's use over time, thins the samples as they age, and reads them back for charts."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from scheduler_ui.clusters.batches import BATCH_SIZE, batches
from scheduler_ui.clusters.models import Cluster, Queue, UsageSample
from scheduler_ui.clusters.models.queue import Load, LoadChange

AMOUNTS = ("used", "pending", "guaranteed", "maximum")
FIGURES = (*AMOUNTS, "waiting")
FINEST = timedelta(minutes=1)
NO_GAP = timedelta(0)
# Each entry is an age and a step: samples older than the age are merged into one for each step.
THINNING = [(timedelta(days=7), timedelta(hours=1)), (timedelta(days=1), timedelta(minutes=10))]
MEAN_DECIMALS = 4
MAX_POINTS = 500  # Each has a start and an end.
MAX_GAPS = 100  # A chart keeps this many of the longest gaps.


def record(cluster: Cluster, now: datetime) -> None:
    """Samples every queue. Only a queue whose figures have changed costs a write.

    Changes within a sample's first minute go into it. It then ends with that minute, so a longer sample is steady.
    """
    open_samples = {
        (sample.queue_id, sample.partition): sample
        for sample in UsageSample.objects.filter(queue__in=cluster.queues.all(), end=None)
    }
    to_end = []
    to_start = []
    to_rewrite = []
    for queue_id, partitions, waits in cluster.queues.present().values_list("pk", "partitions", "waits"):
        for partition, share in partitions.items():
            waiting = waits[partition].count if partition in waits else 0
            figures = (share.used, share.pending, share.guaranteed, share.ceiling, waiting)
            last = open_samples.pop((queue_id, partition), None)
            if last and last.mean and not last.last_change and _figures(last) == figures:
                continue
            load = Load(dict(share.used), dict(share.pending), waiting)
            fields = dict(zip(FIGURES, figures, strict=True))
            sample = UsageSample(queue_id=queue_id, partition=partition, start=now, mean=load, **fields)
            if last and last.mean and abs(now - last.start) < FINEST:
                if _note_change(last, sample, load):
                    to_rewrite.append(last)
                continue
            if last:
                to_end.append(last.pk)
            to_start.append(sample)
    to_end += [sample.pk for sample in open_samples.values()]  # Their queues are gone.
    for batch in batches(to_end):
        UsageSample.objects.filter(pk__in=batch).update(end=now)
    UsageSample.objects.bulk_create(to_start, BATCH_SIZE)
    UsageSample.objects.bulk_create(  # Far faster than `bulk_update`.
        to_rewrite,
        BATCH_SIZE,
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=[*FIGURES, "mean", "last_change"],
    )


def interrupt(cluster: Cluster) -> None:
    """Ends the open samples at the last good sync, so that an outage shows as a gap."""
    UsageSample.objects.filter(queue__in=cluster.queues.all(), end=None).update(end=cluster.synced_at)


def series(queue: Queue, partition: str, start: datetime, end: datetime) -> list[UsageSample]:
    """Returns the samples between two times, oldest first, cut to that range and thinned to fit a chart."""
    return fit_to_chart(recorded(queue, partition, start, end))


def recorded(queue: Queue, partition: str, start: datetime, end: datetime) -> list[UsageSample]:
    """Returns all samples between two times, oldest first and cut to that range. Each has an end."""
    cluster = queue.cluster
    # An example's figures hold until it is next simulated.
    known_until = timezone.now() if cluster.is_example or not cluster.synced_at else cluster.synced_at
    stored = queue.samples.filter(Q(end=None) | Q(end__gte=start), partition=partition, start__lte=end)
    samples = []
    earliest_start = start
    for sample in stored.order_by("start"):
        sample.mean = mean_until(sample.end or known_until, sample.start, sample.mean, sample.last_change)
        sample.last_change = None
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


def mean_until(end: datetime, start: datetime, mean: Load | None, last_change: LoadChange | None) -> Load | None:
    """Returns the mean of a sample with these fields, including the time from its last change to `end`."""
    if mean is None or last_change is None:
        return mean
    return _weighted_mean([(mean, last_change.at - start), (last_change.load, end - last_change.at)])


def overall_mean(samples: list[UsageSample]) -> Load | None:
    """Returns the time-weighted mean of samples that have ended, or None if that of any is unknown."""
    parts = []
    for sample in samples:
        end = sample.end or sample.start
        mean = mean_until(end, sample.start, sample.mean, sample.last_change)
        if mean is None:
            return None
        parts.append((mean, end - sample.start))
    return _weighted_mean(parts) if parts else None


def _weighted_mean(parts: list[tuple[Load, timedelta]]) -> Load:
    """Returns the mean of loads that each held for some time, or the last one if no time has passed."""
    lengths = [max(length, NO_GAP) for _, length in parts]  # The clock may have been set back.
    whole_length = sum(lengths, NO_GAP)
    if not whole_length:
        return parts[-1][0]
    mean = Load()
    for (load, _), length in zip(parts, lengths, strict=True):
        weight = length / whole_length
        mean.waiting += load.waiting * weight
        for sums, amounts in [(mean.used, load.used), (mean.pending, load.pending)]:
            for name, amount in amounts.items():
                sums[name] = sums.get(name, 0) + amount * weight
    return Load(_rounded(mean.used), _rounded(mean.pending), round(mean.waiting, MEAN_DECIMALS))


def _rounded(amounts: dict[str, float]) -> dict[str, float]:
    return {name: round(amount, MEAN_DECIMALS) for name, amount in amounts.items()}


def _note_change(stored: UsageSample, newer: UsageSample, load: Load) -> bool:
    """Takes a newer sample and its load into an open one, without saving it. Returns whether that changed anything."""
    peaks_before = _figures(stored)
    _raise_peaks(stored, newer)
    load_before = stored.last_change.load if stored.last_change else stored.mean
    if load == load_before and _figures(stored) == peaks_before:
        return False
    stored.mean = mean_until(newer.start, stored.start, stored.mean, stored.last_change)
    stored.last_change = LoadChange(newer.start, load)
    return True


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
    """Extends the first sample over them all, with the peak and the mean of each figure, and returns it."""
    first = samples[0]
    first.mean = overall_mean(samples)
    first.last_change = None
    first.end = samples[-1].end
    for other in samples[1:]:
        _raise_peaks(first, other)
    return first


def _raise_peaks(sample: UsageSample, other: UsageSample) -> None:
    sample.waiting = max(sample.waiting, other.waiting)
    for figure in AMOUNTS:
        ours = getattr(sample, figure)
        peaks = {name: max(amount, ours.get(name, 0)) for name, amount in getattr(other, figure).items()}
        setattr(sample, figure, ours | peaks)


def _figures(sample: UsageSample) -> tuple[object, ...]:
    return tuple(getattr(sample, figure) for figure in FIGURES)
