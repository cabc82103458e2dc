"""What we know about each scheduler, in plain Python. A further scheduler is one more folder and one more name here."""

from importlib import import_module

from scheduler_ui.schedulers.base import Scheduler

NAMES = ("yarn", "yunikorn")


def get_scheduler(name: str) -> Scheduler:
    """Imports on demand, so that `check` loads one engine only."""
    scheduler: Scheduler = import_module(f"{__name__}.{name}").scheduler
    return scheduler
