"""The request that an application waits on, with all else that the checks need to know about the application."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from scheduler_ui.schedulers.live import Evidence
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yarn.live.listing import UNFINISHED_STATES
from scheduler_ui.schedulers.yarn.live.nodes import ContainerSize
from scheduler_ui.schedulers.yarn.live.replies import App, UserInfo
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue


class Diagnostic(StrEnum):
    """A phrase that the scheduler writes into an application's `diagnostics`."""

    NOT_ACTIVATED = "is not yet activated"
    ACTIVATED = "Application is Activated"
    NODE_TRIED = "Last Node which was processed"
    AM_STARTING = "waiting for AM container to"
    EMPTY_CLUSTER = "cluster resource is empty"
    QUEUE_AM_LIMIT = "Queue's AM resource limit exceeded"
    USER_AM_LIMIT = "User's AM resource limit exceeded"
    USER_LIMIT = "User capacity has reached its maximum limit"
    BLACKLISTED = "its black listed"
    LOCALITY = "request locality is not matching"


class PendingRequest(NamedTuple):
    """An application's next unmet request. It is hashable, so that equal requests are checked only once."""

    leaf: LiveQueue
    username: str
    partition: str
    size: ContainerSize  # Of one container, in the resources that the scheduler counts.
    is_pinned: bool  # To certain hosts or racks.
    is_reserved: bool  # The scheduler holds a node for it, so it has passed the limits of its queue and user.
    is_for_am: bool
    has_diagnostics: bool  # Whether the application has any, including text that we do not recognise.
    diagnostics: frozenset[Diagnostic]

    @property
    def asked(self) -> Resources:
        return dict(self.size)

    @property
    def user(self) -> UserInfo:
        return self.leaf.users.get(self.username) or UserInfo(self.username)

    @property
    def partition_label(self) -> str:
        """The partition as a message names it."""
        return f"partition {self.partition}" if self.partition else "the cluster"

    def evidence_for(self, diagnostic: Diagnostic) -> Evidence:
        return "reported" if diagnostic in self.diagnostics else "inferred"


def next_requests(state: ClusterState, apps: Iterable[App]) -> dict[str, PendingRequest]:
    """Returns, by id, the next request of each application that has an unmet one."""
    found = ((app.id, _next_request(state, app)) for app in apps if app.state in UNFINISHED_STATES)
    return {application_id: request for application_id, request in found if request}


def _next_request(state: ClusterState, app: App) -> PendingRequest | None:
    """Returns the request that the scheduler will serve next, or None if the application has no unmet one."""
    requests = app.unmet_requests()
    leaf = state.queues.get(state.path_of(app.queue))
    if not requests or not leaf:
        return None
    first = requests[0]
    amounts = state.counted(first.capability.amounts())
    return PendingRequest(
        leaf=leaf,
        username=app.user,
        partition=first.node_label_expression,
        size=tuple((name, amount) for name, amount in amounts.items() if amount),
        is_pinned=not first.relax_locality,
        is_reserved=app.reserved_mb > 0,
        is_for_am=app.state != "RUNNING",
        has_diagnostics=bool(app.diagnostics),
        diagnostics=_find_diagnostics(app.diagnostics),
    )


def _find_diagnostics(text: str) -> frozenset[Diagnostic]:
    if not text:
        return frozenset()
    return frozenset(diagnostic for diagnostic in Diagnostic if diagnostic in text)
