"""A queue in a replay: its settings, which come from the engine's tree, and what it uses."""

import math
from functools import lru_cache

from scheduler_ui.schedulers.replay.packing import UNLIMITED, Packed, Packing
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yunikorn.config.settings import parse_seconds, read_property
from scheduler_ui.schedulers.yunikorn.engine.tree import TreeQueue
from scheduler_ui.schedulers.yunikorn.replay.limits import Limit
from scheduler_ui.schedulers.yunikorn.replay.pods import Pods

ROUNDING = 1e-9

Rank = tuple[float, ...]  # Among those in one line, the lowest goes first.


class Scale:
    """Measures use as a share, which is the largest of the resources' ratios to their bases."""

    def __init__(self, bases: Resources, packing: Packing) -> None:
        self.bases = [(shift, bases[name]) for name, shift in packing.shifts.items() if bases.get(name)]
        self.share = lru_cache(256)(self._share)

    def _share(self, used: Packed) -> float:
        largest = 0.0
        for shift, base in self.bases:
            ratio = (used >> shift & UNLIMITED) / base
            if ratio > largest:
                largest = ratio
        return largest

    def count_until(self, share: float, used: Packed, size: Packed, at_most: int) -> int:
        """Returns how many more pods take the use up to a share. That is at least one."""
        for shift, base in self.bases:
            amount = size >> shift & UNLIMITED
            if amount:
                count = math.ceil((share * base - (used >> shift & UNLIMITED)) / amount - ROUNDING)
                if count < at_most:
                    at_most = count
        return at_most if at_most > 1 else 1


class Queue:
    """A leaf or a parent, with its limit, its use and those who wait in it.

    `above` is its parent's `fair_maximum` or, for root, the size of the partition.
    """

    def __init__(self, settings: TreeQueue, parent: "Queue | None", above: Resources, packing: Packing) -> None:
        self.settings = settings
        self.parent = parent
        self.above = above
        self.packing = packing
        self.is_leaf = settings.is_leaf
        self.up_to_root: tuple[Queue, ...] = (self, *parent.up_to_root) if parent else (self,)
        self.position = settings.parent.children.index(settings) if settings.parent else 0
        self.used: Packed = 0
        self.limit = Limit(settings.path, is_per_user=False)
        # Pods that would take it over its guarantee, and so cannot preempt until something is released under it.
        self.waiting_for_guarantee: list[Pods] = []
        self.is_limited = bool(not parent or settings.is_dynamic or settings.maximum or settings.max_applications)

        properties = settings.properties
        self.is_fifo = self.is_leaf and read_property(properties, "application.sort.policy") != "fair"
        self.sorts_by_priority = read_property(properties, "application.sort.priority") == "enabled"
        self.priority_offset = int(read_property(properties, "priority.offset"))
        self.is_priority_fence = read_property(properties, "priority.policy") == "fence"
        self.preemption_policy = read_property(properties, "preemption.policy")
        self.preemption_delay = parse_seconds(read_property(properties, "preemption.delay"))

        # What `order` keeps: the children or pods that wait here, and those of them whose rank is out of date.
        self.line: list[Queue | Pods] = []
        self.moved: dict[Queue | Pods, None] = {}
        self.waiting: set[Pods] = set()  # The pods in its line, or in any line below it.
        self.rank: Rank = ()
        self.has_priorities = False  # Whether those in its line can differ in priority.
        self.has_unequal_maxima = False  # Whether children without a guarantee differ in their maxima.
        self.maximum_of_a_child: Resources | None = None
        if parent and self.priority_offset:
            parent.note_priorities()
        self._read_amounts()

    def follow_tags(self) -> None:
        """Takes over the guarantee and the limits of a dynamic leaf, if an application's tags have changed them."""
        settings = self.settings
        if self.amounts != (settings.guaranteed, settings.maximum, settings.max_applications):
            self._read_amounts()
            self.wake_for_guarantee()
            if self.parent and self.line:
                self.parent.moved[self] = None

    def wake_for_guarantee(self) -> None:
        """Lets the pods that its guarantee or an ancestor's has held try to preempt again."""
        for queue in self.up_to_root:
            while queue.waiting_for_guarantee:
                queue.waiting_for_guarantee.pop().exceeds_guarantee = False

    def _read_amounts(self) -> None:
        settings = self.settings
        packing = self.packing
        self.amounts = settings.guaranteed, settings.maximum, settings.max_applications
        maximum = packing.pack(settings.maximum, missing=UNLIMITED) if self.parent else packing.pack(self.above)
        self.limit.resize(maximum, settings.max_applications)

        self.guarantee = packing.pack(settings.guaranteed, missing=UNLIMITED)
        self.has_guarantee = bool(settings.guaranteed)
        # The queues whose guarantees give it the right to preempt: itself or, if it has none, its ancestors.
        guaranteed = [queue for queue in self.up_to_root if queue.has_guarantee]
        self.guaranteed_queues = [self] if self.has_guarantee else guaranteed

        self.fair_maximum: Resources = self.above | settings.maximum  # Stands in for a guarantee that it lacks.
        self.maximum_scale = Scale(self.fair_maximum, packing)
        self.scale = Scale(self.fair_maximum | settings.guaranteed, packing)
        self.application_scale = Scale({name: settings.guaranteed.get(name) or 1 for name in packing.shifts}, packing)
        if self.parent and not self.has_guarantee:
            self.parent.note_child_without_guarantee(self.fair_maximum)

    def note_child_without_guarantee(self, fair_maximum: Resources) -> None:
        if self.maximum_of_a_child not in (None, fair_maximum):
            self.has_unequal_maxima = True
        self.maximum_of_a_child = fair_maximum

    def note_priorities(self) -> None:
        for queue in self.up_to_root:
            queue.has_priorities = True

    def find_pending(self) -> Packed:
        return sum(member.find_pending() for member in self.line)

    def find_priority(self) -> int:
        """Returns the highest priority that waits in it, as its parent sees that."""
        if self.is_priority_fence or not self.has_priorities:
            return self.priority_offset
        return self.priority_offset + max(member.find_priority() for member in self.line)
