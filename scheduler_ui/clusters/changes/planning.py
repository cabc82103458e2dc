"""The site's side of `plan` and `apply`, before there is a draft. Local commands and the API both call it."""

from django.core.exceptions import PermissionDenied
from msgspec.structs import replace

from scheduler_ui.cli import effects
from scheduler_ui.cli.report import Section, Sentences, mark_old_warnings
from scheduler_ui.cli.target import Basis, Plan
from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.changes.transitions import Status
from scheduler_ui.clusters.changes.unblocked import unblocked_applications
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.permissions import BACKGROUND, require_proposer
from scheduler_ui.clusters.timing import format_time
from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.repeats import find_new_warnings


def basis_for(cluster: Cluster, user: Visitor) -> Basis:
    return Basis(
        scheduler=cluster.kind,
        base=cluster.version_number,
        config=cluster.version.config if cluster.version else None,
        ignored_codes=cluster.ignored_codes,
        user=user.get_username(),
        is_operator=cluster.is_operated_by(user),
        obstacle=_find_obstacle(cluster, user),
    )


def plan(cluster: Cluster, text: str) -> Plan:
    """Returns what the config in a file's text would do to the cluster. Stores nothing."""
    notes = []
    if cluster.sync_error or cluster.is_stale:
        notes.append(f"The site's view of {cluster} is out of date, and so this may be. {cluster.sync_error}".strip())
    found = drafts.read_upload(cluster, text, notes.append)
    base = cluster.version
    if base and drafts.has_config(base, found.text):
        notes += _describe_coming_changes(cluster)
        verdict = f"{cluster} has this config already, as {base}."
        until = min(cluster.timed_changes.exclude(in_force=None).values_list("due_at", flat=True), default=None)
        return Plan(verdict, base.digest, in_force=True, until=until, notes=notes, findings=list(found.warnings))
    draft = drafts.propose(cluster, found.text)
    under_way = _find_under_way(cluster, found.text)
    if under_way:
        notes.append(f"Version {under_way.number} has this config, and is {under_way.status}.")
    elif cluster.require_approval:
        notes.append(f"Changes to {cluster} need a second operator's approval.")
    marked = mark_old_warnings(draft.findings, find_new_warnings(draft.findings, cluster.findings))
    findings = [replace(finding, line=found.file_line(finding.line)) for finding in marked]
    return Plan(
        verdict=_format_verdict(draft),
        digest=(under_way or draft).digest,
        valid=draft.valid,
        under_way=under_way.number if under_way else None,
        notes=notes,
        sections=_describe_effects(draft),
        findings=[*findings, *found.warnings],
    )


def _find_obstacle(cluster: Cluster, user: Visitor) -> str:
    try:
        require_proposer(cluster, user)
        workflow.require_appliable(cluster, BACKGROUND)  # A viewer's proposal is applied by someone else.
    except (PermissionDenied, UnusableInput) as obstacle:
        return str(obstacle)
    return ""


def _find_under_way(cluster: Cluster, config: str) -> ConfigVersion | None:
    """Returns the version with these settings that is being applied, or is scheduled to be applied once."""
    on_timetables = [change.version_id for change in cluster.timed_changes.all() if change.timing.repeat]
    coming = cluster.versions.filter(status__in=[Status.APPLYING, Status.SCHEDULED]).exclude(pk__in=on_timetables)
    return next((version for version in coming.order_by("status") if drafts.has_config(version, config)), None)


def _describe_coming_changes(cluster: Cluster) -> list[str]:
    """Returns why the config in force will not stay so."""
    notes = []
    if version := cluster.versions.being_applied():
        notes.append(f"{version.applied_by} is applying {version}, which will replace it.")
    for change in cluster.timed_changes.exclude(in_force=None):
        notes.append(f"The change of {change.in_force} will be reverted at {format_time(change.due_at)}.")
    return notes


def _describe_effects(draft: ConfigVersion) -> list[Section]:
    cluster = draft.cluster
    scheduler = cluster.scheduler
    shares = dict(cluster.queues.present().values_list("path", "partitions"))
    sections = [
        effects.tabulate_settings(scheduler, draft.settings),
        effects.tabulate_sizes(scheduler, draft.changes, shares),
        effects.list_access(draft.access),
        effects.list_moves(draft.placements),
    ]
    if count := len(unblocked_applications(cluster, draft.changes)):
        sections.append(Sentences("Waiting", [f"It would free {format_count(count, 'waiting application')}."]))
    return [*sections, Sentences("Steps", [step.text for step in draft.steps], is_numbered=True)]


def _format_verdict(draft: ConfigVersion) -> str:
    cluster = draft.cluster
    if not draft.valid:
        return f"{cluster}: refused."
    if cluster.version is None:
        return f"The config that {cluster} runs is not known."
    return f"{cluster}, from {cluster.version}: {draft.summary or 'no queue changes size'}."
