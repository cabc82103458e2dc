"""Turns waiting reasons, times and changes of size into the text that pages show."""

from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from django.utils import timezone
from django.utils.dateformat import format as format_date
from django.utils.html import format_html

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.resources import BINARY_UNITS, BYTES_PER_UNIT, UNITS_PER_CORE, format_amount

REASON_LABELS = {
    "no_nodes": "no nodes",
    "too_large": "request too large",
    "queue_am_limit": "queue AM limit",
    "user_am_limit": "user AM limit",
    "queue_app_limit": "queue application limit",
    "user_app_limit": "user application limit",
    "user_limit": "user limit",
    "queue_maximum": "queue maximum",
    "cluster_full": "cluster full",
    "node_constraints": "no node fits",
    "gang": "gang incomplete",
    "in_line": "in line",
    "unknown": "no limit found",
}
PAST_REASON_LABELS = REASON_LABELS | {"unknown": "reason unknown"}  # A past wait may be one that no sync saw.
RESOURCE_LABELS = {"memory-mb": "memory", "vcores": "cores", "vcore": "cores"}
SIGNIFICANT_DIGITS = 3
MAX_DECIMALS = 11


def find_time_zone(name: str) -> tzinfo:
    """Returns the time zone with this name, or UTC if there is none."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return UTC


def format_duration(span: timedelta) -> str:
    """Returns a length of time in round units, such as `45 s`, `2 h 5 min` or `3 d 4 h`. site.js does the same."""
    seconds = max(int(span.total_seconds()), 0)
    minutes = seconds // 60
    hours = minutes // 60
    if seconds < 60:
        return f"{seconds} s"
    if minutes < 60:
        return f"{minutes} min"
    if hours < 24:
        return f"{hours} h {minutes % 60} min"
    return f"{hours // 24} d {hours % 24} h".removesuffix(" 0 h")


def format_seconds(seconds: float | None) -> str:
    """Returns a number of seconds as `format_duration` does. Unknown is a dash."""
    return "–" if seconds is None else format_duration(timedelta(seconds=seconds))


def format_full_time(time: datetime) -> str:
    """Returns the date and time in the visitor's time zone, such as `2 Jan 2027, 14:05 CET`."""
    return format_date(timezone.localtime(time), "j M Y, H:i T")


def format_for_address(time: datetime) -> str:
    """Returns a time in UTC, so that an address which holds it means the same to everyone."""
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def format_ago(time: datetime) -> str:
    """Returns a past time as `5 min ago`, in an element that site.js keeps counting. After a day, as a date."""
    return _format_age_or_date(timezone.now() - time, time)


def format_last_sync(cluster: Cluster) -> str:
    """Returns when a cluster last synced, as `format_ago` does, or "" if it never has.

    It goes by the cluster's `data_age`, so that old data does not look fresh after the clock was set back.
    """
    age = cluster.data_age
    if age is None or cluster.synced_at is None:
        return ""
    return _format_age_or_date(age, cluster.synced_at)


def _format_age_or_date(age: timedelta, time: datetime) -> str:
    if age < timedelta(days=1):
        return format_html('<time data-age="{}">{} ago</time>', int(age.total_seconds()), format_duration(age))
    return format_full_time(time)


def format_age_in_data(time: datetime | None, cluster: Cluster) -> str:
    """Returns how long a time lay back at the cluster's last sync, or a dash if the time is unknown.

    A wait does not grow during an outage, because we do not know that it went on.
    """
    if time is None:
        return "–"
    return format_duration((cluster.synced_at or timezone.now()) - time)


def format_before_and_after(resource: str, before: int, after: int) -> tuple[str, str]:
    """Returns two amounts in one unit, with enough digits to tell them apart, such as `1,024` and `819 GiB`."""
    if not (before or after):
        return "0", "0"
    if resource not in BYTES_PER_UNIT:
        before_without_unit = format_amount(resource, before).partition(" ")[0]
        return before_without_unit, format_amount(resource, after)

    smaller = min(amount for amount in (before, after) if amount)
    unit = format_amount(resource, smaller).partition(" ")[2]
    unit_size = 1024 ** BINARY_UNITS.index(unit) / BYTES_PER_UNIT[resource]
    whole_digits = len(str(int(smaller / unit_size)))
    fewest_decimals = max(SIGNIFICANT_DIGITS - whole_digits, 0)
    for decimals in range(fewest_decimals, MAX_DECIMALS + 1):
        old = _format_number(before / unit_size, decimals)
        new = _format_number(after / unit_size, decimals)
        if old != new or before == after:
            break
    return old, f"{new} {unit}"


def _format_number(number: float, decimals: int) -> str:
    return f"{round(number, decimals):,}".removesuffix(".0")


def format_amount_or_count(value: int, resource: str) -> str:
    """Returns an amount with its unit, such as `538 GiB`. Zero has no unit, nor has a count, whose resource is ""."""
    if resource and value:
        return format_amount(resource, value)
    return f"{value:,}"


def format_figure(number: float) -> str:
    """Returns a number to three figures, or whole if it is larger: `0.05`, `12.3`, `1,234`."""
    if 0 < number < 0.005:
        return "< 0.01"
    whole_digits = len(str(int(abs(number))))
    return _format_number(number, max(SIGNIFICANT_DIGITS - whole_digits, 0))


def format_mean(value: float | None, resource: str) -> str:
    """Returns a mean amount or count, as `format_amount_or_count` does but to three figures. Unknown is a dash."""
    if value is None:
        return "–"
    if not (resource and value):
        return format_figure(value)
    if resource in BYTES_PER_UNIT:
        return format_amount(resource, value)
    if resource in UNITS_PER_CORE:
        cores = format_figure(value / UNITS_PER_CORE[resource])
        return "1 core" if cores == "1" else f"{cores} cores"
    return f"{format_figure(value)} {resource}"


def format_percent(share: float | None) -> str:
    """Returns a share of 1 as a percentage, with a decimal near 0 and 100. Unknown is a dash."""
    if share is None:
        return "–"
    if 0 < share < 0.001:
        return "< 0.1%"
    if 0 < share < 0.1 or 0.995 <= share < 0.9995:
        return f"{share:.1%}"
    return f"{share:,.0%}"
