"""The queues as the scheduler holds them."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from scheduler_ui.schedulers.yarn.config.configuration import Config
from scheduler_ui.schedulers.yarn.config.syntax import Amounts, Capacity, read_capacity
from scheduler_ui.schedulers.yarn.engine.cluster_resources import Cluster, check_allocations

Kind = Literal["leaf", "parent", "flexible", "managed", "plan"]


class Part(Struct, gc=False):
    """A queue's place in one partition. The fractions are float32."""

    capacity: Capacity
    limit: Capacity  # Its maximum-capacity.
    fraction: float  # Of the parent's guarantee.
    max_fraction: float
    weight: float
    asked: Amounts  # The absolute guarantee, as configured.
    asked_max: Amounts
    guaranteed: Amounts
    maximum: Amounts
    configured: bool = True  # Resources are calculated only on labels that the queue has a key for.
    am_share: float = 0
    weight_fraction: float = 0
    absolute: float = 0  # Of the partition.
    absolute_max: float = 0
    cut: str = ""  # Why it has less than it asks for: `scaled`, `capped` or `short`.
    why_guaranteed: str = ""
    why_maximum: str = ""


class Node(Struct, eq=False):
    path: str
    name: str
    parent: "Node | None"
    kind: Kind
    texts: dict[str, str]  # Its settings, with those of templates for an auto-created queue.
    values: dict[str, Any]  # The same, parsed. None where that failed.
    parts: dict[str, Part]
    children: list["Node"]
    labels: frozenset[str]  # Those that it may use.
    max_allocation: Amounts
    user_weights: dict[str, tuple[float, str]]  # Each with the queue that sets it.
    default_label: str | None = None
    stopped: bool = False
    max_lifetime: int = -1
    creation: str = "static"
    is_absolute: bool = False
    readable: bool = True  # False once a capacity was refused, so that no sum is reported as well.
    sources: dict[str, str] | None = None  # For an auto-created queue, the template path behind each setting.
    sized_children: int = -1  # How many it had when they were last sized. -1 once its own size has changed.
    resized_at: int = 0  # The last auto-creation that recalculated from here down.

    def lineage(self) -> Iterator["Node"]:
        """Itself, then its ancestors."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent


class Tree:
    def __init__(self, config: Config, cluster: Cluster, refreshing: bool = False, explain: bool = False) -> None:
        self.config, self.cluster, self.explain = config, cluster, explain
        self.refreshing = refreshing
        self.has_nodes = refreshing  # At a start, none has registered until the queues are loaded.
        self.nodes: dict[str, Node] = {}
        self.paths_by_name: dict[str, set[str]] = {}
        self.count = 0
        check_allocations(config)
        self.max_allocation = cluster.allocation(config, config.properties, "maximum")
        self.unset = tuple(read_capacity("", cluster.names, is_maximum, False, False) for is_maximum in (False, True))
        self.absent = self.blank_part()  # Stands for every label that a queue has no part in.

    @property
    def root(self) -> Node:
        return self.nodes["root"]

    def blank_part(self) -> Part:
        nothing = self.cluster.nothing
        return Part(self.unset[0], self.unset[1], 0, 0, -1, nothing, nothing, nothing, nothing, configured=False)

    def register(self, node: Node) -> None:
        self.nodes[node.path] = node
        self.count += 1
        if node.name != "root":
            self.paths_by_name.setdefault(node.name, set()).add(node.path)

    def find(self, name: str) -> Node | None:
        """By full path, or by a short name that only one queue has."""
        paths = self.paths_by_name.get(name, ())
        return self.nodes[next(iter(paths))] if len(paths) == 1 else self.nodes.get(name)

    def is_ambiguous(self, name: str) -> bool:
        return len(self.paths_by_name.get(name, ())) > 1

    def setting(self, node: Node, name: str) -> Any:
        """For settings whose default is the global one."""
        value = node.values.get(name)
        return self.config.globals[name] if value is None else value
