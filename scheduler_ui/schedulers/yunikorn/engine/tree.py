"""The queues of one partition, as the scheduler holds them once it has loaded a config."""

from collections.abc import Iterator

from scheduler_ui.schedulers.model import MAX_DEPTH, UnusableInput
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yunikorn.config.configuration import (
    ROOT,
    Bounds,
    ChildTemplate,
    Partition,
    QueueConfig,
    partition_name,
    path_name,
)
from scheduler_ui.schedulers.yunikorn.config.syntax import Acl, amounts, read_acl

NO_BOUNDS = Bounds()
MAX_INHERITED = 100_000_000  # Characters, over all queues. Each repeats what its ancestors set.


class TreeQueue:
    """A dynamic queue's `config` is made from its template."""

    def __init__(self, config: QueueConfig, parent: "TreeQueue | None", is_dynamic: bool = False) -> None:
        self.config, self.parent, self.is_dynamic = config, parent, is_dynamic
        self.name = path_name(config.name)
        self.path: str = f"{parent.path}.{self.name}" if parent else self.name
        self.depth: int = parent.depth + 1 if parent else 0
        self.is_leaf = parent is not None and not config.parent and not config.queues
        self.children: list[TreeQueue] = []
        self.bounds = config.resources or NO_BOUNDS
        self.written_guaranteed, self.written_max = amounts(self.bounds.guaranteed), amounts(self.bounds.max)
        ignored = self.name == ROOT and not is_dynamic  # At any depth.
        self.guaranteed = {} if ignored else unless_zero(self.written_guaranteed)
        self.maximum = {} if ignored else unless_zero(self.written_max)
        self.max_applications = config.maxapplications
        self.tagged = False  # Whether an application's tags have replaced the limits of its template.
        self.properties: dict[str, str] = config.properties
        if parent and parent.properties and not is_dynamic:
            self.properties = {key: passed_down(key, value) for key, value in parent.properties.items()}
            self.properties |= config.properties
        self.weight: int = parent.weight if parent else 0  # What a child of it adds to an evaluation, at most.
        self.acls: dict[str, Acl] = {}
        for right, text in (("submitacl", config.submitacl), ("adminacl", config.adminacl)):
            if text:
                self.acls[right] = read_acl(text)
        # The queue whose child template a new leaf below this one gets.
        self.template_owner: TreeQueue | None = None
        if not self.is_leaf:
            self.weight += _weight(config.properties, self.bounds.max, *_template_maps(config.childtemplate))
            self.template_owner = self if has_effect(config.childtemplate) else parent and parent.template_owner

    def lineage(self) -> Iterator["TreeQueue"]:
        """This queue, then its ancestors."""
        queue: TreeQueue | None = self
        while queue:
            yield queue
            queue = queue.parent

    def walk(self) -> Iterator["TreeQueue"]:
        """This queue and all below it, parents first."""
        waiting = [self]
        while waiting:
            yield (queue := waiting.pop())
            waiting += reversed(queue.children)


class Tree:
    def __init__(self, partition: Partition) -> None:
        self.config = partition
        self.name = partition_name(partition.name)
        self.by_path: dict[str, TreeQueue] = {}
        self.inherited = 0
        self.root = self._add(partition.root(), None)

    def find(self, path: str) -> TreeQueue | None:
        return self.by_path.get(path.lower())

    def nearest(self, path: str) -> TreeQueue | None:
        """The queue, or else its closest ancestor that exists."""
        parts = path.split(".", MAX_DEPTH + 1)
        return next(filter(None, (self.find(".".join(parts[:end])) for end in range(len(parts), 0, -1))), None)

    def create(self, parent: TreeQueue, name: str, is_leaf: bool, template_owner: TreeQueue | None) -> TreeQueue:
        config = QueueConfig(name=name, parent=not is_leaf)
        if is_leaf and template_owner and (template := template_owner.config.childtemplate):
            config.resources, config.maxapplications = template.resources, template.maxapplications
            config.properties = {key: value for key, value in template.properties.items() if key and value}
        return self._add(config, parent, is_dynamic=True)

    def _add(self, config: QueueConfig, parent: TreeQueue | None, is_dynamic: bool = False) -> TreeQueue:
        queue = TreeQueue(config, parent, is_dynamic)
        self.inherited += queue.weight
        if queue.depth > MAX_DEPTH:
            raise UnusableInput(f"The queues nest more than {MAX_DEPTH} levels deep.")
        if self.inherited > MAX_INHERITED:
            raise UnusableInput(f"The settings that queues inherit come to more than {MAX_INHERITED:,} characters.")
        self.by_path.setdefault(queue.path, queue)
        if parent:
            parent.children.append(queue)
        for child in config.queues:
            self._add(child, queue)
        return queue


def unless_zero(resources: Resources) -> Resources:
    """A bound of nothing but zeros counts as unset."""
    return resources if any(resources.values()) else {}


def passed_down(key: str, value: str) -> str:
    """What a configured child inherits of a parent's property."""
    if key == "priority.offset":
        return "0"
    if key == "priority.policy" or (key == "preemption.policy" and value.lower() != "disabled"):
        return "default"
    return value


def has_effect(template: ChildTemplate | None) -> bool:
    has_values = any(key and value for each in _template_maps(template) for key, value in each.items())
    return has_values or bool(template and template.maxapplications)


def _template_maps(template: ChildTemplate | None) -> list[dict[str, str]]:
    if template is None:
        return []
    bounds = template.resources or NO_BOUNDS
    return [template.properties, bounds.guaranteed or {}, bounds.max or {}]


def _weight(*maps: dict[str, str] | None) -> int:
    return sum(len(key) + len(value) + 20 for each in maps if each for key, value in each.items())


def ceilings(tree: Tree, size: Resources) -> dict[str, Resources]:
    """What each queue can reach, under its ancestors' maximums."""
    reach: dict[str, Resources] = {}
    for queue in tree.root.walk():
        reach[queue.path] = narrowed(reach[queue.parent.path] if queue.parent else size, queue.maximum, size)
    return reach


def narrowed(ceiling: Resources, maximum: Resources, size: Resources) -> Resources:
    """A parent's ceiling under a child's maximum. Of a resource that a known size lacks, nothing can be had."""
    return ceiling | {name: min(amount, ceiling.get(name, 0 if size else amount)) for name, amount in maximum.items()}
