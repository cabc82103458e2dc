"""Decides whose pod the scheduler tries next.

Each queue has a line of the children, or in a leaf the pods, that wait in it. A line is sorted only when it is needed,
and only the members that have moved get a new rank.
"""

from collections.abc import Collection
from operator import attrgetter
from random import Random
from typing import Any

from scheduler_ui.schedulers.yunikorn.replay.pods import Pods
from scheduler_ui.schedulers.yunikorn.replay.queues import Queue, Rank

BY_RANK = attrgetter("rank")


class Order:
    """The pending pods of one partition that no limit holds."""

    def __init__(self, root: Queue, random: Random) -> None:
        self.root = root
        self.random = random
        self.ready: dict[Pods, None] = {}
        self.newcomers: dict[
            Pods, None
        ] = {}  # Most pods start at once, so they join a line only if there is a contest.

    def add(self, pods: Pods) -> None:
        if pods not in self.ready:
            self.ready[pods] = None
            self.newcomers[pods] = None

    def remove(self, pods: Pods) -> None:
        del self.ready[pods]
        if pods in self.newcomers:
            del self.newcomers[pods]
            return
        member: Queue | Pods = pods
        for queue in pods.application.leaf.up_to_root:
            if isinstance(member, Queue) and member.line:
                queue.moved[member] = None
            else:
                queue.line.remove(member)
                queue.moved.pop(member, None)
            member = queue

    def first(self, candidates: Collection[Pods]) -> Pods:
        """Returns the candidate that the scheduler reaches first. They must all be ready."""
        for pods in self.newcomers:
            self._join(pods)
        self.newcomers.clear()
        found = self._search(self.root, candidates)
        assert found
        return found

    def count_turns(self, pods: Pods, at_most: int) -> int:
        """Returns how many of the first pods start before they, or one of their queues, drop back in a line."""
        member: Any = pods
        for queue in pods.application.leaf.up_to_root:
            line = queue.line
            if line[-1] is not member and not queue.is_fifo:
                rival = line[line.index(member) + 1]
                if rival.rank[0] == member.rank[0]:
                    if queue.is_leaf:
                        at_most = queue.application_scale.count_until(
                            rival.rank[1], pods.application.used, pods.size, at_most
                        )
                    else:
                        at_most = member.scale.count_until(rival.rank[1], member.used, pods.size, at_most)
                    if at_most == 1:
                        break
            member = queue
        return at_most

    def _join(self, pods: Pods) -> None:
        member: Queue | Pods = pods
        is_new = True
        for queue in pods.application.leaf.up_to_root:
            queue.moved[member] = None
            if is_new:
                queue.line.append(member)
                is_new = len(queue.line) == 1
            member = queue

    def _search(self, queue: Queue, candidates: Collection[Pods]) -> Pods | None:
        line: list[Any] = queue.line
        if queue.moved and len(line) > 1:
            for member in queue.moved:
                if member in line:
                    member.rank = self._rank(queue, member)
            queue.moved.clear()
            line.sort(key=BY_RANK)
        for member in line:
            if not queue.is_leaf:
                found = self._search(member, candidates)
                if found:
                    return found
            elif member in candidates:
                return member
        return None

    def _rank(self, queue: Queue, member: Any) -> Rank:
        """Returns the place of a child, or of an application's pods, in a queue's line."""
        if not queue.is_leaf:
            standing = member.scale.share(member.used)
        elif queue.is_fifo:
            standing = member.application.run.serial
        else:
            standing = queue.application_scale.share(member.application.used)
        priority = -member.find_priority() if queue.has_priorities else 0
        luck = self.random.random()
        if queue.sorts_by_priority:
            return priority, standing, luck
        return 0, standing, priority, luck
