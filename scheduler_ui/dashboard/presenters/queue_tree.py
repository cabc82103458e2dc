"""Chooses which rows of the queue tree to show, so that 2,000 queues make a page as small as 20."""

from collections.abc import Callable, Iterator
from heapq import heapify, heappop, heappush
from typing import Any, NamedTuple

from django.core.paginator import Page, Paginator
from django.http import QueryDict

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.dashboard.presenters.queue_status import COLUMNS, SEVERITY, Figures, Lens, Standing

ROWS = 80
SIBLINGS = 40
AUTO_CREATED_SIBLINGS = 10
MATCHES_PER_PAGE = 50
SUBSETS: dict[str, Callable[[Standing], bool]] = {
    "waiting": lambda queue: bool(queue.waiting_count) and not queue.children,
    "borrowing": lambda queue: queue.status == "borrowing",
    "auto-created": lambda queue: queue.is_auto_created,
}
ORDERS: dict[str, Callable[[Standing], Any]] = {
    "guaranteed": lambda queue: -queue.figures.guaranteed,
    "used": lambda queue: -queue.figures.used,
    "waiting": lambda queue: -queue.waiting_count,
}


class Row(NamedTuple):
    queue: Standing
    depth: int
    is_open: bool
    worst: Standing  # What gives the row its status: itself, or the worst queue hidden in it.


class Fold(NamedTuple):
    """Siblings summed into one row."""

    parent: str
    depth: int
    size: int
    figures: Figures
    waiting_count: int


class Tree:
    def __init__(self, cluster: Cluster, lens: Lens, query: QueryDict) -> None:
        # By name, since a scheduler's own order follows its load, and rows would jump at each poll.
        rows = cluster.queues.present().order_by("path").values_list(*COLUMNS)
        self.queues = {row[0]: lens.standing(row) for row in rows if lens.partition in row[1]}
        self.roots: list[Standing] = []
        for path, queue in self.queues.items():
            parent = self.queues.get(path.rpartition(".")[0])
            (parent.children if parent else self.roots).append(queue)
        self.order = ORDERS.get(query.get("sort", ""), lambda queue: 0)
        self.counts = {name: sum(map(belongs, self.queues.values())) for name, belongs in SUBSETS.items()}
        self.worst: dict[str, Standing] = {}
        for root in self.roots:
            self.find_worst(root)
        self.matches = self.search(query)
        self.shown = self.unfold(query) if self.matches is None else self.with_ancestors(self.matches)

    def find_worst(self, queue: Standing) -> Standing:
        """A parent's own wait only repeats its children's."""
        below = min(map(self.find_worst, queue.children), key=lambda each: each.urgency, default=queue)
        self.worst[queue.path] = below if below.waiting_count or not queue.status else queue
        return self.worst[queue.path]

    def search(self, query: QueryDict) -> "Page[Standing] | None":
        term, subset, parent = query.get("search", "").strip().lower(), query.get("show", ""), query.get("under")
        if not (term or parent or subset in SUBSETS):
            return None
        found = [
            queue
            for queue in self.walk(self.roots)
            if term in queue.path.lower()
            and (subset not in SUBSETS or SUBSETS[subset](queue))
            and (not parent or queue.path.rpartition(".")[0] == parent)
        ]
        return Paginator(found, MATCHES_PER_PAGE).get_page(query.get("page"))

    def walk(self, siblings: list[Standing]) -> Iterator[Standing]:
        for queue in sorted(siblings, key=self.order):
            yield queue
            if queue.children:
                yield from self.walk(queue.children)

    def with_ancestors(self, matches: "Page[Standing]") -> set[str]:
        return {path for queue in matches for path in lineage(queue.path)}

    def unfold(self, query: QueryDict) -> set[str]:
        """Opens troubled branches first, then the shallowest, while there is room. The user's choices come on top."""
        shown, opened, shut = {root.path for root in self.roots}, query.getlist("open"), query.getlist("shut")
        closed, room = [(0, 0, path) for path in shown], ROWS
        heapify(closed)
        while closed:
            _, depth, path = heappop(closed)
            children = self.foremost(self.queues[path].children)
            if path not in opened:
                if len(children) > room:
                    continue
                room -= len(children)
            for child in children if path not in shut else ():
                shown.add(child.path)
                if child.children:
                    heappush(closed, (-SEVERITY[self.worst[child.path].status], depth + 1, child.path))
        return shown

    def foremost(self, siblings: list[Standing]) -> list[Standing]:
        ranked = sorted(siblings, key=lambda queue: (self.order(queue), self.worst[queue.path].urgency))
        auto_created = [queue for queue in ranked if queue.is_auto_created][:AUTO_CREATED_SIBLINGS]
        return [queue for queue in ranked if not queue.is_auto_created][:SIBLINGS] + auto_created

    def rows(self, siblings: list[Standing] | None = None, depth: int = 0) -> Iterator[Row | Fold]:
        for queue in sorted((each for each in siblings or self.roots if each.path in self.shown), key=self.order):
            hidden = [child for child in queue.children if child.path not in self.shown]
            is_open = len(hidden) < len(queue.children)
            yield Row(queue, depth, is_open, queue if is_open else self.worst[queue.path])
            if is_open:
                yield from self.rows(queue.children, depth + 1)
            if is_open and hidden and self.matches is None:
                sums = [sum(amounts) for amounts in zip(*(child.figures[1:4] for child in hidden), strict=True)]
                figures = queue.figures._replace(guaranteed=sums[0], used=sums[1], pending=sums[2])
                yield Fold(queue.path, depth + 1, len(hidden), figures, sum(each.waiting_count for each in hidden))
