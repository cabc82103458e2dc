"""Counts a cluster's applications, for the limits on how many it accepts and how many run in parallel."""

from collections import Counter

from scheduler_ui.schedulers.yarn.config.java import INT_MAX, parse_int
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Tree

Scope = tuple[str, str]  # A queue's path and a user. "" stands for all of either.


class ApplicationCounts:
    """The applications that are accepted, and those of them that `max-parallel-apps` lets run."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.accepted = 0
        self.accepted_by_leaf: Counter[str] = Counter()
        self.runnable: Counter[Scope] = Counter()
        self._limits: dict[Scope, dict[Scope, int]] = {}

    def count_accepted(self, leaf: CSQueue, change: int) -> None:
        self.accepted += change
        self.accepted_by_leaf[leaf.path] += change

    def count_runnable(self, leaf: CSQueue, user: str, change: int) -> None:
        for scope in [*self.parallel_limits(leaf, user), (leaf.path, user)]:
            self.runnable[scope] += change

    def find_reached_limit(self, leaf: CSQueue, user: str) -> Scope | None:
        """Returns the scope of a `max-parallel-apps` that would hold back another application, if there is one."""
        for scope, limit in self.parallel_limits(leaf, user).items():
            if self.runnable[scope] >= limit:
                return scope
        return None

    def parallel_limits(self, leaf: CSQueue, user: str) -> dict[Scope, int]:
        """Returns the `max-parallel-apps` of a leaf, of each of its ancestors, and of a user."""
        if (leaf.path, user) not in self._limits:
            queues = leaf.self_and_ancestors()
            limits = {(queue.path, ""): self.tree.own_or_global(queue, "max-parallel-apps") for queue in queues}
            limits["", user] = self._limit_of_user(user)
            self._limits[leaf.path, user] = limits
        return self._limits[leaf.path, user]

    def _limit_of_user(self, user: str) -> int:
        texts = self.tree.config.sections[""]
        text = texts.get(f"user.{user}.max-parallel-apps") or texts.get("user.max-parallel-apps", "")
        self.tree.budget.steps.spend(len(text) // 100)
        try:
            return parse_int(text)
        except ValueError:
            return INT_MAX
