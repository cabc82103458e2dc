"""Queues, the templates for auto-created ones, and the history of their use and demand."""

from collections.abc import Set
from datetime import datetime
from typing import Any, get_args

from django.db import models
from msgspec import Struct

from scheduler_ui.clusters.models.cluster import Cluster
from scheduler_ui.clusters.models.fields import struct_field
from scheduler_ui.schedulers.live import Limit
from scheduler_ui.schedulers.model import Explanation, Share, TemplateKind
from scheduler_ui.schedulers.resources import Resources

MAX_PATHS_IN_QUERY = 900


def lineage(path: str) -> list[str]:
    """Returns the paths from root down to this one: `root`, `root.a`, `root.a.b`."""
    names = path.split(".")
    return [".".join(names[: depth + 1]) for depth in range(len(names))]


def name_below(parent_path: str, path: str) -> str:
    """Returns a queue's own name. It may hold a dot, since Hadoop 3.3 names a queue after a user such as `john.doe`."""
    return path.removeprefix(f"{parent_path}.")


class Waits(Struct):
    """The applications that wait in or below a queue, in one partition."""

    count: int = 0
    since: datetime | None = None  # When the longest wait began.
    reason: str = ""  # The main one.


class FixProgress(Struct):
    """How far the search for the fixes of a leaf's applications has come."""

    inputs: str = ""  # A digest of all that the fixes follow from, apart from root's figures.
    root_inputs: str = ""  # A digest of those.
    begun_at: float = 0  # In seconds since the epoch.
    place: int = 0  # The index in the line of the application that is next.
    left: int = 0  # How many applications are still to do.


class Load(Struct, omit_defaults=True):
    """What a queue used and had pending, and how many applications waited in it, at one time or on average."""

    used: dict[str, float] = {}
    pending: dict[str, float] = {}
    waiting: float = 0


class LoadChange(Struct):
    at: datetime
    load: Load


class QueueQuerySet(models.QuerySet["Queue"]):
    def present(self) -> "QueueQuerySet":
        return self.filter(removed_at=None)

    def stopped(self) -> "QueueQuerySet":
        return self.present().filter(state__in=["stopped", "draining"])

    def values_at(self, paths: Set[str], *columns: str) -> list[tuple[Any, ...]]:
        """Returns the path and these columns of each queue that has one of the paths."""
        rows = self.values_list("path", *columns)
        if len(paths) <= MAX_PATHS_IN_QUERY:
            return list(rows.filter(path__in=paths))
        return [row for row in rows if row[0] in paths]


class Queue(models.Model):
    """A queue, as computed from the config or reported by the scheduler. To change one, edit the config."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="queues")
    path = models.TextField()
    parent_path = models.TextField(blank=True)
    position = models.IntegerField(default=0)  # Among its siblings.
    type = models.TextField()
    mode = models.TextField()
    creation_method = models.TextField()
    auto_creation = models.TextField()
    state = models.TextField()
    removed_at = models.DateTimeField(null=True, blank=True)
    # These four cover the whole subtree, and running applications with unmet requests.
    waits: dict[str, Waits] = struct_field(dict[str, Waits], default=dict)  # By partition. The others span them all.
    waiting_count = models.IntegerField(default=0)
    waiting_since = models.DateTimeField(null=True, blank=True)
    waiting_reason = models.TextField(blank=True)
    fix_progress: FixProgress | None = struct_field(FixProgress, null=True)
    max_applications = models.BigIntegerField(null=True, blank=True)
    max_applications_per_user = models.BigIntegerField(null=True, blank=True)
    user_limit_factor = models.FloatField(null=True, blank=True)
    max_am_share = models.FloatField(null=True, blank=True)
    partitions: dict[str, Share] = struct_field(dict[str, Share], default=dict)
    properties: dict[str, str] = struct_field(dict[str, str], default=dict)
    templates: dict[TemplateKind, dict[str, str]] = struct_field(dict[TemplateKind, dict[str, str]], default=dict)
    limits: list[Limit] = struct_field(list[Limit], default=list)
    explanation: Explanation | None = struct_field(Explanation, null=True)  # Needs the config.

    objects = QueueQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "path"], name="one_queue_per_path")]
        indexes = [models.Index(fields=["cluster", "parent_path", "position"], name="queue_children")]

    def __str__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        return name_below(self.parent_path, self.path)


class QueueTemplate(models.Model):
    """The settings that auto-created queues get under a parent or a wildcard path, as computed from the config."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="templates")
    path = models.TextField()
    kind = models.TextField(choices=[(kind, kind) for kind in get_args(TemplateKind)])
    properties: dict[str, str] = struct_field(dict[str, str], default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "path", "kind"], name="one_template_per_kind")]

    def __str__(self) -> str:
        return f"{self.kind} template of {self.path}"


class UsageSample(models.Model):
    """A queue's peak and mean figures over a stretch of time. Time in which we saw nothing has no sample."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="samples", db_index=False)
    partition = models.TextField(blank=True)
    start = models.DateTimeField()
    end = models.DateTimeField(null=True)  # None while it still holds.
    thinned_to = models.IntegerField(default=0)  # Seconds.
    waiting = models.IntegerField(default=0)
    used: Resources = struct_field(Resources, default=dict)
    pending: Resources = struct_field(Resources, default=dict)
    guaranteed: Resources = struct_field(Resources, default=dict)
    maximum: Resources = struct_field(Resources, default=dict)
    mean: Load | None = struct_field(Load, null=True)  # Weighted by time. None if only the peaks were recorded.
    # If the load changed within the sample, `mean` covers the time up to this change, whose load held from then on.
    last_change: LoadChange | None = struct_field(LoadChange, null=True)

    class Meta:
        indexes = [models.Index(fields=["queue", "end"], name="sample_by_end")]

    def __str__(self) -> str:
        return f"{self.queue} from {self.start}"


class DemandDay(models.Model):
    """Every queue's hourly demand and guarantee of one resource, in one partition and one day in UTC."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="demand_days", db_index=False)
    partition = models.TextField(blank=True)
    resource = models.TextField()
    start = models.DateTimeField()
    recorded_until = models.DateTimeField()
    packed = models.BinaryField()  # See usage/demand.py.

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["cluster", "partition", "resource", "start"], name="one_demand_per_day")
        ]

    def __str__(self) -> str:
        return f"Demand for {self.resource} from {self.start}"
