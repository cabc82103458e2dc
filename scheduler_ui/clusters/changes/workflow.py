"""What users and syncs do to a config version: create, edit, discard, apply, record and erase it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from scheduler_ui.clusters import activity
from scheduler_ui.clusters.advice.stored import forget_fixes
from scheduler_ui.clusters.changes import drafts
from scheduler_ui.clusters.changes.errors import Conflict, InvalidConfig, Overtaken
from scheduler_ui.clusters.changes.fates import undone_changes
from scheduler_ui.clusters.changes.transitions import Action, transition
from scheduler_ui.clusters.models import Cluster, ConfigVersion, Event, Replay
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.permissions import BACKGROUND, require_admin, require_proposer, require_scheduler_access
from scheduler_ui.runtime.database import empty_wal
from scheduler_ui.schedulers.changes.placements import PlacementCheck
from scheduler_ui.schedulers.changes.settings import changed_settings
from scheduler_ui.schedulers.changes.wording import summarize
from scheduler_ui.schedulers.findings import format_list
from scheduler_ui.schedulers.model import UnusableInput

NO_PROGRESS_YET = "Waiting for the next sync."  # The `outcome` of an apply, until a step reports something.


@transaction.atomic
def create(draft: ConfigVersion, user: Visitor) -> ConfigVersion:
    """Stores a draft that `drafts.propose` built, unless another version has come into force since."""
    cluster = draft.cluster
    cluster.lock()
    require_proposer(cluster, user)
    require_base(cluster, draft.base_number)
    insert(draft, user)
    detail = _name_settings(cluster, draft.base_config or draft.config, draft.config)
    activity.record(cluster, Action.CREATE, user, detail, version=draft)
    return draft


def insert(version: ConfigVersion, user: Visitor) -> None:
    """Stores a new version under the cluster's next number. The caller holds the lock."""
    last_number = version.cluster.versions.aggregate(last=Max("number"))["last"] or 0
    version.number = last_number + 1
    version.author = user.get_username()
    version.save()


def edit(draft: ConfigVersion, config: str, user: Visitor, note: str = "") -> None:
    """Gives an open draft new text, unless someone else has changed it since it was loaded."""
    if config == draft.config:
        return
    drafts.require_storable(note)
    assessment = drafts.assess(draft, config)
    with transition(draft, Action.EDIT, user, _name_settings(draft.cluster, draft.config, config)):
        _replace_text(draft, config, assessment)
        draft.note = draft.note or note


def rebase(draft: ConfigVersion, base: ConfigVersion, config: str, user: Visitor) -> None:
    """Gives an open draft the version in force as its base, and the text that has its edits on that version."""
    assessment = drafts.assess(ConfigVersion(cluster=draft.cluster, base_number=base.number), config)
    with transition(draft, Action.REBASE, user):
        require_base(draft.cluster, base.number)
        _replace_text(draft, config, assessment)
        draft.base_number = base.number
        draft.base = base


def discard(draft: ConfigVersion, user: Visitor, digest: str | None = None) -> None:
    """Closes a draft. `digest` is that of the text which the user saw, as for `apply`."""
    with transition(draft, Action.DISCARD, user):
        require_reviewed(draft, user, digest)


def apply(draft: ConfigVersion, user: Visitor, digest: str | None = None, note: str = "") -> None:
    """Starts to put a draft in force. A planned cluster takes it at once, and a live one in the background.

    `digest` is that of the text which the user reviewed. It may be left out if nobody else has edited the draft.
    """
    require_appliable(draft.cluster, user)
    drafts.require_storable(note)
    assessment = drafts.assess(draft, draft.config)  # Before the lock, which a large config would hold for seconds.
    with _starting_apply(draft, user):
        require_open(draft)
        assessment.copy_to(draft)
        require_ready(draft, user, digest)
        require_approved(draft)
        draft.note = note or draft.note


def apply_merged(version: ConfigVersion, config: str, user: Visitor) -> None:
    """Applies a timed change, whose text on the version in force is `config`. The caller holds the lock.

    The merge is no edit, so it keeps the approval. `timed` checks that there is one.
    """
    cluster = version.cluster
    require_appliable(cluster, user)
    with _starting_apply(version, user):
        version.base = cluster.version
        version.base_number = cluster.version_number
        version.config = config
        drafts.assess(version, config).copy_to(version)


@contextmanager
def _starting_apply(version: ConfigVersion, user: Visitor) -> Iterator[None]:
    """Starts an apply after the block, which gives the version a fresh assessment."""
    cluster = version.cluster
    with transaction.atomic():
        with transition(version, Action.APPLY, user):
            if other := cluster.versions.being_applied():
                raise Conflict(f"{other.applied_by} is applying {other}.")
            yield
            if not version.valid:
                raise InvalidConfig(version.findings)
            forget_undone_runs(cluster)
            version.applied_by = user.get_username()
            version.outcome = NO_PROGRESS_YET
            version.cancelling = False
            version.mismatches = []
            version.draining = []
        if not cluster.is_live:
            finish(version, outcome="")
        if cluster.runs_applications:  # For an example, this has its activity simulated again.
            cluster.update(sync_due_at=timezone.now())


def forget_undone_runs(cluster: Cluster) -> None:
    """Drops the revert of each timed run that was undone early. It would take back a later version's settings."""
    for change in cluster.timed_changes.filter(pk__in=undone_changes(cluster)):
        run = change.in_force
        change.forget_run()
        activity.record(cluster, Action.UNSCHEDULE, BACKGROUND, "It was undone before its end.", version=run)


def cancel(version: ConfigVersion, user: Visitor) -> None:
    """Asks for an apply to be rolled back, which the next sync does."""
    with transition(version, Action.CANCEL, user):
        version.cancelling = True
        version.cluster.update(sync_due_at=timezone.now())


def mark_rolled_back(version: ConfigVersion) -> None:
    with transition(version, Action.ROLL_BACK, BACKGROUND):
        version.outcome = "The apply was cancelled."
        version.cluster.timed_changes.undo_apply(version)


def fail(version: ConfigVersion, outcome: str) -> None:
    """Ends an apply that cannot go on. The version can be edited and applied again."""
    with transition(version, Action.FAIL, BACKGROUND, outcome):
        version.cluster.timed_changes.undo_apply(version)
        version.outcome = outcome.replace("\0", "")  # It may quote the scheduler, and PostgreSQL stores no NUL.


def finish(version: ConfigVersion, outcome: str) -> None:
    """Ends an apply that succeeded, and makes its version the one in force."""
    with transition(version, Action.FINISH, BACKGROUND, outcome):
        version.cluster.timed_changes.update(reverting=None)
        _put_in_force(version, outcome)


def record_export(version: ConfigVersion, user: Visitor) -> None:
    """Notes that an operator has downloaded a draft. Of drafts that look alike, that one counts as rolled out."""
    if version.is_open and version.cluster.is_operated_by(user):
        activity.record(version.cluster, Action.EXPORT, user, version=version)


def record_running(draft: ConfigVersion, user: Visitor, outcome: str) -> None:
    """Puts a draft in force that the cluster runs already, though we did not apply it."""
    is_found = user is BACKGROUND
    with transition(draft, Action.FOUND if is_found and _is_unexpected(draft) else Action.RECORD, user):
        in_force = draft.cluster.version
        if not is_found and in_force and not drafts.has_config(in_force, draft.config):
            require_approved(draft)
        drafts.assess_as_running(draft).copy_to(draft)
        draft.base_number = draft.cluster.version_number
        forget_undone_runs(draft.cluster)
        _put_in_force(draft, outcome)


def _is_unexpected(draft: ConfigVersion) -> bool:
    """Returns whether a config that a sync has found changes settings, and is no draft that was to be rolled out."""
    in_force = draft.cluster.version
    if in_force is None or drafts.has_config(in_force, draft.config):
        return False
    return not draft.author or draft.needs_approval


@transaction.atomic
def erase(version: ConfigVersion, user: Visitor) -> None:
    """Deletes a version's text and all that may quote it, such as its findings. An open draft is discarded first."""
    require_admin(version.cluster, user)
    if version.is_erased:
        return
    if version.is_open:
        discard(version, user, version.digest)
    with transition(version, Action.ERASE, user):
        if version.pk == version.cluster.version_id:
            raise Conflict(f"Version {version.number} is in force. Apply a version without the text, then erase it.")
        if change := version.cluster.timed_changes.needing_text_of(version).first():
            raise Conflict(f"The timed change of {change.version} needs this text. Stop it, or wait for its end.")
        version.is_erased = True
        version.config = ""
        version.outcome = ""
        version.findings = []
        version.mismatches = []
        version.events.update(detail="")
        _forget_values(version)
        for successor in version.cluster.versions.filter(base_number=version.number):
            _forget_values(successor)
            successor.save(update_fields=["summary", "access", "placements"])
        # A removed queue keeps its last settings, and we do not know which version they came from.
        version.cluster.queues.exclude(removed_at=None).update(explanation=None, properties={}, templates={})
        version.cluster.earlier_texts.all().delete()
        Replay.objects.of_version(version).delete()
    transaction.on_commit(empty_wal)


def require_appliable(cluster: Cluster, user: Visitor) -> None:
    """Raises unless the user may apply drafts to this cluster, and its scheduler can take them."""
    require_scheduler_access(cluster, user)
    if cluster.is_live and not cluster.writable:
        raise UnusableInput(f"The scheduler of {cluster} takes no config through its API. Export the draft instead.")


def require_base(cluster: Cluster, number: int | None) -> None:
    """Raises `Conflict` unless the version with this number is the one in force."""
    if number != cluster.version_number:
        raise Overtaken(f"The config in force is version {cluster.version_number}, not {number}.")


def require_ready(draft: ConfigVersion, user: Visitor, digest: str | None) -> None:
    """Raises unless the draft is as the user saw it, up to date and valid."""
    require_reviewed(draft, user, digest)
    if draft.is_open:  # A scheduled one is merged into whatever is in force at its time.
        require_base(draft.cluster, draft.base_number)
    if not draft.valid:
        raise InvalidConfig(draft.findings)


def require_approved(draft: ConfigVersion) -> None:
    if draft.needs_approval:
        raise Conflict(f"Changes to {draft.cluster} need a second operator's approval, and {draft} has none.")


def require_open(draft: ConfigVersion) -> None:
    if not draft.is_open:
        raise Conflict(f"Nothing was done, because the status of {draft} is now {draft.status}.")


def require_reviewed(draft: ConfigVersion, user: Visitor, digest: str | None) -> None:
    """Raises `Conflict` if the draft's text may not be the one that the user looked at."""
    if digest is None:
        if others := draft.events.filter(action__in=Event.EDITS).exclude(user=user.get_username()).last():
            raise Conflict(f"{others.user} has edited {draft}. Review it, and send its `digest`.")
    elif digest != draft.digest:
        raise Conflict("The config changed after you opened it, so nothing was done. Look at it again.")


def _name_settings(cluster: Cluster, before: str, after: str) -> str:
    """Names the settings that differ. It gives no values, since those of another version may have to be erased."""
    changes = changed_settings(cluster.scheduler, before, after)
    return format_list([change.name for change in changes])


def _forget_values(version: ConfigVersion) -> None:
    """Drops those of a version's effects that quote the values of settings, before or after."""
    version.access = []
    version.placements = PlacementCheck()
    version.summary = summarize(version.cluster.scheduler, version.changes, settings=[])


def _replace_text(draft: ConfigVersion, config: str, assessment: drafts.Assessment) -> None:
    draft.cluster.earlier_texts.keep(draft.config)  # A page that shows it may still be open.
    draft.config = config
    draft.awaits_approval = False
    draft.approved_by = ""
    assessment.copy_to(draft)


def _put_in_force(version: ConfigVersion, outcome: str) -> None:
    version.applied_at = timezone.now()
    version.outcome = outcome
    version.cancelling = False
    version.restart_edits = []
    forget_fixes(version.cluster)
    version.cluster.timed_changes.wake_waiting()
    version.cluster.record_change(version=version, recompute=True)
