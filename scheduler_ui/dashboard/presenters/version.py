"""Gathers what the pages about one version or draft show."""

from itertools import groupby
from typing import Any, NamedTuple

from django.db.models import Q

from scheduler_ui.clusters.changes.approval import has_edited
from scheduler_ui.clusters.changes.stopped_queues import left_stopped
from scheduler_ui.clusters.changes.unblocked import unblocked_applications
from scheduler_ui.clusters.models import Application, ConfigVersion, Event
from scheduler_ui.clusters.models.application import UNFINISHED
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.dashboard.presenters.diff import build_diff
from scheduler_ui.dashboard.presenters.effects import build_effects_table
from scheduler_ui.dashboard.presenters.settings import SettingsTable
from scheduler_ui.schedulers.changes.access import changes_an_acl
from scheduler_ui.schedulers.changes.settings import removed_queues

MAX_NEWER_VERSIONS = 10
MAX_DRAINING_QUEUES = 500
MAX_DRAINING_APPLICATIONS = 20


class EventRun(NamedTuple):
    """The same action by the same user, several times in a row, such as a series of edits."""

    last: Event
    times: int


def version_context(version: ConfigVersion, page_number: str | None, user: Visitor) -> dict[str, Any]:
    """Returns the template context that the draft, review and version pages share.

    The values that are functions cost queries or time, so only a template that shows them calls them.
    """
    cluster = version.cluster
    newer_versions = cluster.versions.filter(status=ConfigVersion.Status.APPLIED).defer(*version.LARGE_FIELDS)
    if version.base and version.base.applied_at:
        newer_versions = newer_versions.filter(applied_at__gt=version.base.applied_at)
    settings = version.settings
    is_operator = cluster.is_operated_by(user)
    is_own_proposal = cluster.require_approval and (not version.pk or version.author == user.get_username())
    is_base_in_force = version.base is not None and version.base.pk == cluster.version_id  # This needs no query.
    return {
        "version": version,
        "digest": version.digest,
        "base_has_moved": not is_base_in_force and version.base_has_moved,
        "effects": build_effects_table(cluster, version.config, version.changes, page_number),
        "settings": SettingsTable(cluster.scheduler, settings),
        "changes_an_acl": changes_an_acl(settings) and not removed_queues(settings),
        "errors": [finding for finding in version.findings if finding.level == "error"],
        "warnings": [finding for finding in version.findings if finding.level == "warning"],
        "newer_versions": newer_versions.order_by("-applied_at")[:MAX_NEWER_VERSIONS],
        "stopped_queues": left_stopped(cluster) if version.restart_edits else [],
        "can_apply_here": not cluster.is_live or (cluster.writable and cluster.allow_apply),
        "can_edit": is_operator or is_own_proposal,
        "can_approve": lambda: is_operator and not has_edited(version, user),
        "get_timed_change": lambda: cluster.timed_changes.filter(Q(version=version) | Q(in_force=version)).first(),
        "get_diff": lambda: build_diff(version.base, version),
        "get_unblocked_applications": lambda: unblocked_applications(cluster, version.changes),
        "get_draining": lambda: draining_applications(version),
        "get_event_runs": lambda: group_events(version),
        "get_skip": lambda: version.events.filter(action=Event.Action.SKIP).last(),
        "get_erasure": lambda: version.events.filter(action=Event.Action.ERASE).first(),
    }


def draining_applications(version: ConfigVersion) -> list[Application]:
    """Returns the oldest of the applications that an apply waits for."""
    unfinished = version.cluster.applications.filter(listed=True, phase__in=UNFINISHED)
    in_draining = unfinished.filter(queue__in=version.draining[:MAX_DRAINING_QUEUES])
    return list(in_draining.defer(*Application.NOT_IN_TABLES).order_by("submitted_at")[:MAX_DRAINING_APPLICATIONS])


def group_events(version: ConfigVersion) -> list[EventRun]:
    """Returns a version's events, oldest first, with repeats merged."""
    runs = []
    for _, group in groupby(version.events.all(), key=lambda event: (event.action, event.user)):
        events = list(group)
        runs.append(EventRun(last=events[-1], times=len(events)))
    return runs
