"""YuniKorn's rules for the event loop of a replay. They admit applications, and pass the rest on to the partitions."""

from typing import TYPE_CHECKING, Any

from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.replay.packing import UNLIMITED, Packing
from scheduler_ui.schedulers.replay.rules import Obstacle, Rules
from scheduler_ui.schedulers.replay.state import Request, Run
from scheduler_ui.schedulers.replay.workload import resource_names
from scheduler_ui.schedulers.yunikorn.config.configuration import NodeSortPolicy, partition_name
from scheduler_ui.schedulers.yunikorn.config.syntax import parse_quantities
from scheduler_ui.schedulers.yunikorn.engine.evaluate import load_trees
from scheduler_ui.schedulers.yunikorn.engine.placement import Placer
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, TreeQueue
from scheduler_ui.schedulers.yunikorn.engine.user_limits import Charge, find_charges
from scheduler_ui.schedulers.yunikorn.replay.limits import Limit
from scheduler_ui.schedulers.yunikorn.replay.nodes import Nodes
from scheduler_ui.schedulers.yunikorn.replay.obstacles import find_obstacle
from scheduler_ui.schedulers.yunikorn.replay.partition import Partition
from scheduler_ui.schedulers.yunikorn.replay.pods import Application, Pods
from scheduler_ui.schedulers.yunikorn.replay.preemption import Preemption
from scheduler_ui.schedulers.yunikorn.replay.queues import Queue

if TYPE_CHECKING:
    from scheduler_ui.schedulers.replay.simulation import Simulation


class YuniKornRules(Rules):
    def __init__(self, scenario: Scenario, simulation: "Simulation") -> None:
        self.simulation = simulation
        self.packing = Packing(resource_names(simulation.workload))
        self.left_out = []
        self.queues: dict[TreeQueue, Queue] = {}
        self.user_limits: dict[tuple[str, str, str], Limit] = {}  # The scheduler counts these across partitions.
        self.placers: dict[str, Placer] = {}
        self.partitions: dict[str, Partition] = {}
        self.preemptions: dict[Partition, Preemption] = {}
        for tree in load_trees(scenario)[0]:
            self._add_partition(tree, scenario)

    def _add_partition(self, tree: Tree, scenario: Scenario) -> None:
        groups = [group for group in self.simulation.workload.nodes if partition_name(group.partition) == tree.name]
        nodes = Nodes(groups, tree.config.nodesortpolicy or NodeSortPolicy(), self.packing)
        root = Queue(tree.root, None, scenario.resources.get(tree.name, {}), self.packing)
        self.queues[tree.root] = root
        self.placers[tree.name] = Placer(tree)
        partition = self.partitions[tree.name] = Partition(root, nodes, self.packing, self.simulation)
        if tree.config.preemption is None or tree.config.preemption.enabled:
            self.preemptions[partition] = Preemption(partition)

    def submit(self, run: Run) -> bool:
        name = partition_name(run.application.partition)
        placer = self.placers.get(name)
        if placer is None:
            return False
        path = placer.place(run.application.submission).queue
        if path is None:
            return False
        run.outcome.queue = path
        run.outcome.partition = name
        leaf = self._find_queue(placer.tree.by_path[path])
        user = run.application.user
        charges = find_charges(placer.tree, leaf.settings, user, placer.groups_by_user.get(user, []))
        limits = [self._find_user_limit(charge) for charge in charges]
        limits += [
            queue.limit
            for queue in leaf.up_to_root
            if queue.settings.maximum
            or queue.settings.max_applications
            or queue.parent is None
            or queue.settings.is_dynamic
        ]
        run.state = Application(run, self.partitions[name], leaf, tuple(limits), tuple(limits))
        return True

    def _find_queue(self, settings: TreeQueue) -> Queue:
        if settings not in self.queues:
            assert settings.parent
            parent = self._find_queue(settings.parent)
            self.queues[settings] = Queue(settings, parent, parent.partition_size, self.packing)
        return self.queues[settings]

    def _find_user_limit(self, charge: Charge) -> Limit:
        key = charge.queue.path, charge.kind, charge.name
        if key not in self.user_limits:
            maximum = self.packing.pack(parse_quantities(charge.limit.maxresources), missing=UNLIMITED)
            self.user_limits[key] = Limit(charge.queue.path, is_per_user=True)
            self.user_limits[key].resize(maximum, charge.limit.maxapplications)
        return self.user_limits[key]

    def ask(self, request: Request, count: int) -> None:
        application = request.run.state
        if request.state is None:
            request.state = Pods(request, application, self.packing.pack(request.resources))
        application.partition.ask(request.state, count)
        if application.leaf.guarantors and application.partition in self.preemptions:
            self.preemptions[application.partition].pending[request.state] = None

    def schedule(self) -> None:
        self.next_timer = None
        for partition in self.partitions.values():
            partition.schedule()
            if partition in self.preemptions:
                self.preemptions[partition].run()
            timer = partition.next_timer
            if timer is not None and (self.next_timer is None or timer < self.next_timer):
                self.next_timer = timer

    def release(self, request: Request, nodes: list[Any]) -> None:
        request.run.state.partition.release(request.state, nodes)

    def finish(self, run: Run) -> None:
        run.state.partition.finish(run.state)

    def find_obstacle(self, run: Run) -> Obstacle:
        request = run.master if run.master and run.master.pending else run.tasks
        assert request
        return find_obstacle(request.state)
