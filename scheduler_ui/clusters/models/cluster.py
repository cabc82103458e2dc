"""A cluster: where it is, who may use it, and how its background work stands."""

import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Any

from django.contrib.auth.models import AnonymousUser, Group, User
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Greatest
from django.dispatch import Signal
from django.utils import timezone

from scheduler_ui.clusters.models.encryption import decrypt, encrypt
from scheduler_ui.clusters.models.fields import struct_field
from scheduler_ui.schedulers import NAMES, get_scheduler
from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.live import Client, Credentials, KubernetesAccess
from scheduler_ui.schedulers.model import Finding
from scheduler_ui.schedulers.resources import Resources

MISSED_SYNCS_WHEN_STALE = 3

Visitor = User | AnonymousUser

inputs_changed = Signal()  # Sent when a cluster's queues need to be recomputed.


def _price_field(label: str, help_text: str) -> Any:
    return models.DecimalField(
        label,
        max_digits=15,
        decimal_places=6,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text=help_text,
    )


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

    def planned(self) -> "ClusterQuerySet":
        return self.filter(urls=[])

    def recomputing(self) -> "ClusterQuerySet":
        return self.exclude(inputs=F("computed_inputs"))


class ClusterManager(models.Manager["Cluster"]):
    """Hides the deleted clusters whose rows are still being removed in the background."""

    def get_queryset(self) -> models.QuerySet["Cluster"]:
        return super().get_queryset().filter(is_deleted=False)


class Cluster(models.Model):
    """A live cluster, which has addresses, or a planned one, which is only a config and a size."""

    name = models.CharField(
        max_length=63,
        unique=True,
        validators=[RegexValidator(r"\A[A-Za-z0-9][A-Za-z0-9_.-]*\Z", "A name has letters, digits, _ . and - only.")],
        error_messages={"unique": "There is already a cluster with this name."},
    )
    kind = models.CharField(max_length=20, choices=[(name, name) for name in NAMES])
    urls: list[str] = struct_field(list[str], default=list, verbose_name="addresses")
    encrypted_credentials: Credentials = struct_field(Credentials, default=Credentials)  # Use `credentials`.
    namespace = models.CharField(
        "Kubernetes namespace",
        max_length=63,
        blank=True,
        default="",
        validators=[RegexValidator(r"\A[a-z0-9]([a-z0-9-]*[a-z0-9])?\Z", "A namespace has a-z, 0-9 and - only.")],
        help_text="For a YuniKorn in the Kubernetes that this site has access to. Its ConfigMaps there are then used.",
    )
    kubeconfig = models.TextField(blank=True, default="", editable=False)  # In no form: it can name programs to run.
    viewers = models.ManyToManyField(Group, blank=True, related_name="+", help_text="May see this cluster.")
    operators = models.ManyToManyField(Group, blank=True, related_name="+", help_text="May also change it.")
    allow_apply = models.BooleanField(
        "allow changes", default=False, help_text="Operators may apply configs to it, and kill and move applications."
    )
    require_approval = models.BooleanField(
        default=False, help_text="An operator who has not edited a draft must approve it. Viewers may then make drafts."
    )
    anonymous_read = models.BooleanField(
        default=False, help_text="Anyone who can reach this site may read its /ws/v1 protocol, without signing in."
    )
    is_default = models.BooleanField(
        "default", default=False, help_text="Answers at /ws/v1. With no default, the oldest of its kind does."
    )
    is_example = models.BooleanField(default=False)
    is_deleted = models.BooleanField(default=False)
    sync_seconds = models.PositiveIntegerField(
        "seconds between syncs", default=10, validators=[MinValueValidator(1), MaxValueValidator(86_400)]
    )
    keep_days = models.PositiveIntegerField(
        "days of history", default=90, validators=[MinValueValidator(1), MaxValueValidator(36_500)]
    )
    keep_months = models.PositiveIntegerField(
        "months of usage totals",
        default=13,
        validators=[MinValueValidator(1), MaxValueValidator(120)],
        help_text="Usage reports reach back this many whole months, however long applications are kept.",
    )
    price_per_gib_hour = _price_field("price per GiB-hour", "For holding 1 GiB of memory for an hour.")
    price_per_core_hour = _price_field("price per core-hour", "For holding one core for an hour.")
    price_per_gpu_hour = _price_field("price per GPU-hour", "For holding one GPU for an hour.")
    currency = models.CharField(max_length=10, blank=True, default="", help_text="Shown beside costs, such as USD.")

    version = models.ForeignKey("ConfigVersion", models.SET_NULL, null=True, blank=True, related_name="+")
    resources: dict[str, Resources] = struct_field(dict[str, Resources], default=dict)
    site: dict[str, str] = struct_field(dict[str, str], default=dict)
    ignored_codes: list[str] = struct_field(list[str], default=list)  # The warnings that are not shown.
    findings: list[Finding] = struct_field(list[Finding], default=list)  # Of the config in force, drift included.

    # What a live scheduler says of itself, as in `live.Identity`.
    release = models.TextField(blank=True)
    writable = models.BooleanField(default=False)
    reveals_config = models.BooleanField(default=False)
    access_warning = models.TextField(blank=True)
    config_key = models.TextField(blank=True, default="")
    config_owner = models.TextField(blank=True, default="")

    revision = models.BigIntegerField(default=0)
    # Queues are due to be recomputed while these two counters differ.
    inputs = models.BigIntegerField(default=0)
    computed_inputs = models.BigIntegerField(default=0)

    synced_at = models.DateTimeField(null=True, blank=True)
    sync_error = models.TextField(blank=True)
    sync_pause = models.FloatField(default=0)  # Seconds: `sync_seconds`, or longer for a slow scheduler.
    sync_due_at = models.DateTimeField(default=timezone.now)
    sync_scheduled_at = models.DateTimeField(default=timezone.now)  # In the future if the clock was set back.
    asking_since = models.DateTimeField(null=True, blank=True)  # Set while a sync waits for the scheduler.
    poll_state: dict[str, Any] = struct_field(dict[str, Any], default=dict)  # What one poll leaves for the next.
    counted_at = models.DateTimeField(null=True, blank=True)  # The last sync that the usage totals hold.
    retention_due_at = models.DateTimeField(default=timezone.now)
    lease = models.UUIDField(null=True, blank=True)
    leased_until = models.DateTimeField(default=timezone.now)

    objects = ClusterManager.from_queryset(ClusterQuerySet)()
    including_deleted = ClusterQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    @property
    def scheduler(self) -> Scheduler:
        return get_scheduler(self.kind)

    @property
    def credentials(self) -> Credentials:
        """The credentials in plain text. Raises `CredentialsUnreadable` if the secret key has changed."""
        return decrypt(self.encrypted_credentials)

    @credentials.setter
    def credentials(self, credentials: Credentials) -> None:
        self.encrypted_credentials = encrypt(credentials)

    @property
    def version_number(self) -> int | None:
        """The number of the version in force, read without loading its config."""
        return self.versions.filter(pk=self.version_id or 0).values_list("number", flat=True).first()

    @property
    def is_live(self) -> bool:
        return bool(self.urls)

    @property
    def runs_applications(self) -> bool:
        """Whether applications start here. A planned cluster only places them, and an example pretends to run them."""
        return self.is_live or self.is_example

    @property
    def applies_on_save(self) -> bool:
        """Whether a config that is saved in the admin comes into force at once, and does not go into a draft."""
        return not (self.is_live or self.require_approval)

    @property
    def hides_config(self) -> bool:
        """Whether an operator has to tell us which config the scheduler runs."""
        return self.is_live and not self.reveals_config

    @property
    def is_recomputing(self) -> bool:
        return self.inputs != self.computed_inputs

    @property
    def data_age(self) -> timedelta | None:
        """The time since the last good sync. If the clock was set back, the size of that jump stands in for it."""
        return abs(timezone.now() - self.synced_at) if self.synced_at else None

    @property
    def stale_after(self) -> timedelta:
        return timedelta(seconds=MISSED_SYNCS_WHEN_STALE * max(self.sync_pause, self.sync_seconds, 2))

    @property
    def is_stale(self) -> bool:
        age = self.data_age
        return self.is_live and (age is None or age > self.stale_after)

    @property
    def has_prices(self) -> bool:
        prices = (self.price_per_gib_hour, self.price_per_core_hour, self.price_per_gpu_hour)
        return any(price is not None for price in prices)

    def totals_kept_from(self, now: datetime) -> int:
        """Returns the Unix time before which usage totals are deleted.

        That is a day before the first month that is kept, so that this month is whole in every time zone.
        """
        year, month = divmod(now.year * 12 + now.month - 1 - self.keep_months, 12)
        first_day = datetime(year, month + 1, 1, tzinfo=UTC)
        return int((first_day - timedelta(days=1)).timestamp())

    def is_visible_to(self, user: Visitor) -> bool:
        return user.is_superuser or Cluster.objects.visible_to(user).filter(pk=self.pk).exists()

    def is_operated_by(self, user: Visitor) -> bool:
        return user.is_superuser or Cluster.objects.operated_by(user).filter(pk=self.pk).exists()

    def takes_drafts_from(self, user: Visitor) -> bool:
        return self.is_visible_to(user) if self.require_approval else self.is_operated_by(user)

    def connect(self) -> closing[Client]:
        kubernetes = KubernetesAccess(self.namespace, self.kubeconfig) if self.namespace else None
        return closing(self.scheduler.connect(self.urls, self.credentials, kubernetes))

    def lock(self) -> None:
        """Reloads the row and locks it until the transaction ends. Every writer of a cluster's data calls it first."""
        self.refresh_from_db(from_queryset=Cluster.objects.select_for_update(no_key=True))

    def update(self, **fields: Any) -> None:
        """Writes only these fields. `save` writes them all, and so could undo a sync that ran meanwhile."""
        Cluster.objects.filter(pk=self.pk).update(**fields)
        self.refresh_from_db(fields=list(fields))

    def record_change(self, *, recompute: bool = False, **fields: Any) -> None:
        """Writes these fields and raises the revision, which invalidates every cached reply about the cluster."""
        # The revision follows the clock, so that restoring an old backup does not reuse one.
        revision = Greatest(F("revision") + 1, time.time_ns() // 1000)
        self.update(revision=revision, inputs=F("inputs") + int(recompute), **fields)
        if recompute:
            inputs_changed.send(Cluster, cluster_id=self.pk)
