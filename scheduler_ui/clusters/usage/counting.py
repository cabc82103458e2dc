"""Counts applications' records into the stored hours. Callers hold the cluster's lease.

Counting replaces an application's entries from its `counted_until` on, and never adds to them. It is therefore safe
to repeat, whether after a crash, a restore or a clock that was set back.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from scheduler_ui.clusters.batches import batches
from scheduler_ui.clusters.leases import holding_lease
from scheduler_ui.clusters.models import Application, Cluster, UsageCounters, UsageHour
from scheduler_ui.clusters.usage import sums
from scheduler_ui.clusters.usage.hours import (
    DAY,
    HOUR,
    QUARTER_HOUR,
    STARTED,
    Entry,
    Hour,
    Job,
    round_down,
    steps_between,
)
from scheduler_ui.clusters.usage.reading import read_hours
from scheduler_ui.clusters.usage.totals import PARTLY_SEEN, SUBMITTED, USED, WAITED, Totals, add_up
from scheduler_ui.schedulers.record import Record, Stretch, Wait, to_seconds

# Every sync counts if few applications need it. Otherwise one sync in each interval does.
FEW_APPLICATIONS = 100
INTERVAL = timedelta(minutes=1)
APPLICATIONS_AT_ONCE = 5000
RECOUNTED_SECONDS = 60  # The last of a record that is counted again, since the next sync may correct it.
MAX_NAME_LENGTH = 200
COLUMNS = ("cluster", "key", "application_id", "name", "user", "type", "tag_lines", "counted_until", "record")


@dataclass
class Uncounted:
    """The part of an application's record that is to be counted. Its entries replace all from `start` to `end`."""

    application: Application
    record: Record
    start: int
    end: int

    @classmethod
    def of(cls, application: Application, record: Record, earliest: int) -> "Uncounted":
        """Returns the part of this record that the totals may lack, apart from any time before `earliest`."""
        counted_until = application.counted_until
        start = round_down(record.submitted, QUARTER_HOUR)
        end = record.until
        if counted_until is not None:
            if counted_until <= record.until:  # Otherwise the clock was set back, and all of it is counted again.
                start = counted_until
            end = max(end, counted_until + QUARTER_HOUR)  # The last count may have reached this far.
        return cls(application, record, max(start, earliest), end + RECOUNTED_SECONDS)

    def entries_between(self, start: int, end: int) -> Iterator[Entry]:
        """Yields the entries of one quarter of an hour."""
        record = self.record
        if start <= record.submitted < end:
            job = self._job_in(record.queue_at(record.submitted))
            yield Entry(job, SUBMITTED, record.submitted, record.submitted + 1, 1)
            if record.is_partial:
                yield Entry(job, PARTLY_SEEN, record.submitted, record.submitted + 1, 1)
        if record.started is not None and start <= record.started < end:
            job = self._job_in(record.queue_at(record.started))
            yield Entry(job, STARTED, record.started, record.started + 1, max(record.started - record.submitted, 0))
        for queue, used in record.used_between(start, end).items():
            job = self._job_in(queue)
            span = _span((each for each in record.stretches if each.used and each.queue == queue), start, end)
            for resource, amount in used.items():
                yield Entry(job, USED + resource, *span, amount)
        for queue, waited in record.waited_between(start, end).items():
            job = self._job_in(queue)
            for reason, seconds in waited.items():
                span = _span(
                    (wait for wait in record.waits if (wait.queue, wait.reason) == (queue, reason)), start, end
                )
                yield Entry(job, WAITED + reason, *span, seconds)

    def _job_in(self, queue: str) -> Job:
        row = self.application
        tags = tuple(dict.fromkeys(row.tags))
        name = row.name[:MAX_NAME_LENGTH]
        return Job(row.key, row.application_id, name, row.user, queue.replace("\0", ""), row.type, tags)


def count_in_sync(cluster: Cluster, is_requested: bool) -> None:
    """Counts after a sync's poll, unless there is much to count, the last count is recent, and no user asked."""
    is_recent = cluster.counted_at and abs(timezone.now() - cluster.counted_at) < INTERVAL
    if is_requested or not is_recent or not cluster.applications.uncounted()[FEW_APPLICATIONS:].exists():
        count_all(cluster)


def count_all(cluster: Cluster) -> None:
    """Brings the totals up to the cluster's last sync."""
    synced_at = cluster.synced_at or timezone.now()
    now = to_seconds(synced_at)
    earliest = cluster.totals_kept_from(synced_at)
    uncounted = cluster.applications.uncounted().only(*COLUMNS).order_by("pk")
    changed_days: set[int] = set()
    applications = list(uncounted[:APPLICATIONS_AT_ONCE])
    while applications:
        parts = [Uncounted.of(each, each.record.extended_to(now), earliest) for each in applications if each.record]
        changed_days |= store(cluster, parts)
        _mark_counted(cluster, parts, now)
        if len(applications) < APPLICATIONS_AT_ONCE:
            break
        applications = list(uncounted.filter(pk__gt=applications[-1].pk)[:APPLICATIONS_AT_ONCE])
    cluster.update(counted_at=synced_at)
    if any(day + DAY <= now for day in changed_days):
        sums.add_missing(cluster, synced_at)


def store(cluster: Cluster, parts: Sequence[Uncounted]) -> set[int]:
    """Writes these parts into their hours, with a transaction for each day. Returns the days."""
    by_day: dict[int, list[Uncounted]] = defaultdict(list)
    for part in parts:
        for day in range(round_down(part.start, DAY), part.end, DAY):
            by_day[day].append(part)
    for day, of_day in by_day.items():
        _store_day(cluster, day, of_day)
    return set(by_day)


def forget(cluster: Cluster) -> None:
    """Deletes all of a cluster's totals, so that they can be made anew."""
    cluster.usage_sums.all().delete()
    cluster.usage_hours.all().delete()
    cluster.seen_periods.all().delete()
    UsageCounters.objects.filter(cluster=cluster).delete()


def forget_counters(cluster: Cluster, paths: list[str]) -> None:
    """Drops the counters of queues that are long gone."""
    if not paths:
        return
    with holding_lease(cluster):
        counters, _ = UsageCounters.objects.get_or_create(cluster=cluster)
        for path in paths:
            counters.amounts.pop(path, None)
        counters.save()


def _store_day(cluster: Cluster, day: int, parts: list[Uncounted]) -> None:
    replaced_from = {part.application.key: part.start for part in parts}
    entries: dict[int, list[Entry]] = defaultdict(list)  # By hour. One with none may still have old ones to drop.
    for part in parts:
        for start, end in steps_between(max(part.start, day), min(part.end, day + DAY), QUARTER_HOUR):
            entries[round_down(start, HOUR)].extend(part.entries_between(start, end))
    with holding_lease(cluster):
        stored = {hour.start: hour for hour in read_hours(cluster.usage_hours.filter(start__in=entries))}
        rows = []
        changes = []
        for start, new_entries in entries.items():
            before = stored.get(start) or Hour(start)
            after = before.with_entries(new_entries, replaced_from)
            if after.jobs:
                rows.append(UsageHour(cluster=cluster, start=start, packed=after.pack()))
                changes.append(after.totals("queue", day, day + DAY))
                changes.append(before.totals("queue", day, day + DAY).negated())
        UsageHour.objects.bulk_create(
            rows, update_conflicts=True, unique_fields=["cluster", "start"], update_fields=["packed"]
        )
        sums.discard(cluster, day)
        _change_counters(cluster, add_up(changes))


def _change_counters(cluster: Cluster, change: Totals) -> None:
    """Adds a change to the counters."""
    counters, _ = UsageCounters.objects.get_or_create(cluster=cluster)
    for queue, amounts in zip(change.keys, change.amounts.tolist(), strict=True):
        for measure, amount in zip(change.measures, amounts, strict=True):
            if amount:
                counters.add(queue, measure, amount)
    counters.save()


def _mark_counted(cluster: Cluster, parts: list[Uncounted], now: int) -> None:
    """Notes which applications are done with, and for the others where the next count starts."""
    next_start = round_down(now - RECOUNTED_SECONDS, QUARTER_HOUR)
    ended = [part.application.pk for part in parts if part.record.ended is not None]
    going_on = [part.application.pk for part in parts if part.record.ended is None and part.start < next_start]
    if not (ended or going_on):
        return
    with holding_lease(cluster):
        for batch in batches(ended):
            Application.objects.filter(pk__in=batch).update(needs_counting=False)
        for batch in batches(going_on):
            Application.objects.filter(pk__in=batch).update(counted_until=next_start)


def _span(parts: Iterable[Stretch | Wait], start: int, end: int) -> tuple[int, int]:
    """Returns the first and the last time that these parts cover inside an interval."""
    first = end
    last = start
    for part in parts:
        if part.start < end and start < part.end:
            first = min(first, part.start)
            last = max(last, part.end)
    return max(first, start), min(last, end)
