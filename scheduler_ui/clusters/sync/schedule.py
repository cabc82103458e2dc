"""Decides when each live cluster is synced next."""

from datetime import datetime, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from scheduler_ui.clusters.leases import CLOCK_SKEW
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.live import Poll

PAUSE_PER_SCHEDULER_SECOND = 10  # Keeps us under a tenth of the scheduler's time.
PAUSE_WHILE_APPLYING = 1
USUAL_PAUSE_AFTER_FAILURE = 30  # Or the cluster's interval, if that is shorter.


def due_for_sync() -> QuerySet[Cluster]:
    """Returns the clusters whose next sync is due, or was scheduled before the clock was set back."""
    now = timezone.now()
    return Cluster.objects.live().filter(Q(sync_due_at__lte=now) | Q(sync_scheduled_at__gt=now + CLOCK_SKEW))


def record_poll(cluster: Cluster, poll: Poll, now: datetime, apply_error: str) -> None:
    """Records a good poll, and schedules the next. `apply_error` says why a step of an apply failed, if one did."""
    is_applying = cluster.versions.being_applied() and not apply_error
    usual_pause = PAUSE_WHILE_APPLYING if is_applying else cluster.sync_seconds
    # Only two slow polls in a row lengthen the pause: one alone may be a full listing or a garbage collection.
    scheduler_seconds = min(poll.scheduler_seconds, cluster.poll_state.get("scheduler_seconds", 0))
    pause = max(usual_pause, PAUSE_PER_SCHEDULER_SECOND * scheduler_seconds)
    cluster.update(
        synced_at=now,
        sync_error=apply_error.replace("\0", ""),
        poll_state=poll.state | {"scheduler_seconds": poll.scheduler_seconds},
        sync_pause=pause,
        sync_scheduled_at=now,
        sync_due_at=now + timedelta(seconds=pause),
    )


def record_failure(cluster: Cluster, seconds_spent: float, message: str) -> None:
    """Records a failed sync, and schedules the next.

    A slow failure costs the scheduler time too, so the pause grows while such failures go on.
    """
    now = timezone.now()
    usual_pause = min(cluster.sync_seconds, USUAL_PAUSE_AFTER_FAILURE)
    backoff = PAUSE_PER_SCHEDULER_SECOND * seconds_spent
    if cluster.data_age is not None:
        failing_for = cluster.data_age.total_seconds() - seconds_spent
        backoff = min(backoff, failing_for / 2)
    pause = timedelta(seconds=max(usual_pause, backoff))
    cluster.update(sync_error=message.replace("\0", ""), sync_scheduled_at=now, sync_due_at=now + pause)
