"""Decides whether the revert of a timed run has to wait for those of later runs."""

from datetime import datetime

from scheduler_ui.clusters.changes import editing
from scheduler_ui.clusters.changes.fates import undone_changes
from scheduler_ui.clusters.models import ConfigVersion, TimedChange
from scheduler_ui.schedulers.changes.merge import MergeConflict, merge
from scheduler_ui.schedulers.changes.settings import changed_settings


def end_to_wait_for(change: TimedChange) -> datetime | None:
    """Returns the next end of a later run, if reverting this change's run before those would change the outcome."""
    run = change.in_force
    if run is None or run.applied_at is None:
        return None
    to_revert = change.cluster.timed_changes.with_runs().exclude(pk__in=undone_changes(change.cluster))
    later = to_revert.filter(in_force__applied_at__gt=run.applied_at)
    newest_first = [each.in_force for each in later.reverse() if each.in_force]
    if not newest_first:
        return None
    running = editing.version_in_force(change.cluster)
    config_if_last, skipped_if_last = _try_reverts(running, [*newest_first, run])
    config_if_first, skipped_if_first = _try_reverts(running, [run, *newest_first])
    differences = changed_settings(running.cluster.scheduler, config_if_last, config_if_first)
    if skipped_if_last == skipped_if_first and not differences:
        return None
    return min(each.due_at for each in later)


def _try_reverts(running: ConfigVersion, runs: list[ConfigVersion]) -> tuple[str, set[ConfigVersion]]:
    """Returns the config that reverting these runs in this order would leave, and the runs that would conflict."""
    config = running.config
    skipped = set()
    for run in runs:
        try:
            config = merge(running.cluster.scheduler, run.config, run.base_config or run.config, config)
        except MergeConflict:
            skipped.add(run)
    return config, skipped
