"""Follows changes that are rolled out by hand, where we cannot write to the scheduler."""

from contextlib import suppress

from django.db import transaction
from django.utils import timezone

from scheduler_ui.clusters.changes import drift, workflow
from scheduler_ui.clusters.changes.errors import Conflict
from scheduler_ui.clusters.changes.preview import evaluate_as_running
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.permissions import BACKGROUND, require_operator
from scheduler_ui.schedulers.model import UnusableInput

SEEN_RUNNING = "The scheduler reports the queues that this config gives. It does not reveal its other settings."


def notice_rollout(cluster: Cluster) -> None:
    """Marks an open draft as applied if a scheduler that hides its config now reports that draft's queues."""
    base = cluster.version
    if not cluster.hides_config or base is None:
        return
    open_drafts = cluster.versions.open().filter(base_number=base.number).last_exported_first()
    if cluster.require_approval:  # Its hidden settings would count as in force, and go out with the next draft.
        open_drafts = open_drafts.exclude(approved_by="")
    if not open_drafts:
        return
    before = evaluate_as_running(cluster, base.config, base.config)
    for draft in open_drafts:
        predictions = (evaluate_as_running(cluster, draft.config, current) for current in (base.config, None))
        if any(drift.is_running(cluster, predicted, before) for predicted in predictions):
            with suppress(Conflict):  # The next recompute looks again.
                _record(draft, BACKGROUND, SEEN_RUNNING)
            return


def confirm_rollout(draft: ConfigVersion, user: Visitor, digest: str) -> None:
    """Takes an operator's word that a scheduler which hides its config runs this draft, unless it shows otherwise."""
    cluster = draft.cluster
    require_operator(cluster, user)
    if not cluster.hides_config:
        raise UnusableInput(f"The config of {cluster} is known already. Change it with a draft.")
    workflow.require_reviewed(draft, user, digest)
    if draft.base_config is not None:
        before = evaluate_as_running(cluster, draft.base_config, draft.base_config)
        predicted = evaluate_as_running(cluster, draft.config, draft.base_config)
        if unchanged := drift.still_as_before(cluster, predicted, before):
            cluster.update(sync_due_at=timezone.now())
            raise Conflict(
                f"The scheduler had not loaded this draft at the last sync. {unchanged[0]} "
                "The draft will count as applied as soon as the scheduler reports its queues."
            )
    _record(draft, user, f"Rolled out by {user.get_username()}.")


@transaction.atomic
def _record(draft: ConfigVersion, user: Visitor, outcome: str) -> None:
    draft.cluster.lock()
    workflow.require_base(draft.cluster, draft.base_number)
    workflow.record_running(draft, user, outcome)
