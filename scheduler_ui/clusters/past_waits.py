"""Finds the applications that waited for a reason in a period."""

from datetime import datetime

from django.db.models import Q, QuerySet

from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.application import STILL_WAITS
from scheduler_ui.schedulers.record import Record, to_seconds


def those_that_waited(
    cluster: Cluster, reason: str | None, after: datetime | None, before: datetime | None
) -> QuerySet[Application]:
    """Returns the applications with a wait that has this reason and reaches into this period. Each part is optional.

    An index settles it for those whose waits all lie inside the period. Only the few at its edges have records read.
    """
    start = to_seconds(after) if after else 0
    end = to_seconds(before) if before else STILL_WAITS
    found = cluster.applications.filter(waited_until__gt=start)
    if reason:
        found = found.filter(wait_reasons__contains=f" {reason} ")
    at_an_edge = Q(pk__in=[])
    if after:
        at_an_edge |= Q(submitted_at__lt=after)
    if before:
        found = found.filter(submitted_at__lt=before)
        at_an_edge |= Q(waited_until__gt=end)
    unsure = cluster.applications.filter(pk__in=found.filter(at_an_edge)).values_list("pk", "record")
    return found.exclude(pk__in=[pk for pk, record in unsure if not _has_waited(record, reason, start, end)])


def _has_waited(record: Record | None, reason: str | None, start: int, end: int) -> bool:
    waits = record.extended_to(STILL_WAITS).waits if record else []
    return any(wait.start < end and start < wait.end for wait in waits if not reason or wait.reason == reason)
