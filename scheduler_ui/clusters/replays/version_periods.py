"""Sorts the applications of a period by the version that was in force when each was submitted."""

from bisect import bisect_right
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.schedulers.replay.outcome import ApplicationOutcome
from scheduler_ui.schedulers.replay.workload import WorkloadApplication

Submitted = TypeVar("Submitted", bound=ApplicationOutcome | WorkloadApplication)


class VersionPeriod(NamedTuple, Generic[Submitted]):
    """The applications that were submitted while one version was in force."""

    version: ConfigVersion
    start: int  # In seconds from the start of the whole period.
    applications: list[Submitted]


def divide_among_versions(
    cluster: Cluster, start: datetime, applications: list[Submitted]
) -> list[VersionPeriod[Submitted]]:
    """Returns each version under which applications were submitted. The first also stands for the time before it."""
    applied = cluster.versions.filter(status=ConfigVersion.Status.APPLIED).defer(*ConfigVersion.LARGE_FIELDS)
    at_start = applied.filter(applied_at__lte=start).order_by("-applied_at")[:1]
    later = applied.filter(applied_at__gt=start).order_by("applied_at")
    parts: list[VersionPeriod[Submitted]] = []
    for version in [*at_start, *later]:
        since_start = (version.applied_at or start) - start
        parts.append(VersionPeriod(version, max(int(since_start.total_seconds()), 0), []))
    if not parts:
        return []
    starts = [part.start for part in parts]
    for application in sorted(applications, key=lambda each: each.at):
        index = max(bisect_right(starts, application.at) - 1, 0)
        parts[index].applications.append(application)
    return [part for part in parts if part.applications]
