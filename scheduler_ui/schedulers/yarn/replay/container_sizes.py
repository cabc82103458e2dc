"""Turns what an application asks for into the container that the scheduler gives."""

from scheduler_ui.schedulers.replay.packing import Packed
from scheduler_ui.schedulers.replay.workload import Workload
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yarn.config.java import round_up
from scheduler_ui.schedulers.yarn.config.syntax import Amounts
from scheduler_ui.schedulers.yarn.engine.cluster_resources import Cluster
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue
from scheduler_ui.schedulers.yarn.replay.calculator import Calculator


class ContainerSizes:
    """Keeps containers between the minimum allocation and the maximum, which is never above the largest node."""

    def __init__(self, cluster: Cluster, calculator: Calculator, workload: Workload) -> None:
        self.cluster = cluster
        self.calculator = calculator
        nodes = [group.resources for group in workload.nodes if group.count]
        self.largest_node = {name: max(node.get(name, 0) for node in nodes) for name in calculator.names if nodes}
        self._refused: dict[tuple[object, ...], bool] = {}
        self._known: dict[tuple[object, ...], Packed] = {}

    def is_refused(self, leaf: CSQueue, resources: Resources) -> bool:
        """Checks whether a request is above the maximum allocation, or names a resource that the cluster lacks."""
        key = (leaf.max_allocation, *resources.items())
        if key not in self._refused:
            maximum = zip(self.calculator.names, self._maximum(leaf), strict=False)
            is_too_large = any(resources.get(name, 0) > most for name, most in maximum)
            is_unknown = any(amount and name not in self.cluster.resource_types for name, amount in resources.items())
            self._refused[key] = is_too_large or is_unknown
        return self._refused[key]

    def normalize(self, leaf: CSQueue, resources: Resources) -> Packed:
        """Rounds a request up to a multiple of the minimum allocation, but not past the maximum."""
        key = (leaf.max_allocation, *resources.items())
        if key not in self._known:
            amounts = []
            for name, step, most in zip(
                self.calculator.names, self.cluster.min_allocation, self._maximum(leaf), strict=False
            ):
                amount = round_up(resources.get(name, 0), step)
                amounts.append(max(min(amount, most), step))
            self._known[key] = self.calculator.pack(tuple(amounts))
        return self._known[key]

    def _maximum(self, leaf: CSQueue) -> Amounts:
        pairs = zip(self.cluster.resource_types, leaf.max_allocation, strict=False)
        return tuple(min(most, self.largest_node.get(name, most)) for name, most in pairs)
