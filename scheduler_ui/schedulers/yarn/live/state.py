"""A cluster's queue tree and nodes at one moment, indexed for the questions that a poll asks."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from scheduler_ui.schedulers.live import Node
from scheduler_ui.schedulers.resources import Resources, total
from scheduler_ui.schedulers.yarn.config.java import INT_MAX
from scheduler_ui.schedulers.yarn.config.keys import PREFIX
from scheduler_ui.schedulers.yarn.live.nodes import SCHEDULED_STATES, NodeRoom
from scheduler_ui.schedulers.yarn.live.queue_settings import locate_setting
from scheduler_ui.schedulers.yarn.live.replies import Capacity, QueueInfo, Usage, UserInfo


@dataclass(eq=False)
class LiveQueue:
    """A queue as the ResourceManager reports it, linked to its parent and its children."""

    path: str
    info: QueueInfo
    parent: "LiveQueue | None"
    children: list["LiveQueue"] = field(default_factory=list)
    users: dict[str, UserInfo] = field(default_factory=dict)
    user_limits: dict[str, Resources] = field(default_factory=dict)  # A cache, by partition.
    admitted: int = 0  # The applications at or below it that `max-parallel-apps` has let in.

    @property
    def is_leaf(self) -> bool:
        return self.info.type == "capacitySchedulerLeafQueueInfo"

    @property
    def creation_method(self) -> str:
        as_in_hadoop_3_3 = "dynamicLegacy" if self.info.is_auto_created_leaf_queue else "static"
        return self.info.creation_method or as_in_hadoop_3_3

    def locate(self, name: str) -> tuple[str, str]:
        """Returns the setting that gives the queue its value of `name`, and the path of the queue that has it."""
        parent = self.parent.path if self.parent else ""
        setting = locate_setting(self.creation_method, self.is_leaf, name)
        return setting, self.path if setting == name else parent

    def capacity_in(self, partition: str) -> Capacity:
        return self.info.capacities.in_partition(partition)

    def usage_in(self, partition: str) -> Usage:
        return self.info.resources.in_partition(partition)

    def may_use(self, partition: str) -> bool:
        """Returns whether the queue's accessible node labels include this partition."""
        return not partition or not self.parent or bool({partition, "*"} & set(self.info.node_labels))

    def lineage(self) -> Iterator["LiveQueue"]:
        """Yields the queue itself, then its ancestors up to root."""
        queue: LiveQueue | None = self
        while queue:
            yield queue
            queue = queue.parent


class ClusterState:
    """The queues, nodes and settings that one poll found. `config` is None if the ResourceManager hides it."""

    def __init__(
        self,
        root: QueueInfo,
        nodes: list[Node],
        site: Mapping[str, str],
        config: Mapping[str, str] | None,
        non_exclusive_labels: Collection[str] = (),
    ) -> None:
        self.site = site
        self._settings = {**site, **(config or {})}
        self._knows_config = config is not None
        self.queues: dict[str, LiveQueue] = {}  # By path, with parents before their children.
        self.admitted_by_user: Counter[str] = Counter()
        top_queues = self._add_queue(root, None).children

        leaves = [queue for queue in self.queues.values() if queue.is_leaf]
        name_counts = Counter(leaf.info.queue_name for leaf in leaves)
        self._paths = {leaf.info.queue_name: leaf.path for leaf in leaves if name_counts[leaf.info.queue_name] == 1}
        self._counts_memory_only = self._has_default_calculator(leaves)
        self.minimum_allocation = {
            "memory-mb": self._first_integer("yarn.scheduler.minimum-allocation-mb") or 1024,
            "vcores": self._first_integer("yarn.scheduler.minimum-allocation-vcores") or 1,
        }

        self.partitions = self._room_by_partition(nodes)
        self.non_exclusive_partitions = [label for label in non_exclusive_labels if label in self.partitions]
        self.borrowers: dict[str, list[LiveQueue]] = {}  # A cache, by partition.
        self.resources = {"": {"memory-mb": 0, "vcores": 0}}
        self.resources |= {name: room.size for name, room in self.partitions.items()}
        # Unlike the nodes' figures, those of the queues include reserved containers.
        self.used = {
            name: total(queue.usage_in(name).used.amounts() for queue in top_queues) for name in self.resources
        }

    def path_of(self, name: str) -> str:
        """Returns the full path of an application's queue, which before Hadoop 3.4 may be a short name."""
        return self._paths.get(name, name)

    def counted(self, amounts: Resources) -> Resources:
        """Returns the part of `amounts` that the scheduler's resource calculator counts."""
        return {"memory-mb": amounts.get("memory-mb", 0)} if self._counts_memory_only else amounts

    def parallel_limit(self, queue: LiveQueue) -> int | None:
        """Returns the queue's `max-parallel-apps`, or None if it is unknown. Hadoop 3.3 has it only in the config."""
        if queue.info.max_parallel_apps is not None:
            return queue.info.max_parallel_apps
        if queue.parent and queue.creation_method == "dynamicLegacy":  # There it reads nothing but its template.
            return self._parallel_setting(f"{queue.parent.path}.leaf-queue-template.")
        return self._parallel_setting(f"{queue.path}.", "")

    def user_parallel_limit(self, user: str) -> int | None:
        """Returns the user's `max-parallel-apps`, or None if it is unknown."""
        return self._parallel_setting(f"user.{user}.", "user.")

    def _add_queue(self, info: QueueInfo, parent: LiveQueue | None) -> LiveQueue:
        path = info.queue_path  # Hadoop 3.3 gives none.
        if not path:
            path = f"{parent.path}.{info.queue_name}" if parent else info.queue_name
        queue = LiveQueue(path, info, parent)
        self.queues[path] = queue
        # The ResourceManager's own order changes with the load.
        children = sorted(info.queues.queue, key=lambda child: child.queue_name) if info.queues else []
        queue.children = [self._add_queue(child, queue) for child in children]
        queue.users = {user.username: user for user in info.users.user} if info.users else {}
        own_applications = info.num_active_applications + info.num_pending_applications
        queue.admitted = own_applications + sum(child.admitted for child in queue.children)
        for name, user in queue.users.items():
            self.admitted_by_user[name] += user.num_active_applications + user.num_pending_applications
        return queue

    def _has_default_calculator(self, leaves: list[LiveQueue]) -> bool:
        """Returns whether the scheduler counts memory alone. If so, it rounds every AM limit to one core."""
        if "Dominant" in self._settings.get(PREFIX + "resource-calculator", ""):
            return False
        usages = (usage for leaf in leaves for usage in leaf.info.resources.resource_usages_by_partition)
        return all(usage.am_limit.v_cores <= 1 for usage in usages)

    def _room_by_partition(self, nodes: list[Node]) -> dict[str, NodeRoom]:
        by_partition = defaultdict(list)
        for node in nodes:
            if node.state in SCHEDULED_STATES:
                by_partition[node.partition].append(node)
        minimum = self.counted(self.minimum_allocation)
        return {name: NodeRoom(members, minimum) for name, members in by_partition.items()}

    def _first_integer(self, *keys: str) -> int | None:
        """Returns the value of the first of these settings that is a whole number."""
        values = (self._settings.get(key, "").strip() for key in keys)
        return next((int(value) for value in values if value.isdecimal()), None)

    def _parallel_setting(self, *scopes: str) -> int | None:
        limit = self._first_integer(*(f"{PREFIX}{scope}max-parallel-apps" for scope in scopes))
        return INT_MAX if limit is None and self._knows_config else limit
