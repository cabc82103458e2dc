"""The limits that pods count against in a replay: those of queues, and those of users and groups in a queue."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from scheduler_ui.schedulers.replay.packing import Packed

if TYPE_CHECKING:
    from scheduler_ui.schedulers.yunikorn.replay.pods import Pods


@dataclass(slots=True, eq=False)
class Limit:
    """A maximum of resources and of running applications, and the pods that wait for it.

    Pods that a limit holds are not looked at again until something is released under that limit.
    """

    path: str  # Of the queue that sets it.
    is_per_user: bool  # Whether it is a user's or a group's, and not the queue's own.
    maximum: Packed = 0
    room: Packed = 0  # The maximum, less what is in use.
    max_applications: int = 0  # 0 means any number.
    applications: int = 0
    waiting_for_room: list["Pods"] = field(default_factory=list)
    waiting_for_slot: list["Pods"] = field(default_factory=list)

    def resize(self, maximum: Packed, max_applications: int) -> None:
        self.room += maximum - self.maximum
        self.maximum = maximum
        self.max_applications = max_applications
        self.wake_for_room()
        self.wake_for_slot()

    def wake_for_room(self) -> None:
        _wake(self.waiting_for_room)

    def wake_for_slot(self) -> None:
        _wake(self.waiting_for_slot)


def _wake(waiting: list["Pods"]) -> None:
    """Lets the pods that a limit has held try again."""
    for pods in waiting:
        if pods.unreserved or pods.reservations:  # Their application may have finished.
            pods.application.partition.ready.add(pods)
    waiting.clear()
