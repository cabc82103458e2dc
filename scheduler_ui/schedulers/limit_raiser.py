"""The interface through which the search for a fix asks a scheduler how to raise one limit."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from scheduler_ui.schedulers.live import Limit
from scheduler_ui.schedulers.model import Edit, Queue, Scenario

MAX_STEPS_IN_ROUND_NUMBER = 20


class Shortage(NamedTuple):
    """A limit of a queue that is too low for an application."""

    path: str
    limit: Limit
    needed: int  # What it would have to allow.


class CannotRaise(Exception):
    """No change of config raises a limit far enough. The message says why, for the user."""


class LimitRaiser(ABC):
    """Works out the edits that raise the limits of one cluster."""

    @abstractmethod
    def narrow(self, leaf: str, partition: str) -> Scenario:
        """Returns the cluster's scenario without what has no bearing on this leaf, so that it is quick to evaluate."""

    @abstractmethod
    def raise_limit(
        self, shortage: Shortage, scenario: Scenario, queues: Mapping[str, Queue], limits: list[Limit]
    ) -> list[Edit]:
        """Returns the smallest round edits that end a shortage, or that are the first step to that.

        `scenario` is a narrowed one with the edits so far, and `queues` are its queues with today's use. `limits` are
        all those of the short queue. The limits of its ancestors are high enough already. Raises `CannotRaise`.
        """


def round_up(value: float, finest_step: float = 1) -> float:
    """Rounds up to a number that a person would type. In steps of 1, those are 1 to 20, 25, 30 ... 100, 110 ..."""
    steps = max(math.ceil(round(value / finest_step, 6)), 1)
    unit = 1
    while steps > unit * MAX_STEPS_IN_ROUND_NUMBER:
        unit *= 5 if str(unit).startswith("1") else 2
    return round(math.ceil(steps / unit) * unit * finest_step, 6)
