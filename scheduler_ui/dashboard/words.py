"""How pages say reasons, times and changes of size."""

from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.dateformat import format as format_date

from scheduler_ui.schedulers.resources import format_amount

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
    """With enough figures to differ."""
    pairs = [(format_amount(resource, before, n), format_amount(resource, after, n)) for n in (3, 4, 6, 12)]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])
