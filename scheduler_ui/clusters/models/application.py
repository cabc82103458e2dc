"""Applications, and the record of those that users killed or moved."""

from datetime import datetime

from django.db import connection, models
from django.db.models import Q
from django.utils import timezone

from scheduler_ui.clusters.models.cluster import Cluster
from scheduler_ui.clusters.models.fields import indexable, struct_field
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.model import Submission
from scheduler_ui.schedulers.resources import Resources

UNFINISHED = ("waiting", "running")
VANISHED = "vanished"  # The phase of one that the scheduler dropped before we saw it end.
# Each ordering's index also holds these columns, so that a filter never has to read the large rows.
FILTERED = ["phase", "state", "reason", "queue", "type", "tag_lines", "search_text"]


def at_or_below(path: str) -> Q:
    """Returns a filter for the applications in this queue and in all queues below it."""
    if connection.vendor == "sqlite":  # Its `startswith` ignores case, and is slower. "/" is the byte after ".".
        return Q(queue__gte=path, queue__lt=f"{path}/") & (Q(queue=path) | Q(queue__gte=f"{path}."))
    return Q(queue=path) | Q(queue__startswith=f"{path}.")


class ApplicationQuerySet(models.QuerySet["Application"]):
    def newest_run(self, application_id: str) -> "Application | None":
        """Returns the latest application with this id, since a scheduler may let an id be used again."""
        runs = self.filter(application_id=application_id)
        return max(runs, key=lambda run: (run.submitted_at, run.pk), default=None)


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
    search_text = models.TextField(blank=True)
    submitted_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True, blank=True)
    waiting_since = models.DateTimeField(null=True, blank=True)
    dropped_at = models.DateTimeField(null=True, blank=True)  # When it was last seen, once no longer listed.
    memory = models.BigIntegerField(default=0)
    allocated: Resources = struct_field(Resources, default=dict)
    pending: Resources = struct_field(Resources, default=dict)
    waiting: live.Waiting | None = struct_field(live.Waiting, null=True)
    submission: Submission | None = struct_field(Submission, null=True)  # On a planned cluster.
    document = models.BinaryField(default=b"")  # Last, so that reading the other columns stops short of it.

    objects = ApplicationQuerySet.as_manager()

    NOT_IN_TABLES = ("document", "waiting", "pending", "submission", "search_text", "tag_lines")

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
                fields=["cluster", "queue", "reason", "waiting_since"],
                condition=Q(waiting_since__isnull=False),
                name="application_waiting",
            ),
        ]

    def __str__(self) -> str:
        return self.application_id

    @classmethod
    def from_report(cls, cluster: Cluster, report: live.Application, waited_since: datetime | None) -> "Application":
        """Builds an unsaved row from a scheduler's report. `waited_since` is what the stored row says, if any."""
        return cls(
            cluster_id=cluster.pk,
            key=report.key,
            fingerprint=report.fingerprint,
            application_id=indexable(report.id, 1000),
            name=indexable(report.name, 10_000),
            user=indexable(report.user, 250),
            queue=indexable(report.queue, 600),
            partition=report.partition,
            type=indexable(report.type, 50),
            state=report.state,
            phase=report.phase,
            reason=report.waiting.reason if report.waiting else "",
            tag_lines=indexable("".join(f"\n{tag}" for tag in report.tags), 1010) + "\n",
            search_text=indexable(f"{report.id} {report.name}".lower(), 600),
            submitted_at=report.submitted_at,
            finished_at=report.finished_at,
            waiting_since=_start_of_wait(report, waited_since),
            memory=report.allocated.get(cluster.scheduler.memory, 0),
            allocated=report.allocated,
            pending=report.pending,
            waiting=report.waiting,
            document=report.document,
        )

    @property
    def known_submitted_at(self) -> datetime | None:
        """The time of submission, or None if the scheduler hides it from us."""
        return None if self.submitted_at == live.UNKNOWN_TIME else self.submitted_at

    @property
    def tags(self) -> list[str]:
        return self.tag_lines.split("\n")[1:-1]

    @property
    def details(self) -> live.ApplicationDetails:
        if not self.document:
            return live.ApplicationDetails()
        return self.cluster.scheduler.application_details(bytes(self.document))


def _start_of_wait(report: live.Application, waited_since: datetime | None) -> datetime | None:
    """Returns when an application began to wait. Where the scheduler does not say, that is when we first saw it."""
    if report.waiting is None:
        return None
    if report.phase == "waiting" and report.submitted_at != live.UNKNOWN_TIME:
        return report.submitted_at
    now = timezone.now()
    return min(waited_since or now, now)


class ApplicationAction(models.Model):
    """A kill or a move that we forwarded."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="actions")
    application_id = models.TextField()
    action = models.TextField()
    user = models.TextField()
    at = models.DateTimeField(default=timezone.now)
    outcome = models.TextField()

    def __str__(self) -> str:
        return f"{self.action} {self.application_id}"
