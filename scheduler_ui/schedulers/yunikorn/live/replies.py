"""The parts of YuniKorn's JSON that we read. It leaves out every zero, and older releases lack some fields."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct, field

Int64 = Annotated[int, Meta(ge=-(1 << 63), le=(1 << 63) - 1)]
Amounts = dict[str, Int64]
T = TypeVar("T")

ENDED = frozenset({"Completed", "Failed", "Rejected", "Expired"})  # States; the rest are active.


class Shape(Struct, rename="camel", gc=False):
    pass


class Cluster(Shape):
    partition: str
    rm_build_information: list[dict[str, str] | None] = []


class Partition(Shape):
    name: str
    cluster_id: str = ""
    total_containers: int = 0
    applications: dict[str, int] = {}


class Template(Shape):
    max_applications: int = 0
    max_resource: Amounts = {}
    guaranteed_resource: Amounts = {}
    properties: dict[str, str] = {}


class Queue(Shape):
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
    template: Template | None = None
    children: list["Queue"] = []

    def walk(self) -> Iterator["Queue"]:
        yield self
        for child in sorted(self.children, key=lambda queue: queue.path):
            yield from child.walk()

    @property
    def started_applications(self) -> int:
        """How many count against `max_running_apps`."""
        return self.running_apps + len(self.allocating_accepted_apps)


class Usage(Shape):
    """What one user or group has in one queue."""

    queue_path: str = ""
    resource_usage: dict[str, Any] = {}
    max_resources: dict[str, Any] = {}
    running_applications: list[str] = []
    max_applications: int = 0
    children: list["Usage"] = []

    def __post_init__(self) -> None:
        self.resource_usage, self.max_resources = _unwrapped(self.resource_usage), _unwrapped(self.max_resources)

    def walk(self) -> Iterator["Usage"]:
        yield self
        for child in self.children:
            yield from child.walk()


class Tracker(Shape):
    """A user's or a group's usage."""

    user_name: str = ""
    group_name: str = ""
    groups: dict[str, str] = {}  # The group that each of a user's applications is charged to, by id.
    queues: Usage = field(default_factory=Usage)


class Node(Shape):
    id: str = field(name="nodeID", default="")
    rack_name: str = ""
    capacity: Amounts = {}
    available: Amounts = {}
    utilized: dict[str, int] = {}
    allocations: list[Raw] = []
    schedulable: bool = False


class LogEntry(Shape):
    """Without its count and time, which change with every scheduling pass."""

    message: str = ""


class Pod(Shape):
    """A request or an allocation."""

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


class Transition(Shape):
    time: Int64 = 0
    application_state: str = ""


class TaskGroup(Shape):
    task_group_name: str = ""
    count: int = 0
    replaced: int = 0
    timedout: int = 0


class Application(Shape):
    id: str = field(name="applicationID", default="")
    state: str = field(name="applicationState", default="")
    queue_name: str = ""
    user: str = ""
    submission_time: Int64 = 0
    finished_time: Int64 = 0
    used_resource: Amounts = {}
    pending_resource: Amounts = {}
    requests: list[Pod] = []
    allocations: list[Raw] = []  # The bulk of a list, so they are read only on demand.
    state_log: list[Transition] = []
    placeholder_data: list[TaskGroup] = []
    reservations: list[str] = []
    rejected_message: str = ""
    backoff_deadline: str = ""
    # These only feed the fingerprint.
    max_used_resource: Raw = Raw(b"null")
    resource_history: Raw = Raw(b"null")


class Event(Shape):
    type: int = 0
    object_id: str = field(name="objectID", default="")
    reference_id: str = field(name="referenceID", default="")


class Events(Struct):
    instance: str = field(name="InstanceUUID")
    highest: int = field(name="HighestID")
    records: list[Event] | None = field(name="EventRecords")


def _unwrapped(amounts: dict[str, Any]) -> Amounts:
    """Releases up to 1.6 wrap a user's amounts."""
    return msgspec.convert(amounts.get("Resources", amounts) or {}, Amounts)


def split(body: bytes) -> list[Raw]:
    """The items of a JSON list, as views of `body`."""
    return msgspec.json.decode(body, type=list[Raw] | None) or []


def read(document: Raw | bytes, shape: type[T]) -> T:
    """One record, in which a field that we cannot read counts as absent."""
    try:
        return msgspec.json.decode(document, type=shape)
    except msgspec.ValidationError:
        readable = {}
    with suppress(msgspec.ValidationError):
        for name, value in msgspec.json.decode(document, type=dict[str, Raw]).items():
            with suppress(msgspec.ValidationError):
                msgspec.json.decode(msgspec.json.encode({name: value}), type=shape)
                readable[name] = value
    return msgspec.json.decode(msgspec.json.encode(readable), type=shape)
