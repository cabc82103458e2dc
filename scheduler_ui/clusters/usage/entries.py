"""Cuts an application's record into the entries that hours are made of."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from scheduler_ui.clusters.usage.hours import QUARTER_HOUR, STARTED, Entry, Job, steps_between
from scheduler_ui.clusters.usage.totals import PARTLY_SEEN, SUBMITTED, USED, WAITED
from scheduler_ui.schedulers.record import Record, Stretch, Wait, part_between


def entries_between(job: Job, record: Record, start: int, end: int) -> Iterator[Entry]:
    """Yields what a record holds between two times. Each entry names `job`, in the queue that it was in then."""
    yield from _submission_and_start(job, record, start, end)
    yield from _use_and_waits(job, record, start, end)


def _submission_and_start(job: Job, record: Record, start: int, end: int) -> Iterator[Entry]:
    submitted = record.submitted
    if start <= submitted < end:
        first_job = _in_queue(job, record.queue_at(submitted))
        yield Entry(first_job, SUBMITTED, submitted, submitted + 1, 1)
        if record.is_partial:
            yield Entry(first_job, PARTLY_SEEN, submitted, submitted + 1, 1)
    started = record.started
    if started is not None and start <= started < end:
        yield Entry(
            _in_queue(job, record.queue_at(started)), STARTED, started, started + 1, max(started - submitted, 0)
        )


def _use_and_waits(job: Job, record: Record, start: int, end: int) -> Iterable[Entry]:
    entries: dict[tuple[int, str, str], Entry] = {}  # By quarter of an hour, queue and measure.

    def add(span: Stretch | Wait, prefix: str, amounts: Mapping[str, int]) -> None:
        for first, last in steps_between(max(span.start, start), min(span.end, end), QUARTER_HOUR):
            for name, amount in amounts.items():
                measure = prefix + name
                key = (first // QUARTER_HOUR, span.queue, measure)
                if key not in entries:
                    entries[key] = Entry(_in_queue(job, span.queue), measure, first, last, 0)
                entry = entries[key]
                entry.end = max(entry.end, last)
                entry.amount += part_between(amount, span, first, last)

    for stretch in record.stretches:
        if stretch.end > start:
            add(stretch, USED, stretch.used)
    for wait in record.waits:
        if wait.end > start:
            add(wait, WAITED, {wait.reason: wait.seconds})
    return entries.values()


def _in_queue(job: Job, queue: str) -> Job:
    return job if queue == job.queue else replace(job, queue=queue)
