"""The objects that the event loop and a scheduler's rules share while a replay runs."""

from dataclasses import dataclass, field
from typing import Any

from scheduler_ui.schedulers.replay.outcome import ApplicationOutcome
from scheduler_ui.schedulers.replay.workload import WorkloadApplication
from scheduler_ui.schedulers.resources import Resources

# An application that has lost more containers than both of these is spared.
MAX_PREEMPTED = 50
MAX_PREEMPTED_PER_TASK = 10


@dataclass(slots=True, eq=False)
class Run:
    """An application from its submission to its end."""

    application: WorkloadApplication
    outcome: ApplicationOutcome
    serial: int  # Rises in the order of submission.
    master: "Request | None" = None
    tasks: "Request | None" = None  # Those of the stage that it is in.
    stages_begun: int = 0
    state: Any = None  # For the rules' own use.

    @property
    def requests(self) -> list["Request"]:
        """The requests that it has now, the master's first."""
        return [request for request in (self.master, self.tasks) if request]

    @property
    def may_be_preempted(self) -> bool:
        """Whether the rules may still preempt it. Preemption can go round in circles, and a replay has to end."""
        lost = self.outcome.preempted
        return lost < MAX_PREEMPTED or lost < MAX_PREEMPTED_PER_TASK * self.application.tasks


@dataclass(slots=True, eq=False)
class Request:
    """The containers of one size that an application needs: its master, or the tasks of one stage."""

    run: Run
    resources: Resources  # Of each container.
    seconds: int | None  # How long each task runs. None for a master.
    unfinished: int = 1
    at_once: int = 1
    pending: int = 0  # Asked for, and not started.
    running: int = 0
    batches: list["Batch"] = field(default_factory=list)  # The running containers, oldest first.
    is_master: bool = False
    state: Any = None  # For the rules' own use.


@dataclass(slots=True, eq=False)
class Batch:
    """Containers of one request that started in the same second, and so end together."""

    request: Request
    started: int
    nodes: list[Any]  # The node of each container, as the rules gave it, in the order in which they started.
