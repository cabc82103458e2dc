"""How pages say reasons, times and changes of size."""

from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.dateformat import format as format_date

from scheduler_ui.schedulers.resources import BINARY_UNITS, BYTES_PER_UNIT, format_amount

REASONS = {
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
RESOURCES = {"memory-mb": "memory", "vcores": "cores", "vcore": "cores"}


def duration(span: timedelta) -> str:
    seconds = max(int(span.total_seconds()), 0)
    if seconds < 60:
        return f"{seconds} s"
    if seconds < 3600:
        return f"{seconds // 60} min"
    return f"{seconds // 3600} h {seconds // 60 % 60} min" if seconds < 86400 else f"{seconds // 86400} d"


def moment(time: datetime) -> str:
    return format_date(timezone.localtime(time), "j M Y, H:i T")


def ago(time: datetime) -> str:
    span = timezone.now() - time
    return f"{duration(span)} ago" if span < timedelta(days=1) else moment(time)


def before_and_after(resource: str, before: int, after: int) -> tuple[str, str]:
    """In the smaller one's unit, which only the second names, and with enough figures to differ."""
    smaller = min(filter(None, (before, after)), default=0)
    if resource not in BYTES_PER_UNIT:
        return format_amount(resource, before).partition(" ")[0], format_amount(resource, after)
    unit = format_amount(resource, smaller).partition(" ")[2]
    per_unit = 1024 ** BINARY_UNITS.index(unit) / BYTES_PER_UNIT[resource]
    for decimals in range(max(3 - len(str(int(smaller / per_unit))), 0), 12):
        old, new = (f"{round(amount / per_unit, decimals):,}".removesuffix(".0") for amount in (before, after))
        if old != new or before == after:
            break
    return old, f"{new} {unit}"
