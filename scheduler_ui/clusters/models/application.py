"""Applications, and the record of those that users killed or moved."""

import zlib
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, Final

import msgspec
from django.db import connection, models
from django.db.models import Func, Q
from django.db.models.expressions import RawSQL
from django.utils import timezone
from msgspec.structs import replace

from scheduler_ui.clusters.models.cluster import Cluster
from scheduler_ui.clusters.models.fields import StructField, indexable, struct_field
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.model import Submission
from scheduler_ui.schedulers.record import Record, to_datetime, to_seconds
from scheduler_ui.schedulers.resources import Resources

UNFINISHED = ("waiting", "running")
VANISHED: Final = "vanished"  # The phase of one that the scheduler dropped before we saw it end.
# Each ordering's index also holds these columns, so that a filter never has to read the large rows.
FILTERED = ["phase", "state", "reason", "queue", "partition", "type", "finished_at", "tag_lines", "search_text"]
# PostgreSQL limits the size of an index entry, so the partition and the search text share this much of it.
MAX_SEARCH_BYTES = 600
MAX_QUEUE_BYTES = 600
RECORD_FIELDS = ["record", "wait_reasons", "waited_until", "needs_counting"]
STILL_WAITS = 1 << 40  # As `waited_until`, later than any period.
RECORD_OVERHANG = timedelta(minutes=1)  # How far a record may reach past the end that the scheduler reports.
FIND_BY_KEYS = """
    SELECT id FROM clusters_application
    JOIN unnest(%s::bigint[], %s::text[]) AS wanted (cluster_id, key) USING (cluster_id, key)
"""


class RecordField(StructField):
    """Holds a `Record` as compressed JSON. A binary format would not do, because byte-seconds outgrow 64 bits.

    A stretch's use is left out where it follows from its demand, because those numbers compress worst.
    """

    # Text that most records hold, which the compressor may refer to. Stored records need it, so never change it.
    COMMON_TEXT = (
        b'"queue_am_limit","user_limit","cluster_full","unknown",{"memory-mb":2048,"vcores":1},null,0]],[],{},[],null,'
        b'{},false,[{},0,{},0,0],"",{}]{"memory":1073741824,"vcore":1000}{"memory":2147483648,"vcore":2000}4294967296,'
        b'8589934592,"root.default",{"memory":0,"vcore":3000},[{"memory":0,"vcore":4000},1,{},0,0],0],[1'
    )

    def get_internal_type(self) -> str:
        return "BinaryField"

    def deconstruct(self) -> tuple[str, str, Sequence[Any], dict[str, Any]]:
        return self.name, "django.db.models.BinaryField", [], {"null": True}

    def clone(self) -> Any:
        """Returns a plain BinaryField, so that migrations never depend on today's structs."""
        return models.BinaryField(null=True)

    @classmethod
    def decompress(cls, value: bytes) -> bytes:
        return zlib.decompressobj(-zlib.MAX_WBITS, cls.COMMON_TEXT).decompress(value)

    def from_db_value(self, value: Any, *context: Any) -> Record | None:
        if value is None:
            return None
        record: Record = self.decoder.decode(self.decompress(value))
        for stretch in record.stretches:
            stretch.used = stretch.used or stretch.use_of_demand()
        return record

    def get_prep_value(self, value: Any) -> Any:
        if value is None:
            return None
        stretches = [replace(each, used={}) if each.used == each.use_of_demand() else each for each in value.stretches]
        text = msgspec.json.encode(replace(value, stretches=stretches))
        compressor = zlib.compressobj(wbits=-zlib.MAX_WBITS, zdict=self.COMMON_TEXT)
        return compressor.compress(text) + compressor.flush()


def at_or_below(path: str) -> Q:
    """Returns a filter for the applications in this queue and in all queues below it."""
    if connection.vendor == "sqlite":  # Its `startswith` ignores case, and is slower. "/" is the byte after ".".
        return Q(queue__gte=path, queue__lt=f"{path}/") & (Q(queue=path) | Q(queue__gte=f"{path}."))
    return Q(queue=path) | Q(queue__startswith=f"{path}.")


def in_clusters(keys: Iterable[int]) -> Q:
    """Returns a filter for the rows of these clusters, in a list that is filtered and ordered.

    SQLite is told that they are many. It would guess at ten, and read them all rather than use another index.
    """
    matches = Q(cluster__in=list(keys))
    if connection.vendor == "sqlite":
        return Q(Func(matches, function="likely", output_field=models.BooleanField()))
    return matches


class ApplicationQuerySet(models.QuerySet["Application"]):
    def of_cluster(self, cluster: Cluster) -> "ApplicationQuerySet":
        return self.filter(in_clusters([cluster.pk]))

    def with_keys(self, cluster: Cluster, keys: list[str]) -> "ApplicationQuerySet":
        """Returns a cluster's applications with these keys. Call it on `objects`.

        PostgreSQL is given pairs. Told of one cluster that is too new for its statistics, it would read all its rows.
        """
        if connection.vendor == "postgresql":
            return self.filter(pk__in=RawSQL(FIND_BY_KEYS, [[cluster.pk] * len(keys), keys]))
        return self.filter(cluster=cluster, key__in=keys)

    def runs_of(self, application_id: str) -> list["Application"]:
        """Returns the applications with this id, newest first, since a scheduler may let an id be used again."""
        runs = self.filter(application_id=application_id).defer("document")
        # Sorted here, because the database would scan the index by time rather than use the one by id.
        return sorted(runs, key=lambda run: (run.submitted_at, run.pk), reverse=True)

    def newest_run(self, application_id: str) -> "Application | None":
        return next(iter(self.runs_of(application_id)), None)

    def vanished_after(self, time: datetime) -> "ApplicationQuerySet":
        return self.filter(phase=VANISHED, dropped_at__gte=time)

    def uncounted(self) -> "ApplicationQuerySet":
        """Returns the applications whose records have time that the usage totals lack, or will have."""
        return self.filter(needs_counting=True)

    def active_between(self, start: datetime, end: datetime) -> "ApplicationQuerySet":
        """Returns the applications whose records can reach into this period, and a few that ended just before it."""
        earliest = start - RECORD_OVERHANG
        is_unfinished = Q(phase__in=UNFINISHED)
        has_vanished = Q(phase=VANISHED, dropped_at__gte=earliest)
        reaches_start = Q(finished_at__gte=earliest) | is_unfinished | has_vanished
        return self.filter(reaches_start, submitted_at__lt=end + timedelta(seconds=1))

    def longest_waiting(self, queue: str, partition: str, reason: str) -> "ApplicationQuerySet":
        """Returns the applications that wait in one leaf queue and partition for one reason, the longest first."""
        waiting = self.filter(waiting_since__isnull=False, queue=queue, partition=partition, reason=reason)
        return waiting.order_by("waiting_since")


class Application(models.Model):
    """One run of an application: columns for filters and pages, and the scheduler's own JSON document."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="applications", db_index=False)
    key = models.TextField()
    fingerprint = models.BigIntegerField(default=0)
    listed = models.BooleanField(default=True)  # Whether the scheduler still lists it.
    application_id = models.TextField("id")
    name = models.TextField(blank=True)
    user = models.TextField(blank=True)
    queue = models.TextField(blank=True)
    partition = models.TextField(blank=True)
    type = models.TextField(blank=True)
    state = models.TextField()
    phase = models.TextField()
    reason = models.TextField(blank=True)
    tag_lines = models.TextField(blank=True)  # Each tag between two line breaks.
    search_text = models.TextField(blank=True)  # The id and name on one line, then a line for each pod.
    submitted_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True, blank=True)
    waiting_since = models.DateTimeField(null=True, blank=True)
    dropped_at = models.DateTimeField(null=True, blank=True)  # When it was last seen, once no longer listed.
    priority = models.IntegerField(default=0, null=True)  # None if it ended before priorities were stored.
    memory = models.BigIntegerField(default=0)
    allocated: Resources = struct_field(Resources, default=dict)
    pending: Resources = struct_field(Resources, default=dict)
    waiting: live.Waiting | None = struct_field(live.Waiting, null=True)
    submission: Submission | None = struct_field(Submission, null=True)  # On a planned cluster.
    document = models.BinaryField(default=b"")  # Late, so that reading the columns above stops short of it.
    # None on a planned cluster, and if the scheduler hides the application's figures.
    record: Record | None = RecordField(Record, null=True, blank=True)  # type: ignore[assignment]
    wait_reasons = models.TextField(null=True, blank=True)  # Each reason of the record's waits between two spaces.
    waited_until = models.BigIntegerField(null=True, blank=True)  # The end of the record's last wait, in Unix seconds.
    counted_until = models.BigIntegerField(null=True, blank=True)  # Where the next count of its usage starts.
    needs_counting = models.BooleanField(null=True, blank=True)  # None if it was stored before there were records.

    objects = ApplicationQuerySet.as_manager()

    NOT_IN_TABLES = ("document", "waiting", "pending", "submission", "priority", "search_text", "tag_lines")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "key"], name="one_application_per_key")]
        indexes = [
            models.Index(fields=["cluster", "application_id"], name="application_by_id"),
            models.Index(fields=["cluster", "submitted_at", "id", "user", *FILTERED], name="application_by_time"),
            models.Index(fields=["cluster", "user", "submitted_at", "id", *FILTERED], name="application_by_user"),
            models.Index(
                fields=["cluster", "memory", "id", "submitted_at", "user", *FILTERED], name="application_by_memory"
            ),
            models.Index(
                fields=["cluster", "queue", "id", "partition", "phase", "state", "user", "type"],
                condition=Q(listed=True),
                name="application_listed",
            ),
            models.Index(
                fields=["cluster", "queue", "partition", "reason", "waiting_since"],
                condition=Q(waiting_since__isnull=False),
                name="application_waiting",
            ),
            models.Index(
                fields=["cluster", "dropped_at", "partition"], condition=Q(phase=VANISHED), name="application_vanished"
            ),
            models.Index(
                fields=["cluster", "needs_counting", "id"],
                condition=Q(needs_counting=True) | Q(needs_counting__isnull=True),
                name="application_uncounted",
            ),
            models.Index(
                fields=["cluster", "waited_until", "wait_reasons", "submitted_at"],
                condition=Q(waited_until__isnull=False),
                name="application_waited",
            ),
        ]

    def __str__(self) -> str:
        return self.application_id

    @classmethod
    def from_report(cls, cluster: Cluster, report: live.Application, waited_since: datetime | None) -> "Application":
        """Builds an unsaved row from a scheduler's report. `waited_since` is what the stored row says, if any."""
        return cls(**report_columns(cluster, report, waited_since))

    def set_record(self, record: Record | None) -> None:
        """Sets the record, and the columns that follow from it."""
        for name, value in record_columns(record).items():
            setattr(self, name, value)

    @property
    def current_record(self) -> Record | None:
        """The record up to the cluster's last sync."""
        if self.record and self.record.ended is None and self.cluster.synced_at:
            return self.record.extended_to(to_seconds(self.cluster.synced_at))
        return self.record

    @property
    def resource_seconds(self) -> Resources | None:
        record = self.current_record
        return record.resource_seconds if record else None

    @property
    def waited(self) -> dict[str, int] | None:
        record = self.current_record
        return record.waited if record else None

    @property
    def started_at(self) -> datetime | None:
        if self.record is None or self.record.started is None:
            return None
        return max(to_datetime(self.record.started), self.submitted_at)  # The record drops fractions of a second.

    @property
    def known_submitted_at(self) -> datetime | None:
        """The time of submission, or None if the scheduler hides it from us."""
        return None if self.submitted_at == live.UNKNOWN_TIME else self.submitted_at

    @property
    def run(self) -> int | None:
        """The number that tells this run from others with its id. None if its scheduler never uses an id again."""
        return None if self.key == self.application_id else self.pk

    @property
    def tags(self) -> list[str]:
        return tags_in(self.tag_lines)

    @property
    def pod_names(self) -> list[str]:
        return pod_names_in(self.search_text)

    @property
    def details(self) -> live.ApplicationDetails:
        if not self.document:
            return live.ApplicationDetails()
        return self.cluster.scheduler.application_details(bytes(self.document))


def report_columns(cluster: Cluster, report: live.Application, waited_since: datetime | None) -> dict[str, Any]:
    """Returns the columns of the row for a scheduler's report. `waited_since` is what the stored row says, if any."""
    partition = indexable(report.partition, 255)
    tag_lines = indexable("\n".join(["", *report.tags]), 1010) + "\n"
    return {
        "cluster_id": cluster.pk,
        "key": report.key,
        "fingerprint": report.fingerprint,
        "listed": report.phase != VANISHED,
        "application_id": indexable(report.id, 1000),
        "name": indexable(report.name, 10_000),
        "user": indexable(report.user, 250),
        "queue": indexable(report.queue, MAX_QUEUE_BYTES),
        "partition": partition,
        "type": indexable(report.type, 50),
        "state": report.state,
        "phase": report.phase,
        "reason": report.waiting.reason if report.waiting else "",
        "tag_lines": tag_lines,
        "search_text": _build_search_text(report, MAX_SEARCH_BYTES - len(partition.encode())),
        "submitted_at": report.submitted_at,
        "finished_at": report.finished_at,
        "dropped_at": report.dropped_at,
        "waiting_since": _start_of_wait(report, waited_since),
        "priority": report.priority,
        "memory": report.allocated.get(cluster.scheduler.memory, 0),
        "allocated": report.allocated,
        "pending": report.pending,
        "waiting": report.waiting,
        "document": report.document,
        "needs_counting": False,
    }


def record_columns(record: Record | None) -> dict[str, Any]:
    """Returns the `RECORD_FIELDS`: the record, and the columns that follow from it."""
    wait_reasons = None
    waited_until = None
    if record and (record.waits or record.reason):
        reasons = {wait.reason for wait in record.waits}
        if record.reason:
            reasons.add(record.reason)
        wait_reasons = f" {' '.join(sorted(reasons))} "
        waited_until = STILL_WAITS if record.reason else max(wait.end for wait in record.waits)
    return {
        "record": record,
        "wait_reasons": wait_reasons,
        "waited_until": waited_until,
        "needs_counting": record is not None,
    }


def tags_in(tag_lines: str) -> list[str]:
    return tag_lines.split("\n")[1:-1]


def pod_names_in(search_text: str) -> list[str]:
    return search_text.split("\n")[1:]


def pod_pattern(pod_name: str) -> str:
    """Returns the text that stands for a pod and its like: `etl-exec-*` for `etl-exec-17`."""
    prefix, dash, _ = pod_name.rpartition("-")
    return f"{prefix}-*" if dash else pod_name


def _build_search_text(report: live.Application, max_bytes: int) -> str:
    """Returns the text in which a search looks. If the pods' names do not fit, their patterns stand in for them."""
    id_and_name = f"{report.id} {report.name}".replace("\n", " ")
    text = "\n".join([id_and_name, *dict.fromkeys(report.pod_names)])
    if len(text.encode()) > max_bytes:
        text = "\n".join([id_and_name, *dict.fromkeys(map(pod_pattern, report.pod_names))])
    return indexable(text.lower(), max_bytes)


def _start_of_wait(report: live.Application, waited_since: datetime | None) -> datetime | None:
    """Returns when an application began to wait. Where the scheduler does not say, that is when we first saw it."""
    if report.waiting is None:
        return None
    if report.phase == "waiting" and report.submitted_at != live.UNKNOWN_TIME:
        return report.submitted_at
    now = timezone.now()
    return min(waited_since or now, now)
