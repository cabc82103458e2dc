import time
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import AnonymousUser, Group, User
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Greatest
from django.dispatch import Signal
from django.utils import timezone
from isal import isal_zlib

from scheduler_ui.clusters.models.fields import struct_field
from scheduler_ui.schedulers import NAMES, get_scheduler
from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.live import Client, Credentials
from scheduler_ui.schedulers.model import Finding
from scheduler_ui.schedulers.resources import Resources

MISSED_SYNCS_WHEN_STALE = 3
CHUNK_BYTES = 1_000_000

Visitor = User | AnonymousUser

inputs_changed = Signal()


class ClusterQuerySet(models.QuerySet["Cluster"]):
    def visible_to(self, user: Visitor) -> "ClusterQuerySet":
        if user.is_superuser:
            return self
        groups = user.groups.all()
        return self.filter(pk__in=Cluster.objects.filter(Q(viewers__in=groups) | Q(operators__in=groups)))

    def operated_by(self, user: Visitor) -> "ClusterQuerySet":
        if user.is_superuser:
            return self
        return self.filter(pk__in=Cluster.objects.filter(operators__in=user.groups.all()))

    def live(self) -> "ClusterQuerySet":
        return self.exclude(urls=[])


class Cluster(models.Model):
    """Live if it has addresses. Otherwise planned: a config and a size, with nothing behind it."""

    name = models.CharField(
        max_length=63,
        unique=True,
        validators=[RegexValidator(r"\A[A-Za-z0-9][A-Za-z0-9_.-]*\Z", "A name has letters, digits, _ . and - only.")],
        error_messages={"unique": "There is already a cluster with this name."},
    )
    kind = models.CharField(max_length=20, choices=[(name, name) for name in NAMES])
    urls: list[str] = struct_field(list[str], default=list)
    credentials: Credentials = struct_field(Credentials, default=Credentials)
    viewers = models.ManyToManyField(Group, blank=True, related_name="+", help_text="May see this cluster.")
    operators = models.ManyToManyField(Group, blank=True, related_name="+", help_text="May also change it.")
    allow_apply = models.BooleanField(
        "allow changes", default=False, help_text="Operators may apply configs to it, and kill and move applications."
    )
    anonymous_read = models.BooleanField(
        default=False, help_text="Anyone who can reach this site may read its /ws/v1 protocol, without signing in."
    )
    is_default = models.BooleanField(
        "default", default=False, help_text="Answers at /ws/v1. With no default, the oldest of its kind does."
    )
    is_example = models.BooleanField(default=False)
    sync_seconds = models.PositiveIntegerField(
        "seconds between syncs", default=10, validators=[MinValueValidator(1), MaxValueValidator(86_400)]
    )
    keep_days = models.PositiveIntegerField(
        "days of history", default=90, validators=[MinValueValidator(1), MaxValueValidator(36_500)]
    )

    version = models.ForeignKey("ConfigVersion", models.SET_NULL, null=True, blank=True, related_name="+")
    resources: dict[str, Resources] = struct_field(dict[str, Resources], default=dict)
    site: dict[str, str] = struct_field(dict[str, str], default=dict)
    release = models.TextField(blank=True)
    writable = models.BooleanField(default=False)
    findings: list[Finding] = struct_field(list[Finding], default=list)  # Of the config in force, drift included.

    revision = models.BigIntegerField(default=0)
    # Queues are due to be recomputed while these two differ.
    inputs = models.BigIntegerField(default=0)
    computed_inputs = models.BigIntegerField(default=0)

    synced_at = models.DateTimeField(null=True, blank=True)
    sync_error = models.TextField(blank=True)
    sync_pause = models.FloatField(default=0)  # Seconds: `sync_seconds`, stretched for a slow scheduler.
    sync_due_at = models.DateTimeField(default=timezone.now)
    sync_memo: dict[str, Any] = struct_field(dict[str, Any], default=dict)
    tidied_at = models.DateTimeField(default=timezone.now)
    lease = models.UUIDField(null=True, blank=True)
    leased_until = models.DateTimeField(default=timezone.now)

    objects = ClusterQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    @property
    def scheduler(self) -> Scheduler:
        return get_scheduler(self.kind)

    @property
    def version_number(self) -> int | None:
        """Without loading the config."""
        return self.versions.filter(pk=self.version_id or 0).values_list("number", flat=True).first()

    @property
    def is_live(self) -> bool:
        return bool(self.urls)

    @property
    def is_recomputing(self) -> bool:
        return self.inputs != self.computed_inputs

    @property
    def is_stale(self) -> bool:
        patience = timedelta(seconds=MISSED_SYNCS_WHEN_STALE * max(self.sync_pause, self.sync_seconds, 2))
        return self.is_live and (self.synced_at is None or timezone.now() - self.synced_at > patience)

    def is_visible_to(self, user: Visitor) -> bool:
        return user.is_superuser or Cluster.objects.visible_to(user).filter(pk=self.pk).exists()

    def is_operated_by(self, user: Visitor) -> bool:
        return user.is_superuser or Cluster.objects.operated_by(user).filter(pk=self.pk).exists()

    def connect(self) -> closing[Client]:
        return closing(self.scheduler.connect(self.urls, self.credentials))

    def lock(self) -> None:
        """Reloads the row and holds it until the transaction ends. Every writer of a cluster's data starts so."""
        self.refresh_from_db(from_queryset=Cluster.objects.select_for_update(no_key=True))

    def update(self, **fields: Any) -> None:
        """Writes only these fields, where `save` could undo a sync that ran meanwhile."""
        Cluster.objects.filter(pk=self.pk).update(**fields)
        self.refresh_from_db(fields=list(fields))

    def record_change(self, *, recompute: bool = False, **fields: Any) -> None:
        """Raises the revision, which ends every cached reply. It follows the clock, so a restore repeats none."""
        revision = Greatest(F("revision") + 1, time.time_ns() // 1000)
        self.update(revision=revision, inputs=F("inputs") + int(recompute), **fields)
        if recompute:
            inputs_changed.send(Cluster, cluster_id=self.pk)


class Node(models.Model):
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="nodes")
    name = models.TextField()
    partition = models.TextField(blank=True)
    rack = models.TextField(blank=True)
    state = models.TextField()
    containers = models.IntegerField(default=0)
    capacity: Resources = struct_field(Resources, default=dict)
    used: Resources = struct_field(Resources, default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="one_node_per_name")]

    def __str__(self) -> str:
        return self.name


class SnapshotQuerySet(models.QuerySet["Snapshot"]):
    def bodies(self) -> Iterator[bytes]:
        """Lazily, from one query."""
        for packed in self.values_list("packed", flat=True):
            yield isal_zlib.decompress(packed)

    def chunks(self) -> Iterator[bytes]:
        """The same bytes, a piece at a time."""
        for packed in self.values_list("packed", flat=True):
            unpacker = isal_zlib.decompressobj()
            yield unpacker.decompress(packed, CHUNK_BYTES)
            while not unpacker.eof:
                yield unpacker.decompress(unpacker.unconsumed_tail, CHUNK_BYTES)


class Snapshot(models.Model):
    """The scheduler's last reply for an endpoint that we serve whole."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="snapshots")
    path = models.TextField()  # Below /ws/v1/.
    digest = models.CharField(max_length=32)
    packed = models.BinaryField()  # By zlib: a reply of many megabytes is rewritten at every sync.

    objects = SnapshotQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "path"], name="one_snapshot_per_path")]

    def __str__(self) -> str:
        return self.path
