"""Counts applications' records into the stored hours. Callers hold the cluster's lease.

Counting replaces an application's entries from its `counted_until` on, and never adds to them. It is therefore safe
to repeat, whether after a crash, a restore or a clock that was set back.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.utils import timezone

from scheduler_ui.clusters.batches import batches
from scheduler_ui.clusters.leases import holding_lease
from scheduler_ui.clusters.models import Application, Cluster, UsageCounters, UsageHour
from scheduler_ui.clusters.models.application import tags_in
from scheduler_ui.clusters.usage import sums
from scheduler_ui.clusters.usage.entries import entries_between
from scheduler_ui.clusters.usage.hours import DAY, HOUR, QUARTER_DAY, QUARTER_HOUR, Entry, Hour, Job, round_down
from scheduler_ui.clusters.usage.reading import read_hours
from scheduler_ui.clusters.usage.totals import Totals, add_up
from scheduler_ui.schedulers.record import Record, to_seconds

# Counts are this many seconds apart for each active application, so that they add little to the syncs.
PAUSE_PER_APPLICATION = 0.2
MAX_PAUSE = 120
# How long a sync may count before it leaves further days to the next one.
COUNT_SECONDS = 2
COUNT_SECONDS_ON_REQUEST = 20
ALL_TIME = 1 << 62
APPLICATIONS_AT_ONCE = 5000
RECOUNTED_SECONDS = 60  # The last of a record that is counted again, since the next sync may correct it.
MAX_NAME_LENGTH = 200
COLUMNS = ("pk", "key", "application_id", "name", "user", "type", "tag_lines", "counted_until", "record")


class Uncounted(NamedTuple):
    """The part of an application's record that is to be counted. Its entries replace all from `start` to `end`."""

    pk: int
    job: Job
    record: Record
    start: int
    end: int


def count_in_sync(cluster: Cluster, is_requested: bool) -> None:
    """Counts after a sync's poll, if a user asked for the sync or the pause since the last count is over."""
    if not is_requested and cluster.counted_at:
        pause = min(cluster.applications.uncounted().count() * PAUSE_PER_APPLICATION, MAX_PAUSE)
        if abs(timezone.now() - cluster.counted_at).total_seconds() < pause:
            return
    count_all(cluster, time.monotonic() + (COUNT_SECONDS_ON_REQUEST if is_requested else COUNT_SECONDS))


def count_all(cluster: Cluster, deadline: float = math.inf) -> None:
    """Brings the totals up to the cluster's last sync, or part of the way if a deadline by `time.monotonic` passes."""
    synced_at = cluster.synced_at or timezone.now()
    now = to_seconds(synced_at)
    earliest = cluster.totals_kept_from(synced_at)
    changed_from = now
    is_complete = True
    for rows in _uncounted_batches(cluster):
        parts = [_uncounted_part(row, earliest, now) for row in rows]
        stored_until = store(cluster, parts, deadline)
        _mark_counted(cluster, parts, stored_until, now)
        is_complete = is_complete and stored_until == ALL_TIME
        changed_from = min(changed_from, *(part.start for part in parts))
    if not is_complete:
        return
    cluster.update(counted_at=synced_at)
    if changed_from < round_down(now, QUARTER_DAY):
        sums.add_missing(cluster, synced_at, deadline)


def store(cluster: Cluster, parts: Sequence[Uncounted], deadline: float = math.inf) -> int:
    """Writes these parts into their hours, with a transaction for each day. Returns the time up to which it got.

    Even after the deadline it gets further than the quarter of an hour that the last count left to be repeated.
    """
    by_day: dict[int, list[Uncounted]] = defaultdict(list)
    for part in parts:
        for day in range(round_down(part.start, DAY), part.end, DAY):
            by_day[day].append(part)
    earliest_stop = min(part.start for part in parts) + HOUR
    for day in sorted(by_day):
        if day > earliest_stop and time.monotonic() > deadline:
            return day
        _store_day(cluster, day, by_day[day])
    return ALL_TIME


def forget(cluster: Cluster) -> None:
    """Deletes all of a cluster's totals, so that they can be made anew."""
    cluster.usage_sums.all().delete()
    cluster.usage_hours.all().delete()
    cluster.seen_periods.all().delete()
    UsageCounters.objects.filter(cluster=cluster).delete()


def _uncounted_batches(cluster: Cluster) -> Iterator[list[Any]]:
    """Yields the `COLUMNS` of the applications that are to be counted, a batch at a time."""
    uncounted = cluster.applications.uncounted().order_by("pk").values_list(*COLUMNS, named=True)
    rows = list(uncounted[:APPLICATIONS_AT_ONCE])
    while len(rows) == APPLICATIONS_AT_ONCE:
        yield rows
        rows = list(uncounted.filter(pk__gt=rows[-1].pk)[:APPLICATIONS_AT_ONCE])
    if rows:
        yield rows


def _uncounted_part(row: Any, earliest: int, now: int) -> Uncounted:
    """Returns what the totals may lack of an application, whose `COLUMNS` are given, apart from before `earliest`."""
    record = row.record.extended_to(now)
    tags = tuple(dict.fromkeys(tags_in(row.tag_lines)))
    job = Job(row.key, row.application_id, row.name[:MAX_NAME_LENGTH], row.user, record.queue, row.type, tags)
    start = round_down(record.submitted, QUARTER_HOUR)
    end = record.until
    if row.counted_until is not None:
        if row.counted_until <= record.until:  # Otherwise, as after a clock was set back, all is counted again.
            start = row.counted_until
        end = max(end, row.counted_until + QUARTER_HOUR)  # The last count may have reached this far.
    return Uncounted(row.pk, job, record, max(start, earliest), end + RECOUNTED_SECONDS)


def _store_day(cluster: Cluster, day: int, parts: list[Uncounted]) -> None:
    replaced_from = {part.job.key: part.start for part in parts}
    first = max(min(part.start for part in parts), day)
    last = min(max(part.end for part in parts), day + DAY)
    # An hour that gets no entries may still have old ones to drop.
    entries: dict[int, list[Entry]] = {hour: [] for hour in range(round_down(first, HOUR), last, HOUR)}
    for part in parts:
        for entry in entries_between(part.job, part.record, max(part.start, day), last):
            entries[round_down(entry.start, HOUR)].append(entry)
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
    change = add_up(changes)
    with holding_lease(cluster):  # Only the lease's holder writes hours, so those that we read are still current.
        UsageHour.objects.bulk_create(
            rows, update_conflicts=True, unique_fields=["cluster", "start"], update_fields=["packed"]
        )
        sums.discard(cluster, first, last)
        _change_counters(cluster, change)


def _change_counters(cluster: Cluster, change: Totals) -> None:
    """Adds a change to the counters."""
    counters, _ = UsageCounters.objects.get_or_create(cluster=cluster)
    for queue, amounts in zip(change.keys, change.amounts.tolist(), strict=True):
        for measure, amount in zip(change.measures, amounts, strict=True):
            if amount:
                counters.add(queue, measure, amount)
    counters.save()


def _mark_counted(cluster: Cluster, parts: list[Uncounted], stored_until: int, now: int) -> None:
    """Notes which applications are done with, and for the others where the next count starts."""
    next_start = round_down(min(now, stored_until) - RECOUNTED_SECONDS, QUARTER_HOUR)
    done = []
    going_on = []
    for part in parts:
        if part.record.ended is not None and part.end <= stored_until:
            done.append(part.pk)
        elif part.start < next_start <= part.record.until:
            going_on.append(part.pk)
    if not (done or going_on):
        return
    with holding_lease(cluster):
        for batch in batches(done):
            Application.objects.filter(pk__in=batch).update(needs_counting=False)
        for batch in batches(going_on):
            Application.objects.filter(pk__in=batch).update(counted_until=next_start)
