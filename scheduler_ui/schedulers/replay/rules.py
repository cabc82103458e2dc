"""The interface through which the event loop asks a scheduler what it would do."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from scheduler_ui.schedulers.live import Reason
from scheduler_ui.schedulers.replay.state import Request, Run


class Obstacle(NamedTuple):
    """What keeps an application waiting."""

    reason: Reason
    queue: str = ""  # The queue whose limit it is, if it is a queue's.


class Rules(ABC):
    """One scheduler's queues and nodes during a replay.

    The rules act through the `Simulation` that they are given: they read its `now` and `random`, and call its `start`
    and `preempt`. Their constructor raises `UnusableInput` if the scheduler would refuse the config.
    """

    left_out: list[str]  # A sentence for each thing that the config uses and these rules do not model.
    next_timer: int | None = None  # When the rules want to run again, even if no task ends and nothing arrives.

    @abstractmethod
    def submit(self, run: Run) -> bool:
        """Places an application, and sets the queue and partition of its outcome. Returns False if it is rejected."""

    @abstractmethod
    def ask(self, request: Request, count: int) -> None:
        """Notes that `count` more containers are wanted. `request.pending` includes them already."""

    @abstractmethod
    def schedule(self) -> None:
        """Starts containers until no more can start. It is called again if applications then ask for more."""

    def run_timers(self) -> None:  # noqa: B027
        """Does the scheduler's periodic work. It is called once at each moment, after all that can start has."""

    @abstractmethod
    def release(self, request: Request, nodes: list[Any]) -> None:
        """Frees one of the request's containers on each of the nodes. They have ended, or were preempted."""

    @abstractmethod
    def finish(self, run: Run) -> None:
        """Removes an application whose containers are all released. A master that was preempted may be pending."""

    @abstractmethod
    def find_obstacle(self, run: Run) -> Obstacle:
        """Returns why an application's pending containers cannot start now."""
