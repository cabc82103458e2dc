from functools import cached_property

from django.db import models
from django.utils import timezone
from msgspec import Struct

from scheduler_ui.clusters.models.cluster import Cluster
from scheduler_ui.clusters.models.fields import struct_field
from scheduler_ui.schedulers.base import Step
from scheduler_ui.schedulers.live import Limit
from scheduler_ui.schedulers.model import Finding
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
    limits: list[Limit] = []  # Those of the live queue that would change, with what they would allow.


class ConfigVersion(models.Model):
    """A whole config. Editable while it is open, frozen from then on, and never pruned."""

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
    summary = models.TextField(blank=True)  # `etl +205 GiB, ml -205 GiB`
    steps: list[Step] = struct_field(list[Step], default=list)
    mismatches: list[Finding] = struct_field(list[Finding], default=list)  # Reported otherwise than predicted.
    findings: list[Finding] = struct_field(list[Finding], default=list)
    changes: list[Change] = struct_field(list[Change], default=list)
    config = models.TextField(blank=True)

    LARGE_FIELDS = ("config", "changes", "findings", "mismatches", "steps")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "number"], name="one_version_per_number")]

    def __str__(self) -> str:
        return f"{'draft' if self.is_open else 'version'} {self.number}"

    @cached_property
    def base(self) -> "ConfigVersion | None":
        return self.cluster.versions.filter(number=self.base_number).first() if self.base_number else None

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN

    @property
    def base_has_moved(self) -> bool:
        return self.is_open and self.base_number != self.cluster.version_number
