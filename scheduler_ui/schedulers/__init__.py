"""What we know about each scheduler, in plain Python. To add one, add its folder here and its name to `NAMES`."""

from collections.abc import Iterator
from importlib import import_module

from scheduler_ui.schedulers.base import Scheduler

NAMES = ("yarn", "yunikorn")


def get_scheduler(name: str) -> Scheduler:
    """Returns the scheduler with this name, such as "yarn"."""
    scheduler: Scheduler = import_module(f"{__name__}.{name}").scheduler
    return scheduler


def all_schedulers() -> Iterator[Scheduler]:
    """Yields every scheduler, and imports each only when its turn comes."""
    return map(get_scheduler, NAMES)
