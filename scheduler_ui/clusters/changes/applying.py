"""Puts drafts in force. A planned cluster takes one at once; a live one step by step, at each sync."""

from http import HTTPStatus

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from scheduler_ui.clusters.changes import drafts
from scheduler_ui.clusters.changes.drift import mismatches
from scheduler_ui.clusters.changes.errors import Conflict, InvalidConfig
from scheduler_ui.clusters.changes.preview import predict
from scheduler_ui.clusters.leases import holding_lease
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.schedulers.live import Client, SchedulerRefused
from scheduler_ui.schedulers.model import UnusableInput

Status = ConfigVersion.Status


def require_changes_allowed(cluster: Cluster) -> None:
    if cluster.is_live and not cluster.allow_apply:
        raise PermissionDenied(f"Changes are not allowed on {cluster}. An admin can allow them in its settings.")


def require_appliable(cluster: Cluster) -> None:
    require_changes_allowed(cluster)
    if cluster.is_live and not cluster.writable:
        raise UnusableInput(f"The scheduler of {cluster} takes no config through its API. Export the draft instead.")


def in_progress(cluster: Cluster) -> ConfigVersion | None:
    return cluster.versions.filter(status=Status.APPLYING).first()


def apply(draft: ConfigVersion, by: str, note: str = "") -> None:
    """Applies the text that `draft` was loaded with. The caller has checked that `by` is an operator."""
    cluster = draft.cluster
    require_appliable(cluster)
    draft.note = note or draft.note
    drafts.assess(draft)  # Before the lock, which a large config would hold for seconds.
    with transaction.atomic():
        cluster.lock()
        require_appliable(cluster)
        if not cluster.versions.filter(pk=draft.pk, config=draft.config, status__in=ConfigVersion.OPEN).exists():
            raise Conflict(f"Version {draft.number} was changed, applied or discarded meanwhile.")
        if other := in_progress(cluster):
            raise Conflict(f"{other.applied_by} is applying {other}.")
        drafts.require_base(cluster, draft.base_number)
        if not draft.valid:
            raise InvalidConfig(draft.findings)
        draft.applied_by, draft.cancelling, draft.mismatches = by, False, []
        if cluster.is_live:
            draft.status, draft.outcome = Status.APPLYING, "Waiting for a worker."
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
    if version is None:
        return None
    status, outcome = _step(version, client)
    if status == Status.APPLIED:
        version.outcome = outcome
        return version
    if (status, outcome) != (version.status, version.outcome):
        with holding_lease(cluster):
            ConfigVersion.objects.filter(pk=version.pk).update(status=status, outcome=outcome)
            cluster.record_change()
    return None


def _step(version: ConfigVersion, client: Client) -> tuple[Status, str]:
    base = version.base.config if version.base else ""
    if not Cluster.objects.filter(pk=version.cluster_id, allow_apply=True).exists():
        return Status.FAILED, "Changes are no longer allowed here, so nothing more was sent. Stopped queues stay so."
    try:
        if version.cancelling and client.retreat(base, version.config):
            return Status.DRAFT, "The apply was cancelled."
        progress = client.advance(base, version.config)
    except SchedulerRefused as refusal:
        if refusal.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise  # The scheduler is unwell, which is no verdict on the change.
        return Status.FAILED, str(refusal)
    return Status.APPLIED if progress.done else Status.APPLYING, progress.message


def verify(cluster: Cluster, version: ConfigVersion) -> None:
    """Compares the reported queues with the prediction. The caller holds the cluster's lock."""
    _, predicted = predict(cluster, version.config, version.base.config if version.base else None)
    warning, is_first_look = version.outcome, not version.mismatches
    version.mismatches = mismatches(cluster, predicted)
    if version.mismatches and is_first_look and not warning:  # A node may have come or gone in the middle of the poll.
        version.outcome = "Loaded the new config. Checking the sizes once more."
        version.save(update_fields=["mismatches", "outcome"])
        cluster.record_change()
        return
    count = sum(queue.creation_method == "static" for queue in predicted.queues)
    verdict = f"Verified: all {count:,} queues of the config are as predicted."
    if version.mismatches:
        verdict = "Applied, but the scheduler reports other figures than we predicted."
    if version.cancelling:
        verdict += " It was too late to cancel."
    restarts = (step.text for step in version.steps if step.needs_restart)
    drafts.put_in_force(version, " ".join([verdict, *restarts, warning]).strip())
