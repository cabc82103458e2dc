"""The versions of a cluster's config, and the record of who did what to each."""

import hashlib
from functools import cached_property

from django.db import models
from django.utils import timezone
from msgspec import Struct

from scheduler_ui.clusters.models.cluster import Cluster
from scheduler_ui.clusters.models.fields import struct_field
from scheduler_ui.schedulers.base import Step
from scheduler_ui.schedulers.live import Limit
from scheduler_ui.schedulers.model import Edit, Finding
from scheduler_ui.schedulers.resources import Resources


class Size(Struct):
    guaranteed: Resources
    maximum: Resources


class Change(Struct):
    """What a config does to one queue in one partition."""

    path: str
    partition: str
    before: Size | None  # None for a new queue.
    after: Size | None  # None for a removed one.
    also: list[str] = []  # `application limit 2,000 → 1,600`
    limits: list[Limit] = []  # The live queue's limits that would change, with what they would allow.


class ConfigVersionQuerySet(models.QuerySet["ConfigVersion"]):
    def open(self) -> "ConfigVersionQuerySet":
        return self.filter(status__in=ConfigVersion.OPEN)

    def being_applied(self) -> "ConfigVersion | None":
        return self.filter(status=ConfigVersion.Status.APPLYING).first()


class ConfigVersion(models.Model):
    """One whole config of a cluster. It can be edited while it is an open draft, and is never deleted.

    Only `changes.workflow` sets its status.
    """

    class Status(models.TextChoices):
        DRAFT = "draft"
        APPLYING = "applying"
        APPLIED = "applied"
        FAILED = "failed"
        DISCARDED = "discarded"

    OPEN = (Status.DRAFT, Status.FAILED)

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="versions")
    number = models.IntegerField()
    base_number = models.IntegerField("base", null=True, blank=True)  # The version in force when it was drafted.
    status = models.TextField(choices=Status, default=Status.DRAFT)
    author = models.TextField(blank=True)  # A name, which outlasts its user. Empty if found on the scheduler.
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    applied_by = models.TextField(blank=True)
    applied_at = models.DateTimeField(null=True, blank=True)
    cancelling = models.BooleanField(default=False)
    outcome = models.TextField(blank=True)  # How the apply stands, or how it ended.
    valid = models.BooleanField(default=False)
    is_erased = models.BooleanField(default=False)
    summary = models.TextField(blank=True)  # `etl +205 GiB, ml -205 GiB`
    restart_edits: list[Edit] = struct_field(list[Edit], default=list)  # Would restart the queues its apply stopped.
    steps: list[Step] = struct_field(list[Step], default=list)
    mismatches: list[Finding] = struct_field(list[Finding], default=list)  # Where the prediction turned out wrong.
    findings: list[Finding] = struct_field(list[Finding], default=list)
    changes: list[Change] = struct_field(list[Change], default=list)
    config = models.TextField(blank=True)

    objects = ConfigVersionQuerySet.as_manager()

    LARGE_FIELDS = ("config", "changes", "findings", "mismatches", "steps")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "number"], name="one_version_per_number")]
        indexes = [
            models.Index(fields=["cluster"], condition=~models.Q(restart_edits="[]"), name="version_stopped_queues")
        ]

    def __str__(self) -> str:
        return f"{'draft' if self.is_open else 'version'} {self.number}"

    @cached_property
    def base(self) -> "ConfigVersion | None":
        return self.cluster.versions.filter(number=self.base_number).first() if self.base_number else None

    @property
    def base_config(self) -> str | None:
        """The text of the version that this one was drafted from. None if there is none, or if it was erased."""
        return self.base.config if self.base and not self.base.is_erased else None

    @property
    def digest(self) -> str:
        """A hash of the text, by which users say which text they have reviewed."""
        return hashlib.sha256(self.config.encode()).hexdigest()

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN

    @property
    def base_has_moved(self) -> bool:
        """Whether this is a draft of a version that is no longer in force."""
        return self.is_open and self.base_number != self.cluster.version_number


class VersionEvent(models.Model):
    """One thing that happened to a version, and who did it."""

    class Action(models.TextChoices):
        CREATE = "create", "Drafted"
        EDIT = "edit", "Edited"
        DISCARD = "discard", "Discarded"
        APPLY = "apply", "Asked to apply"
        CANCEL = "cancel", "Asked to cancel"
        ROLL_BACK = "roll_back", "Rolled back"
        FAIL = "fail", "Failed"
        FINISH = "finish", "Came into force"
        RECORD = "record", "Recorded as running"
        ERASE = "erase", "Text erased"

    version = models.ForeignKey(ConfigVersion, models.CASCADE, related_name="events")
    action = models.TextField(choices=Action)
    user = models.TextField(blank=True)  # A name, which outlasts its user. Empty for background work.
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.action} {self.version}"
