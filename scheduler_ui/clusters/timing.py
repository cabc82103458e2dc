"""When a change is in force: from a time, until a time, or on a weekly timetable."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, NamedTuple, get_args
from zoneinfo import ZoneInfo

from msgspec import Struct

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)


def format_time(moment: datetime) -> str:
    """Returns a text such as `2030-01-31 19:00 UTC`."""
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


class Window(NamedTuple):
    """One period in which a change is in force. Without an end, it stays."""

    start: datetime
    end: datetime | None


class Timetable(Struct):
    """The same hours on some days of each week. An `end` that is not after `start` is on the next day."""

    days: list[Day]
    start: time
    end: time
    time_zone: str

    def __str__(self) -> str:
        days = ", ".join(day.capitalize() for day in DAYS if day in self.days)
        return f"{days} from {self.start:%H:%M} to {self.end:%H:%M}, {self.time_zone}"

    def windows_around(self, moment: datetime) -> Iterator[Window]:
        """Yields the windows in order, from the day before `moment` to a week after it."""
        today = moment.astimezone(ZoneInfo(self.time_zone)).date()
        for offset in range(-1, 8):
            day = today + timedelta(days=offset)
            if DAYS[day.weekday()] in self.days:
                yield self._window_on(day)

    def _window_on(self, day: date) -> Window:
        """Returns the window that starts on a day. Of a time that the clocks show twice, the first counts."""
        zone = ZoneInfo(self.time_zone)
        last_day = day if self.start < self.end else day + timedelta(days=1)
        local_start = datetime.combine(day, self.start, zone)
        local_end = datetime.combine(last_day, self.end, zone)
        start = local_start.astimezone(UTC)
        end = local_end.astimezone(UTC)
        if end <= start:  # The clocks have skipped its start, which has moved past its end.
            end = start + (local_end - local_start)
        return Window(start, end)


class Timing(Struct):
    """When a change is in force. With no field set, that is from now on."""

    at: datetime | None = None
    until: datetime | None = None
    repeat: Timetable | None = None

    def __str__(self) -> str:
        if self.repeat:
            return f"Every {self.repeat}"
        start = f"From {format_time(self.at)}" if self.at else "From now"
        end = f" until {format_time(self.until)}" if self.until else " on"
        return start + end

    def window_from(self, moment: datetime) -> Window | None:
        """Returns the window that `moment` is in, or else the next one. None if the last is over."""
        windows = self.repeat.windows_around(moment) if self.repeat else [Window(self.at or moment, self.until)]
        return next((window for window in windows if window.end is None or moment < window.end), None)

    def covers(self, moment: datetime) -> bool:
        window = self.window_from(moment)
        return window is not None and window.start <= moment

    def next_boundary(self, moment: datetime) -> datetime | None:
        """Returns the first time after `moment` at which a window starts or ends."""
        window = self.window_from(moment)
        if window is None:
            return None
        return window.start if moment < window.start else window.end
