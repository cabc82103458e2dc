"""The request that an application waits on, with all else that the checks need to know about the application."""

from typing import NamedTuple

from scheduler_ui.schedulers.live import Evidence
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yunikorn.live import replies
from scheduler_ui.schedulers.yunikorn.live.nodes import NodeRoom
from scheduler_ui.schedulers.yunikorn.live.state import PartitionState, Quota

PREEMPTION_MESSAGES = ("Preemption ", "Victims picked")  # These follow a cause in the log, and are not one.


class PendingRequest(NamedTuple):
    """An application's next unmet request."""

    application: replies.Application
    pod: replies.Pod
    queues: list[replies.Queue]  # From its own up to root.
    quotas: list[Quota]
    room: NodeRoom
    partition: PartitionState

    @property
    def asked(self) -> Resources:
        return {name: amount for name, amount in self.pod.resource.items() if amount > 0}

    @property
    def logged_cause(self) -> str:
        """The latest cause in the pod's allocation log, or "". The log is never cleared, so it may be out of date."""
        messages = (entry.message for entry in reversed(self.pod.allocation_log))
        return next((message for message in messages if not message.startswith(PREEMPTION_MESSAGES)), "")

    def evidence_for(self, message: str) -> Evidence:
        return "reported" if self.logged_cause.startswith(message) else "inferred"


def next_pod(application: replies.Application) -> replies.Pod:
    """Returns the unmet request that the scheduler will try next: a placeholder, then by priority, then the oldest."""
    return min(application.requests, key=_scheduling_order)


def _scheduling_order(pod: replies.Pod) -> tuple[bool, int, int, str]:
    return not pod.placeholder, -pod.priority_number, pod.request_time, pod.allocation_key
