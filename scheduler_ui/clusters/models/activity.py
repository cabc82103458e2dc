"""The record of who did what on a cluster."""

from django.db import models
from django.utils import timezone

from scheduler_ui.clusters.models.cluster import Cluster


class Event(models.Model):
    """One thing that happened to a version, to an application or to the cluster itself."""

    class Action(models.TextChoices):
        CREATE = "create", "Drafted"
        EDIT = "edit", "Edited"
        REBASE = "rebase", "Carried onto a newer version"
        EXPORT = "export", "Exported"
        DISCARD = "discard", "Discarded"
        ASK = "ask", "Asked for approval"
        APPROVE = "approve", "Approved"
        SCHEDULE = "schedule", "Scheduled"
        UNSCHEDULE = "unschedule", "Stopped the schedule"
        SKIP = "skip", "Skipped a timed change"
        APPLY = "apply", "Asked to apply"
        CANCEL = "cancel", "Asked to cancel"
        ROLL_BACK = "roll_back", "Rolled back"
        FAIL = "fail", "Failed"
        FINISH = "finish", "Came into force"
        RECORD = "record", "Recorded as running"
        FOUND = "found", "Found on the scheduler"
        ERASE = "erase", "Text erased"
        KILL = "kill", "Asked to kill"
        MOVE = "move", "Asked to move"
        SETTINGS = "settings", "Changed the settings"
        ACCESS = "access", "Changed access"

    EDITS = (Action.EDIT, Action.REBASE)

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="events", db_index=False)
    at = models.DateTimeField(default=timezone.now)
    user = models.TextField(blank=True)  # A name, which outlasts its user. Empty for background work.
    action = models.TextField(choices=Action)
    version = models.ForeignKey("ConfigVersion", models.CASCADE, null=True, blank=True, related_name="events")
    application_id = models.TextField(blank=True, default="")
    detail = models.TextField(blank=True, default="")

    class Meta:
        ordering = ["pk"]
        indexes = [
            models.Index(fields=["cluster", "at"], name="event_by_time"),
            models.Index(fields=["cluster", "action", "at"], name="event_by_action"),
        ]

    def __str__(self) -> str:
        return f"{self.action} {self.subject}"

    @property
    def version_number(self) -> int | None:
        return self.version.number if self.version else None

    @property
    def description(self) -> str:
        """Its own detail, or else what its version is about."""
        return self.detail or (self.version.description if self.version else "")

    @property
    def subject(self) -> str:
        """What it happened to: `version 18`, an application's id, or the cluster's name."""
        if self.version:
            return f"version {self.version.number}"
        return self.application_id or self.cluster.name
