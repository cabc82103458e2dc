"""Holds applications back while a `max-parallel-apps` is reached."""

from collections import defaultdict
from heapq import heappop, heappush

from scheduler_ui.schedulers.replay.rules import Obstacle
from scheduler_ui.schedulers.yarn.engine.application_counts import ApplicationCounts, Scope
from scheduler_ui.schedulers.yarn.replay.applications import Application


class ParallelLimits:
    """Makes accepted applications runnable, oldest first, as Hadoop's CSMaxRunningAppsEnforcer does."""

    def __init__(self, counts: ApplicationCounts) -> None:
        self.counts = counts
        # Each application waits for one of the limits that it has reached, in a heap by age.
        self.held: dict[Scope, list[tuple[int, Application]]] = defaultdict(list)

    def add(self, application: Application) -> None:
        leaf = application.leaf.source
        if scope := self.counts.find_reached_limit(leaf, application.user.name):
            heappush(self.held[scope], (application.run.serial, application))
        else:
            self.counts.count_runnable(leaf, application.user.name, 1)
            application.is_runnable = True
            application.leaf.am_limits.add(application)

    def remove(self, application: Application) -> None:
        """Lets go of an application, and lets those run that its place is enough for."""
        if not application.is_runnable:  # It has ended without a container, as one with only a pause does.
            return
        leaf = application.leaf.source
        application.is_runnable = False
        application.leaf.am_limits.remove(application)
        self.counts.count_runnable(leaf, application.user.name, -1)
        limits = self.counts.parallel_limits(leaf, application.user.name)
        while freed := [scope for scope in limits if self.held[scope] and self.counts.runnable[scope] < limits[scope]]:
            _, oldest = heappop(min((self.held[scope] for scope in freed), key=lambda heap: heap[0]))
            if oldest.run.outcome.finished is None:
                self.add(oldest)

    def find_obstacle(self, application: Application) -> Obstacle:
        queue, user = self.counts.find_reached_limit(application.leaf.source, application.user.name) or ("", "")
        return Obstacle("user_app_limit" if user else "queue_app_limit", queue)
