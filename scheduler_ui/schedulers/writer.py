"""The interface for changing the config of a running scheduler."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from msgspec import Struct

from scheduler_ui.schedulers.model import Edit

DEFAULT_NAMESPACE = "yunikorn"  # Where a config is written on Kubernetes, unless the cluster names another.

BeforeStopping = Callable[[list[Edit]], None]


class Progress(Struct):
    """How far a change of config has got."""

    done: bool
    message: str  # Until it is done, empty means that this step sent nothing.
    draining: list[str] = []  # The queues that are stopped now, and that must be empty before the config is loaded.


class ConfigWriter(ABC):
    """Takes one scheduler from a base config to a target config, one step at a time.

    A writer keeps no state between calls: each call reads the scheduler first, so it is safe to repeat after a crash.
    `SchedulerRefused` means that the change cannot be made. Any other `SchedulerError` means "try again".
    """

    def resume(self) -> None:  # noqa: B027
        """Is called before any other method if an earlier step of this change has reported progress."""

    @abstractmethod
    def advance(self, before_stopping: BeforeStopping, draining: Sequence[str] = ()) -> Progress:
        """Takes the next step towards the target, and never waits.

        Before it stops any queue, it calls `before_stopping` with the edits that would restart that queue.
        `draining` is that of the last `Progress`. If someone has restarted one of those queues, the change is refused.
        """

    @abstractmethod
    def roll_back(self) -> bool:
        """Undoes the steps taken so far. Returns False if it is too late, because the target is loaded."""
