"""Keeps long backlogs of applications that have not started out of the scheduling passes.

If many wait in one leaf under the same limits with pods of one size, whatever holds the first few holds them all. So
the passes see only those few, and their time does not grow with the backlog.
"""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field

from scheduler_ui.schedulers.yunikorn.replay.pods import Pods

MAX_SEEN = 16


@dataclass(slots=True)
class Backlog:
    """The applications of one leaf that have not started, and that the same things hold."""

    seen: int = 0  # How many of them the passes see.
    unseen: deque[Pods] = field(default_factory=deque)


class Backlogs:
    """The backlogs of one partition."""

    def __init__(self) -> None:
        self.by_key: dict[Hashable, Backlog] = {}
        self.of_seen: dict[Pods, Backlog] = {}

    def enter(self, pods: Pods) -> bool:
        """Adds an application's first pods. Returns whether the passes see them at once."""
        application = pods.application
        key = application.leaf, application.limits, pods.size, pods.find_priority()
        if key not in self.by_key:
            self.by_key[key] = Backlog()
        backlog = self.by_key[key]
        if backlog.seen == MAX_SEEN:
            backlog.unseen.append(pods)
            return False
        backlog.seen += 1
        self.of_seen[pods] = backlog
        return True

    def leave(self, pods: Pods) -> Pods | None:
        """Removes pods whose application has started. Returns those that the passes see in their place, if any."""
        backlog = self.of_seen.pop(pods)
        if not backlog.unseen:
            backlog.seen -= 1
            return None
        successor = backlog.unseen.popleft()
        self.of_seen[successor] = backlog
        return successor
