"""Finds out whether later versions have left a timed change's settings as it made them."""

from collections import defaultdict
from functools import lru_cache
from typing import Literal, NamedTuple

from django.db.models.functions import Coalesce

from scheduler_ui.clusters.models import Cluster, TimedChange
from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.changes.settings import changed_settings

Fate = Literal["kept", "undone", "changed"]
Keys = frozenset[tuple[str | None, str]]


class RunSettings(NamedTuple):
    """The settings that one run changed, and how they compare with the config in force."""

    changed: Keys
    still_set: Keys
    set_back: Keys


def fate_of_run(change: TimedChange) -> Fate:
    """Returns what has become of the settings of the run that is to be reverted."""
    return fates_of_runs(change.cluster)[change.pk]


def undone_changes(cluster: Cluster) -> list[int]:
    """Returns the primary keys of the timed changes whose runs are undone."""
    return [pk for pk, fate in fates_of_runs(cluster).items() if fate == "undone"]


def fates_of_runs(cluster: Cluster) -> defaultdict[int, Fate]:
    """Returns the fate of each timed change's run, by the change's primary key. With no run, that is "kept"."""
    runs = _compare_runs(cluster)
    fates: defaultdict[int, Fate] = defaultdict(lambda: "kept")
    covered: Keys = frozenset()  # The revert of a newer run may bring these settings back.
    while runs:
        pk, run = runs.popitem()
        # Going back to the value from before an older run undoes this one too.
        set_back = run.set_back.union(*(older.set_back for older in runs.values())) - run.still_set
        if run.still_set == run.changed:
            fates[pk] = "kept"
        elif run.changed <= set_back - covered:
            fates[pk] = "undone"
        else:
            fates[pk] = "changed"
        if fates[pk] != "undone":
            covered |= run.changed
    return fates


def _compare_runs(cluster: Cluster) -> dict[int, RunSettings]:
    """Compares each run with the config in force, the oldest first. Gives none if no version has followed a run."""
    changes = cluster.timed_changes.with_runs()
    if not changes.exclude(in_force=cluster.version_id).exists():
        return {}
    runs = list(changes.values_list("pk", Coalesce("in_force__base_number", 0), "in_force__number"))
    in_force = cluster.version_number or 0
    numbers = {in_force, *(number for run in runs for number in run[1:])}
    configs = dict(cluster.versions.filter(number__in=numbers).values_list("number", "config"))

    def differing(one: int, other: int) -> Keys:
        return _differing(cluster.scheduler, configs.get(one, ""), configs.get(other, ""))

    compared = {}
    for pk, base, run in runs:
        changed = differing(base, run)
        compared[pk] = RunSettings(changed, changed - differing(run, in_force), changed - differing(base, in_force))
    return compared


@lru_cache(maxsize=60)  # Three for each of twenty runs. The overview asks at every poll, and parsing is slow.
def _differing(scheduler: Scheduler, one: str, other: str) -> Keys:
    return frozenset(setting.key for setting in changed_settings(scheduler, one, other))
