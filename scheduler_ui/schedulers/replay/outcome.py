"""What a replay found: where each application ran, when, and what it waited for."""

from typing import NamedTuple

from msgspec import Struct

from scheduler_ui.schedulers.live import Reason
from scheduler_ui.schedulers.resources import Resources


class Usage(NamedTuple):
    """What an application holds and asks for, from one moment until its next `Usage`."""

    at: int
    used: Resources
    pending: Resources


class Stretch(NamedTuple):
    """A time in which an application had unmet requests, all for one reason."""

    start: int
    end: int
    reason: Reason
    queue: str = ""  # The queue whose limit held it, if any.


class ApplicationOutcome(Struct):
    """What became of one application."""

    id: str
    at: int  # When it was submitted.
    ideal_duration: int
    queue: str | None = None  # None if it was rejected.
    partition: str = ""
    started: int | None = None  # When it got its first container, which is its master if it has one.
    finished: int | None = None
    waited: dict[Reason, int] = {}  # The seconds in which it had unmet requests, before its start and after.
    preempted: int = 0  # The containers that it lost.
    usage: list[Usage] = []  # Only in a replay with `timelines`.
    stretches: list[Stretch] = []  # Likewise.

    def delay(self, end: int) -> int:
        """Returns how much later it finished than if it had never waited.

        One that never finished counts as finishing at `end`, which is `Outcome.end`. A rejected one has no delay.
        """
        if self.queue is None:
            return 0
        finished = end if self.finished is None else self.finished
        return max(finished - self.at - self.ideal_duration, 0)

    def wait(self, end: int) -> int:
        """Returns how long it took to start. One that never started waits until `end`, and a rejected one does not."""
        if self.queue is None:
            return 0
        started = end if self.started is None else self.started
        return max(started - self.at, 0)


class Outcome(Struct):
    """The result of one replay."""

    applications: list[ApplicationOutcome]  # In the workload's order.
    end: int  # The last finish, or if that is later, the last moment at which one could have finished with no wait.
    left_out: list[str] = []  # A sentence for each thing that the config uses and the simulator does not model.
    # The seconds that applications waited, by their leaf, the reason, and the queue whose limit held them or "".
    held: dict[tuple[str, Reason, str], int] = {}

    @property
    def preempted(self) -> int:
        """The containers that were preempted."""
        return sum(application.preempted for application in self.applications)

    @property
    def total_delay(self) -> int:
        return sum(application.delay(self.end) for application in self.applications)
