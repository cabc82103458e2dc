"""Turns what an application asks for into the container that the scheduler gives."""

from scheduler_ui.schedulers.replay.packing import Packed
from scheduler_ui.schedulers.replay.workload import Workload
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yarn.config.java import round_up
from scheduler_ui.schedulers.yarn.config.syntax import Amounts
from scheduler_ui.schedulers.yarn.engine.cluster_resources import Cluster
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue
from scheduler_ui.schedulers.yarn.replay.calculator import Calculator

CUT_DOWN = (
    "Some tasks are larger than the maximum allocation, or than every node. YARN would refuse them, and the replay cut "
    "them down to fit."
)


class ContainerSizes:
    """Keeps containers between the minimum allocation and the maximum, which is never above the largest node."""

    def __init__(self, cluster: Cluster, calculator: Calculator, workload: Workload, left_out: list[str]) -> None:
        self.cluster = cluster
        self.calculator = calculator
        self.left_out = left_out
        nodes = [group.resources for group in workload.nodes if group.count]
        self.largest_node = {name: max(node.get(name, 0) for node in nodes) for name in calculator.names if nodes}
        self._known: dict[tuple[object, ...], Packed] = {}

    def is_too_large(self, leaf: CSQueue, resources: Resources) -> bool:
        maximum = zip(self.calculator.names, self._maximum(leaf), strict=False)
        return any(resources.get(name, 0) > most for name, most in maximum)

    def normalize(self, leaf: CSQueue, resources: Resources) -> Packed:
        """Rounds a request up to a multiple of the minimum allocation, and cuts it down to the maximum."""
        key = (leaf.max_allocation, *resources.items())
        if key not in self._known:
            self._note_changes(leaf, resources)
            amounts = []
            for name, step, most in zip(
                self.calculator.names, self.cluster.min_allocation, self._maximum(leaf), strict=False
            ):
                amount = round_up(resources.get(name, 0), step)
                amounts.append(max(min(amount, most), step))
            self._known[key] = self.calculator.pack(tuple(amounts))
        return self._known[key]

    def _note_changes(self, leaf: CSQueue, resources: Resources) -> None:
        """Says in `left_out` where the replay runs a request that YARN would refuse."""
        sentences = [CUT_DOWN] if self.is_too_large(leaf, resources) else []
        for name, amount in resources.items():
            if amount and name not in self.cluster.resource_types:
                sentences.append(f"No node has {name}, so the replay ignored the requests for it.")
        self.left_out += [sentence for sentence in sentences if sentence not in self.left_out]

    def _maximum(self, leaf: CSQueue) -> Amounts:
        pairs = zip(self.cluster.resource_types, leaf.max_allocation, strict=False)
        return tuple(min(most, self.largest_node.get(name, most)) for name, most in pairs)
