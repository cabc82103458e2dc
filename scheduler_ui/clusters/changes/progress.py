"""Says how a version stands on its way into force, cheaply enough to be asked every second."""

from django.conf import settings
from django.urls import reverse

from scheduler_ui.cli.target import Progress
from scheduler_ui.clusters.models import Cluster, ConfigVersion


def progress_of(version: ConfigVersion) -> Progress:
    cluster = version.cluster
    change = cluster.timed_changes.filter(version=version).first()
    return Progress(
        number=version.number,
        status=reported_status(cluster, version),
        digest=version.digest,
        editors=version.editors,
        outdated=version.base_has_moved,
        needs_approval=version.needs_approval,
        review_url=_review_url(version) if version.needs_approval else "",
        approved_by=version.approved_by,
        applied_by=version.applied_by,
        outcome=version.outcome,
        mismatches=[mismatch.message for mismatch in version.mismatches],
        sync_error=cluster.sync_error,
        timing=f"{change.timing}, set by {change.author}" if change else "",
        at=change.timing.at if change else None,
        until=change.timing.until if change else None,
    )


def reported_status(cluster: Cluster, version: ConfigVersion) -> str:
    """Gives `applying` until a planned cluster's queues are computed, so that `applied` means they are ready."""
    is_computing = not cluster.is_live and cluster.is_recomputing and cluster.version_id == version.pk
    return "applying" if is_computing else str(version.status)


def _review_url(version: ConfigVersion) -> str:
    """Returns the address of the review page. Without SCHEDULER_UI_URL, that is only its path."""
    path = reverse("review", args=[version.cluster.name, version.number])
    return str(settings.PUBLIC_URL._replace(path=path).geturl())
