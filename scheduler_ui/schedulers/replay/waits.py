"""Adds up how long applications wait, and for what."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count

from scheduler_ui.schedulers.live import Reason
from scheduler_ui.schedulers.replay.outcome import Stretch
from scheduler_ui.schedulers.replay.rules import Obstacle, Rules
from scheduler_ui.schedulers.replay.state import Run

SECONDS_TO_FIRST_CHECK = 60


@dataclass(slots=True)
class Wait:
    """The wait that an application is in."""

    run: Run
    began: int
    obstacle: Obstacle
    obstacle_since: int


class Waits:
    """Follows the applications that have pending containers.

    To ask every one for its obstacle at every moment would cost more than the replay itself. So each is asked when it
    begins to wait, and then at intervals that grow with its wait.
    """

    def __init__(self, rules: Rules, keeps_stretches: bool) -> None:
        self.rules = rules
        self.keeps_stretches = keeps_stretches
        self.current: dict[Run, Wait] = {}
        self.checks: list[tuple[int, int, Wait]] = []  # A heap, by the time at which each is due.
        self.check_numbers = count()
        self.held: Counter[tuple[str, Reason, str]] = Counter()

    def update(self, changed: Iterable[Run], now: int) -> None:
        """Begins and ends the waits of the applications that have changed, and makes the checks that are due."""
        current = self.current
        for run in changed:
            if (run.tasks and run.tasks.pending) or (run.master and run.master.pending):
                if run not in current:
                    current[run] = Wait(run, now, self.rules.find_obstacle(run), now)
                    self._plan_check(current[run], now)
            elif run in current:
                self._record(current.pop(run), now)
        while self.checks and self.checks[0][0] <= now:
            _, _, wait = heappop(self.checks)
            if current.get(wait.run) is wait:
                self._check(wait, now)

    def close(self, end: int) -> None:
        """Ends the waits of the applications that never finish."""
        for wait in self.current.values():
            self._record(wait, end)

    def _plan_check(self, wait: Wait, now: int) -> None:
        due = now + SECONDS_TO_FIRST_CHECK + (now - wait.began) // 2
        heappush(self.checks, (due, next(self.check_numbers), wait))

    def _check(self, wait: Wait, now: int) -> None:
        obstacle = self.rules.find_obstacle(wait.run)
        if obstacle != wait.obstacle:
            self._record(wait, now)
            wait.obstacle = obstacle
            wait.obstacle_since = now
        self._plan_check(wait, now)

    def _record(self, wait: Wait, end: int) -> None:
        seconds = end - wait.obstacle_since
        if seconds <= 0:
            return
        outcome = wait.run.outcome
        reason, queue = wait.obstacle
        outcome.waited[reason] = outcome.waited.get(reason, 0) + seconds
        self.held[outcome.queue or "", reason, queue] += seconds
        if self.keeps_stretches:
            outcome.stretches.append(Stretch(wait.obstacle_since, end, reason, queue))
