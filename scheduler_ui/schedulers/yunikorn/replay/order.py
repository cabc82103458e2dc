"""Decides whose pod the scheduler tries next.

Each queue has a line of the children, or in a leaf the pods, that wait in it. A line is sorted only when several of its
members compete, and only those that have moved get a new rank.
"""

from bisect import insort
from operator import attrgetter
from random import Random
from typing import Any, TypeVar

from scheduler_ui.schedulers.yunikorn.replay.pods import Pods
from scheduler_ui.schedulers.yunikorn.replay.queues import Queue, Rank

SMALL_MAP = 8  # Go walks a map of up to this many entries in their own order, from a random slot.
MAX_MIXED_LINE = 12  # A longer line is sorted as if each queue kept its own maximum, as the true way would be slow.
BY_RANK = attrgetter("rank")
BY_AGE = attrgetter("application.run.serial", "request.is_master")
BY_POSITION = attrgetter("position")
Item = TypeVar("Item")

Contest = tuple[Queue, Any, set[Pods]]  # A queue, the child or the pods that came first in it, and all who competed.


class Order:
    """The order of the pending pods of one partition."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self.newcomers: dict[Pods, None] = {}  # Most pods start at once, so they join a line only when others compete.
        self.contests: list[Contest] = []  # Those that the last search decided, from root down.

    def add(self, pods: Pods) -> None:
        self.newcomers[pods] = None

    def remove(self, pods: Pods) -> None:
        if pods in self.newcomers:
            del self.newcomers[pods]
            return
        member: Queue | Pods = pods
        for queue in pods.application.leaf.up_to_root:
            queue.waiting.remove(pods)
            if isinstance(member, Queue) and member.line:
                queue.moved[member] = None
            else:
                queue.line.remove(member)
                queue.moved.pop(member, None)
            member = queue

    def first(self, candidates: set[Pods]) -> Pods:
        """Returns the candidate that the scheduler reaches first."""
        leaf, candidates = self._find_first_leaf(candidates)
        if len(candidates) == 1:
            return next(iter(candidates))
        pods: Pods = next(filter(candidates.__contains__, self._sort(leaf)))
        self.contests.append((leaf, pods, candidates))
        return pods

    def first_with_reservation(self, candidates: set[Pods]) -> Pods:
        """Returns the candidate whose reservation is served first. Here a leaf does not sort its applications."""
        _, candidates = self._find_first_leaf(candidates)
        return self._in_map_order(sorted(candidates, key=BY_AGE))[0]

    def is_steady(self) -> bool:
        """Checks whether the `first` pods stay first for as long as nothing starts."""
        return not any(_mixes_maxima(queue) for queue, _, _ in self.contests)

    def count_turns(self, pods: Pods, at_most: int) -> int:
        """Returns how many of the `first` pods start before they, or one of their queues, drop behind a rival."""
        for queue, winner, candidates in self.contests:
            if _mixes_maxima(queue):
                return 1
            if queue.is_fifo:
                continue
            behind: list[Any] = queue.line[queue.line.index(winner) + 1 :]
            if queue.is_leaf:
                rival = next(filter(candidates.__contains__, behind))
                scale = queue.application_scale
                used = pods.application.used
            else:
                rival = _first_with_any(behind, candidates)
                scale = winner.scale
                used = winner.used
            if rival.rank[0] == winner.rank[0]:
                at_most = scale.count_until(rival.rank[1], used, pods.size, at_most)
                if at_most == 1:
                    break
        return at_most

    def _find_first_leaf(self, candidates: set[Pods]) -> tuple[Queue, set[Pods]]:
        """Returns the first leaf that has any of the candidates, and those that it has."""
        self.contests.clear()
        if self.newcomers and len(candidates) > 1:
            for pods in self.newcomers:
                self._join(pods)
            self.newcomers.clear()
        while len(candidates) > 1:
            queue = _find_common_queue(candidates)
            if queue.is_leaf:
                return queue, candidates
            child = _first_with_any(self._sort(queue), candidates)
            self.contests.append((queue, child, candidates))
            candidates = candidates & child.waiting
        return next(iter(candidates)).application.leaf, candidates

    def _join(self, pods: Pods) -> None:
        member: Queue | Pods = pods
        is_new = True
        for queue in pods.application.leaf.up_to_root:
            queue.waiting.add(pods)
            queue.moved[member] = None
            if is_new:
                queue.line.append(member)
                is_new = len(queue.line) == 1
            member = queue

    def _sort(self, queue: Queue) -> list[Any]:
        """Returns a queue's line in order."""
        line: list[Any] = queue.line
        if _mixes_maxima(queue):
            return self._sort_with_mixed_maxima(line)
        for member in queue.moved:
            line.remove(member)
        for member in queue.moved:
            member.rank = self._rank(queue, member)
            insort(line, member, key=BY_RANK)
        queue.moved.clear()
        return line

    def _rank(self, queue: Queue, member: Any) -> Rank:
        """Returns the place of a child, or of an application's pods, in a queue's line. Chance breaks ties."""
        tie_break = 0
        if not queue.is_leaf:
            standing = member.scale.share(member.used)
            if not standing:  # Queues seldom tie unless they are empty.
                tie_break = -member.find_pending()
        elif queue.is_fifo:
            standing = member.application.run.serial
        else:
            standing = queue.application_scale.share(member.application.used)
            tie_break = member.application.used
        priority = -member.find_priority() if queue.has_priorities else 0
        if queue.sorts_by_priority:
            return priority, standing, tie_break, self.random.random()
        return 0, standing, priority, tie_break, self.random.random()

    def _sort_with_mixed_maxima(self, children: list[Queue]) -> list[Queue]:
        """Sorts queues that have no guarantee as YuniKorn does, which is only roughly by their share.

        It keeps their maxima in a second list, which its insertion sort does not rearrange. So a queue that has moved
        is measured against the maximum of the one that had its place.
        """
        line = self._in_map_order(sorted(children, key=BY_POSITION))
        shares = [child.maximum_scale.share for child in line]
        for end in range(1, len(line)):
            child = line[end]
            place = end
            while place:
                ahead = line[place - 1]
                own_share = child.scale.share if child.has_guarantee else shares[place]
                share_ahead = ahead.scale.share if ahead.has_guarantee else shares[place - 1]
                if own_share(child.used) >= share_ahead(ahead.used):
                    break
                line[place] = ahead
                place -= 1
            line[place] = child
        return line

    def _in_map_order(self, items: list[Item]) -> list[Item]:
        """Returns items in an order that the scheduler might get from a copy of a Go map that holds them."""
        count = len(items)
        if count == 1:
            return items
        if count > SMALL_MAP:
            return self.random.sample(items, count)
        start = 0
        for slot in divmod(self.random.getrandbits(6), SMALL_MAP):  # One for the map, and one for its copy.
            if slot < count:
                start += slot
        start %= count
        return items[start:] + items[:start]


def _find_common_queue(candidates: set[Pods]) -> Queue:
    """Returns the lowest queue that has all of the candidates."""
    queue = next(iter(candidates)).application.leaf
    while queue.parent and not candidates <= queue.waiting:
        queue = queue.parent
    return queue


def _first_with_any(queues: list[Queue], candidates: set[Pods]) -> Queue:
    for queue in queues:
        if not candidates.isdisjoint(queue.waiting):
            return queue
    raise AssertionError("Every candidate waits in one of the queues.")


def _mixes_maxima(queue: Queue) -> bool:
    """Checks whether a queue's line is sorted with `_sort_with_mixed_maxima` now."""
    return queue.has_unequal_maxima and 1 < len(queue.line) <= MAX_MIXED_LINE and not queue.has_priorities
