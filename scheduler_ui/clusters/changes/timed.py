"""Applies a draft at a time, for a time or on a timetable, and reverts it when its time is over.

At each start and end of a window, we go to the state that is due at that moment, in one transaction. So a crash repeats
nothing, and windows that passed during an outage are not played one by one.
"""

from datetime import datetime

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from scheduler_ui.clusters import activity
from scheduler_ui.clusters.changes import drafts, editing, workflow
from scheduler_ui.clusters.changes.errors import Conflict
from scheduler_ui.clusters.changes.fates import fate_of_run
from scheduler_ui.clusters.changes.revert_order import end_to_wait_for
from scheduler_ui.clusters.changes.transitions import Action, Status, transition
from scheduler_ui.clusters.leases import holding_lease
from scheduler_ui.clusters.models import Cluster, ConfigVersion, TimedChange
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.permissions import (
    BACKGROUND,
    SCHEDULED_SUFFIX,
    person_behind,
    require_operator,
    trusted_user,
)
from scheduler_ui.clusters.timing import Timing
from scheduler_ui.schedulers.changes.merge import MergeConflict, merge
from scheduler_ui.schedulers.changes.settings import setting_name
from scheduler_ui.schedulers.findings import format_list
from scheduler_ui.schedulers.model import UnusableInput


def apply(draft: ConfigVersion, user: Visitor, timing: Timing, digest: str | None = None, note: str = "") -> None:
    """Applies a draft as `workflow.apply` does, but for the times of `timing`."""
    now = timezone.now()
    starts_now = timing.covers(now) and not timing.repeat
    if starts_now and not timing.until:
        workflow.apply(draft, user, digest, note)
        return
    window = timing.window_from(now)
    if window is None:
        raise UnusableInput("The time at which the change would end has passed.")
    if draft.base_config is None:
        raise UnusableInput(f"The config that {draft} started from is not known, so it cannot be timed.")
    change = TimedChange(cluster=draft.cluster, version=draft, author=user.get_username(), timing=timing)
    with transaction.atomic():
        if starts_now and timing.until:
            workflow.apply(draft, user, digest, note)
            activity.record(draft.cluster, Action.SCHEDULE, user, str(timing), version=draft)
            change.in_force = draft
            change.due_at = timing.until
        else:
            _schedule(draft, user, timing, digest, note)
            change.due_at = max(window.start, now)
        change.save()


def _schedule(draft: ConfigVersion, user: Visitor, timing: Timing, digest: str | None, note: str) -> None:
    workflow.require_appliable(draft.cluster, user)
    drafts.require_storable(note)
    with transition(draft, Action.SCHEDULE, user, str(timing)):
        workflow.require_ready(draft, user, digest)
        workflow.require_approved(draft)
        draft.note = note or draft.note
        draft.outcome = ""


def unschedule(version: ConfigVersion, user: Visitor) -> None:
    """Makes a scheduled version a draft again. A run of its timetable that is in force is still reverted on time."""
    cluster = version.cluster
    with transition(version, Action.UNSCHEDULE, user):
        change = cluster.timed_changes.get(version=version)
        change.delete()
        if run := change.in_force:
            end = timezone.now() if change.is_waiting else change.due_at
            cluster.timed_changes.create(
                version=run, in_force=run, author=change.author, timing=Timing(until=end), due_at=end
            )


@transaction.atomic
def keep(version: ConfigVersion, user: Visitor) -> None:
    """Leaves a version that is in force for some time in force for good."""
    cluster = version.cluster
    require_operator(cluster, user)
    cluster.lock()
    deleted, _ = cluster.timed_changes.filter(version=version, in_force=version).delete()
    if not deleted:
        raise Conflict(f"Nothing was done, because no revert of {version} is pending.")
    cluster.timed_changes.wake_waiting()
    activity.record(cluster, Action.UNSCHEDULE, user, "It will not be reverted.", version=version)


def abandon(change: TimedChange, reason: str) -> None:
    """Ends a timed change where it stands, and says why."""
    change.delete()
    if change.version.status == Status.SCHEDULED:
        with transition(change.version, Action.SKIP, BACKGROUND, reason):
            change.version.outcome = reason
    else:
        activity.record(change.cluster, Action.SKIP, BACKGROUND, reason, version=change.version)


def cancel_if_late(cluster: Cluster) -> None:
    """Cancels a run whose time is over before it has come into force, as when the scheduler was down."""
    for change in cluster.timed_changes.due().filter(in_force__status=Status.APPLYING, in_force__cancelling=False):
        if change.in_force and not change.timing.covers(timezone.now()):
            with holding_lease(cluster):
                workflow.cancel(change.in_force, _actor(change))


def run_due(cluster: Cluster) -> None:
    """Takes each timed change that is due to the state that it should have now. The caller holds the lease."""
    for pk in cluster.timed_changes.due().values_list("pk", flat=True):
        with holding_lease(cluster):
            if cluster.versions.being_applied():  # The sync that ends that apply goes on from here.
                return
            if change := cluster.timed_changes.due().filter(pk=pk).first():  # Someone may just have stopped it.
                _advance(change, timezone.now())


def _advance(change: TimedChange, now: datetime) -> None:
    """Starts or ends a window, or records why not. Then sets the next boundary, if there is one."""
    if later_end := end_to_wait_for(change):
        change.due_at = later_end
        change.save()
        return
    step = _start if change.timing.covers(now) else _end
    try:
        with transaction.atomic():
            step(change)
    except (UnusableInput, PermissionDenied) as error:
        change.refresh_from_db()
        change.version.refresh_from_db()
        verb = "reverted" if step is _end and change.in_force else "applied"
        reason = f"It was not {verb}. {_describe(error)}"
        if not change.timing.repeat:
            abandon(change, reason)
            return
        activity.record(change.cluster, Action.SKIP, BACKGROUND, reason, version=change.version)
    if boundary := change.timing.next_boundary(now):
        change.due_at = boundary
        change.save()
    else:
        change.delete()
    change.cluster.record_change()


def _describe(error: Exception) -> str:
    """Says why a step was skipped. It quotes no value of another version, whose text may have to be erased."""
    if not isinstance(error, MergeConflict):
        return str(error)
    names = format_list([setting_name(each.queue, each.setting) for each in error.disagreements])
    return f"It conflicts with a later change to {names or 'the config'}."


def _start(change: TimedChange) -> None:
    """Merges the change into the config in force, and applies that."""
    version = change.version
    workflow.require_approved(version)  # The cluster may have begun to ask for that since.
    running = editing.version_in_force(change.cluster)
    config = merge(change.cluster.scheduler, version.base_config, version.config, running.config)
    if drafts.has_config(running, config):
        if change.in_force:  # The last window has run into this one.
            return
        raise Conflict("The config in force has these settings already.")
    if change.timing.repeat:
        version = _new_version(change, f"{version.note or 'A run'}, on the timetable of version {version.number}")
    workflow.apply_merged(version, config, _actor(change))
    change.refresh_from_db(fields=["in_force"])  # The apply forgets a last run that was undone.
    change.in_force = change.in_force or version  # This run only adds what was missing of one that is not reverted.


def _end(change: TimedChange) -> None:
    """Reverts just the run that is in force, and keeps whatever else has changed since."""
    run = change.in_force
    if run is None:
        if change.timing.covers(change.due_at):
            raise Conflict("Its time was over before it could start, as after an outage or another apply.")
        return
    running = editing.version_in_force(change.cluster)
    if fate_of_run(change) == "undone":
        workflow.forget_undone_runs(change.cluster)  # All at once, since a newer run may be undone only with this one.
        change.in_force = None
        return
    config = editing.without_change(running, run)
    if not drafts.has_config(running, config):
        version = _new_version(change, f"Revert version {run.number}, whose time is over")
        workflow.apply_merged(version, config, _actor(change))
        change.reverting = run if version.status == Status.APPLYING else None
    change.in_force = None


def _new_version(change: TimedChange, note: str) -> ConfigVersion:
    """Stores a version for one start or end, under the approval of the change as a whole."""
    version = ConfigVersion(cluster=change.cluster, note=note, approved_by=change.version.approved_by)
    workflow.insert(version, _actor(change))
    return version


def _actor(change: TimedChange) -> Visitor:
    return trusted_user(person_behind(change.author) + SCHEDULED_SUFFIX)
