"""Syncs a live cluster: asks the scheduler first, then writes all that changed in one transaction."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import OperationalError
from django.utils import timezone

from scheduler_ui.clusters.advice.fixes import Fixer
from scheduler_ui.clusters.changes import applying, running_config, stopped_queues
from scheduler_ui.clusters.leases import LeaseLost, holding_lease, leased
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.sync import records, retention, schedule
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.clusters.sync.store import known_applications, store_poll
from scheduler_ui.clusters.usage import counting, coverage, demand
from scheduler_ui.runtime import database
from scheduler_ui.schedulers.live import LOG_CURSOR, SchedulerError, SchedulerUnreachable
from scheduler_ui.schedulers.model import Finding

logger = logging.getLogger(__name__)

# How long a sync may search for fixes. The next one goes on with the rest.
FIX_SECONDS = 2
FIX_SECONDS_ON_REQUEST = 20
MANY_APPLICATIONS = 1000
UNREADABLE_CONFIG = Finding(
    "error",
    "We cannot read the config that the scheduler runs, so explanations and previews may be out of date.",
    code="unreadable",
)


def sync_now(cluster: Cluster) -> None:
    """Waits for any sync that is under way, then does a full one. Raises if that fails."""
    while True:
        with leased(Cluster.objects.filter(pk=cluster.pk)) as ours:
            if ours:
                ours.poll_state = _state_for_full_read(ours.poll_state)
                sync(ours, is_requested=True)
        cluster.refresh_from_db()
        if ours:
            break
        time.sleep(0.1)
    if cluster.sync_error:
        raise SchedulerUnreachable(cluster.sync_error)


def sync(cluster: Cluster, is_requested: bool = False) -> None:
    """Syncs a cluster whose lease the caller holds. A failure is recorded, and the last good data stays."""
    started = time.monotonic()
    try:
        _poll_and_store(cluster, is_requested)
    except (LeaseLost, Cluster.DoesNotExist):
        raise
    except SchedulerError as error:
        if str(error) != cluster.sync_error:
            logger.warning("Cannot sync %s: %s", cluster, error)
        with holding_lease(cluster):
            schedule.record_failure(cluster, time.monotonic() - started, str(error))
        if records.awaiting_backfill(cluster).exists():  # That needs no scheduler.
            _count_usage(cluster, is_requested)
    except Exception as error:
        logger.exception("Cannot sync %s", cluster)
        # The error's own text could quote a credential.
        message = f"Scheduler UI met an unexpected {type(error).__name__}. See its log."
        with holding_lease(cluster):
            schedule.record_failure(cluster, time.monotonic() - started, message)
            cluster.update(poll_state={})  # It could be the cause.


def _state_for_full_read(state: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in state.items() if key == LOG_CURSOR}


def _poll_and_store(cluster: Cluster, is_requested: bool) -> None:
    poll_state = cluster.poll_state
    known = known_applications(cluster)
    was_applying = cluster.versions.being_applied() is not None
    applying.fail_if_forbidden(cluster)
    applied = None
    apply_error = ""
    with schedule.asking_scheduler(cluster), cluster.connect() as client:
        try:
            applied = applying.take_step(cluster, client)
        except SchedulerError as error:  # The mirror goes on, and the next sync tries the step again.
            apply_error = str(error)
        # A config that was found during an apply was not recorded, so it is read again however the apply ends.
        if applied or (was_applying and not cluster.versions.being_applied()):
            poll_state = _state_for_full_read(poll_state)
        poll = client.poll(poll_state, known)

    with holding_lease(cluster):
        store_poll(cluster, poll, known)
        if applied:
            applying.verify(cluster, applied)
        elif poll.config is not None and not cluster.versions.being_applied():
            with _config_errors_as_finding(cluster):
                running_config.record_config(cluster, poll.config, is_verbatim=poll.is_config_verbatim)
        stopped_queues.forget_restarted(cluster)
        now = timezone.now()
        retention.postpone_after_clock_jump(cluster, now)
        coverage.record_sync(cluster, now)
        schedule.record_poll(cluster, poll, now, apply_error)

    if len(poll.listed) >= max(MANY_APPLICATIONS, 2 * len(known)):
        database.analyze(Application)  # The planner would take the cluster for a tiny one, and read all its rows.
    if cluster.is_recomputing:
        with _config_errors_as_finding(cluster):
            recompute(cluster)
    _count_usage(cluster, is_requested)
    _update_fixes(cluster, FIX_SECONDS_ON_REQUEST if is_requested else FIX_SECONDS)
    if cluster.retention_due_at <= now:
        retention.delete_old_history(cluster, now)


def _count_usage(cluster: Cluster, is_requested: bool) -> None:
    with _errors_logged(cluster, "fill in the old records"):
        records.backfill(cluster)
    with _errors_logged(cluster, "count the usage"):
        counting.count_in_sync(cluster, is_requested)
    with _errors_logged(cluster, "record the demand"):
        demand.record_hours(cluster, cluster.synced_at or timezone.now())


def _update_fixes(cluster: Cluster, seconds: float) -> None:
    """Searches for the fixes that are due, unless nothing has changed since all were done."""
    revision = cluster.revision
    if cluster.poll_state.get(schedule.FIXED_REVISION) == revision:
        return
    with _errors_logged(cluster, "work out the fixes"):
        fixer = Fixer(cluster)
        is_done = fixer.update(seconds)
        with holding_lease(cluster):
            is_current = cluster.revision == revision
            fixer.save()
            if is_done and is_current:
                cluster.update(poll_state=cluster.poll_state | {schedule.FIXED_REVISION: cluster.revision})


@contextmanager
def _errors_logged(cluster: Cluster, step: str) -> Iterator[None]:
    """Logs a crash of a step that the mirror works without, and lets the sync go on. The next one tries it again."""
    try:
        yield
    except (OperationalError, LeaseLost, Cluster.DoesNotExist):
        raise
    except Exception:
        logger.exception("Cannot %s of %s", step, cluster)


@contextmanager
def _config_errors_as_finding(cluster: Cluster) -> Iterator[None]:
    """Turns a crash of our engine on the scheduler's config into a finding. The mirror works without the config."""
    try:
        yield
    except OperationalError:
        raise  # The database is at fault, and the work stays due.
    except Exception:
        cluster.refresh_from_db()
        if cluster.is_recomputing or cluster.findings != [UNREADABLE_CONFIG]:
            logger.exception("Cannot read the config of %s", cluster)
            cluster.record_change(computed_inputs=cluster.inputs, findings=[UNREADABLE_CONFIG])
