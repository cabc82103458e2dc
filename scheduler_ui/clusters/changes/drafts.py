"""Builds drafts and works out what they would do. `workflow` stores them and puts them in force."""

import json
from collections.abc import Callable, Mapping
from typing import NamedTuple

from django.db import transaction
from msgspec.structs import replace

from scheduler_ui.clusters.changes.errors import Conflict
from scheduler_ui.clusters.changes.preview import Preview, evaluate_as_running, preview, scenarios_around
from scheduler_ui.clusters.changes.submissions import recent_submissions
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.models.fields import MAX_NAME_BYTES, is_storable
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.models.version import digest_of
from scheduler_ui.schedulers.base import CONFIG_KEY, NAMESPACE, Export, Step
from scheduler_ui.schedulers.changes.access import AccessChange, changed_access, may_change_access
from scheduler_ui.schedulers.changes.effects import Change, changes_between
from scheduler_ui.schedulers.changes.placements import (
    PastSubmission,
    PlacementCheck,
    check_placements,
    may_move_submissions,
)
from scheduler_ui.schedulers.changes.settings import changed_settings
from scheduler_ui.schedulers.changes.wording import summarize
from scheduler_ui.schedulers.files import find_config
from scheduler_ui.schedulers.findings import without_ignored
from scheduler_ui.schedulers.model import Evaluation, Finding, FoundConfig, Scenario, UnusableInput


class Assessment(NamedTuple):
    """What a config would do to its cluster today, as the fields of a version."""

    valid: bool
    findings: list[Finding]
    changes: list[Change]
    steps: list[Step]
    summary: str
    changed_queues: list[str]
    access: list[AccessChange]
    placements: PlacementCheck

    def copy_to(self, version: ConfigVersion) -> None:
        for field, value in self._asdict().items():
            setattr(version, field, value)


def read_upload(
    cluster: Cluster,
    given: str | Mapping[str, object],
    notify: Callable[[str], None] | None = None,
    over: str | None = None,
) -> FoundConfig:
    """Finds the config in a file's text or in a map of properties.

    A fragment is laid `over` a config, by default the one in force. `notify` gets a message for the user if part of the
    file is left out.
    """
    if over is None and cluster.version:
        over = cluster.version.config
    text = given if isinstance(given, str) else json.dumps(given)
    found = find_config(text, over, cluster.kind, notify)
    return found._replace(warnings=tuple(without_ignored(found.warnings, cluster.ignored_codes)))


def read_config(
    cluster: Cluster,
    given: str | Mapping[str, object],
    notify: Callable[[str], None] | None = None,
    over: str | None = None,
) -> str:
    """Returns the text that `read_upload` finds. `notify` also gets the warnings about the file around it."""
    found = read_upload(cluster, given, notify, over)
    if notify:
        for warning in found.warnings:
            notify(warning.message)
    return found.text


def has_config(version: ConfigVersion, config: str) -> bool:
    """Returns whether the version has the same settings as `config`. Text that does not parse matches nothing."""
    try:
        return version.cluster.scheduler.same_config(version.config, config)
    except UnusableInput:
        return False


def config_of(version: ConfigVersion) -> str:
    """Returns a version's text, or raises if an admin has erased it."""
    if version.is_erased:
        raise UnusableInput(f"The text of {version} was erased.")
    return version.config


def export(version: ConfigVersion, file_format: str) -> Export:
    """Returns a version as a file. An outdated draft is refused, since rolling it out would undo newer changes."""
    if version.base_has_moved:
        raise Conflict(f"Rolling out {version} would undo newer changes. Carry it onto the version in force first.")
    cluster = version.cluster
    site = cluster.site | {NAMESPACE: cluster.namespace, CONFIG_KEY: cluster.config_key}
    return cluster.scheduler.export(config_of(version), file_format, site)


def propose(cluster: Cluster, config: str, note: str = "", base: ConfigVersion | None = None) -> ConfigVersion:
    """Returns an unsaved draft with its findings and effects. Its base is by default the version in force."""
    require_storable(note)
    base_number = base.number if base else cluster.version_number
    draft = ConfigVersion(cluster=cluster, base_number=base_number, config=config, digest=digest_of(config), note=note)
    assess(draft, config).copy_to(draft)
    return draft


def assess(draft: ConfigVersion, config: str) -> Assessment:
    """Works out what the draft would do to its cluster today, if its text were `config`."""
    require_storable(config)
    cluster = draft.cluster
    sizes = preview(cluster, config, draft.base_config)
    require_storable_paths(cluster, sizes.evaluation)
    assessment = _complete_assessment(cluster, draft.base_config, config, sizes)
    if cluster.config_owner:
        warning = Finding("warning", cluster.config_owner, code="managed-config")
        return assessment._replace(findings=assessment.findings + without_ignored([warning], cluster.ignored_codes))
    return assessment


def assess_as_running(version: ConfigVersion) -> Assessment:
    """Works out the effects of a version that is already running, compared with the version in force until now.

    Both sides are computed, because the queues that the scheduler reports show the new config by now.
    """
    cluster = version.cluster
    base = cluster.version.config if cluster.version else None
    after = evaluate_as_running(cluster, version.config, base)
    require_storable_paths(cluster, after)
    changes = []
    if after.valid and base is not None:
        before = evaluate_as_running(cluster, base, base)
        changes = changes_between(cluster.scheduler, before.queues, after.queues, {})
    return _complete_assessment(cluster, base, version.config, Preview(after, changes, version.steps))


def _complete_assessment(cluster: Cluster, base: str | None, config: str, sizes: Preview) -> Assessment:
    """Adds what a change does to settings, access and placements to the preview of its sizes."""
    scheduler = cluster.scheduler
    settings = [] if base is None else changed_settings(scheduler, base, config)
    access = []
    placements = PlacementCheck()
    changed_queues = {change.queue for change in settings if change.queue}
    if base is not None and sizes.evaluation.valid and may_move_submissions(scheduler, settings, sizes.evaluation):
        before, after = scenarios_around(cluster, base, config)
        if may_change_access(settings):
            access = changed_access(scheduler, before, after)
        past = recent_submissions(cluster, base, config)
        placements = _check_placements(cluster, before, after, past, changed_queues)
    return Assessment(
        valid=sizes.evaluation.valid,
        findings=sizes.evaluation.findings,
        changes=sizes.changes,
        steps=sizes.steps,
        summary=summarize(scheduler, sizes.changes, settings),
        changed_queues=sorted(changed_queues),
        access=access,
        placements=placements,
    )


def check_placements_again(version: ConfigVersion) -> None:
    """Gives an open draft the placements of the applications that have come by now. They are not stored."""
    if version.is_open and version.placements.was_run and version.base_config is not None:
        cluster = version.cluster
        base = version.base_config
        before, after = scenarios_around(cluster, base, version.config)
        past = recent_submissions(cluster, base, version.config)
        version.placements = _check_placements(cluster, before, after, past, set(version.changed_queues))


def _check_placements(
    cluster: Cluster, before: Scenario, after: Scenario, past: list[PastSubmission], changed_queues: set[str]
) -> PlacementCheck:
    """Tries past submissions under both scenarios. Those of the changed queues go first, in case not all are tried."""
    in_order = sorted(past, key=lambda each: changed_queues.isdisjoint(lineage(each.ran_in)))
    check = check_placements(cluster.scheduler, before, after, in_order)
    return replace(check, was_run=True)


def reassess(draft: ConfigVersion) -> None:
    """Stores a new assessment of an open draft, since nodes and auto-created queues come and go."""
    cluster = draft.cluster
    try:
        assessment = assess(draft, draft.config)
    except UnusableInput:  # Applying it gives the same error. It must not stop the cluster's other work.
        return
    with transaction.atomic():
        cluster.lock()
        # If someone has edited it meanwhile, they have assessed it too.
        cluster.versions.open().filter(pk=draft.pk, digest=draft.digest, base_number=draft.base_number).update(
            **assessment._asdict()
        )
        cluster.record_change()


def require_storable(text: str) -> None:
    """Raises `UnusableInput` if the text holds a NUL character, which PostgreSQL cannot store."""
    if "\0" in text:
        raise UnusableInput("The text holds a NUL character. Save the file as UTF-8.")


def require_storable_paths(cluster: Cluster, evaluation: Evaluation) -> None:
    """Refuses a planned config with a queue path too long to store. On a live cluster, syncs skip such a queue."""
    too_long = [queue.path for queue in evaluation.queues if not is_storable(queue.path)]
    if too_long and not cluster.is_live:
        raise UnusableInput(
            f"A queue's full path can be {MAX_NAME_BYTES:,} bytes at most. {too_long[0][:100]}... is longer."
        )
