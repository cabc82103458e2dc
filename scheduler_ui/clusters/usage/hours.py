"""One hour of use and waiting, application by application. Every other total is a sum of these.

An hour is a list of entries. Each says that one job had an amount of one measure, spread evenly between two times
in the same quarter of the hour. A period's edge cuts single entries, into whole numbers, so that adjacent periods
add up exactly, and so do queues, users and types.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter

import numpy as np
from msgspec import Struct

from scheduler_ui.clusters.usage.packing import pack, unpack
from scheduler_ui.clusters.usage.totals import Array, Totals

QUARTER_HOUR = 900
HOUR = 3600
QUARTER_DAY = 6 * HOUR
DAY = 86_400
WEEK = 7 * DAY

STARTED = "started"  # The measure of an entry that marks an application's start. Its amount is the wait before it.
JOB = "job"  # The dimension whose keys are `Job.label`.
# A stored entry. `job` and `measure` are positions in the hour's lists, and times count from the hour's start.
ENTRY = np.dtype([("job", "<u4"), ("measure", "<u2"), ("start", "<u2"), ("end", "<u2"), ("amount", "<f8")])


def round_down(time: int, step: int) -> int:
    return time - time % step


def steps_between(start: int, end: int, step: int) -> Iterator[tuple[int, int]]:
    """Cuts an interval at every multiple of `step`, and yields the start and end of each part."""
    while start < end:
        cut = min(round_down(start, step) + step, end)
        yield start, cut
        start = cut


class Job(Struct, array_like=True, frozen=True, gc=False):
    """An application in one queue. It is stored without field names, so a new field goes last, with a default."""

    key: str
    id: str
    name: str
    user: str
    queue: str
    type: str
    tags: tuple[str, ...]

    @property
    def label(self) -> str:
        """All that the list of the largest jobs needs, as one text. No field can hold a NUL."""
        return f"{self.key}\0{self.id}\0{self.name}\0{self.user}\0{self.queue}"


class Entry(Struct, gc=False):
    job: Job
    measure: str
    start: int
    end: int
    amount: int


class StoredHour(Struct):
    jobs: list[Job]
    measures: list[str]
    entries: bytes  # An array of `ENTRY`.


@dataclass
class Hour:
    start: int
    jobs: list[Job] = field(default_factory=list)
    measures: list[str] = field(default_factory=list)
    entries: Array = field(default_factory=lambda: np.zeros(0, ENTRY))

    @classmethod
    def unpack(cls, start: int, packed: bytes | memoryview) -> "Hour":
        stored = unpack(packed, StoredHour)
        return cls(start, stored.jobs, stored.measures, np.frombuffer(stored.entries, ENTRY))

    def pack(self) -> bytes:
        return pack(StoredHour(self.jobs, self.measures, self.entries.tobytes()))

    def with_entries(self, entries: Sequence[Entry], replaced_from: Mapping[str, int]) -> "Hour":
        """Returns the hour with new entries. `replaced_from` gives, by application key, when its old ones end."""
        kept_until = np.array([replaced_from.get(job.key, self.start + HOUR) for job in self.jobs], int) - self.start
        kept = self.entries[self.entries["start"] < kept_until[self.entries["job"]]]
        jobs = {job: position for position, job in enumerate(self.jobs)}
        measures = {measure: position for position, measure in enumerate(self.measures)}
        added = []
        for entry in entries:
            job = jobs.setdefault(entry.job, len(jobs))
            measure = measures.setdefault(entry.measure, len(measures))
            added.append((job, measure, entry.start - self.start, entry.end - self.start, entry.amount))
        return Hour(self.start, list(jobs), list(measures), np.concatenate([kept, np.array(added, ENTRY)]))

    def totals(self, dimension: str, start: int, end: int) -> Totals:
        """Returns the part of the hour that lies between two times, with a row for each job, or each tag of a job."""
        entries = self.entries
        amounts = entries["amount"]
        if start > self.start or end < self.start + HOUR:
            entries = entries[(entries["start"] < end - self.start) & (entries["end"] > start - self.start)]
            amounts = _amounts_until(entries, end - self.start) - _amounts_until(entries, start - self.start)
        cells = entries["measure"].astype(int) * len(self.jobs) + entries["job"]
        sums = np.bincount(cells, amounts, minlength=len(self.measures) * len(self.jobs))
        by_job = sums.reshape(len(self.measures), len(self.jobs)).T
        starts = entries[:0]
        if STARTED in self.measures:
            starts = entries[entries["measure"] == self.measures.index(STARTED)]
        waits = starts["amount"].astype(np.uint32)
        if dimension == "tag":
            return self._by_tag(by_job, starts["job"], waits)
        key_of = attrgetter("label" if dimension == JOB else dimension)
        return Totals(list(map(key_of, self.jobs)), self.measures, by_job, starts["job"], waits)

    def _by_tag(self, by_job: Array, wait_jobs: Array, waits: Array) -> Totals:
        """Repeats each job's amounts and wait for each of its tags. A job with no tag has the key ""."""
        tags = [job.tags or ("",) for job in self.jobs]
        row_jobs = np.repeat(np.arange(len(tags)), list(map(len, tags)))
        job_waits = np.full(len(tags), -1)
        job_waits[wait_jobs] = waits
        row_waits = job_waits[row_jobs]
        wait_rows = np.flatnonzero(row_waits >= 0)
        keys = list(chain.from_iterable(tags))
        return Totals(keys, self.measures, by_job[row_jobs], wait_rows, row_waits[wait_rows].astype(np.uint32))


def _amounts_until(entries: Array, second: int) -> Array:
    """Returns how much of each entry lies before this second of the hour."""
    starts = entries["start"].astype(float)
    fractions = np.clip((second - starts) / (entries["end"] - starts), 0, 1)
    amounts: Array = np.floor(entries["amount"] * fractions)
    return amounts
