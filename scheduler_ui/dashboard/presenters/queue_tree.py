"""Chooses which rows of the queue tree to show, so that 2,000 queues make a page as small as 20."""

from collections.abc import Callable, Iterator
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from django.core.paginator import Page, Paginator
from django.http import QueryDict

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.usage.status import StatusRule
from scheduler_ui.dashboard.presenters.capacity_bar import Usage
from scheduler_ui.dashboard.presenters.queue_summary import (
    STATUS_RANKS,
    QueueSummary,
    StoredQueue,
    read_queues,
    summarize_queue,
    worst_first,
)
from scheduler_ui.dashboard.presenters.selection import Selection

MAX_ROWS = 80  # Branches that the user opens come on top of this.
MAX_STATIC_SIBLINGS = 40
MAX_AUTO_CREATED_SIBLINGS = 10
MATCHES_PER_PAGE = 50
TAB_FILTERS: dict[str, Callable[[QueueSummary], bool]] = {
    "waiting": lambda queue: queue.waiting_count > 0 and not queue.children,
    "borrowing": lambda queue: queue.status == "borrowing",
    "auto-created": lambda queue: queue.is_auto_created,
}
SORT_KEYS: dict[str, Callable[[QueueSummary], int]] = {
    "guaranteed": lambda queue: -queue.usage.guaranteed,
    "used": lambda queue: -queue.usage.used,
    "waiting": lambda queue: -queue.waiting_count,
}


class QueueRow(NamedTuple):
    """A row for one queue."""

    queue: QueueSummary
    depth: int
    is_open: bool
    # Whose status the row shows: the worst queue of a closed branch, or a leaf itself. None if there is none to show.
    worst: QueueSummary | None


class MoreRow(NamedTuple):
    """A row that sums up the children for which an open parent has no room."""

    parent_path: str
    depth: int
    queue_count: int
    usage: Usage
    waiting_count: int


class QueueTree:
    """A cluster's queues in one partition, searched, sorted and opened as the page's address says."""

    def __init__(self, cluster: Cluster, selection: Selection, query: QueryDict) -> None:
        # A scheduler's own order follows its load, which would make rows jump at each poll.
        stored = read_queues(cluster.queues.present().order_by("path"))
        self.stored_root = stored[0] if stored else None
        self.queues = _summarize_partition(stored, selection, StatusRule(cluster))
        self.roots: list[QueueSummary] = []
        for queue in self.queues.values():
            if parent := self.queues.get(queue.parent_path):
                parent.children.append(queue)
            else:
                self.roots.append(queue)

        self.worst_in_branch: dict[str, QueueSummary] = {}
        for root in self.roots:
            self._find_worst(root)

        self.sort_key = SORT_KEYS.get(query.get("sort", ""), lambda queue: 0)
        self.tab_counts = {tab: sum(map(belongs, self.queues.values())) for tab, belongs in TAB_FILTERS.items()}
        self.matches = self._search(query)
        if self.matches is None:
            self.shown_paths = self._open_branches(query)
        else:
            self.shown_paths = {path for queue in self.matches for path in lineage(queue.path)}

    def rows(self) -> Iterator[QueueRow | MoreRow]:
        return self._rows_of(self.roots, depth=0)

    def _find_worst(self, queue: QueueSummary) -> QueueSummary:
        """Records and returns the queue with the worst status in this branch.

        A waiting descendant wins over the queue itself, because a parent's wait only repeats its children's.
        """
        worst = queue
        if queue.children:
            descendant = min(map(self._find_worst, queue.children), key=worst_first)
            if descendant.waiting_count or queue.status == "ok":
                worst = descendant
        self.worst_in_branch[queue.path] = worst
        return worst

    def _search(self, query: QueryDict) -> "Page[QueueSummary] | None":
        """Returns a page of the queues that match the search box, the tab and the parent. None if none is given."""
        term = query.get("search", "").strip().lower()
        tab_filter = TAB_FILTERS.get(query.get("show", ""))
        parent_path = query.get("under")
        if not (term or tab_filter or parent_path):
            return None
        found = [queue for queue in self._walk(self.roots) if term in queue.path.lower()]
        if tab_filter:
            found = [queue for queue in found if tab_filter(queue)]
        if parent_path:
            found = [queue for queue in found if queue.parent_path == parent_path]
        return Paginator(found, MATCHES_PER_PAGE).get_page(query.get("page"))

    def _walk(self, siblings: list[QueueSummary]) -> Iterator[QueueSummary]:
        """Yields these queues and all below them, in the order of the table."""
        for queue in sorted(siblings, key=self.sort_key):
            yield queue
            if queue.children:
                yield from self._walk(queue.children)

    def _open_branches(self, query: QueryDict) -> set[str]:
        """Returns the paths to show, by opening branches while there is room: the worst first, then the shallowest.

        Branches that the user has opened or closed stay as the user left them.
        """
        opened_by_user = query.getlist("open")
        closed_by_user = query.getlist("shut")
        shown = {root.path for root in self.roots}
        rows_left = MAX_ROWS
        candidates = [(0, 0, path) for path in shown]  # A heap of status rank, depth and path.
        heapify(candidates)
        while candidates:
            _, depth, path = heappop(candidates)
            children = self._choose_children(self.queues[path])
            if path not in opened_by_user:
                if len(children) > rows_left:
                    continue
                rows_left -= len(children)
            if path in closed_by_user:  # Its rows stay reserved, so that closing it opens no other branch.
                continue
            for child in children:
                shown.add(child.path)
                if child.children:
                    rank = STATUS_RANKS[self.worst_in_branch[child.path].status]
                    heappush(candidates, (rank, depth + 1, child.path))
        return shown

    def _choose_children(self, parent: QueueSummary) -> list[QueueSummary]:
        """Returns the children that get a row of their own when their parent is open."""
        ranked = sorted(
            parent.children, key=lambda child: (self.sort_key(child), worst_first(self.worst_in_branch[child.path]))
        )
        static = [child for child in ranked if not child.is_auto_created]
        auto_created = [child for child in ranked if child.is_auto_created]
        return static[:MAX_STATIC_SIBLINGS] + auto_created[:MAX_AUTO_CREATED_SIBLINGS]

    def _rows_of(self, siblings: list[QueueSummary], depth: int) -> Iterator[QueueRow | MoreRow]:
        shown = [queue for queue in siblings if queue.path in self.shown_paths]
        for queue in sorted(shown, key=self.sort_key):
            hidden_children = [child for child in queue.children if child.path not in self.shown_paths]
            if len(hidden_children) == len(queue.children):
                worst = self.worst_in_branch[queue.path]
                yield QueueRow(queue, depth, is_open=False, worst=None if worst.status == "ok" else worst)
                continue
            yield QueueRow(queue, depth, is_open=True, worst=None)
            yield from self._rows_of(queue.children, depth + 1)
            if hidden_children and self.matches is None:
                yield _sum_into_row(queue, hidden_children, depth + 1)


def _summarize_partition(stored: list[StoredQueue], selection: Selection, rule: StatusRule) -> dict[str, QueueSummary]:
    """Returns the queues that have a share or a waiting application in the selected partition, by path."""
    partition = selection.partition
    return {
        queue.path: summarize_queue(queue, partition, selection.resource, rule)
        for queue in stored
        if partition in queue.partitions or partition in queue.waits
    }


def _sum_into_row(parent: QueueSummary, children: list[QueueSummary], depth: int) -> MoreRow:
    usage = parent.usage._replace(
        guaranteed=sum(child.usage.guaranteed for child in children),
        used=sum(child.usage.used for child in children),
        pending=sum(child.usage.pending for child in children),
    )
    waiting_count = sum(child.waiting_count for child in children)
    return MoreRow(parent.path, depth, len(children), usage, waiting_count)
