"""Finds which configs really ran in a period, so that a replay can be checked against what happened under them."""

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.replays.version_periods import divide_among_versions
from scheduler_ui.clusters.replays.workload import RecordedPeriod
from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.replay.comparison import History

MAX_CONFIGS = 3


def scenario_of(cluster: Cluster, config: str) -> Scenario:
    """Returns the simulator's input for a config on this cluster. The workload brings the nodes."""
    return Scenario(config, site=cluster.site, release=cluster.release)


def find_history(cluster: Cluster, period: RecordedPeriod) -> tuple[History | None, list[str]]:
    """Returns what really happened and under which configs, with sentences on what is special about those.

    Each config costs replays, so only the busiest few count. Applications that came under others are only simulated.
    """
    parts = divide_among_versions(cluster, period.start, period.actual.applications)
    known = [part for part in parts if not part.version.is_erased]
    if not known:
        return None, ["The text of the config that ran in this period was erased."]
    busiest = sorted(known, key=lambda part: len(part.applications))[-MAX_CONFIGS:]
    busiest.sort(key=lambda part: part.start)
    applications = [application for part in busiest for application in part.applications]
    configs = [(part.start, scenario_of(cluster, part.version.config)) for part in busiest]

    notes = []
    if [part.version.pk for part in parts] != [cluster.version_id]:
        numbers = " and ".join(f"version {part.version.number}" for part in busiest)
        notes.append(
            f"The period ran under {numbers}, so the figures for the config in force are a prediction too. "
            "Each application is checked against the version of its time."
        )
    if unchecked := len(period.actual.applications) - len(applications):
        notes.append(f"{format_count(unchecked, 'application')} came under other versions, and cannot be checked.")
    first = parts[0]
    if first.applications[0].at < first.start:
        notes.append(f"No config is known from before version {first.version.number}, so we assume that it ran then.")
    return History(applications, configs), notes
