"""Decides whose pod the scheduler tries next.

Each queue has a line of the children, or in a leaf the pods, that wait in it. A line is sorted only when it is needed,
and only the members that have moved get a new rank.
"""

from operator import attrgetter
from random import Random
from typing import Any, TypeVar

from scheduler_ui.schedulers.yunikorn.replay.pods import Pods
from scheduler_ui.schedulers.yunikorn.replay.queues import Queue, Rank

SMALL_MAP = 8  # Go walks a map of up to this many entries in their own order, from a random slot.
MAX_MIXED_LINE = 12  # A longer line is sorted as if each queue kept its own maximum, as the true way would be slow.
BY_RANK = attrgetter("rank")
Item = TypeVar("Item")


class Order:
    """The order of the pending pods of one partition."""

    def __init__(self, root: Queue, random: Random) -> None:
        self.root = root
        self.random = random
        self.newcomers: dict[Pods, None] = {}  # Most pods start at once, so they join a line only when others compete.

    def add(self, pods: Pods) -> None:
        self.newcomers[pods] = None

    def remove(self, pods: Pods) -> None:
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

    def first(self, candidates: set[Pods]) -> Pods:
        """Returns the candidate that the scheduler reaches first."""
        for pods in self.newcomers:
            self._join(pods)
        self.newcomers.clear()
        found = self._search(self.root, candidates)
        assert found
        return found

    def first_with_reservation(self, candidates: set[Pods]) -> Pods:
        """Returns the candidate whose reservation is served first. Here a leaf does not sort its applications."""
        first = self.first(candidates)
        leaf = first.application.leaf
        if len(leaf.line) == 1:
            return first
        in_leaf = [member for member in leaf.line if isinstance(member, Pods) and member in candidates]
        in_leaf.sort(key=lambda pods: pods.application.run.serial)
        return self._in_map_order(in_leaf)[0]

    def is_steady(self, pods: Pods) -> bool:
        """Checks whether the `first` pods stay first for as long as nothing starts."""
        return not any(map(_mixes_maxima, pods.application.leaf.up_to_root))

    def count_turns(self, pods: Pods, at_most: int) -> int:
        """Returns how many of the `first` pods start before they, or one of their queues, drop back in a line."""
        member: Any = pods
        for queue in pods.application.leaf.up_to_root:
            line = queue.line
            if _mixes_maxima(queue):
                return 1
            if line[-1] is not member and not queue.is_fifo:
                rival = line[line.index(member) + 1]
                if rival.rank[0] == member.rank[0]:
                    scale = queue.application_scale if queue.is_leaf else member.scale
                    used = pods.application.used if queue.is_leaf else member.used
                    at_most = scale.count_until(rival.rank[1], used, pods.size, at_most)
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

    def _search(self, queue: Queue, candidates: set[Pods]) -> Pods | None:
        line: list[Any] = self._sort(queue) if len(queue.line) > 1 else queue.line
        if queue.is_leaf:
            for pods in line:
                if pods in candidates:
                    return pods
            return None
        for child in line:
            if child.is_leaf and candidates.isdisjoint(child.line):
                continue
            if found := self._search(child, candidates):
                return found
        return None

    def _sort(self, queue: Queue) -> list[Any]:
        """Returns a queue's line in order."""
        line: list[Any] = queue.line
        if _mixes_maxima(queue):
            return self._sort_with_mixed_maxima(line)
        if queue.moved:
            for member in queue.moved:
                member.rank = self._rank(queue, member)
            queue.moved.clear()
            line.sort(key=BY_RANK)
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
        line = self._in_map_order(sorted(children, key=attrgetter("position")))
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


def _mixes_maxima(queue: Queue) -> bool:
    """Checks whether a queue's line is sorted with `_sort_with_mixed_maxima` now."""
    return queue.has_unequal_maxima and 1 < len(queue.line) <= MAX_MIXED_LINE and not queue.has_priorities
