"""The figures that a usage report gives. None always means unknown."""

from datetime import datetime, timedelta

from msgspec import Struct

from scheduler_ui.schedulers.resources import Resources

DIMENSIONS = ("queue", "user", "type", "tag")  # What a report can be grouped by.
DEFAULT_PERIOD = timedelta(days=30)  # Of a report that is given no start.
OTHER_TAGS = "(other tags)"


class WaitSeconds(Struct, gc=False):
    """How long applications waited from submission to start. Each figure is None if none started."""

    p50: int | None = None
    p95: int | None = None
    max: int | None = None
    count: int = 0  # How many started.


class Usage(Struct, gc=False):
    """What one queue, user, type or tag used in a period, and how long it waited."""

    key: str
    applications: int  # Those that were submitted in the period.
    resource_seconds: Resources | None
    wait_seconds: WaitSeconds  # Of the applications that started in the period.
    waited: dict[str, int]  # Seconds by reason, before and after the start.
    share: dict[str, float] | None  # What it held of the cluster in the time that was seen, from 0 to 1, by resource.
    cost: float | None
    partly_seen: int = 0  # How many of its applications may have used more than we know.


class UseOverTime(Struct):
    """The mean use of one resource in each step of a period. Step N lasts from `times[N]` to `times[N + 1]`."""

    times: list[datetime]
    used: dict[str, list[float | None]]  # For each key that was asked for.
    other: list[float | None]  # Of all other keys together.


class LargeJob(Struct):
    """What one application used in one queue during a period."""

    id: str
    name: str
    user: str
    queue: str
    resource_seconds: Resources
    share: dict[str, float] | None
    cost: float | None
