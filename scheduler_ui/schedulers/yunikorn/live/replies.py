"""The parts of YuniKorn's JSON that we read. It leaves out every zero, and older releases lack some fields."""

import functools
import re
from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct, field

from scheduler_ui.schedulers.lenient_json import decode_record
from scheduler_ui.schedulers.live import SchedulerRefused

Int64 = Annotated[int, Meta(ge=-(1 << 63), le=(1 << 63) - 1)]
Amounts = dict[str, Int64]
PlacementRules = Annotated[list[Raw], Meta(min_length=1)]  # The `recovery` rule is always there.
T = TypeVar("T")

ENDED_STATES = frozenset({"Completed", "Failed", "Rejected", "Expired"})  # All other states are active.


class CamelCase(Struct, rename="camel", gc=False):
    """The base of the structs below, whose JSON fields are in camel case."""


class Cluster(CamelCase):
    """One entry of `clusters`, which has one for each partition."""

    partition: str
    start_time: Int64 = 0  # When the scheduler's process started, in nanoseconds.
    rm_build_information: list[dict[str, str] | None] = []


class Partition(CamelCase):
    name: str
    cluster_id: str = ""
    total_nodes: int = 0
    total_containers: int = 0
    preemption_enabled: bool = True
    applications: dict[str, int] = {}  # How many there are in each state, and in `total`.


class Template(CamelCase):
    max_applications: int = 0
    max_resource: Amounts = {}
    guaranteed_resource: Amounts = {}
    properties: dict[str, str] = {}


class Queue(CamelCase):
    path: str = field(name="queuename")
    status: str = "Active"
    is_leaf: bool = False
    is_managed: bool = False
    max_resource: Amounts = {}
    guaranteed_resource: Amounts = {}
    allocated_resource: Amounts = {}
    pending_resource: Amounts = {}
    max_running_apps: int = 0
    running_apps: int = 0
    allocating_accepted_apps: list[str] = []
    properties: dict[str, str] = {}
    # These two stay in force when a reload drops the property `preemption.policy`.
    preemption_enabled: bool = True
    is_preemption_fence: bool = False
    template: Template | None = None
    children: list["Queue"] = []

    def walk(self) -> Iterator["Queue"]:
        """Yields this queue and all below it, parents first."""
        yield self
        for child in sorted(self.children, key=lambda queue: queue.path):
            yield from child.walk()

    @property
    def started_applications(self) -> int:
        """The number of applications that count against `max_running_apps`."""
        return self.running_apps + len(self.allocating_accepted_apps)


class Usage(CamelCase):
    """The resources and applications that one user or group uses in one queue, and their limits there."""

    queue_path: str = ""
    resource_usage: dict[str, Any] = {}
    max_resources: dict[str, Any] = {}
    running_applications: list[str] = []
    max_applications: int = 0
    children: list["Usage"] = []

    def __post_init__(self) -> None:
        self.resource_usage = _unwrap_amounts(self.resource_usage)
        self.max_resources = _unwrap_amounts(self.max_resources)

    def walk(self) -> Iterator["Usage"]:
        """Yields the usage in this queue and in all below it."""
        yield self
        for child in self.children:
            yield from child.walk()


class Tracker(CamelCase):
    """One entry of `usage/users` or `usage/groups`: the usage of one user or group in every queue."""

    user_name: str = ""
    group_name: str = ""
    groups: dict[str, str] = {}  # The group that each of a user's applications is charged to, by id.
    queues: Usage = field(default_factory=Usage)


class Skipped(CamelCase):
    """An object that we only count. It takes less memory than a `Raw`."""


class Node(CamelCase):
    id: str = field(name="nodeID", default="")
    rack_name: str = ""
    capacity: Amounts = {}
    available: Amounts = {}
    utilized: dict[str, int] = {}
    allocations: list[Skipped] = []
    schedulable: bool = False
    reservations: list[str] = []  # The allocation keys of the pods for which it is kept.


class LogEntry(CamelCase):
    """One reason why a request was not placed. Its count and time are left out, since every pass changes them."""

    message: str = ""


class Pod(CamelCase):
    """One pod of an application, either as an unmet request or as an allocation."""

    allocation_key: str = ""
    allocation_tags: dict[str, str] = {}
    request_time: Int64 = 0
    resource: Amounts = {}
    priority: str = ""
    node_id: str = ""
    required_node_id: str = ""
    placeholder: bool = False
    task_group_name: str = ""
    originator: bool = False
    preempted: bool = False
    allocation_log: list[LogEntry] = []  # The latest last.
    scheduling_attempted: bool = False
    triggered_preemption: bool = False
    triggered_scale_up: bool = False

    @property
    def priority_number(self) -> int:
        return int(self.priority) if re.fullmatch("-?[0-9]{1,10}", self.priority) else 0


class StateChange(CamelCase):
    time: Int64 = 0
    application_state: str = ""


class TaskGroup(CamelCase):
    task_group_name: str = ""
    count: int = 0
    min_resource: Amounts = {}
    replaced: int = 0
    timedout: int = 0


class Application(CamelCase):
    id: str = field(name="applicationID", default="")
    state: str = field(name="applicationState", default="")
    queue_name: str = ""
    user: str = ""
    groups: list[str] = []
    submission_time: Int64 = 0
    finished_time: Int64 = 0
    used_resource: Amounts = {}
    pending_resource: Amounts = {}
    requests: list[Pod] = []
    allocations: list[Raw] = []  # These are most of a reply, so they are decoded only on demand.
    state_log: list[StateChange] = []
    placeholder_data: list[TaskGroup] = []
    reservations: list[str] = []
    rejected_message: str = ""
    backoff_deadline: str = ""
    max_used_resource: Raw = Raw(b"null")  # Only the fingerprint uses it.
    # The resource-seconds of the pods that have ended, by kind of pod and instance type. Emptied when it completes.
    resource_history: dict[str, dict[str, Amounts]] = {}


class Health(Struct):
    is_healthy: bool = field(name="Healthy")


class Quantity(CamelCase):
    value: Int64 = 0


class Quantities(CamelCase):
    resources: dict[str, Quantity] = {}


class Event(CamelCase):
    type: int = 0
    object_id: str = field(name="objectID", default="")
    reference_id: str = field(name="referenceID", default="")
    timestamp_nano: Int64 = 0
    event_change_type: int = 0
    event_change_detail: int = 0
    resource: Raw = Raw(b"{}")  # Most events are not about pods, so this is decoded only on demand.

    def amounts(self) -> Amounts:
        return _decode_amounts(bytes(self.resource))


@functools.lru_cache
def _decode_amounts(text: bytes) -> Amounts:
    """Decodes a pod's size. Pods of one size share the result, so nobody may change it."""
    quantities = decode_record(text, Quantities).resources
    return {name: quantity.value for name, quantity in quantities.items() if quantity.value > 0}


class Events(Struct):
    instance: str = field(name="InstanceUUID")
    highest: int = field(name="HighestID")
    records: list[Event] | None = field(name="EventRecords")
    lowest: int = field(name="LowestID", default=0)


def _unwrap_amounts(amounts: dict[str, Any]) -> Amounts:
    """Returns a user's amounts, which releases up to 1.6 wrap in an object named `Resources`."""
    return msgspec.convert(amounts.get("Resources", amounts) or {}, Amounts)


def decode(body: bytes, shape: type[T]) -> T:
    """Decodes a whole reply. Raises `SchedulerRefused` if it does not have this shape."""
    try:
        return msgspec.json.decode(body, type=shape)
    except ValueError as error:
        raise SchedulerRefused(f"The reply is not one of YuniKorn's: {error}") from None


def list_documents(body: bytes) -> list[Raw]:
    """Returns the JSON of each item of a list, without copying it. YuniKorn writes some empty lists as `null`."""
    return [] if body.startswith(b"null") else decode(body, list[Raw])
