"""Builds the list of applications: one page of rows, and the tabs with their counts."""

from collections import Counter
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.forms import DateTimeField

from scheduler_ui.clusters.filters import ORDERINGS, ApplicationFilter
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.application import VANISHED
from scheduler_ui.clusters.paging import Page, page_of
from scheduler_ui.schedulers.live import UNKNOWN_TIME

PAGE_SIZE = 50
MAX_COUNT = 10_000
MAX_FILTERED_COUNT = 1000  # Rare matches lie far apart, so counting them takes a longer scan.
MAX_KEY_DIGITS = 18  # More would overflow the database's integers.
PHASE_TABS = ("running", "failed", "finished", VANISHED)
TAB_AND_ORDERING = {"phase", "waiting", "ordering"}


class Tab(NamedTuple):
    label: str
    count_text: str  # Such as `1,000+`. Empty if counting stopped before it reached any.
    is_current: bool
    phase: str | None = None  # The values of the two query parameters that choose this tab.
    waiting: str | None = None


class SortHeader(NamedTuple):
    direction: str  # The value of `aria-sort`. Empty if the list is sorted by another column.
    next_ordering: str | None  # What a click sorts by. None means the default, which is the newest first.


TIME_HEADERS = {
    "-submitted_at": SortHeader("descending", "submitted_at"),
    "submitted_at": SortHeader("ascending", None),
}
MEMORY_HEADERS = {"-memory": SortHeader("descending", "memory"), "memory": SortHeader("ascending", "-memory")}


class ApplicationList(NamedTuple):
    page: Page
    tabs: list[Tab]
    has_matches_in_any_tab: bool
    newest_marker: str  # Names the top row. Polls send it back, so that no row moves under the reader.
    new_count: int  # The matches that have arrived above the top row.
    time_header: SortHeader
    memory_header: SortHeader


def build_application_list(filters: ApplicationFilter, newest_marker: str) -> ApplicationList:
    """Returns one page of the matches. For a poll, it leaves out the rows above `newest_marker`, and counts them."""
    query = filters.data
    in_use = filters.values_in_use()
    # One scan, with every filter but the tab, gives the counts of all tabs.
    other_filters = [name for name in in_use if name not in TAB_AND_ORDERING]
    max_count = MAX_FILTERED_COUNT if other_filters else MAX_COUNT
    in_any_tab = filters.apply(filters.queryset, other_filters)
    scanned = list(in_any_tab.values_list("pk", "phase", "reason")[: max_count + 1])
    if other_filters and len(scanned) <= max_count:  # The scan found every match, so a second one is not needed.
        in_any_tab = Application.objects.filter(pk__in=[pk for pk, _, _ in scanned]).order_by(ORDERINGS[0])
    matches = filters.apply(in_any_tab, in_use.keys() & TAB_AND_ORDERING)

    new_count = 0
    if newest_marker:
        matches, arrived = _split_at_marker(matches, newest_marker)
        new_count = arrived[:MAX_COUNT].count()
    page = page_of(matches, query.get("cursor"), PAGE_SIZE, Application.NOT_IN_TABLES)
    for application in page.rows:
        application.cluster = filters.cluster  # Otherwise each unfinished one would fetch it for its last sync.
    starts_with_newest = "cursor" not in query and "ordering" not in query
    if page.rows and starts_with_newest and not newest_marker:
        newest_marker = _marker_for(page.rows[0])

    ordering = query.get("ordering") or "-submitted_at"
    return ApplicationList(
        page=page,
        tabs=_build_tabs(scanned, max_count, _current_tab(in_use)),
        has_matches_in_any_tab=bool(scanned),
        newest_marker=newest_marker,
        new_count=new_count,
        time_header=TIME_HEADERS.get(ordering, SortHeader("", None)),
        memory_header=MEMORY_HEADERS.get(ordering, SortHeader("", "-memory")),
    )


def _marker_for(application: Application) -> str:
    """Returns an application's submission time, or its primary key if the scheduler hides that time."""
    submitted_at = application.known_submitted_at
    return submitted_at.isoformat() if submitted_at else str(application.pk)


def _split_at_marker(
    matches: QuerySet[Application], marker: str
) -> tuple[QuerySet[Application], QuerySet[Application]]:
    """Returns the applications from the marked one downwards, and those that sort above it."""
    if marker.isdecimal():
        is_above = Q(submitted_at__gt=UNKNOWN_TIME) | Q(pk__gt=int(marker[:MAX_KEY_DIGITS]))
        return matches.exclude(is_above), matches.filter(is_above)
    time = DateTimeField().clean(marker)
    return matches.filter(submitted_at__lte=time), matches.filter(submitted_at__gt=time)


def filters_without_chips(in_use: dict[str, Any]) -> list[str]:
    """Returns the filters that the page shows through its search box, its column headers and its current tab."""
    names = ["search", "ordering"]
    tab = _current_tab(in_use)
    if tab:
        names.append("waiting" if tab == "waiting" else "phase")
    return names


def _current_tab(in_use: dict[str, Any]) -> str:
    """Returns `waiting` or a phase, or "" for the tab of all applications."""
    if in_use.get("waiting"):
        return "waiting"
    return in_use["phase"] if in_use.get("phase") in PHASE_TABS else ""


def _build_tabs(scanned: list[tuple[int, str, str]], max_count: int, current: str) -> list[Tab]:
    """Returns the tabs with their counts, from the key, phase and waiting reason of each scanned application."""

    def format_count(count: int) -> str:
        if len(scanned) <= max_count:
            return f"{count:,}"
        return f"{min(count, max_count):,}+" if count else ""

    phase_counts = Counter(phase for _, phase, _ in scanned)
    waiting_count = sum(1 for _, _, reason in scanned if reason)
    tabs = [
        Tab("All", format_count(len(scanned)), is_current=not current),
        Tab("Waiting", format_count(waiting_count), is_current=current == "waiting", waiting="true"),
    ]
    for phase in PHASE_TABS:
        tabs.append(Tab(phase.capitalize(), format_count(phase_counts[phase]), current == phase, phase=phase))
    return tabs


def oldest_submission_time(cluster: Cluster) -> datetime | None:
    """Returns how far back the records go, by the applications whose submission time is known."""
    with_known_time = cluster.applications.filter(submitted_at__gt=UNKNOWN_TIME)
    return with_known_time.order_by("submitted_at").values_list("submitted_at", flat=True).first()
