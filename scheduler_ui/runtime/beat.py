"""The scheduler that Celery beat uses."""

from typing import Any

from celery.beat import Scheduler

INTERVAL_SECONDS = 1


class EverySecondScheduler(Scheduler):
    """Sends every task of the beat schedule once a second, without reading the time of day.

    When the clock is set back, Celery's own scheduler sends nothing until the clock has caught up.
    """

    def tick(self, *args: Any, **kwargs: Any) -> float:
        for entry in self.schedule.values():
            self.apply_entry(entry, producer=self.producer)
        return INTERVAL_SECONDS
