"""Finds out whether later versions have left a timed change's settings as it made them."""

from functools import lru_cache
from typing import Literal

from scheduler_ui.clusters.models import TimedChange
from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.changes.settings import changed_settings

Fate = Literal["kept", "undone", "changed"]


def fate_of_run(change: TimedChange) -> Fate:
    """Returns what has become of the settings of the run that is to be reverted."""
    cluster = change.cluster
    run = change.in_force
    if run is None or run.applied_at is None or run.pk == cluster.version_id:
        return "kept"
    numbers = [run.base_number or 0, run.number, cluster.version_number or 0]
    configs = dict(cluster.versions.filter(number__in=numbers).values_list("number", "config"))
    before_run, after_run, in_force = (configs.get(number, "") for number in numbers)
    fate = _compare(cluster.scheduler, before_run, after_run, in_force)
    if fate == "undone" and cluster.timed_changes.on_top_of(run):  # Their reverts may bring this run back.
        return "changed"
    return fate


@lru_cache(maxsize=10)  # The overview asks for as many at every poll, and a large config is slow to parse.
def _compare(scheduler: Scheduler, before_run: str, after_run: str, in_force: str) -> Fate:
    def differing(one: str, other: str) -> set[tuple[str | None, str]]:
        return {setting.key for setting in changed_settings(scheduler, one, other)}

    set_by_run = differing(before_run, after_run)
    if set_by_run.isdisjoint(differing(after_run, in_force)):
        return "kept"
    if set_by_run.isdisjoint(differing(before_run, in_force)):
        return "undone"
    return "changed"
