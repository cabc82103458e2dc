"""What a comparison of two replays found. These structs are stored as JSON, so a new field needs a default.

Delays are in seconds. Times count from the start of the workload.
"""

from typing import Literal

from msgspec import Struct

Direction = Literal["better", "worse", "unclear"]  # Unclear means that the change is within the noise.


class WhatIf(Struct, frozen=True):
    """How the cluster and its work differ, after the change, from what was recorded."""

    nodes_percent: float = 100
    load_percent: float = 100  # Above 100, some applications are submitted twice.


class Delays(Struct):
    """The delays of some applications."""

    applications: int = 0
    total: int = 0
    p95: int = 0

    @property
    def mean(self) -> float:
        return self.total / self.applications if self.applications else 0


class Change(Struct):
    """The delays in one queue, or in the whole cluster, before and after."""

    queue: str  # "" for the whole cluster.
    before: Delays
    after: Delays
    low: int  # The range of `after.total`, allowing for chance and for the error of the fit.
    high: int
    direction: Direction
    lost: int = 0  # Its applications that would be rejected or never finish, and that finish before the change.

    @property
    def gain(self) -> int:
        return self.before.total - self.after.total


class Point(Struct):
    """The total delay of the applications that were submitted in one slice of the period."""

    at: int  # The start of the slice.
    applications: int
    before: int
    after: int


class JobChange(Struct):
    """One application's delay, before and after."""

    id: str
    name: str
    user: str
    queue: str  # After the change.
    at: int
    before: int
    after: int


class LostJob(Struct):
    """An application that finishes before the change, and not after it."""

    id: str
    name: str
    user: str
    queue: str  # Before the change.
    is_rejected: bool  # If not, it is accepted and never finishes.


class Fit(Struct):
    """How well a replay of the config that really ran reproduces the period."""

    real: int  # The total delay.
    replayed: int
    error: float  # The differences in each queue's total delay, added up, as a fraction of `real`.
    is_poor: bool


class Comparison(Struct, kw_only=True):
    """One workload before and after a change. The delays are those of the applications that finish on both sides."""

    headline: str  # It starts with a poor fit and with lost applications, if there are any.
    trust: list[str]  # Sentences on how far to trust it, with what the simulator leaves out.
    total: Change
    queues: list[Change]  # Those that had applications, the largest change first.
    series: list[Point]
    slice_seconds: int
    winners: list[JobChange]  # The few that gain most.
    losers: list[JobChange]
    lost: list[LostJob]  # The first few of `rejected` + `unfinished`.
    rejected: int  # These two count only applications that finish before the change.
    unfinished: int
    rescued: int  # Applications that finish only after the change.
    runs: int  # Replays of each side.
    nodes_before: int
    nodes_after: int
    what_if: WhatIf = WhatIf()
    always_failing: int = 0  # Applications that finish on neither side.
    fit: Fit | None = None  # Only if what really happened is known. The figures are then anchored on that.


class SpareNodes(Struct):
    """How many nodes a cluster could give back."""

    headline: str
    count: int
    comparison: Comparison  # Without those nodes or, if none can go, with the most nodes that are too few.
