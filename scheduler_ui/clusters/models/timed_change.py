"""A change that is still to be applied or reverted at a set time."""

from datetime import datetime, timedelta

from django.db import models
from django.db.models import F
from django.utils import timezone

from scheduler_ui.clusters.models.cluster import Cluster
from scheduler_ui.clusters.models.fields import struct_field
from scheduler_ui.clusters.models.version import ConfigVersion
from scheduler_ui.clusters.timing import Timing

LATE_AFTER = timedelta(seconds=30)


class TimedChangeQuerySet(models.QuerySet["TimedChange"]):
    def due(self) -> "TimedChangeQuerySet":
        """Returns those that are due, in the order in which to take them: reverts first, and the newest of those."""
        due = self.filter(due_at__lte=timezone.now())
        return due.order_by(F("in_force__applied_at").desc(nulls_last=True), "due_at", "pk")

    def forget_run(self, version: ConfigVersion) -> None:
        """Notes that an apply has ended without effect, so that there is nothing to revert."""
        self.filter(in_force=version, version=version).delete()
        self.filter(in_force=version).update(in_force=None)


class TimedChange(models.Model):
    """The change that a version makes to its base, and when it is in force. The row goes once nothing is left to do.

    A single run applies `version` itself. Each run of a timetable is a new version, and `version` stays scheduled.
    """

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="timed_changes")
    version = models.OneToOneField(ConfigVersion, models.CASCADE, related_name="timed_change")
    author = models.TextField()
    timing: Timing = struct_field(Timing)
    due_at = models.DateTimeField()  # The next start or end of a window.
    # The run that is to be reverted.
    in_force = models.OneToOneField(ConfigVersion, models.CASCADE, null=True, blank=True, related_name="+")

    objects = TimedChangeQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.version}: {self.timing}"

    @property
    def is_overdue(self) -> bool:
        return timezone.now() - self.due_at > LATE_AFTER

    @property
    def is_in_window(self) -> bool:
        return self.timing.covers(self.due_at - timedelta(microseconds=1))

    @property
    def next_start(self) -> datetime:
        """When it is next applied. That is not `due_at` in a window whose start was skipped."""
        window = self.timing.window_from(self.due_at)
        return max(window.start, self.due_at) if window else self.due_at
