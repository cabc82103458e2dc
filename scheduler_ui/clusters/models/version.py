"""The versions of a cluster's config, and the texts that its drafts once had."""

import hashlib
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.db import models
from django.utils import timezone

from scheduler_ui.clusters.models.activity import Event
from scheduler_ui.clusters.models.cluster import Cluster, Visitor
from scheduler_ui.clusters.models.fields import struct_field
from scheduler_ui.schedulers.base import Step
from scheduler_ui.schedulers.changes.access import AccessChange
from scheduler_ui.schedulers.changes.effects import Change
from scheduler_ui.schedulers.changes.placements import PlacementCheck
from scheduler_ui.schedulers.changes.settings import SettingChange, changed_settings
from scheduler_ui.schedulers.model import Edit, Finding


def digest_of(config: str) -> str:
    """Returns a hash of a config's text, by which users say which text they have seen."""
    return hashlib.sha256(config.encode()).hexdigest()


class ConfigVersionQuerySet(models.QuerySet["ConfigVersion"]):
    def open(self) -> "ConfigVersionQuerySet":
        return self.filter(status__in=ConfigVersion.OPEN)

    def own_draft(self, user: Visitor) -> "ConfigVersion | None":
        """Returns the newest open draft that this user started."""
        return self.open().filter(author=user.get_username()).order_by("number").last()

    def last_exported_first(self) -> "ConfigVersionQuerySet":
        """Orders drafts by how likely each is to be the one that was just rolled out."""
        exported_at = models.Max("events__at", filter=models.Q(events__action=Event.Action.EXPORT))
        return self.alias(exported_at=exported_at).order_by(models.F("exported_at").desc(nulls_last=True), "-number")

    def being_applied(self) -> "ConfigVersion | None":
        return self.filter(status=ConfigVersion.Status.APPLYING).first()


class ConfigVersion(models.Model):
    """One whole config of a cluster. It can be edited while it is an open draft, and is never deleted.

    Only `changes.transitions` sets its status.
    """

    class Status(models.TextChoices):
        DRAFT = "draft"
        SCHEDULED = "scheduled"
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
    awaits_approval = models.BooleanField(default=False)  # Someone has asked for one.
    approved_by = models.TextField(blank=True, default="")
    applied_by = models.TextField(blank=True)
    applied_at = models.DateTimeField(null=True, blank=True)
    cancelling = models.BooleanField(default=False)
    outcome = models.TextField(blank=True)  # How the apply stands, or how it ended.
    valid = models.BooleanField(default=False)
    is_erased = models.BooleanField(default=False)
    summary = models.TextField(blank=True)  # `etl +205 GiB, ml -205 GiB`
    restart_edits: list[Edit] = struct_field(list[Edit], default=list)  # Would restart the queues its apply stopped.
    draining: list[str] = struct_field(list[str], default=list)  # The stopped queues that its apply waits for.
    steps: list[Step] = struct_field(list[Step], default=list)
    mismatches: list[Finding] = struct_field(list[Finding], default=list)  # Where the prediction turned out wrong.
    findings: list[Finding] = struct_field(list[Finding], default=list)
    changes: list[Change] = struct_field(list[Change], default=list)
    access: list[AccessChange] = struct_field(list[AccessChange], default=list)
    placements: PlacementCheck = struct_field(PlacementCheck, default=PlacementCheck)  # Of last week's applications.
    changed_queues: list[str] = struct_field(list[str], default=list)  # Those with a setting that it changes.
    digest = models.TextField(editable=False)  # Follows `config` when the version is saved.
    config = models.TextField(blank=True)

    objects = ConfigVersionQuerySet.as_manager()

    LARGE_FIELDS = ("config", "changes", "findings", "mismatches", "steps", "access", "placements")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "number"], name="one_version_per_number")]
        indexes = [
            models.Index(fields=["cluster"], condition=~models.Q(restart_edits="[]"), name="version_stopped_queues"),
            models.Index(fields=["cluster", "digest"], name="version_digest"),
        ]

    def __str__(self) -> str:
        return f"{'draft' if self.is_open else 'version'} {self.number}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.digest = digest_of(self.config)
        super().save(*args, **kwargs)

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        vars(self).pop("base", None)  # The draft may have been carried onto another version.
        super().refresh_from_db(*args, **kwargs)

    @cached_property
    def base(self) -> "ConfigVersion | None":
        versions = self.cluster.versions.defer("changes")  # They are slow to decode, and nothing shows a base's.
        return versions.filter(number=self.base_number).first() if self.base_number else None

    @property
    def base_config(self) -> str | None:
        """The text of the version that this one was drafted from. None if there is none, or if it was erased."""
        return self.base.config if self.base and not self.base.is_erased else None

    @property
    def settings(self) -> list[SettingChange]:
        """Every setting in which it differs from its base."""
        if self.is_erased or self.base_config is None:
            return []
        return changed_settings(self.cluster.scheduler, self.base_config, self.config)

    @property
    def editors(self) -> list[str]:
        """The names of all who have written to the text, in the order in which they first did."""
        names = [event.user for event in self.events.all() if event.action in Event.EDITS]
        return [name for name in dict.fromkeys([self.author, *names]) if name]

    @property
    def description(self) -> str:
        """Its note, or else the summary of what it changes."""
        return self.note or self.summary

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN

    @property
    def needs_approval(self) -> bool:
        return self.cluster.require_approval and not self.approved_by

    @property
    def base_has_moved(self) -> bool:
        """Whether this is a draft of a version that is no longer in force."""
        return self.is_open and self.base_number != self.cluster.version_number


class EarlierTextManager(models.Manager["EarlierText"]):
    def keep(self, config: str) -> str:
        """Stores a text, or renews it if it is stored already. Returns its digest."""
        text, _ = self.update_or_create(
            digest=digest_of(config), defaults={"config": config, "kept_at": timezone.now()}
        )
        return text.digest

    def expired(self) -> "models.QuerySet[EarlierText]":
        return self.filter(kept_at__lt=timezone.now() - EarlierText.KEPT_FOR)


class EarlierText(models.Model):
    """A text that a draft once had, or that waits for a conflict to be settled. Open pages refer to it by digest."""

    KEPT_FOR = timedelta(days=7)

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="earlier_texts")
    digest = models.TextField()
    kept_at = models.DateTimeField(default=timezone.now)
    config = models.TextField()

    objects = EarlierTextManager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "digest"], name="one_text_per_digest")]

    def __str__(self) -> str:
        return self.digest
