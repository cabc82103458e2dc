"""Puts drafts in force. A planned cluster takes one at once; a live one step by step, at each sync."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from scheduler_ui.clusters import drafts
from scheduler_ui.clusters.errors import Conflict, InvalidConfig
from scheduler_ui.clusters.leases import holding_lease
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.preview import mismatches
from scheduler_ui.clusters.scenarios import scenario_for
from scheduler_ui.schedulers.live import Client, SchedulerRefused
from scheduler_ui.schedulers.model import UnusableInput

Status = ConfigVersion.Status


def require_changes_allowed(cluster: Cluster) -> None:
    if cluster.is_live and not cluster.allow_apply:
        raise PermissionDenied(f"Changes are not allowed on {cluster}. An admin can allow them in its settings.")


def in_progress(cluster: Cluster) -> ConfigVersion | None:
    return cluster.versions.filter(status=Status.APPLYING).first()


def apply(draft: ConfigVersion, by: str, note: str = "") -> None:
    """Applies the text that `draft` was loaded with. The caller has checked that `by` is an operator."""
    cluster, reviewed = draft.cluster, draft.config
    require_changes_allowed(cluster)
    if cluster.is_live and not cluster.writable:
        raise UnusableInput(f"The scheduler of {cluster} takes no config through its API. Export the draft instead.")
    with transaction.atomic():
        cluster.lock()
        draft.refresh_from_db()
        draft.cluster = cluster
        if not draft.is_open or draft.config != reviewed:
            raise Conflict(f"Version {draft.number} was changed, applied or discarded meanwhile.")
        if other := in_progress(cluster):
            raise Conflict(f"{other.applied_by} is applying {other}.")
        drafts.require_base(cluster, draft.base_number)
        drafts.assess(draft)
        if not draft.valid:
            raise InvalidConfig(draft.findings)
        draft.applied_by, draft.note = by, note or draft.note
        if cluster.is_live:
            draft.status, draft.outcome, draft.cancelling = Status.APPLYING, "Waiting for a worker.", False
            draft.save()
            cluster.record_change(sync_due_at=timezone.now())
        else:
            drafts.put_in_force(draft)


@transaction.atomic
def cancel(version: ConfigVersion) -> None:
    version.cluster.lock()
    if not ConfigVersion.objects.filter(pk=version.pk, status=Status.APPLYING).update(cancelling=True):
        raise Conflict(f"Version {version.number} is not being applied.")
    version.cluster.record_change(sync_due_at=timezone.now())


def take_step(cluster: Cluster, client: Client) -> ConfigVersion | None:
    """Moves an apply on, and returns its version if the scheduler now runs it. After a crash, it looks afresh."""
    version = in_progress(cluster)
    if version is None or version.base is None:
        return None
    status = Status.APPLYING
    try:
        if version.cancelling:
            client.retreat(version.base.config, version.config)
            status, outcome = Status.DRAFT, "The apply was cancelled."
        else:
            progress = client.advance(version.base.config, version.config)
            if progress.done:
                return version
            outcome = progress.message
    except SchedulerRefused as refusal:
        status, outcome = Status.FAILED, str(refusal)
    with holding_lease(cluster):
        ConfigVersion.objects.filter(pk=version.pk).update(status=status, outcome=outcome)
        cluster.record_change()
    return None


def verify(cluster: Cluster, version: ConfigVersion) -> None:
    """Compares what the scheduler reports after an apply with what we predicted."""
    reported = dict(cluster.queues.present().values_list("path", "partitions"))
    version.mismatches = mismatches(cluster, scenario_for(cluster, version.config, version.config), reported)
    outcome = f"Verified: all {len(reported):,} queues have the predicted sizes."
    if version.mismatches:
        outcome = "Applied, but the scheduler reports other sizes than we predicted."
    drafts.put_in_force(version, outcome)
