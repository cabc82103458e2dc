"""Mirrors a live cluster. The scheduler is asked first; all that changed is then written in one transaction."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.db import OperationalError
from django.db.models import Q
from django.utils import timezone

from scheduler_ui.clusters.changes import applying, drafts
from scheduler_ui.clusters.leases import LeaseLost, holding_lease, leased
from scheduler_ui.clusters.models import Cluster, UsageSample
from scheduler_ui.clusters.models.application import UNFINISHED
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.clusters.sync.store import store_poll
from scheduler_ui.clusters.usage import samples
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.model import Finding

logger = logging.getLogger(__name__)

PAUSE_PER_SCHEDULER_SECOND = 10  # Keeps us under a tenth of the scheduler's time.
PAUSE_WHILE_APPLYING = 1
USUAL_PAUSE_AFTER_FAILURE = 30  # Or the cluster's interval, if that is shorter.
TIDY_EVERY = timedelta(hours=1)
UNREADABLE_CONFIG = Finding(
    "error", "We cannot read the config that the scheduler runs, so explanations and previews may be out of date."
)


def sync_now(cluster: Cluster) -> None:
    """One full sync, after any that is under way. Raises if the scheduler could not be read."""
    while True:
        with leased(Cluster.objects.filter(pk=cluster.pk)) as ours:
            if ours:
                ours.sync_memo = {}
                sync(ours)
        cluster.refresh_from_db()
        if ours:
            break
        time.sleep(0.1)
    if cluster.sync_error:
        raise live.SchedulerUnreachable(cluster.sync_error)


def sync(cluster: Cluster) -> None:
    """Needs the cluster's lease. Safe to repeat; a failure is recorded, and empties nothing."""
    started = timezone.now()
    try:
        _poll_and_store(cluster)
        if timezone.now() - cluster.tidied_at > TIDY_EVERY:
            tidy(cluster, timezone.now())
    except (LeaseLost, Cluster.DoesNotExist):
        raise
    except live.SchedulerError as error:
        if str(error) != cluster.sync_error:
            logger.warning("Cannot sync %s: %s", cluster, error)
        _record_failure(cluster, started, str(error))
    except Exception as error:
        logger.exception("Cannot sync %s", cluster)
        # The error's own text could quote a credential, and the memo could be its cause.
        message = f"Scheduler UI met an unexpected {type(error).__name__}. See its log."
        _record_failure(cluster, started, message, sync_memo={})


def _record_failure(cluster: Cluster, started: datetime, message: str, **fields: Any) -> None:
    """Slow failures cost the scheduler too, so the longer they go on, the more they stretch the pause."""
    now = timezone.now()
    usual = timedelta(seconds=min(cluster.sync_seconds, USUAL_PAUSE_AFTER_FAILURE))
    failing_for = started - cluster.synced_at if cluster.synced_at else timedelta.max
    pause = max(usual, min(PAUSE_PER_SCHEDULER_SECOND * (now - started), failing_for / 2))
    with holding_lease(cluster):
        cluster.update(sync_error=message.replace("\0", ""), sync_due_at=now + pause, **fields)


def _poll_and_store(cluster: Cluster) -> None:
    memo = cluster.sync_memo
    listed = cluster.applications.filter(listed=True).values_list("key", "fingerprint", "phase", "finished_at")
    known = {key: live.Known(fingerprint, phase not in UNFINISHED, end) for key, fingerprint, phase, end in listed}
    with cluster.connect() as client:
        applied = applying.take_step(cluster, client)
        poll = client.poll({} if applied else memo, known)
    with holding_lease(cluster):
        store_poll(cluster, poll, known)
        if applied:
            applying.verify(cluster, applied)
        elif poll.config is not None and not applying.in_progress(cluster):
            with _surviving_the_config(cluster):
                drafts.record_running(cluster, poll.config)
        _schedule_next(cluster, poll)
    if cluster.is_recomputing:
        with _surviving_the_config(cluster):
            recompute(cluster)


@contextmanager
def _surviving_the_config(cluster: Cluster) -> Iterator[None]:
    """The mirror needs no config, so one that defeats our engine becomes a finding and not a failed sync."""
    try:
        yield
    except OperationalError:
        raise  # The database is at fault, and the work stays due.
    except Exception:
        cluster.refresh_from_db()
        if cluster.is_recomputing or cluster.findings != [UNREADABLE_CONFIG]:
            logger.exception("Cannot read the config of %s", cluster)
            cluster.record_change(computed_inputs=cluster.inputs, findings=[UNREADABLE_CONFIG])


def _schedule_next(cluster: Cluster, poll: live.Poll) -> None:
    """Only lasting slowness stretches the pause: one slow poll may be a full look or a garbage collection."""
    usual = PAUSE_WHILE_APPLYING if applying.in_progress(cluster) else cluster.sync_seconds
    seconds = min(poll.scheduler_seconds, cluster.sync_memo.get("scheduler_seconds", 0))
    pause = max(usual, PAUSE_PER_SCHEDULER_SECOND * seconds)
    now, memo = timezone.now(), poll.memo | {"scheduler_seconds": poll.scheduler_seconds}
    cluster.update(
        synced_at=now, sync_error="", sync_memo=memo, sync_pause=pause, sync_due_at=now + timedelta(seconds=pause)
    )


def tidy(cluster: Cluster, now: datetime) -> None:
    """Thins the history, and forgets what the scheduler dropped over `keep_days` ago."""
    samples.thin(cluster, now)
    cutoff = now - timedelta(days=cluster.keep_days)
    UsageSample.objects.filter(queue__in=cluster.queues.all(), end__lt=cutoff).delete()
    cluster.applications.filter(Q(submitted_at__lt=cutoff) & Q(dropped_at__lt=cutoff)).delete()
    cluster.queues.filter(removed_at__lt=cutoff).delete()
    cluster.record_change(tidied_at=now)
