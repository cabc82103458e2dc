"""Decides when each live cluster is synced next, and says what holds up a sync that is late."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from scheduler_ui.clusters.leases import CLOCK_SKEW
from scheduler_ui.clusters.models import Cluster, TimedChange
from scheduler_ui.clusters.usage.status import LONG_WAIT
from scheduler_ui.schedulers.live import Poll

PAUSE_PER_SCHEDULER_SECOND = 10  # Keeps us under a tenth of the scheduler's time.
FIXED_REVISION = "fixed_revision"  # The key in `poll_state` of the last revision at which no fix was outdated.
PAUSE_WHILE_APPLYING = 1
USUAL_PAUSE_AFTER_FAILURE = 30  # Or the cluster's interval, if that is shorter.
LATE_AFTER = timedelta(seconds=3)


def due_for_sync() -> QuerySet[Cluster]:
    """Returns the clusters whose next sync is due, or at which a timed change has become due since the last."""
    now = timezone.now()
    clock_was_set_back = Q(sync_scheduled_at__gt=now + CLOCK_SKEW)
    newly_due = TimedChange.objects.filter(due_at__lte=now, due_at__gt=F("cluster__sync_scheduled_at"))
    has_timed_change = Q(pk__in=newly_due.values("cluster"))
    return Cluster.objects.live().filter(Q(sync_due_at__lte=now) | clock_was_set_back | has_timed_change)


@contextmanager
def asking_scheduler(cluster: Cluster) -> Iterator[None]:
    """Records, for the length of the block, that a sync waits for the scheduler's answers."""
    cluster.update(asking_since=timezone.now())
    try:
        yield
    finally:
        Cluster.objects.filter(pk=cluster.pk, lease=cluster.lease).update(asking_since=None)


def describe_delay(cluster: Cluster) -> str:
    """Returns a sentence that says what holds up the cluster's sync, or "" if that is not late."""
    now = timezone.now()
    is_held_by_worker = cluster.leased_until > now
    if is_held_by_worker and cluster.asking_since:
        if now - cluster.asking_since < LATE_AFTER:
            return ""
        return f"A sync has been waiting for the scheduler's answer since {_format_time(cluster.asking_since)}."
    if not cluster.is_live or now - cluster.sync_due_at < LATE_AFTER:
        return ""
    if is_held_by_worker:
        return "A worker is storing this cluster's data."
    due_at = _format_time(cluster.sync_due_at)
    return f"No worker has started the sync that was due at {due_at}. Check that the background workers are running."


def _format_time(time: datetime) -> str:
    return f"{timezone.localtime(time):%d %b %H:%M:%S %Z}"


def record_poll(cluster: Cluster, poll: Poll, now: datetime, apply_error: str) -> None:
    """Records a good poll, and schedules the next. `apply_error` says why a step of an apply failed, if one did."""
    is_applying = cluster.versions.being_applied() and not apply_error
    usual_pause = PAUSE_WHILE_APPLYING if is_applying else cluster.sync_seconds
    # Only two slow polls in a row lengthen the pause: one alone may be a full listing or a garbage collection.
    scheduler_seconds = min(poll.scheduler_seconds, cluster.poll_state.get("scheduler_seconds", 0))
    pause = max(usual_pause, PAUSE_PER_SCHEDULER_SECOND * scheduler_seconds)
    if _has_wait_become_long(cluster, now):
        cluster.record_change()  # A queue's status may have changed, though no row has.
    own_state = {"scheduler_seconds": poll.scheduler_seconds, FIXED_REVISION: cluster.poll_state.get(FIXED_REVISION)}
    cluster.update(
        synced_at=now,
        sync_error=apply_error.replace("\0", ""),
        poll_state=poll.state | own_state,
        sync_pause=pause,
        sync_scheduled_at=now,
        sync_due_at=now + timedelta(seconds=pause),
    )


def _has_wait_become_long(cluster: Cluster, now: datetime) -> bool:
    """Returns whether any application's wait has reached `LONG_WAIT` since the last sync."""
    last_sync = cluster.synced_at or now
    waiting = cluster.applications.filter(waiting_since__isnull=False)
    return waiting.filter(waiting_since__range=(last_sync - LONG_WAIT, now - LONG_WAIT)).exists()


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
