"""An address that is told what happens on a cluster, and how far it has been told."""

from datetime import datetime

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from msgspec import Struct

from scheduler_ui.clusters.models.cluster import Cluster
from scheduler_ui.clusters.models.encryption import decrypt_secret, encrypt_secret
from scheduler_ui.clusters.models.fields import struct_field


class Episode(Struct):
    """One stretch of a trouble, such as the starving of one queue."""

    since: datetime
    is_told: bool = False
    calm_since: datetime | None = None  # Set while the trouble is gone, and may yet come back.


Episodes = dict[str, Episode]  # By subject, which is a queue's path, or "" for the cluster.


class Receiver(models.Model):
    """A Slack or Teams channel, a mailbox or a webhook that gets a cluster's notices."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="receivers", db_index=False)
    name = models.CharField(max_length=100, help_text="Stands for the address in lists and in the cluster's activity.")
    service = models.TextField()
    encrypted_address = models.TextField()  # Use `address`.
    site_url = models.TextField()  # Where its admin saw this site. Links lead there unless SCHEDULER_UI_URL is set.
    starved_minutes = models.PositiveIntegerField(
        "minutes starved",
        default=10,
        validators=[MinValueValidator(1), MaxValueValidator(1440)],
        help_text="It is told of a queue that has been starved for this long.",
    )

    last_event_id = models.BigIntegerField(default=0)  # The cluster's events up to this one are dealt with.
    episodes: dict[str, Episodes] = struct_field(dict[str, Episodes], default=dict)  # By the name of their trouble.
    episodes_told_at = models.DateTimeField(null=True, blank=True)
    sent_at = models.DateTimeField("last notice", null=True, blank=True)
    failures = models.IntegerField(default=0)  # In a row.
    error = models.TextField(blank=True)
    due_at = models.DateTimeField(default=timezone.now)
    lease = models.UUIDField(null=True, blank=True)
    leased_until = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="one_receiver_per_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def address(self) -> str | None:
        """The address in plain text, or None if the secret key has changed."""
        return decrypt_secret(self.encrypted_address)

    @address.setter
    def address(self, address: str) -> None:
        self.encrypted_address = encrypt_secret(address)
