"""An application and its pods, as YuniKorn sees them in a replay."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from scheduler_ui.schedulers.replay.packing import Packed
from scheduler_ui.schedulers.replay.state import Request, Run
from scheduler_ui.schedulers.yunikorn.replay.limits import Limit

if TYPE_CHECKING:
    from scheduler_ui.schedulers.yunikorn.replay.nodes import Node
    from scheduler_ui.schedulers.yunikorn.replay.partition import Partition
    from scheduler_ui.schedulers.yunikorn.replay.queues import Queue, Rank


@dataclass(slots=True, eq=False)
class Application:
    """An application that the scheduler has placed in a leaf."""

    run: Run
    partition: "Partition"
    leaf: "Queue"
    limits: tuple[Limit, ...]  # Those of its user and group, and then those of its queues from the leaf up.
    slots_needed: tuple[Limit, ...]  # The limits that do not yet count it as a running application.
    used: Packed = 0
    has_started: bool = False

    def find_limit_without_slot(self) -> Limit | None:
        """Returns a limit on running applications that keeps this one from starting. A queue's comes first."""
        for limit in reversed(self.slots_needed):
            if 0 < limit.max_applications <= limit.applications:
                return limit
        return None

    def take_slots(self, of_user_too: bool) -> None:
        """Counts it as running. Its queues do so from its first reservation, and its user only from its start."""
        still_needed = []
        for limit in self.slots_needed:
            if limit.is_per_user and not of_user_too:
                still_needed.append(limit)
            else:
                limit.applications += 1
        self.slots_needed = tuple(still_needed)


@dataclass(slots=True, eq=False)
class Pods:
    """The pods of one request, which are all alike: an application's driver, or the tasks of one stage."""

    request: Request
    application: Application
    size: Packed
    unreserved: deque[int] = field(default_factory=deque)  # When each pending pod without a reservation was created.
    reservations: dict["Node", "Reservation"] = field(default_factory=dict)
    freed_nodes: list["Node"] = field(default_factory=list)  # The reserved nodes that have room for their pod now.
    newest_created: int = 0  # When the pod that started last was created. Preemption takes the newest pods.
    next_preemption: int = 0  # When they may next try to preempt.
    exceeds_guarantee: bool = False  # Whether they are in a queue's `waiting_for_guarantee`.
    rank: "Rank" = ()

    def find_pending(self) -> Packed:
        return self.size * self.request.pending

    def find_priority(self) -> int:
        return self.application.run.application.priority


class PodsBySize:
    """A set of pods, from which a pass takes those of the sizes that fit without looking at the others."""

    def __init__(self) -> None:
        self.of_size: dict[Packed, set[Pods]] = {}

    def add(self, pods: Pods) -> None:
        self.of_size.setdefault(pods.size, set()).add(pods)

    def discard(self, pods: Pods) -> None:
        if alike := self.of_size.get(pods.size):
            alike.discard(pods)
            if not alike:
                del self.of_size[pods.size]

    def select(self, has_room: Callable[[Packed], bool]) -> set[Pods]:
        """Returns the pods of the sizes that there is room for."""
        selected: set[Pods] = set()
        for size, alike in self.of_size.items():
            if has_room(size):
                selected |= alike
        return selected


@dataclass(slots=True, eq=False)
class Reservation:
    """A pending pod's claim on a node, which takes no other pod meanwhile."""

    pods: Pods
    node: "Node"
    since: int
    pod_created: int
    has_preempted: bool = False  # A pod may preempt only once.
