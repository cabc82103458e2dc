"""Finds which configs really ran in a period, so that a replay can be checked against what happened under them."""

from bisect import bisect_right
from typing import NamedTuple

from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.replays.workload import RecordedPeriod
from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.replay.comparison import History
from scheduler_ui.schedulers.replay.outcome import ApplicationOutcome

MAX_CONFIGS = 3


class Tenure(NamedTuple):
    """The applications that were submitted while one version was in force."""

    version: ConfigVersion
    start: int  # In seconds from the start of the period.
    applications: list[ApplicationOutcome]


def scenario_of(cluster: Cluster, config: str) -> Scenario:
    """Returns the simulator's input for a config on this cluster. The workload brings the nodes."""
    return Scenario(config, site=cluster.site, release=cluster.release)


def find_history(cluster: Cluster, period: RecordedPeriod) -> tuple[History | None, list[str]]:
    """Returns what really happened and under which configs, with sentences on what is special about those.

    Each config costs replays, so only the busiest few count. Applications that came under others are only simulated.
    """
    tenures = _divide_among_versions(cluster, period)
    known = [tenure for tenure in tenures if not tenure.version.is_erased]
    if not known:
        return None, ["The text of the config that ran in this period was erased."]
    busiest = sorted(known, key=lambda tenure: len(tenure.applications))[-MAX_CONFIGS:]
    busiest.sort(key=lambda tenure: tenure.start)
    applications = [application for tenure in busiest for application in tenure.applications]
    configs = [(tenure.start, scenario_of(cluster, tenure.version.config)) for tenure in busiest]

    notes = []
    if [tenure.version.pk for tenure in tenures] != [cluster.version_id]:
        numbers = " and ".join(f"version {tenure.version.number}" for tenure in busiest)
        notes.append(
            f"The period ran under {numbers}, so the figures for the config in force are a prediction too. "
            "Each application is checked against the version of its time."
        )
    if unchecked := len(period.actual.applications) - len(applications):
        notes.append(f"{format_count(unchecked, 'application')} came under other versions, and cannot be checked.")
    first = tenures[0]
    if first.applications[0].at < first.start:
        notes.append(f"No config is known from before version {first.version.number}, so we assume that it ran then.")
    return History(applications, configs), notes


def _divide_among_versions(cluster: Cluster, period: RecordedPeriod) -> list[Tenure]:
    """Returns each version under which applications were submitted. The first also stands for the time before it."""
    applied = cluster.versions.filter(status=ConfigVersion.Status.APPLIED).defer(*ConfigVersion.LARGE_FIELDS)
    at_start = applied.filter(applied_at__lte=period.start).order_by("-applied_at")[:1]
    later = applied.filter(applied_at__gt=period.start).order_by("applied_at")
    tenures = []
    for version in [*at_start, *later]:
        since_start = (version.applied_at or period.start) - period.start
        tenures.append(Tenure(version, max(int(since_start.total_seconds()), 0), []))
    starts = [tenure.start for tenure in tenures]
    for application in sorted(period.actual.applications, key=lambda each: each.at):
        index = max(bisect_right(starts, application.at) - 1, 0)
        tenures[index].applications.append(application)
    return [tenure for tenure in tenures if tenure.applications]
