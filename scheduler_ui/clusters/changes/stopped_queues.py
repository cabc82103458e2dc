"""Keeps track of the queues that an apply stops, so that none stays stopped unnoticed if the apply fails."""

from django.db import transaction
from django.db.models import QuerySet

from scheduler_ui.clusters.changes import approval, drafts, editing, workflow
from scheduler_ui.clusters.changes.errors import Conflict
from scheduler_ui.clusters.leases import holding_lease
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.permissions import require_operator
from scheduler_ui.schedulers.model import Edit


def remember(version: ConfigVersion, restart_edits: list[Edit]) -> None:
    """Stores the edits that would restart the queues which an apply is about to stop."""
    with holding_lease(version.cluster):
        version.restart_edits = list(dict.fromkeys(version.restart_edits + restart_edits))
        version.save(update_fields=["restart_edits"])


def forget_restarted(cluster: Cluster) -> None:
    """Stops tracking the queues that run again or are gone. The caller has just stored a poll, and holds the lock."""
    for version in _ended_applies(cluster):
        stopped = set(cluster.queues.stopped().values_list("path", flat=True))
        needed = [edit for edit in version.restart_edits if edit.queue in stopped]
        if needed != version.restart_edits:
            version.restart_edits = needed
            version.save(update_fields=["restart_edits"])
            cluster.record_change()


def left_stopped(cluster: Cluster) -> list[str]:
    """Returns the paths of the queues that an unfinished apply stopped, and that are still stopped."""
    paths = {edit.queue for edit in _restart_edits(cluster)}
    if not paths or cluster.versions.being_applied():
        return []
    return sorted(paths.intersection(cluster.queues.stopped().values_list("path", flat=True)))


def restart(cluster: Cluster, user: Visitor) -> ConfigVersion:
    """Applies a new version in which the queues that were left stopped run again, or asks for its approval."""
    workflow.require_appliable(cluster, user)
    if not (cluster.version and left_stopped(cluster)):
        raise Conflict("These queues run again already, or an apply is under way.")
    config = cluster.scheduler.edit(cluster.version.config, _restart_edits(cluster))
    draft = drafts.propose(cluster, config, "Restart the queues that an unfinished apply stopped")
    with transaction.atomic():
        draft = editing.create_once(draft, user)
        if draft.needs_approval:
            approval.ask(draft, user, draft.digest)
        else:
            workflow.apply(draft, user, draft.digest)
    return draft


@transaction.atomic
def keep_stopped(cluster: Cluster, user: Visitor) -> None:
    """Stops tracking the queues that were left stopped, because an operator wants them so."""
    require_operator(cluster, user)
    cluster.lock()
    _ended_applies(cluster).update(restart_edits=[])
    cluster.record_change()


def _restart_edits(cluster: Cluster) -> list[Edit]:
    return [edit for version in _ended_applies(cluster) for edit in version.restart_edits]


def _ended_applies(cluster: Cluster) -> QuerySet[ConfigVersion]:
    """Returns the versions whose apply stopped queues and has ended."""
    stopped_some = cluster.versions.exclude(restart_edits=[]).only("cluster", "restart_edits")
    return stopped_some.exclude(status=ConfigVersion.Status.APPLYING)
