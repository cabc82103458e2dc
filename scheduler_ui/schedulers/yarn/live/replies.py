"""The parts of a ResourceManager's JSON that we read. A field that some release leaves out has a default."""

import re
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct, field

from scheduler_ui.schedulers.live import Reply, SchedulerUnreachable
from scheduler_ui.schedulers.resources import Resources

API = "ws/v1/cluster"
APPLICATION_ID = re.compile(r"application_[0-9]+_[0-9]+")

T = TypeVar("T")
Millis = Annotated[int, Meta(ge=0, le=10**14)]  # Unix time that a datetime can hold.
Count = Annotated[int, Meta(ge=0, le=(1 << 63) - 1)]  # A Java long.

# Java's NaN and infinities. A quote after a letter can only close a key, so this never matches inside a string.
BARE_NON_NUMBER = re.compile(rb'":(?<=\w":)-?(?:NaN|INF|Infinity)(?=[,}])')
# Half of an emoji, as in a name that was cut short. The group matches what must stay: a whole one, or `\\`.
LONE_SURROGATE = re.compile(rb"\\(?:(ud[89ab]..\\ud[c-f]..|\\)|ud[89a-f]..)", re.IGNORECASE)
JAVA_EXCEPTION_NAMES = re.compile(r"^(?:[\w.]+Exception: )+")
# Before 3.5, `resourceSecondsMap` repeats the key `entry` for each resource, so a JSON parser would keep only the last.
OTHER_RESOURCE_SECONDS = re.compile(rb'"key": ?"(?!memory-mb"|vcores")([\w./-]+)", ?"value": ?"?([1-9]\d{0,17})\b')
MAX_REFUSAL_LENGTH = 1000


def decode(body: bytes, shape: type[T]) -> T:
    """Decodes a whole reply. Raises `SchedulerUnreachable` if it does not have this shape."""
    try:
        try:
            return msgspec.json.decode(body, type=shape, strict=False)
        except msgspec.DecodeError:
            return msgspec.json.decode(_repair_json(body), type=shape, strict=False)
    except ValueError as error:
        raise SchedulerUnreachable(f"The reply is cut off, or is not a ResourceManager's: {error}.") from None


def _repair_json(body: bytes) -> bytes:
    """Replaces the values that Java writes but JSON forbids."""
    body = BARE_NON_NUMBER.sub(b'":0.0', body)
    return LONE_SURROGATE.sub(lambda escape: escape[0] if escape[1] else rb"\ufffd", body)


class CamelCase(Struct, rename="camel", gc=False):
    """The base of the structs below, whose JSON fields are in camel case."""


class Amount(CamelCase):
    name: str
    value: int


class Amounts(CamelCase):
    resource_information: list[Amount] = []


class Size(CamelCase):
    """Hadoop's `ResourceInfo`: an amount of each resource."""

    memory: int = 0
    v_cores: int = 0
    resource_informations: Amounts = field(default_factory=Amounts)

    def amounts(self) -> Resources:
        listed = {amount.name: amount.value for amount in self.resource_informations.resource_information}
        return listed | {"memory-mb": self.memory, "vcores": self.v_cores}


class Property(CamelCase):
    name: str
    value: str = ""


class Properties(CamelCase):
    property: list[Property] | Property = []  # Before 3.5, a list of one is a bare object.

    def as_dict(self) -> dict[str, str]:
        listed = self.property if isinstance(self.property, list) else [self.property]
        return {entry.name: entry.value for entry in listed}


class SiteProperty(CamelCase):
    key: str
    value: str | None = None


class SiteReply(CamelCase):
    properties: list[SiteProperty]


class Info(CamelCase):
    resource_manager_version: str
    started_on: int = 0


class InfoReply(CamelCase):
    cluster_info: Info


class Metrics(CamelCase):
    active_nodes: int


class MetricsReply(CamelCase):
    cluster_metrics: Metrics


class Usage(CamelCase):
    """What a queue, a user or an application uses and asks for in one partition."""

    partition_name: str = ""
    used: Size = field(default_factory=Size)
    pending: Size = field(default_factory=Size)
    am_used: Size = field(default_factory=Size)
    am_limit: Size = field(default_factory=Size)
    user_am_limit: Size = field(default_factory=Size)


class Usages(CamelCase):
    resource_usages_by_partition: list[Usage] = []

    def in_partition(self, partition: str) -> Usage:
        found = (usage for usage in self.resource_usages_by_partition if usage.partition_name == partition)
        return next(found, None) or Usage(partition)


class VectorEntry(CamelCase):
    resource_name: str
    resource_value: str


class Vector(CamelCase):
    capacity_vector_entries: list[VectorEntry] = []


class Capacity(CamelCase):
    """A queue's configured and effective capacity in one partition."""

    partition_name: str = ""
    capacity: float = 0
    absolute_capacity: float = 0
    absolute_max_capacity: float = 0
    weight: float = -1
    normalized_weight: float = 0
    am_percent: float = field(default=0, name="maxAMLimitPercentage")
    configured_min_resource: Size = field(default_factory=Size)
    effective_min_resource: Size = field(default_factory=Size)
    effective_max_resource: Size = field(default_factory=Size)
    queue_capacity_vector_info: Vector = field(default_factory=Vector)


class Capacities(CamelCase):
    queue_capacities_by_partition: list[Capacity] = []

    def in_partition(self, partition: str) -> Capacity:
        found = (capacity for capacity in self.queue_capacities_by_partition if capacity.partition_name == partition)
        return next(found, None) or Capacity(partition)


class UserInfo(CamelCase):
    username: str = ""
    num_active_applications: int = 0
    num_pending_applications: int = 0
    user_resource_limit: Size = field(default_factory=Size)
    user_weight: float = 1
    is_active: bool = False
    resources: Usages = field(default_factory=Usages)


class Users(CamelCase):
    user: list[UserInfo] = []


class Children(CamelCase):
    queue: "list[QueueInfo]" = []


class QueueInfo(CamelCase):
    type: str = ""
    queue_name: str = ""
    queue_path: str = ""
    state: str = "RUNNING"
    mode: str = ""
    creation_method: str = ""
    auto_creation_eligibility: str = ""
    is_absolute_resource: bool = False
    is_auto_created_leaf_queue: bool = False
    auto_create_child_queue_enabled: bool = False
    node_labels: list[str] = []
    ordering_policy_info: str = ""
    num_applications: int = 0
    num_active_applications: int = 0
    num_pending_applications: int = 0
    max_applications: int | None = None
    max_applications_per_user: int | None = None
    max_parallel_apps: int | None = None
    preemption_disabled: bool = False
    user_limit: float = 100
    user_limit_factor: float | None = None
    capacities: Capacities = field(default_factory=Capacities)
    resources: Usages = field(default_factory=Usages)
    users: Users | None = None
    queues: Children | None = None
    leaf_queue_template: Properties | None = None
    auto_queue_template_properties: Properties | None = None
    auto_queue_leaf_template_properties: Properties | None = None
    auto_queue_parent_template_properties: Properties | None = None


class SchedulerInfo(CamelCase):
    scheduler_info: QueueInfo


class SchedulerReply(CamelCase):
    scheduler: SchedulerInfo


class NodeInfo(CamelCase):
    id: str = ""
    rack: str = ""
    state: str = ""
    node_labels: list[str] = []
    num_containers: int = 0
    used_resource: Size = field(default_factory=Size)
    available_resource: Size = field(default_factory=Size)


class NodeLabel(CamelCase):
    name: str
    exclusivity: bool = True


class NodeLabelsReply(CamelCase):
    node_label_info: list[NodeLabel] | NodeLabel = []  # Before 3.5, a list of one is a bare object.

    def non_exclusive(self) -> list[str]:
        listed = self.node_label_info if isinstance(self.node_label_info, list) else [self.node_label_info]
        return sorted(label.name for label in listed if not label.exclusivity)


class ResourceRequest(CamelCase):
    priority: int = 0
    resource_name: str = "*"  # Or a host or a rack, in rows that repeat part of the `*` row.
    capability: Size = field(default_factory=Size)
    num_containers: int = 0
    relax_locality: bool = True
    node_label_expression: str = ""


class Timeout(CamelCase):
    remaining_time_in_seconds: int = -1


class Timeouts(CamelCase):
    timeout: list[Timeout] = []


class App(CamelCase):
    id: str = ""
    name: str = ""
    user: str = ""
    queue: str = ""
    state: str = ""
    final_status: str = ""
    diagnostics: str = ""
    application_type: str = ""
    application_tags: str = ""
    priority: int = 0
    cluster_id: Millis = 0
    started_time: Millis = 0
    launch_time: Annotated[int, Meta(le=10**14)] = 0
    finished_time: Millis = 0
    elapsed_time: int = 0
    running_containers: int = 0
    reserved_mb: int = field(default=0, name="reservedMB")
    unmanaged_application: bool = False
    am_node_label_expression: str = ""
    am_container_logs: str = ""
    tracking_url: str = ""
    master_node_id: str = ""
    resource_requests: list[ResourceRequest] = []
    resource_info: Usages = field(default_factory=Usages)
    timeouts: Timeouts | None = None
    memory_seconds: Count = 0
    vcore_seconds: Count = 0
    resource_seconds_map: Raw = Raw(b"null")
    preempted_memory_seconds: Count = 0
    preempted_vcore_seconds: Count = 0

    @property
    def is_hidden(self) -> bool:
        """Whether an ACL hides the application's times and requests from us. They then come as 0."""
        return self.started_time == 0 and self.elapsed_time == 0

    def resource_seconds(self) -> Resources:
        """Returns what all its attempts have used so far."""
        used = {"memory-mb": self.memory_seconds, "vcores": self.vcore_seconds}
        for name, amount in OTHER_RESOURCE_SECONDS.findall(self.resource_seconds_map):
            used[name.decode()] = int(amount)
        return used

    def unmet_requests(self) -> list[ResourceRequest]:
        """Returns the requests that still lack containers, in the order that the scheduler serves them."""
        unmet = (ask for ask in self.resource_requests if ask.resource_name == "*" and ask.num_containers > 0)
        return sorted(unmet, key=lambda ask: ask.priority)


class RemoteException(CamelCase):
    message: str


class ErrorReply(CamelCase):
    exception: RemoteException = field(name="RemoteException")


class AppList(CamelCase):
    app: list[Raw] = []


class AppsReply(CamelCase):
    apps: AppList | None


class AppReply(CamelCase):
    app: Raw


class NodeList(CamelCase):
    node: list[Raw] = []


class NodesReply(CamelCase):
    nodes: NodeList | None


def refusal_in(reply: Reply) -> str:
    """Returns the ResourceManager's reason for an error reply, or "" if the reply is a web page or gives none."""
    text = reply.body.decode(errors="replace").strip()
    if reply.is_html or text.startswith("<"):
        return ""
    if text.startswith("{"):
        try:
            text = decode(reply.body, ErrorReply).exception.message
        except SchedulerUnreachable:
            return ""
    first_line = text.partition("\n")[0]  # A stack trace may follow.
    return JAVA_EXCEPTION_NAMES.sub("", first_line)[:MAX_REFUSAL_LENGTH]


def app_documents(body: bytes) -> list[Raw]:
    """Returns the JSON of each application in a reply to `apps`."""
    return (decode(body, AppsReply).apps or AppList()).app


def node_documents(body: bytes) -> list[Raw]:
    """Returns the JSON of each node in a reply to `nodes`."""
    return (decode(body, NodesReply).nodes or NodeList()).node
