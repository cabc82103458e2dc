"""Gathers the changes that are in force for now, that come next, that were skipped, or that wait for an approval."""

from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone

from scheduler_ui.clusters import activity
from scheduler_ui.clusters.changes.fates import Fate, fates_of_runs
from scheduler_ui.clusters.models import Cluster, ConfigVersion, Event, TimedChange

SKIPS_SHOWN_FOR = timedelta(days=3)  # Long enough to be seen after a weekend.
MAX_ROWS = 10


class Agenda(NamedTuple):
    skips: list[Event]
    timed_changes: list[tuple[TimedChange, Fate]]
    awaiting_approval: list[ConfigVersion]


def build_agenda(cluster: Cluster) -> Agenda:
    since = timezone.now() - SKIPS_SHOWN_FOR
    skips = list(activity.newest_first(cluster).filter(action=Event.Action.SKIP, at__gt=since)[:MAX_ROWS])
    activity.with_subjects(cluster, skips)
    large_fields = [f"{side}__{name}" for side in ("version", "in_force") for name in ConfigVersion.LARGE_FIELDS]
    timed_changes = cluster.timed_changes.select_related("version", "in_force").defer(*large_fields).order_by("due_at")
    asked = cluster.versions.open().filter(awaits_approval=True).defer(*ConfigVersion.LARGE_FIELDS).order_by("number")
    fates = fates_of_runs(cluster)
    return Agenda(
        skips=skips,
        timed_changes=[(change, fates[change.pk]) for change in timed_changes[:MAX_ROWS]],
        awaiting_approval=list(asked[:MAX_ROWS]) if cluster.require_approval else [],
    )
