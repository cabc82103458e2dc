"""Chooses which rows of a usage report's queue tree to show, so that 2,000 queues make a page as small as 20."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from django.http import QueryDict

from scheduler_ui.clusters.usage.figures import Usage

MAX_ROWS = 30  # Branches that the user opens come on top of this.
MAX_SIBLINGS = 12


class TreeRow(NamedTuple):
    usage: Usage  # With `hidden`, that of their parent.
    depth: int
    has_children: bool = False
    is_open: bool = False
    hidden: list[Usage] | None = None  # In a row that stands for the smallest children of an open parent.


class UsageTree:
    """The queues of a report with their ancestors, each level with its largest users first."""

    def __init__(self, queues: list[Usage], size_of: Callable[[Usage], float], query: QueryDict) -> None:
        self.by_path = {usage.key: usage for usage in queues}
        self.children: dict[str, list[Usage]] = defaultdict(list)
        self.roots = []
        for usage in sorted(queues, key=size_of, reverse=True):
            parent_path = usage.key.rpartition(".")[0]
            if parent_path and parent_path in self.by_path:
                self.children[parent_path].append(usage)
            else:
                self.roots.append(usage)
        self.open_paths = self._open_branches(query.getlist("open")) - set(query.getlist("shut"))

    def first_fork(self, path: str) -> list[Usage]:
        """Returns a queue's children, or those of its only child, and so on. A leaf gives itself."""
        siblings = [self.by_path[path]] if path in self.by_path else self.roots
        while len(siblings) == 1 and siblings[0].key in self.children:
            siblings = self.children[siblings[0].key]
        return siblings

    def rows(self) -> Iterator[TreeRow]:
        return self._rows_of(self.roots, depth=0)

    def _open_branches(self, opened_by_user: list[str]) -> set[str]:
        """Returns the paths to open: level by level and the largest first, until there is no more room."""
        open_paths = set(opened_by_user)
        rows_left = MAX_ROWS
        candidates = list(self.roots)
        for usage in candidates:  # It grows as we go.
            shown = _largest(self.children.get(usage.key, []))
            rows_left -= len(shown)
            if rows_left < 0:
                break
            open_paths.add(usage.key)
            candidates += shown
        return open_paths

    def _rows_of(self, siblings: list[Usage], depth: int) -> Iterator[TreeRow]:
        for usage in siblings:
            children = self.children.get(usage.key, [])
            is_open = bool(children) and usage.key in self.open_paths
            yield TreeRow(usage, depth, bool(children), is_open)
            if is_open:
                shown = _largest(children)
                yield from self._rows_of(shown, depth + 1)
                if len(shown) < len(children):
                    yield TreeRow(usage, depth + 1, hidden=children[len(shown) :])


def _largest(siblings: list[Usage]) -> list[Usage]:
    """Returns the siblings that get a row of their own. A single one is not worth folding away."""
    return siblings if len(siblings) == MAX_SIBLINGS + 1 else siblings[:MAX_SIBLINGS]
