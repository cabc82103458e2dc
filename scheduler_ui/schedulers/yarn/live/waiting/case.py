"""All that a verdict depends on, so that applications in the same position share one."""

from enum import StrEnum
from typing import Literal, NamedTuple

from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yarn.live.nodes import Shape
from scheduler_ui.schedulers.yarn.live.replies import App, UserInfo
from scheduler_ui.schedulers.yarn.live.state import ClusterState, LiveQueue


class Said(StrEnum):
    """Phrases of the scheduler's diagnostics."""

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

    @staticmethod
    def of(diagnostics: str) -> frozenset["Said"]:
        return frozenset(said for said in Said if said in diagnostics) if diagnostics else frozenset()


class Case(NamedTuple):
    leaf: LiveQueue
    username: str
    partition: str
    ask: Shape  # One container, in the resources that the scheduler weighs.
    pinned: bool  # To certain hosts or racks.
    reserved: bool  # The scheduler holds a node for it, so it has passed the limits of its queue and user.
    for_am: bool
    silent: bool  # It has no diagnostics at all.
    said: frozenset[Said]

    @property
    def asked(self) -> Resources:
        return dict(self.ask)

    @property
    def user(self) -> UserInfo:
        return self.leaf.users.get(self.username) or UserInfo(self.username)

    @property
    def place(self) -> str:
        return f"partition {self.partition}" if self.partition else "the cluster"

    def evidence(self, said: Said) -> Literal["reported", "inferred"]:
        return "reported" if said in self.said else "inferred"


def case_of(state: ClusterState, app: App) -> Case | None:
    """None where it has no unmet request."""
    asks, leaf = app.asks(), state.queues.get(state.path_of(app.queue))
    if not asks or not leaf:
        return None
    return Case(
        leaf=leaf,
        username=app.user,
        partition=asks[0].node_label_expression,
        ask=tuple((name, amount) for name, amount in state.weighed(asks[0].capability.amounts()).items() if amount),
        pinned=not asks[0].relax_locality,
        reserved=app.reserved_mb > 0,
        for_am=app.state != "RUNNING",
        silent=not app.diagnostics,
        said=Said.of(app.diagnostics),
    )
