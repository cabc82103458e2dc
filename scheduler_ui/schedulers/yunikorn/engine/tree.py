"""Builds the queue tree of one partition, as the scheduler holds it once it has loaded a config."""

from collections.abc import Iterator

from scheduler_ui.schedulers.model import MAX_DEPTH, MAX_QUEUES, UnusableInput
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.size_limits import Budget, check_limit
from scheduler_ui.schedulers.yunikorn.config.configuration import (
    ROOT,
    Bounds,
    ChildTemplate,
    Limit,
    Partition,
    QueueConfig,
    name_in_path,
    partition_name,
)
from scheduler_ui.schedulers.yunikorn.config.parsing import forget_elements, kept_if_small, read_config
from scheduler_ui.schedulers.yunikorn.config.syntax import Acl, parse_acl, parse_quantities

NO_BOUNDS = Bounds()
MAX_QUEUES_WITH_DYNAMIC = 2 * MAX_QUEUES


class TreeQueue:
    """A queue in the tree, with its parsed and inherited settings. A dynamic queue's `config` comes from a template."""

    def __init__(self, config: QueueConfig, parent: "TreeQueue | None", is_dynamic: bool = False) -> None:
        self.config = config
        self.parent = parent
        self.children: list[TreeQueue] = []
        self.is_dynamic = is_dynamic
        self.is_leaf = parent is not None and not config.parent and not config.queues
        self.name = name_in_path(config.name)
        self.path: str = f"{parent.path}.{self.name}" if parent else self.name
        self.depth: int = parent.depth + 1 if parent else 0

        # The scheduler validates the written amounts, and enforces `guaranteed` and `maximum`.
        self.bounds = config.resources or NO_BOUNDS
        self.written_guaranteed = parse_quantities(self.bounds.guaranteed)
        self.written_max = parse_quantities(self.bounds.max)
        ignores_bounds = self.name == ROOT and not is_dynamic  # This holds for a queue named root at any depth.
        self.guaranteed = {} if ignores_bounds else unset_if_all_zero(self.written_guaranteed)
        self.maximum = {} if ignores_bounds else unset_if_all_zero(self.written_max)
        self.max_applications = config.maxapplications
        self.is_sized_by_tags = False  # Whether an application's tags have replaced the amounts of its template.

        self.properties: dict[str, str] = config.properties
        if parent and parent.properties and not is_dynamic:
            self.properties = _inherit_properties(parent.properties) | config.properties

        self.acls: dict[str, Acl] = {}
        if config.submitacl:
            self.acls["submitacl"] = parse_acl(config.submitacl)
        if config.adminacl:
            self.acls["adminacl"] = parse_acl(config.adminacl)

        # The queue whose child template a new leaf below this one gets.
        self.template_owner: TreeQueue | None = None
        if not self.is_leaf and sets_anything(config.childtemplate):
            self.template_owner = self
        elif not self.is_leaf and parent:
            self.template_owner = parent.template_owner

    def up_to_root(self) -> Iterator["TreeQueue"]:
        """Yields this queue, and then its ancestors."""
        queue: TreeQueue | None = self
        while queue:
            yield queue
            queue = queue.parent

    def find_name_with_capitals(self) -> "TreeQueue | None":
        """Returns the nearest queue in its path whose name has capitals. The scheduler then ignores its `limits`."""
        return next((each for each in self.up_to_root() if each.parent and each.config.name != each.name), None)

    def walk(self) -> Iterator["TreeQueue"]:
        """Yields this queue and all below it, parents before their children."""
        pending = [self]
        while pending:
            queue = pending.pop()
            yield queue
            pending += reversed(queue.children)


class Tree:
    """The queues of one partition. All the partitions of a config share one `budget`."""

    def __init__(self, partition: Partition, budget: Budget | None = None) -> None:
        self.config = partition
        self.budget = budget or Budget()
        self.name = partition_name(partition.name)
        self.by_path: dict[str, TreeQueue] = {}
        self.root = self._add(partition.root(), None)

    def find(self, path: str) -> TreeQueue | None:
        """Returns the queue with this path, ignoring case."""
        return self.by_path.get(path.lower())

    def find_nearest(self, path: str) -> TreeQueue | None:
        """Returns the queue with this path or, if there is none, its closest ancestor that exists."""
        nearest = None
        prefix = ""
        for name in path.lower().split(".", MAX_DEPTH + 1):
            queue = self.by_path.get(prefix + name)
            if queue is None:
                break
            nearest = queue
            prefix = queue.path + "."
        return nearest

    def limits_of(self, queue: TreeQueue) -> list[Limit]:
        """Returns a queue's user and group limits. The partition's own count as root's."""
        if queue is self.root and not queue.config.limits:
            return self.config.limits
        return queue.config.limits

    def add_dynamic(self, parent: TreeQueue, name: str, is_leaf: bool, template_owner: TreeQueue | None) -> TreeQueue:
        """Adds a queue that a placement rule creates. A leaf gets the child template of `template_owner`."""
        check_limit(len(self.by_path) + 1, MAX_QUEUES_WITH_DYNAMIC, "queues, counting dynamic ones")
        config = QueueConfig(name=name, parent=not is_leaf)
        template = template_owner.config.childtemplate if template_owner else None
        if is_leaf and template:
            config.resources = template.resources
            config.maxapplications = template.maxapplications
            config.properties = {key: value for key, value in template.properties.items() if key and value}
            self.budget.steps.spend(len(template.properties))
        return self._add(config, parent, is_dynamic=True)

    def _add(self, config: QueueConfig, parent: TreeQueue | None, is_dynamic: bool = False) -> TreeQueue:
        """Adds a queue and all the queues that its config lists below it."""
        queue = TreeQueue(config, parent, is_dynamic)
        if queue.depth > MAX_DEPTH:
            raise UnusableInput(f"The queues nest more than {MAX_DEPTH} levels deep.")
        self._count_size(queue)
        self.by_path.setdefault(queue.path, queue)
        if parent:
            parent.children.append(queue)
        for child in config.queues:
            self._add(child, queue)
        return queue

    def _count_size(self, queue: TreeQueue) -> None:
        """Spends the budget for the memory that a queue takes: its path, amounts, properties and names in ACLs."""
        amount_count = len(queue.written_guaranteed) + len(queue.written_max)
        self.budget.steps.spend(len(queue.path) + 10 * amount_count)
        if queue.properties or queue.acls:
            name_count = queue.config.submitacl.count(",") + queue.config.adminacl.count(",")
            self.budget.settings.spend(len(queue.properties) + name_count)


@kept_if_small
def read_trees(text: str) -> dict[str, Tree]:
    """Returns the tree of each partition, by name, as a scheduler would hold it after a start."""
    config, _ = read_config(text)
    forget_elements(config, text)
    budget = Budget()
    trees = [Tree(partition, budget) for partition in config.partitions]
    return {tree.name: tree for tree in trees}


def unset_if_all_zero(resources: Resources) -> Resources:
    """Returns no amounts if all are zero, because the scheduler counts such a guarantee or maximum as not set."""
    return resources if any(resources.values()) else {}


def sets_anything(template: ChildTemplate | None) -> bool:
    """Checks whether a child template has a value in it. The scheduler ignores one that has none."""
    if template is None:
        return False
    if template.maxapplications:
        return True
    bounds = template.resources or NO_BOUNDS
    for settings in (template.properties, bounds.guaranteed or {}, bounds.max or {}):
        if any(key and value for key, value in settings.items()):
            return True
    return False


def _inherit_properties(properties: dict[str, str]) -> dict[str, str]:
    """Returns a parent's properties as a configured child inherits them. Offsets and fences are reset."""
    inherited = dict(properties)
    if "priority.offset" in inherited:
        inherited["priority.offset"] = "0"
    if "priority.policy" in inherited:
        inherited["priority.policy"] = "default"
    if inherited.get("preemption.policy", "disabled").lower() != "disabled":
        inherited["preemption.policy"] = "default"
    return inherited
