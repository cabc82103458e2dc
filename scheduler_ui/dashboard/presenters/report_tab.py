"""What the tabs about use and waits share: a period's report, that of the period before, and links to applications."""

from functools import cached_property

from django.http import QueryDict

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.usage.figures import DIMENSIONS, OTHER_TAGS
from scheduler_ui.clusters.usage.report import Report
from scheduler_ui.dashboard.presenters.formatting import format_for_address
from scheduler_ui.dashboard.presenters.links import applications_url
from scheduler_ui.dashboard.presenters.period import Period

WELL_SEEN = 0.9  # Below this share, a page warns, and a change would mostly show how much of each period we saw.
ROWS_PER_PAGE = 50


class ReportTab:
    """The base of the tabs that group a report by queue, user, type or tag."""

    has_chart = False
    shows_waits = True

    def __init__(self, cluster: Cluster, period: Period, query: QueryDict) -> None:
        self.cluster = cluster
        self.period = period
        self.query = query
        self.by = str(query["by"]) if query.get("by") in DIMENSIONS else "queue"
        self.report = Report(
            cluster, period.start, period.end, self.by, for_chart=self.has_chart, with_waits=self.shows_waits
        )

    @property
    def seen_share(self) -> float:
        return self.report.seen_share

    @property
    def has_data(self) -> bool:
        return bool(self.report.seen_seconds or self.report.rows)

    @cached_property
    def previous(self) -> Report | None:
        """The report of the period before, if enough of both was seen to compare them."""
        before = self.period.previous
        report = Report(self.cluster, before.start, before.end, self.by, with_waits=self.shows_waits)
        return report if min(self.seen_share, report.seen_share) >= WELL_SEEN else None

    def change_of(self, key: str, now: float, before: float) -> str:
        """Returns how a row's figure changed, or "" if the periods cannot be compared."""
        if self.previous is None or key == OTHER_TAGS:  # Each period merges different tags.
            return ""
        return format_change(now, before)

    def label_of(self, key: str) -> str:
        if self.by == "queue":
            return key.removeprefix("root.") or "(no queue)"
        return key or f"(no {self.by})"

    def applications_url(self, key: str | None = None, **filters: str) -> str:
        """Returns the address of the period's applications, or of one row's. It is "" if no filter finds those."""
        if key in ("", OTHER_TAGS):
            return ""
        if key:
            filters[self.by] = key
        if "waited_for" in filters:
            filters["waited_after"] = format_for_address(self.period.start)
            filters["waited_before"] = format_for_address(self.period.end)
        else:
            filters["alive_after"] = format_for_address(self.period.start)
            filters["submitted_before"] = format_for_address(self.period.end)
        return applications_url(self.cluster, **filters)


def describe_change(now: float, before: float) -> str:
    """Returns how a figure changed, such as `rose 12%`, or "" if it was zero before."""
    if not before:
        return ""
    percent = _percent_change(now, before)
    if not percent:
        return "held steady"
    return f"rose {percent:,}%" if percent > 0 else f"fell {-percent}%"


def format_change(now: float, before: float) -> str:
    """Returns how a figure changed from the period before, such as `+12%` or `new`. It is "" if both are zero."""
    if not before:
        return "new" if now else ""
    percent = _percent_change(now, before)
    return f"{percent:+,}%" if percent else "0%"


def _percent_change(now: float, before: float) -> int:
    return round(100 * (now / before - 1))
