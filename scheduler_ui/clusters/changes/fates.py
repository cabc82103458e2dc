"""Finds out whether later versions have left a timed change's settings as it made them."""

from functools import lru_cache
from typing import Literal

from scheduler_ui.clusters.models import ConfigVersion, TimedChange
from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.changes.settings import changed_settings

Fate = Literal["kept", "undone", "changed"]


def fate_of_run(change: TimedChange) -> Fate:
    """Returns what has become of the settings of the run that is to be reverted."""
    run = change.in_force
    if run is None or run.applied_at is None or run.pk == change.cluster.version_id:
        return "kept"
    if _settings_are_as_in(run, run.number):
        return "kept"
    if _is_back_at_old_values(run) and not changes_on_top(run):  # Their reverts may bring this run back.
        return "undone"
    return "changed"


def changes_on_top(run: ConfigVersion) -> list[TimedChange]:
    """Returns the timed changes whose runs have since changed some of this run's settings, and are not undone."""
    later = run.cluster.timed_changes.filter(in_force__applied_at__gt=run.applied_at).overlapping(run)
    return [each for each in later if fate_of_run(each) != "undone"]


def _is_back_at_old_values(run: ConfigVersion) -> bool:
    """Checks whether a run's settings have their values from before it, or from before a run beneath it."""
    beneath = run.cluster.timed_changes.filter(in_force__applied_at__lt=run.applied_at).overlapping(run)
    runs = [run, *(each.in_force for each in beneath if each.in_force)]
    return any(_settings_are_as_in(run, each.base_number) for each in runs)


def _settings_are_as_in(run: ConfigVersion, number: int | None) -> bool:
    """Checks whether each setting that a run changed now has the value that it has in the version with this number."""
    cluster = run.cluster
    numbers = [run.base_number or 0, run.number, number or 0, cluster.version_number or 0]
    configs = dict(cluster.versions.filter(number__in=numbers).values_list("number", "config"))
    before_run, after_run, compared, in_force = (configs.get(each, "") for each in numbers)
    set_by_run = _differing(cluster.scheduler, before_run, after_run)
    return set_by_run.isdisjoint(_differing(cluster.scheduler, compared, in_force))


@lru_cache(maxsize=30)  # The overview asks about ten runs at every poll, and a large config is slow to parse.
def _differing(scheduler: Scheduler, one: str, other: str) -> frozenset[tuple[str | None, str]]:
    return frozenset(setting.key for setting in changed_settings(scheduler, one, other))
