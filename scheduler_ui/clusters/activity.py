"""Records who did what on a cluster."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from scheduler_ui.clusters.models import Cluster, Event
from scheduler_ui.clusters.models.cluster import Visitor


@transaction.atomic
def record(cluster: Cluster, action: Event.Action, user: Visitor, detail: str = "", **subject: Any) -> Event:
    """Stores an event. `subject` is its `version` or its `application_id`, unless it is about the cluster itself."""
    cluster.record_change()  # First, as it locks the cluster. So the ids of its events rise in the order of commits.
    detail = detail.replace("\0", "")  # It may quote the scheduler, and PostgreSQL stores no NUL.
    return cluster.events.create(action=action, user=user.get_username(), detail=detail, **subject)


def newest_first(cluster: Cluster) -> QuerySet[Event]:
    return cluster.events.order_by("-at", "-pk")


def with_subjects(cluster: Cluster, events: Sequence[Event]) -> Sequence[Event]:
    """Gives each event its version, all in one query and without their large columns."""
    versions = cluster.versions.only("cluster", "number", "note", "summary").in_bulk(
        {event.version_id for event in events}
    )
    for event in events:
        event.cluster = cluster
        event.version = versions.get(event.version_id)
    return events
