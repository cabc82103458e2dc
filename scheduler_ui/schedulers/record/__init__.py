"""The record of one run of an application: what it used, what it asked for, and when and why it waited.

Times are whole Unix seconds, and an interval holds its start but not its end. All figures are integers, so those of
adjacent intervals add up exactly. `updating.py` appends to a record, `pod_events.py` follows single pods for it, and
`thinning.py` keeps it small.
"""

from collections import Counter
from datetime import UTC, datetime

from msgspec import Struct, field
from msgspec.structs import replace

from scheduler_ui.schedulers.resources import Resources, total


def to_seconds(time: datetime) -> int:
    return int(time.timestamp())


def to_datetime(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class Compact(Struct, array_like=True, gc=False):
    """The base of the structs below. They are stored without field names, so a new field goes last, with a default."""


class Demand(Compact):
    """What an application holds and what it still asks for, its master included."""

    held: Resources = {}
    containers: int = 0  # How many containers or pods make up `held`.
    asked: Resources = {}
    requests: int = 0  # How many make up `asked`.
    priority: int = 0  # Of the request that is served next. On YARN, a change often marks a new stage.


class Stretch(Compact):
    """A length of time in one queue, over which an application's use counts as even."""

    start: int
    end: int
    queue: str
    used: Resources  # Resource-seconds.
    demand: Demand | None = None  # At its start, or the mean if it was merged from several. None if we did not see it.
    pods_ended: int = 0  # How many pods ran to their end at its start, or within it if it was merged.

    def use_of_demand(self) -> Resources:
        """Returns the resource-seconds that it has if `demand` held throughout."""
        held = self.demand.held if self.demand else {}
        return {name: amount * (self.end - self.start) for name, amount in held.items()}


class Wait(Compact):
    """A length of time in which an application had unmet requests for one reason. None spans its start."""

    start: int
    end: int
    queue: str
    reason: str
    seconds: int  # Less than its length if it was merged from several with pauses between them.


class OpenPod(Compact):
    """A pod that is asked for or running."""

    resources: Resources
    asked: int
    started: int | None = None


class Record(Compact):
    """All that we know of one run, from `submitted` to `until`."""

    submitted: int
    until: int  # Once it has ended, this is later than `submitted` and `started`, and no earlier than `ended`.
    queue: str  # Where it is at `until`.
    started: int | None = None  # When it got its first container or pod. Never set to a time before `until`.
    ended: int | None = None
    stretches: list[Stretch] = []  # In order. There are none for times in which it held and asked for nothing.
    waits: list[Wait] = []  # In the order of their starts.
    master: Resources = {}  # The size of its AM or its first pod, if we saw that.
    groups: list[str] = []  # Empty if the scheduler does not report them.
    requested_queue: str | None = None  # The queue that it asked for, if the scheduler reports that.
    preempted: Resources = {}  # The part of its resource-seconds that was lost to preemption, where reported.
    is_partial: bool = False  # Whether it may have used more than `stretches` say, at a time that we did not see.
    # The state at `until`:
    demand: Demand = field(default_factory=Demand)
    reason: str = ""  # Why it waits, if it does.
    open_pods: dict[int, OpenPod] = {}  # By a hash of the pod's key.

    @property
    def wait_seconds(self) -> int | None:
        """The time from its submission to its start, or None if it has not started."""
        return None if self.started is None else self.started - self.submitted

    @property
    def resource_seconds(self) -> Resources | None:
        """All that it used. None if that is unknown."""
        used = total(stretch.used for stretch in self.stretches)
        return None if self.is_partial and not used else used

    @property
    def waited(self) -> dict[str, int]:
        """The seconds that it waited, by reason, before and after its start."""
        seconds: dict[str, int] = {}
        for wait in self.waits:
            seconds[wait.reason] = seconds.get(wait.reason, 0) + wait.seconds
        return seconds

    def is_before_start(self, wait: Wait) -> bool:
        return self.started is None or wait.start < self.started

    def queue_at(self, time: int) -> str:
        """Returns the queue that it was in at this time, or the nearest time of which we know."""
        nearest: Stretch | Wait | None = None
        parts: list[Stretch | Wait] = [*self.stretches, *self.waits]
        for part in parts:
            if part.end > time and (nearest is None or part.start < nearest.start):
                nearest = part
        return nearest.queue if nearest else self.queue

    def waited_between(self, start: int, end: int) -> dict[str, int]:
        """Returns the seconds of waiting inside an interval, by reason. A reason with none is left out."""
        waited = Counter[str]()
        for wait in self.waits:
            if wait.start < end and start < wait.end:
                waited[wait.reason] += part_between(wait.seconds, wait, start, end)
        return dict(+waited)

    def extended_to(self, time: int) -> "Record":
        """Returns the record as it is if nothing changed until `time`. It leaves this one as it is.

        A sync does not write an application that has not changed, so pass the time of the cluster's last sync.
        """
        if self.ended is not None or time <= self.until:
            return self
        extended = replace(self, stretches=list(self.stretches), waits=list(self.waits))
        extended.add_wait(time, self.reason)
        extended.advance(time)
        return extended

    def add_wait(self, end: int, reason: str) -> None:
        """Appends a wait from `until` to `end`, if there is a reason. Call `advance` afterwards."""
        if not reason or end <= self.until:
            return
        wait = Wait(self.until, end, self.queue, reason, end - self.until)
        if self.waits and self._continues(self.waits[-1], wait):
            wait.start = self.waits.pop().start
            wait.seconds = end - wait.start
        self.waits.append(wait)

    def advance(self, end: int) -> None:
        """Moves `until` on to `end`, with a stretch in which its demand stays as it is."""
        if end <= self.until:
            return
        if self.demand.held or self.demand.asked:
            stretch = Stretch(self.until, end, self.queue, {}, self.demand)
            stretch.used = stretch.use_of_demand()
            self.stretches.append(stretch)
        self.until = end

    def _continues(self, last: Wait, wait: Wait) -> bool:
        is_unbroken = last.end == wait.start and last.seconds == last.end - last.start
        return is_unbroken and (last.queue, last.reason) == (wait.queue, wait.reason) and wait.start != self.started


def part_between(amount: int, span: Stretch | Wait, start: int, end: int) -> int:
    """Returns the part of an amount, spread evenly over `span`, that falls inside an interval."""
    length = span.end - span.start
    up_to_start = amount * max(start - span.start, 0) // length
    up_to_end = amount * min(end - span.start, length) // length
    return up_to_end - up_to_start
