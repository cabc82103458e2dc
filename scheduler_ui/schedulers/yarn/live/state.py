"""A cluster at one moment: its queue tree and its nodes, indexed for the questions that a poll asks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from scheduler_ui.schedulers.live import Node
from scheduler_ui.schedulers.resources import Resources, total
from scheduler_ui.schedulers.yarn.config.java import INT_MAX
from scheduler_ui.schedulers.yarn.config.keys import PREFIX
from scheduler_ui.schedulers.yarn.live.nodes import SCHEDULED_STATES, Partition
from scheduler_ui.schedulers.yarn.live.replies import QueueInfo, UserInfo


@dataclass(eq=False)
class LiveQueue:
    path: str
    info: QueueInfo
    parent: "LiveQueue | None"
    children: list["LiveQueue"] = field(default_factory=list)
    users: dict[str, UserInfo] = field(default_factory=dict)
    user_limits: dict[str, Resources] = field(default_factory=dict)  # By partition, once worked out.
    admitted: int = 0  # Applications at or below it that `max-parallel-apps` has let in.

    @property
    def is_leaf(self) -> bool:
        return self.info.type == "capacitySchedulerLeafQueueInfo"

    def may_use(self, partition: str) -> bool:
        return not partition or not self.parent or bool({partition, "*"} & set(self.info.node_labels))

    def lineage(self) -> Iterator["LiveQueue"]:
        """Itself, then its ancestors."""
        queue: LiveQueue | None = self
        while queue:
            yield queue
            queue = queue.parent


class ClusterState:
    """`config` is None where the ResourceManager does not reveal it."""

    def __init__(
        self, root: QueueInfo, nodes: list[Node], site: Mapping[str, str], config: Mapping[str, str] | None
    ) -> None:
        self.settings = {**site, **(config or {})}
        self.knows_config = config is not None
        self.queues: dict[str, LiveQueue] = {}  # Parents before their children.
        self.admitted_by_user: Counter[str] = Counter()
        top = self._add(root, None).children
        leaves = [queue for queue in self.queues.values() if queue.is_leaf]
        names = Counter(leaf.info.queue_name for leaf in leaves)
        self._paths = {leaf.info.queue_name: leaf.path for leaf in leaves if names[leaf.info.queue_name] == 1}
        # The default calculator weighs memory alone, and rounds every limit to one core.
        self.memory_only = "Dominant" not in self.settings.get(PREFIX + "resource-calculator", "") and all(
            usage.am_limit.v_cores <= 1 for leaf in leaves for usage in leaf.info.resources.resource_usages_by_partition
        )
        self.minimum_allocation = {
            "memory-mb": self.number("yarn.scheduler.minimum-allocation-mb") or 1024,
            "vcores": self.number("yarn.scheduler.minimum-allocation-vcores") or 1,
        }
        members = defaultdict(list)
        for node in nodes:
            if node.state in SCHEDULED_STATES:
                members[node.partition].append(node)
        smallest = self.weighed(self.minimum_allocation)
        self.partitions = {name: Partition(group, smallest) for name, group in members.items()}
        self.resources = {"": {"memory-mb": 0, "vcores": 0}} | {name: it.size for name, it in self.partitions.items()}
        # Unlike the nodes' figures, these count what is reserved.
        self.used = {name: total(q.info.resources.on(name).used.amounts() for q in top) for name in self.resources}

    def _add(self, info: QueueInfo, parent: LiveQueue | None) -> LiveQueue:
        path = info.queue_path or (f"{parent.path}.{info.queue_name}" if parent else info.queue_name)
        queue = self.queues[path] = LiveQueue(path, info, parent)
        # The ResourceManager's own order follows the load.
        children = sorted(info.queues.queue, key=lambda child: child.queue_name) if info.queues else []
        queue.children = [self._add(child, queue) for child in children]
        queue.users = {user.username: user for user in info.users.user} if info.users else {}
        own = info.num_active_applications + info.num_pending_applications
        queue.admitted = own + sum(child.admitted for child in queue.children)
        for name, user in queue.users.items():
            self.admitted_by_user[name] += user.num_active_applications + user.num_pending_applications
        return queue

    def path_of(self, name: str) -> str:
        """Before 3.4, an application's queue may be a short name."""
        return self._paths.get(name, name)

    def weighed(self, amounts: Resources) -> Resources:
        """The part of `amounts` that the scheduler's calculator looks at."""
        return {"memory-mb": amounts.get("memory-mb", 0)} if self.memory_only else amounts

    def number(self, *keys: str) -> int | None:
        """The first of these settings that is a whole number."""
        values = (self.settings.get(key, "").strip() for key in keys)
        return next((int(value) for value in values if value.isdecimal()), None)

    def parallel_limit(self, queue: LiveQueue) -> int | None:
        """None where we cannot know: 3.3 leaves it out of the tree."""
        if queue.info.max_parallel_apps is not None:
            return queue.info.max_parallel_apps
        return self._parallel_setting(f"{queue.path}.", "")

    def user_parallel_limit(self, user: str) -> int | None:
        return self._parallel_setting(f"user.{user}.", "user.")

    def _parallel_setting(self, *scopes: str) -> int | None:
        limit = self.number(*(f"{PREFIX}{scope}max-parallel-apps" for scope in scopes))
        return INT_MAX if limit is None and self.knows_config else limit
