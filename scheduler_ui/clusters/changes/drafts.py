"""Every edit of a config, from a page, the admin, the API or a command, is a draft made here."""

import json
from collections.abc import Mapping
from contextlib import suppress

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from scheduler_ui.clusters.changes.errors import Conflict
from scheduler_ui.clusters.changes.preview import changes_between, in_hindsight, preview, summarize
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.schedulers.files import find_config
from scheduler_ui.schedulers.model import UnusableInput

ASSESSED_FIELDS = ("valid", "findings", "changes", "steps", "summary")


def require_operator(cluster: Cluster, user: Visitor) -> None:
    if not cluster.is_operated_by(user):
        raise PermissionDenied(f"Only the operators of {cluster} can change it.")


def read_config(cluster: Cluster, given: str | Mapping[str, object]) -> str:
    """The config within a file's text or a map of properties. A fragment is laid over the config in force."""
    text = given if isinstance(given, str) else json.dumps(given)
    found = find_config(text, cluster.version.config if cluster.version else None, cluster.kind)
    if found.scheduler != cluster.kind:
        raise UnusableInput(f"This is a {found.scheduler} config, and {cluster} runs {cluster.scheduler.title}.")
    return found.text


def has_config(version: ConfigVersion, config: str) -> bool:
    """Whatever their layout. Text that does not parse, as a draft's may not, matches nothing."""
    try:
        return version.cluster.scheduler.same_config(version.config, config)
    except UnusableInput:
        return False


def assess(version: ConfigVersion) -> None:
    """Fills in, without saving, what the version would do to its cluster today."""
    _require_text(version)
    evaluation, version.changes, version.steps = preview(
        version.cluster, version.config, version.base.config if version.base else None
    )
    version.valid, version.findings = evaluation.valid, evaluation.findings
    version.summary = summarize(version.cluster, version.changes)


def _assess_running(version: ConfigVersion) -> None:
    """The reported queues follow it already, so they cannot stand for what came before."""
    _require_text(version)
    cluster = version.cluster
    base = cluster.version.config if cluster.version else None
    evaluation = in_hindsight(cluster, version.config, base)
    version.valid, version.findings, version.changes = evaluation.valid, evaluation.findings, []
    if evaluation.valid and base is not None:
        version.changes = changes_between(cluster, in_hindsight(cluster, base, base).queues, evaluation.queues, {})
    version.base_number, version.summary = cluster.version_number, summarize(cluster, version.changes)


def _require_text(version: ConfigVersion) -> None:
    if "\0" in version.config + version.note:
        raise UnusableInput("The text holds a NUL character. Save the file as UTF-8.")


def propose(cluster: Cluster, config: str, author: str, note: str = "") -> ConfigVersion:
    """An assessed draft on the version in force, not yet saved."""
    draft = ConfigVersion(cluster=cluster, base_number=cluster.version_number, config=config, author=author, note=note)
    assess(draft)
    return draft


def require_base(cluster: Cluster, number: int | None) -> None:
    """Refuses unless version `number` is the one in force."""
    if number != cluster.version_number:
        raise Conflict(f"The config in force is version {cluster.version_number}, not {number}. Start again from it.")


@transaction.atomic
def save(draft: ConfigVersion) -> ConfigVersion:
    """Numbers and stores a proposal, unless its base has moved."""
    cluster = draft.cluster
    cluster.lock()
    require_base(cluster, draft.base_number)
    draft.number = (cluster.versions.aggregate(last=Max("number"))["last"] or 0) + 1
    draft.save()
    cluster.record_change()
    return draft


def rewrite(draft: ConfigVersion, config: str) -> None:
    """Gives an open draft new text, unless someone else did since it was loaded."""
    unchanged = _unchanged(draft)
    draft.config = config
    assess(draft)
    with transaction.atomic():
        draft.cluster.lock()
        assessed = {field: getattr(draft, field) for field in ASSESSED_FIELDS}
        if not ConfigVersion.objects.filter(**unchanged).update(config=config, **assessed):
            raise Conflict(f"Someone changed, applied or discarded {draft} meanwhile. Your edit was not saved.")
        draft.cluster.record_change()


def reassess(draft: ConfigVersion) -> None:
    """Keeps an open draft's preview true as nodes and auto-created queues come and go."""
    with suppress(Conflict):  # Whoever changed it has assessed it too.
        rewrite(draft, draft.config)


def _unchanged(draft: ConfigVersion) -> dict[str, object]:
    return {"pk": draft.pk, "config": draft.config, "status__in": ConfigVersion.OPEN}


@transaction.atomic
def discard(draft: ConfigVersion) -> None:
    draft.cluster.lock()
    if not ConfigVersion.objects.filter(**_unchanged(draft)).update(status=ConfigVersion.Status.DISCARDED):
        raise Conflict(f"Version {draft.number} was changed, applied or discarded meanwhile.")
    draft.cluster.record_change()


def put_in_force(version: ConfigVersion, outcome: str = "") -> None:
    """Records that the cluster now runs this version. The caller holds the cluster's lock."""
    version.status, version.applied_at, version.outcome = ConfigVersion.Status.APPLIED, timezone.now(), outcome
    version.cancelling = False
    version.save()
    version.cluster.record_change(version=version, recompute=True)


@transaction.atomic
def record_running(cluster: Cluster, config: str, author: str = "", note: str = "") -> ConfigVersion:
    """The cluster runs `config`: found on the scheduler, or so says `author`. An open draft may have predicted it."""
    cluster.lock()
    if cluster.version and has_config(cluster.version, config):
        return cluster.version
    open_drafts = cluster.versions.filter(status__in=ConfigVersion.OPEN).order_by("-number")
    version = next((draft for draft in open_drafts if has_config(draft, config)), None)
    version = version or ConfigVersion(cluster=cluster, config=config, author=author, note=note)
    outcome = f"Uploaded by {author} as the running config." if author else "Found on the scheduler."
    return record_seen(version, outcome if cluster.is_live else "")


def record_seen(version: ConfigVersion, outcome: str) -> ConfigVersion:
    """The cluster runs this version, though we did not apply it. The caller holds the cluster's lock."""
    _assess_running(version)
    put_in_force(version if version.pk else save(version), outcome)
    return version
