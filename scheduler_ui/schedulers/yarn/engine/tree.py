"""The tree of queues, as the scheduler holds it in memory."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from scheduler_ui.schedulers.yarn.config.configuration import Config
from scheduler_ui.schedulers.yarn.config.syntax import Amounts, Capacity, parse_capacity
from scheduler_ui.schedulers.yarn.engine.cluster_resources import Cluster, check_allocations

# `flexible` and `managed` are parents with flexible and with legacy auto-creation. `plan` is a reservable queue.
QueueKind = Literal["leaf", "parent", "flexible", "managed", "plan"]

# Why a guarantee differs from what the config asks for:
#   scaled  The children ask for more than their parent has, so all of them are scaled down.
#   capped  The queue's own maximum is lower.
#   short   Earlier siblings left too little.
#   stale   A refresh kept a figure from the previous config.
Adjustment = Literal["", "scaled", "capped", "short", "stale"]


class Quota(Struct, gc=False):
    """A queue's guarantee and maximum in one partition, as in Hadoop's QueueCapacities and QueueResourceQuotas.

    Every fraction is a 32-bit float.
    """

    capacity: Capacity
    max_capacity: Capacity
    fraction: float  # Of the parent's guarantee.
    max_fraction: float  # Of the parent's maximum.
    weight: float  # -1 if it has none.
    configured_min: Amounts  # The absolute amounts that the config asks for, if any.
    configured_max: Amounts
    effective_min: Amounts  # What the queue is really guaranteed.
    effective_max: Amounts
    am_share: float = 0
    is_configured: bool = True  # Resources are calculated only on the labels that the queue has a key for.
    normalized_weight: float = 0  # Its weight as a fraction of all its siblings' weights.
    absolute_capacity: float = 0  # As a fraction of the whole partition.
    absolute_max_capacity: float = 0
    share_at_template_load: float = 0  # What `absolute_capacity` was when a managed parent last read its template.
    adjustment: Adjustment = ""
    min_explanation: str = ""  # The arithmetic in words, if the evaluation explains itself.
    max_explanation: str = ""


class CSQueue(Struct, eq=False):
    """One queue in the tree, named after Hadoop's class."""

    path: str
    name: str
    parent: "CSQueue | None"
    kind: QueueKind
    texts: dict[str, str]  # Its settings as written. An auto-created queue also has those of its templates.
    max_allocation: Amounts
    accessible_labels: frozenset[str]
    values: dict[str, Any] = {}  # Its settings parsed, with None for one that could not be parsed.
    quotas: dict[str, Quota] = {}  # By node label.
    children: list["CSQueue"] = []
    user_weights: dict[str, tuple[float, str]] = {}  # For each user, the weight and the path of the queue that sets it.
    default_label: str | None = None
    stopped: bool = False
    max_lifetime: int = -1
    creation_method: str = "static"
    is_absolute: bool = False
    has_capacity_error: bool = False  # Keeps one mistake from also being reported as a wrong sum.
    template_sources: dict[str, str] | None = None  # For each setting from a template, the path of that template.
    sized_child_count: int = -1  # How many children it had when they were last sized. -1 if they need sizing.
    resized_at: int = 0  # The tree's queue count when an auto-creation last recalculated from this queue down.

    @property
    def creates_queues(self) -> bool:
        return self.kind in ("flexible", "managed")

    def self_and_ancestors(self) -> Iterator["CSQueue"]:
        """Yields the queue, then its parent, and so on up to root."""
        queue: CSQueue | None = self
        while queue:
            yield queue
            queue = queue.parent


class Tree:
    """The queues of one config on one cluster."""

    def __init__(self, config: Config, cluster: Cluster, is_refresh: bool = False, explain: bool = False) -> None:
        self.config = config
        self.release = config.release
        self.cluster = cluster
        self.budget = config.budget
        self.explain = explain
        self.is_refresh = is_refresh
        self.has_nodes = is_refresh  # At a start, no NodeManager registers until the queues are loaded.
        self.queues: dict[str, CSQueue] = {}  # By path.
        self.paths_by_name: dict[str, set[str]] = {}
        self.queue_count = 0  # A child that is listed twice counts twice.
        check_allocations(config)
        self.max_allocation = cluster.read_allocation(config, config.properties, "maximum")
        self.unset_capacity = parse_capacity("", cluster.resource_types)
        self.unset_maximum = parse_capacity("", cluster.resource_types, is_maximum=True)
        self.missing_quota = self.make_empty_quota()

    @property
    def root(self) -> CSQueue:
        return self.queues["root"]

    def walk(self) -> Iterator[CSQueue]:
        """Yields every queue, parents first. Siblings are in the config's order, even after a refresh."""
        positions = {path: index for index, path in enumerate(self.queues)}
        pending = [self.root]
        while pending:
            queue = pending.pop()
            yield queue
            if queue.children:
                children = sorted(queue.children, key=lambda child: positions[child.path])
                pending += reversed(children)

    def make_empty_quota(self) -> Quota:
        """Returns a new quota for a label that a queue has no keys for."""
        zero = self.cluster.zero
        return Quota(self.unset_capacity, self.unset_maximum, 0, 0, -1, zero, zero, zero, zero, is_configured=False)

    def quota(self, queue: CSQueue, label: str) -> Quota:
        """Returns a queue's quota on a label. If it has none, returns a shared empty one, which must not be changed."""
        return queue.quotas.get(label, self.missing_quota)

    def register(self, queue: CSQueue) -> None:
        """Makes a queue findable by path and by name, and counts it against the budget."""
        partition_count = max(len(queue.quotas), len(self.cluster.partitions))
        self.budget.amounts.spend(partition_count * len(self.cluster.resource_types))
        self.budget.settings.spend(len(queue.texts))
        if self.explain and queue.parent:  # Each explanation repeats the parent's path and the resource types.
            words = len(queue.parent.path) * len(self.cluster.resource_types) + self.cluster.type_names_length
            self.budget.steps.spend(2 * words * len(queue.quotas))
        self.queues[queue.path] = queue
        self.queue_count += 1
        if queue.name != "root":
            self.paths_by_name.setdefault(queue.name, set()).add(queue.path)

    def release_queues(self) -> None:
        """Empties the tree, so that its memory is freed now rather than by the garbage collector."""
        for queue in self.queues.values():
            queue.children = []
        self.queues.clear()

    def find(self, name: str) -> CSQueue | None:
        """Returns the queue with this full path, or with this short name if only one queue has it."""
        paths = self.paths_by_name.get(name, ())
        if len(paths) == 1:
            return self.queues[next(iter(paths))]
        return self.queues.get(name)

    def is_ambiguous(self, name: str) -> bool:
        """Returns whether several queues have this short name."""
        return len(self.paths_by_name.get(name, ())) > 1

    def own_or_global(self, queue: CSQueue, setting: str) -> Any:
        """Returns a queue's value for a setting, or the global value if the queue does not set it."""
        value = queue.values.get(setting)
        return self.config.globals[setting] if value is None else value
