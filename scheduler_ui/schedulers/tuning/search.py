"""Searches for the few edits that cut a workload's delay most."""

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.replay.comparison import History
from scheduler_ui.schedulers.replay.processes import ALL_CORES, Cores, Progress, ignore_progress
from scheduler_ui.schedulers.replay.workload import Workload
from scheduler_ui.schedulers.tuning.results import Options, Tuning


def tune(
    scheduler: Scheduler,
    scenario: Scenario,
    workload: Workload,
    options: Options,
    *,
    history: History | None = None,
    on_progress: Progress = ignore_progress,
    cores: Cores = ALL_CORES,
) -> Tuning:
    """Returns the best edits of the scenario's config, which must be text, that it finds in the time allowed."""
    raise NotImplementedError
