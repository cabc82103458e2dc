"""The period that a page reports on: a preset, or any range. templates/parts/period_picker.html chooses it."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils import timezone
from django.utils.dateformat import format as format_date

from scheduler_ui.clusters.filter_base import TimeField
from scheduler_ui.clusters.usage.figures import DEFAULT_PERIOD
from scheduler_ui.dashboard.presenters.formatting import find_time_zone
from scheduler_ui.dashboard.presenters.links import period_query

PRESETS = {
    "today": "Today",
    "yesterday": "Yesterday",
    "7d": "7 days",
    "30d": "30 days",
    "month": "This month",
    "last-month": "Last month",
}
PRESET_DAYS = {"today": 1, "7d": 7, "30d": 30}  # Today is the last of them.
EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)
DAY = timedelta(days=1)


@dataclass
class Period:
    """A period that ends no later than now. If the address names a bad range, `error` says why."""

    start: datetime
    end: datetime
    preset: str = ""
    error: str = ""
    typed: tuple[str, str] | None = None  # The bad range, to show in the form again.

    presets = PRESETS

    @classmethod
    def from_query(cls, query: QueryDict, default: str = "7d") -> "Period":
        """Reads `period`, or else `start` and `end` as the API does. The form adds the `zone` that they are in."""
        now = timezone.localtime().replace(microsecond=0)
        typed = (query.get("start", ""), query.get("end", ""))
        if query.get("period") in PRESETS:
            return cls.from_preset(str(query["period"]), now)
        if not any(typed):
            return cls.from_preset(default, now)
        try:
            return cls(*_parse_range(*typed, query.get("zone", ""), now))
        except ValueError as error:
            fallback = cls.from_preset(default, now)
            return cls(fallback.start, fallback.end, error=str(error), typed=typed)

    @classmethod
    def from_preset(cls, preset: str, now: datetime) -> "Period":
        """Returns a preset period, whose days begin at midnight in the zone of `now`."""
        today = now.replace(hour=0, minute=0, second=0, microsecond=0)
        month = today.replace(day=1)
        match preset:
            case "yesterday":
                start, end = today - DAY, today
            case "month":
                start, end = month, now
            case "last-month":
                start, end = _month_before(month), month
            case _:
                start, end = today - (PRESET_DAYS[preset] - 1) * DAY, now
        return cls(start.astimezone(UTC), end.astimezone(UTC), preset)

    @property
    def seconds(self) -> float:
        return (self.end - self.start).total_seconds()

    @property
    def previous(self) -> "Period":
        """The period to compare with. One that is not over is compared with the same part of the one before."""
        start = timezone.localtime(self.start)
        end = timezone.localtime(self.end)
        if self.preset in PRESET_DAYS:
            shift = PRESET_DAYS[self.preset] * DAY
            start, end = start - shift, end - shift
        elif self.preset == "month":
            start, end = _month_before(start), min(_month_before(start) + (end - start), start)
        elif _starts_month(start) and _starts_month(end) and _month_before(end) == start:
            start, end = _month_before(start), start
        else:
            start, end = start - (end - start), start
        return Period(start.astimezone(UTC), end.astimezone(UTC))

    @property
    def label(self) -> str:
        return f"{self.span} ({timezone.localtime(self.start):%Z})"

    @property
    def span(self) -> str:
        """The period in the visitor's time zone, such as `1 Dec 2026 to 31 Dec 2026`."""
        start = timezone.localtime(self.start)
        end = timezone.localtime(self.end)
        first = format_date(start, "j M Y" if _is_midnight(start) else "j M Y, H:i")
        last = format_date(end - DAY, "j M Y") if _is_midnight(end) else format_date(end, "j M Y, H:i")
        if start.date() == end.date():
            return f"{format_date(start, 'j M Y')}, {start:%H:%M} to {end:%H:%M}"
        return first if first == last else f"{first} to {last}"

    @property
    def query(self) -> dict[str, str]:
        return period_query(self.start, self.end)

    @property
    def local_query(self) -> dict[str, str]:
        """The same times with the visitor's offset, so that an export has the dates that they chose."""
        return {"start": timezone.localtime(self.start).isoformat(), "end": timezone.localtime(self.end).isoformat()}

    @property
    def inputs(self) -> list[tuple[str, str, str]]:
        """The name, label and value of each input of the range's form."""
        start, end = self.typed or (f"{timezone.localtime(time):%Y-%m-%dT%H:%M}" for time in (self.start, self.end))
        return [("start", "From", start), ("end", "Until", end)]


def _parse_range(start_text: str, end_text: str, zone_name: str, now: datetime) -> tuple[datetime, datetime]:
    """Returns a range in UTC, cut off at `now`. Raises a ValueError that says what is wrong with it."""
    end = _parse_time(end_text, zone_name) if end_text else now
    start = _parse_time(start_text, zone_name) if start_text else end - DEFAULT_PERIOD
    if start < EARLIEST:
        raise ValueError(f"The period must start in {EARLIEST.year} or later.")
    if start >= now:
        raise ValueError("The period has not begun yet.")
    if end <= start:
        raise ValueError("The end must be later than the start.")
    return start.astimezone(UTC), min(end, now).astimezone(UTC)


def _parse_time(text: str, zone_name: str) -> datetime:
    try:
        time: datetime = TimeField().clean(text)
    except ValidationError:
        raise ValueError(f"“{text}” is not a time that we can use. Give one such as 2026-12-01T08:00.") from None
    return time.replace(tzinfo=find_time_zone(zone_name)) if zone_name else time


def _month_before(first_of_month: datetime) -> datetime:
    return (first_of_month - DAY).replace(day=1)


def _is_midnight(time: datetime) -> bool:
    return (time.hour, time.minute, time.second) == (0, 0, 0)


def _starts_month(time: datetime) -> bool:
    return time.day == 1 and _is_midnight(time)
