"""Finds the applications that waited for a reason in a period."""

from datetime import datetime

from django.db.models import Q

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.application import STILL_WAITS
from scheduler_ui.clusters.narrowing import Applications, filter_few_or_many
from scheduler_ui.schedulers.record import Record, to_seconds


def those_that_waited(
    applications: Applications, cluster: Cluster, reason: str | None, after: datetime | None, before: datetime | None
) -> Applications:
    """Returns the applications with a wait that has this reason and reaches into this period. Each part is optional.

    An index settles it for those whose waits all lie inside the period. Only the few at its edges have records read.
    """
    start = to_seconds(after) if after else 0
    end = to_seconds(before) if before else STILL_WAITS
    matches = Q(waited_until__gt=start)
    if reason:
        matches &= Q(wait_reasons__contains=f" {reason} ")
    at_an_edge = Q(pk__in=[])
    if after:
        at_an_edge |= Q(submitted_at__lt=after)
    if before:
        applications = applications.filter(submitted_at__lt=before)  # Reading in order then starts at that time.
        matches &= Q(submitted_at__lt=before)
        at_an_edge |= Q(waited_until__gt=end)
    unsure = cluster.applications.filter(pk__in=cluster.applications.filter(matches, at_an_edge))
    records = unsure.values_list("pk", "record")
    outside = [pk for pk, record in records if not _has_waited(record, reason, start, end)]
    return filter_few_or_many(applications, cluster, matches).exclude(pk__in=outside)


def _has_waited(record: Record | None, reason: str | None, start: int, end: int) -> bool:
    waits = record.extended_to(STILL_WAITS).waits if record else []
    return any(wait.start < end and start < wait.end for wait in waits if not reason or wait.reason == reason)
