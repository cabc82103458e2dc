"""A change that is still to be applied or reverted at a set time."""

from datetime import datetime, timedelta

from django.db import models
from django.db.models import F, Q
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

    def with_runs(self) -> "TimedChangeQuerySet":
        """Returns those whose run has come into force and is to be reverted, the oldest run first."""
        return self.filter(in_force__applied_at__isnull=False).order_by("in_force__applied_at", "pk")

    def wake_waiting(self) -> None:
        """Makes those that wait for a later revert due, so that they check again whether they must."""
        now = timezone.now()
        waiting = [each.pk for each in self.filter(due_at__gt=now) if each.is_waiting]
        self.filter(pk__in=waiting).update(due_at=now)

    def overlapping(self, version: ConfigVersion) -> list["TimedChange"]:
        """Returns those whose run in force has changed a setting that this version changes too."""
        keys = {change.key for change in version.settings}
        running = self.exclude(in_force=version.pk).order_by("due_at")
        return [each for each in running if each.in_force and any(s.key in keys for s in each.in_force.settings)]

    def undo_apply(self, version: ConfigVersion) -> None:
        """Notes that the apply under way has ended without effect: a run is not to be reverted, or still is."""
        self.filter(in_force=version, version=version).delete()
        self.filter(in_force=version).update(in_force=None)
        self.exclude(reverting=None).update(in_force=F("reverting"), reverting=None)

    def needing_text_of(self, version: ConfigVersion) -> "TimedChangeQuerySet":
        """Returns those whose next run or revert is worked out from this version's text."""
        needs_text = Q(version__base_number=version.number)
        for run in ("in_force", "reverting"):
            needs_text |= Q(**{run: version}) | Q(**{f"{run}__base_number": version.number})
        return self.filter(needs_text)


class TimedChange(models.Model):
    """The change that a version makes to its base, and when it is in force. The row goes once nothing is left to do.

    A single run applies `version` itself. Each run of a timetable is a new version, and `version` stays scheduled.
    """

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="timed_changes")
    version = models.OneToOneField(ConfigVersion, models.CASCADE, related_name="timed_change")
    author = models.TextField()
    timing: Timing = struct_field(Timing)
    due_at = models.DateTimeField()  # The next start or end of a window, unless it `is_waiting`.
    # The run that is to be reverted.
    in_force = models.OneToOneField(ConfigVersion, models.CASCADE, null=True, blank=True, related_name="+")
    # The run whose revert is being applied. If that fails, it is `in_force` again.
    reverting = models.OneToOneField(ConfigVersion, models.CASCADE, null=True, blank=True, related_name="+")

    objects = TimedChangeQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.version}: {self.timing}"

    def forget_run(self) -> None:
        """Notes that there is nothing to revert. A timetable goes on with its next window."""
        if self.timing.repeat:
            self.in_force = None
            self.save()
        else:
            self.delete()

    @property
    def is_overdue(self) -> bool:
        return timezone.now() - self.due_at > LATE_AFTER

    @property
    def is_waiting(self) -> bool:
        """Whether it was put off until a later run ends, so that `due_at` is none of its own starts and ends."""
        return self.timing.next_boundary(self.due_at - timedelta(microseconds=1)) != self.due_at

    @property
    def is_in_window(self) -> bool:
        return self.timing.covers(self.due_at - timedelta(microseconds=1))

    @property
    def next_start(self) -> datetime:
        """When it is next applied. That is not `due_at` in a window whose start was skipped."""
        window = self.timing.window_from(self.due_at)
        return max(window.start, self.due_at) if window else self.due_at
