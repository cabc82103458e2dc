"""One partition of the cluster: the nodes with one label, and the queues' shares of them."""

from collections.abc import Iterable

from scheduler_ui.schedulers.replay.simulation import Simulation
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Tree
from scheduler_ui.schedulers.yarn.replay.applications import Application
from scheduler_ui.schedulers.yarn.replay.calculator import make_calculator
from scheduler_ui.schedulers.yarn.replay.leaf import Leaf
from scheduler_ui.schedulers.yarn.replay.nodes import Nodes
from scheduler_ui.schedulers.yarn.replay.queues import Parent


class Partition:
    """Schedules the nodes that have one label. It holds only the queues that have had an application there."""

    def __init__(self, tree: Tree, label: str, simulation: Simulation) -> None:
        self.tree = tree
        self.label = label
        self.simulation = simulation
        self.calculator = make_calculator(tree.cluster, label)
        capacities = []
        for group in simulation.workload.nodes:
            if group.partition == label:
                capacities += [self.calculator.packing.pack(group.resources)] * group.count
        simulation.random.shuffle(capacities)
        self.nodes = Nodes(capacities, self.calculator)
        self.parents: dict[str, Parent] = {}
        self.leaves: dict[str, Leaf] = {}
        self.short_of_room: dict[Leaf, None] = {}  # The leaves that a maximum has held, and may still hold.
        self.root = self._get_parent(tree.root)

    def add_leaf(self, source: CSQueue, partitions: Iterable["Partition"]) -> Leaf:
        """Adds a leaf, which shares its users with the same leaf in the other partitions."""
        elsewhere = [each.leaves[source.path] for each in partitions if source.path in each.leaves]
        parent = self._get_parent(source.parent or source)
        leaf = Leaf(source, parent, self, elsewhere)
        parent.children.append(leaf)
        self.leaves[source.path] = leaf
        leaf.read_size()
        return leaf

    def _get_parent(self, source: CSQueue) -> Parent:
        if source.path not in self.parents:
            parent = self._get_parent(source.parent) if source.parent else None
            queue = Parent(source, parent, self)
            self.parents[source.path] = queue
            if parent:
                parent.children.append(queue)
            queue.read_size()
        return self.parents[source.path]

    def read_sizes_below(self, source: CSQueue) -> None:
        """Takes new sizes from the engine, after a queue was created under this parent."""
        for child in source.children:
            if child.path in self.parents:
                self.parents[child.path].read_size()
                self.read_sizes_below(child)
            elif leaf := self.leaves.get(child.path):
                leaf.read_size()
                if leaf.line:
                    leaf.wake()

    def schedule(self) -> None:
        """Starts the reserved containers that now fit their nodes, and then offers the open nodes to the queues."""
        nodes = self.nodes
        calculator = self.calculator
        while nodes.reserved_and_freed:
            node = nodes.reserved_and_freed.pop()
            application = node.reserved_by
            if application and calculator.fits(application.size, node.free):
                application.leaf.fulfil_reservation(application, node)
        root = self.root
        if root.is_awake and nodes.open:
            nodes.open.rotate(int(self.simulation.random.random() * len(nodes.open)))  # Any node may be heard first.
            whole = calculator.measure(root.maximum)
            while root.allocate(root.maximum, whole - calculator.measure(root.used)) and nodes.open:
                pass
            if nodes.reserving:
                self._move_reservations()

    def _move_reservations(self) -> None:
        """Lets applications trade reservations for containers, even in queues that have no room left."""
        for application in sorted(self.nodes.find_movable(), key=_loads_from_root):
            application.leaf.move_reservations(application)


def _loads_from_root(application: Application) -> list[float]:
    return [queue.load for queue in reversed(application.leaf.path_to_root)]
