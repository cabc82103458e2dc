"""YuniKorn's rules for the event loop of a replay. They admit applications, and pass the rest on to the partitions."""

from typing import Any

from scheduler_ui.schedulers.model import Scenario, UnusableInput
from scheduler_ui.schedulers.replay.packing import UNLIMITED, Packed, Packing
from scheduler_ui.schedulers.replay.rules import Obstacle, Rules
from scheduler_ui.schedulers.replay.simulation import Simulation
from scheduler_ui.schedulers.replay.state import Request, Run
from scheduler_ui.schedulers.replay.workload import Workload, resource_names
from scheduler_ui.schedulers.yunikorn.config.configuration import NodeSortPolicy, partition_name
from scheduler_ui.schedulers.yunikorn.config.syntax import parse_quantities
from scheduler_ui.schedulers.yunikorn.engine.evaluate import load_trees
from scheduler_ui.schedulers.yunikorn.engine.placement import Placer, SchedulerCrash
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, TreeQueue
from scheduler_ui.schedulers.yunikorn.engine.user_limits import Charge, find_charges
from scheduler_ui.schedulers.yunikorn.replay.left_out import find_left_out
from scheduler_ui.schedulers.yunikorn.replay.limits import Limit
from scheduler_ui.schedulers.yunikorn.replay.nodes import Nodes
from scheduler_ui.schedulers.yunikorn.replay.obstacles import find_obstacle
from scheduler_ui.schedulers.yunikorn.replay.partition import Partition
from scheduler_ui.schedulers.yunikorn.replay.pods import Application, Pods
from scheduler_ui.schedulers.yunikorn.replay.preemption import Preemption
from scheduler_ui.schedulers.yunikorn.replay.queues import Queue

PLACEMENT_STEPS = 2000  # What each application adds to the engine's budget, which is meant for a few submissions.


class YuniKornRules(Rules):
    """A YuniKorn that has just started with the scenario's config."""

    def __init__(self, scenario: Scenario, simulation: Simulation) -> None:
        trees, findings = load_trees(scenario, running={})
        if findings and findings[0].level == "error":
            raise UnusableInput(f"YuniKorn would refuse the config. {findings[0].message}")
        self.trees = trees
        self.simulation = simulation
        self.packing = Packing(resource_names(simulation.workload))
        self.smallest = _find_smallest(simulation.workload, self.packing)
        self.left_out = find_left_out(trees)
        self.queues: dict[TreeQueue, Queue] = {}
        self.user_limits: dict[tuple[str, str, str], Limit] = {}  # The scheduler counts these across partitions.
        self.limits_by_submitter: dict[tuple[Queue, str, tuple[str, ...]], tuple[Limit, ...]] = {}
        self.placers: dict[str, Placer] = {}
        self.partitions: dict[str, Partition] = {}
        self.preemptions: dict[Partition, Preemption] = {}
        for tree in trees:
            self._add_partition(tree)

    def _add_partition(self, tree: Tree) -> None:
        groups = [group for group in self.simulation.workload.nodes if partition_name(group.partition) == tree.name]
        nodes = Nodes(groups, tree.config.nodesortpolicy or NodeSortPolicy(), self.packing, self.smallest)
        root = Queue(tree.root, None, nodes.size, self.packing)
        self.queues[tree.root] = root
        self.placers[tree.name] = Placer(tree)
        partition = Partition(root, nodes, self.packing, self.simulation)
        self.partitions[tree.name] = partition
        if tree.config.preemption is None or tree.config.preemption.enabled:
            self.preemptions[partition] = Preemption(partition)

    def submit(self, run: Run) -> bool:
        submitted = run.application
        name = partition_name(submitted.partition)
        placer = self.placers.get(name)
        if placer is None:
            return False
        leaf = self._place(run, placer)
        if leaf is None:
            return False
        run.outcome.queue = leaf.settings.path
        run.outcome.partition = name
        if submitted.priority:
            leaf.note_priorities()
        limits = self._find_limits(placer, leaf, submitted.user or "nobody")
        run.state = Application(run, self.partitions[name], leaf, limits, slots_needed=limits)
        return True

    def _place(self, run: Run, placer: Placer) -> Queue | None:
        """Returns the leaf that the placement rules give an application, with the limits that its tags set."""
        placer.steps.limit += PLACEMENT_STEPS
        try:
            path = placer.place(run.application.submission).queue
        except SchedulerCrash as crash:
            raise UnusableInput(str(crash)) from None
        if path is None:
            return None
        leaf = self._find_queue(placer.tree.by_path[path])
        if leaf.settings.is_dynamic and run.application.tags:
            leaf.follow_tags()
        return leaf

    def _find_queue(self, settings: TreeQueue) -> Queue:
        """Returns the state of a queue in the engine's tree. It is made when the first application comes."""
        if settings not in self.queues:
            assert settings.parent
            parent = self._find_queue(settings.parent)
            self.queues[settings] = Queue(settings, parent, parent.fair_maximum, self.packing)
        return self.queues[settings]

    def _find_limits(self, placer: Placer, leaf: Queue, user: str) -> tuple[Limit, ...]:
        """Returns the limits that a user's application counts against in a leaf."""
        groups = placer.groups_by_user[user]
        submitter = leaf, user, tuple(groups)
        if submitter not in self.limits_by_submitter:
            charges = find_charges(self.trees, leaf.settings.path, user, groups)
            of_queues = [queue.limit for queue in leaf.up_to_root if queue.is_limited]
            self.limits_by_submitter[submitter] = (*map(self._find_user_limit, charges), *of_queues)
        return self.limits_by_submitter[submitter]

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

    def schedule(self) -> None:
        self.next_timer = None
        for partition in self.partitions.values():
            partition.schedule()
            if (partition.ready or partition.full_parents) and partition in self.preemptions:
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


def _find_smallest(workload: Workload, packing: Packing) -> Packed:
    """Returns the least of each resource that any pod asks for."""
    sizes = [application.master for application in workload.applications if application.master]
    for application in workload.applications:
        sizes += [stage.resources for stage in application.stages if stage.resources]
    return packing.pack({name: min((size.get(name, 0) for size in sizes), default=0) for name in packing.shifts})
