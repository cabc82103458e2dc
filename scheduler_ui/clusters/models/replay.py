"""A replay of a cluster's period that an operator has asked for, and its result."""

from datetime import timedelta

from django.db import models
from django.utils import timezone
from msgspec import Struct
from msgspec.structs import replace

from scheduler_ui.clusters.models.cluster import Cluster, Visitor
from scheduler_ui.clusters.models.fields import struct_field
from scheduler_ui.clusters.models.version import ConfigVersion
from scheduler_ui.schedulers.replay.results import Comparison, WhatIf
from scheduler_ui.schedulers.tuning.results import Options, Tuning


class ApplicationLink(Struct):
    """What finds the page of an application that a result names."""

    application_id: str
    run: int | None  # As in `Application.run`.


class ReplayQuerySet(models.QuerySet["Replay"]):
    def visible_to(self, user: Visitor) -> "ReplayQuerySet":
        """Leaves out the replays of records that the user may not see, since a result names their jobs and queues."""
        return self.filter(source__in=Cluster.objects.visible_to(user))

    def unfinished(self) -> "ReplayQuerySet":
        return self.filter(status__in=Replay.UNFINISHED)

    def held_as(self, replay: "Replay") -> "ReplayQuerySet":
        """Matches a replay's row for as long as it is unfinished, and has the lease with which it was loaded."""
        return self.unfinished().filter(pk=replay.pk, lease=replay.lease)

    def expired(self) -> "ReplayQuerySet":
        return self.filter(created_at__lt=timezone.now() - Replay.KEPT_FOR)

    def of_version(self, version: ConfigVersion) -> "ReplayQuerySet":
        return self.filter(models.Q(version=version) | models.Q(base=version))


class Replay(models.Model):
    """Compares how a period's applications fare under `base`, which was in force, and under another config."""

    class Kind(models.TextChoices):
        COMPARE = "compare", "Replay"
        SPARE_NODES = "spare_nodes", "Spare nodes"
        SUGGEST = "suggest", "Suggested changes"

    class Status(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    UNFINISHED = (Status.WAITING, Status.RUNNING)
    KEPT_FOR = timedelta(days=30)

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="replays")
    kind = models.TextField(choices=Kind)
    author = models.TextField()  # A name, which outlasts its user.
    created_at = models.DateTimeField(default=timezone.now)
    source = models.ForeignKey(Cluster, models.CASCADE, related_name="+")  # Whose applications it plays.
    start = models.DateTimeField()
    end = models.DateTimeField()
    base = models.ForeignKey(ConfigVersion, models.CASCADE, related_name="+")  # A version of `source`.
    # A draft, or the one in force. A search passes to the draft that is opened from its suggestions.
    version = models.ForeignKey(ConfigVersion, models.CASCADE, related_name="replays")
    digest = models.TextField()  # Of the text that `version` had when the replay was asked for.
    what_if: WhatIf = struct_field(WhatIf, default=WhatIf)
    options: Options | None = struct_field(Options, null=True)  # Of a search for changes.

    status = models.TextField(choices=Status, default=Status.WAITING)
    percent_done = models.IntegerField(default=0)
    attempts = models.IntegerField(default=0)
    lease = models.UUIDField(null=True, blank=True)
    leased_until = models.DateTimeField(default=timezone.now)

    headline = models.TextField(blank=True)  # The result's first line, or why there is no result.
    notes: list[str] = struct_field(list[str], default=list)  # On the record that it played.
    # By the ids in `comparison`.
    application_links: dict[str, ApplicationLink] = struct_field(dict[str, ApplicationLink], default=dict)
    comparison: Comparison | None = struct_field(Comparison, null=True)
    tuning: Tuning | None = struct_field(Tuning, null=True)

    objects = ReplayQuerySet.as_manager()

    LARGE_FIELDS = ("notes", "application_links", "comparison", "tuning")

    def __str__(self) -> str:
        return f"replay {self.pk}"

    @property
    def is_unfinished(self) -> bool:
        return self.status in self.UNFINISHED

    @property
    def version_name(self) -> str:
        if self.version.status == ConfigVersion.Status.DISCARDED:
            return f"discarded draft {self.version.number}"
        return str(self.version)

    @property
    def sized_what_if(self) -> WhatIf:
        """The what-if to replay. A planned cluster gets as many of the source's nodes as make up its own memory."""
        own_memory = _total_memory(self.cluster)
        source_memory = _total_memory(self.source)
        if self.cluster == self.source or not (own_memory and source_memory):
            return self.what_if
        return replace(self.what_if, nodes_percent=self.what_if.nodes_percent * own_memory / source_memory)

    @property
    def has_poor_fit(self) -> bool:
        return bool(self.comparison and self.comparison.fit and self.comparison.fit.is_poor)

    @property
    def is_base_in_force(self) -> bool:
        return self.source.version_id == self.base_id

    @property
    def has_draft_changed(self) -> bool:
        return self.digest != self.version.digest

    @property
    def has_base_moved(self) -> bool:
        """Whether another version has come into force since, and it is not the one that was replayed."""
        return self.source.version_id not in (self.base_id, self.version_id)


def _total_memory(cluster: Cluster) -> int:
    return sum(size.get(cluster.scheduler.memory, 0) for size in cluster.resources.values())
