"""Deletes a cluster in two stages: it is hidden at once, and its rows are removed in the background."""

from django.db import transaction

from scheduler_ui.clusters.batches import delete_in_batches
from scheduler_ui.clusters.changes.errors import Conflict
from scheduler_ui.clusters.models import Cluster, UsageSample
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.permissions import require_admin
from scheduler_ui.schedulers.live import Credentials

DELETED_NAME_PREFIX = "deleted "  # No user can choose a name with a space.


@transaction.atomic
def delete(cluster: Cluster, user: Visitor) -> None:
    """Hides a cluster, forgets its credentials and receivers, and frees its name."""
    require_admin(cluster, user)
    cluster.lock()
    if version := cluster.versions.being_applied():
        raise Conflict(
            f"{cluster} is applying {version}, which may have stopped queues. Cancel that first. "
            "If the scheduler no longer answers, turn off “Allow changes” instead, which ends the apply."
        )
    cluster.receivers.all().delete()
    Cluster.objects.filter(pk=cluster.pk).update(
        is_deleted=True,
        name=f"{DELETED_NAME_PREFIX}{cluster.pk}",
        urls=[],
        encrypted_credentials=Credentials(),
    )


def purge(cluster: Cluster) -> None:
    """Removes the rows of a deleted cluster, a batch at a time. It is safe to repeat."""
    delete_in_batches(UsageSample.objects.filter(queue__in=cluster.queues.all()))
    for rows in (cluster.applications, cluster.events, cluster.queues, cluster.nodes, cluster.snapshots):
        delete_in_batches(rows.all())
    for totals in (cluster.usage_sums, cluster.usage_hours, cluster.seen_periods, cluster.demand_days):
        delete_in_batches(totals.all())
    delete_in_batches(cluster.earlier_texts.all())
    delete_in_batches(cluster.versions.all())
    cluster.delete()
