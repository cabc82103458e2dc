"""The event loop that replays a workload. It serves every scheduler, and each gives its own `Rules`."""

from collections.abc import Callable

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.replay.outcome import Outcome
from scheduler_ui.schedulers.replay.workload import Workload


def simulate(
    scheduler: Scheduler,
    scenario: Scenario,
    workload: Workload,
    seed: int = 0,
    on_progress: Callable[[float], None] | None = None,
    timelines: bool = False,
) -> Outcome:
    """Replays a workload under the scenario's config, site and release. The workload's nodes give the cluster's size.

    The same seed gives the same outcome, and another seed breaks ties differently. `on_progress` is called many times
    a second with the fraction that is done, and may raise to end the replay. `timelines` adds each application's usage
    and stretches of waiting. Raises `UnusableInput` if the scheduler would refuse the config.
    """
    raise NotImplementedError
