"""The Capacity Scheduler's answers to the event loop of a replay."""

from typing import Any

from scheduler_ui.schedulers.model import Scenario, UnusableInput
from scheduler_ui.schedulers.replay.packing import Packed
from scheduler_ui.schedulers.replay.rules import Obstacle, Rules
from scheduler_ui.schedulers.replay.simulation import Simulation
from scheduler_ui.schedulers.replay.state import Request, Run
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yarn.config.java import round_up
from scheduler_ui.schedulers.yarn.engine.evaluate import load_scenario, make_placement_manager
from scheduler_ui.schedulers.yarn.engine.sizing import size_tree
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue
from scheduler_ui.schedulers.yarn.replay.applications import Application
from scheduler_ui.schedulers.yarn.replay.leaf import Leaf
from scheduler_ui.schedulers.yarn.replay.parallel_limits import ParallelLimits
from scheduler_ui.schedulers.yarn.replay.partition import Partition
from scheduler_ui.schedulers.yarn.replay.preemption import Preemption


class YarnRules(Rules):
    def __init__(self, scenario: Scenario, simulation: Simulation) -> None:
        self.tree, mapping_rules = load_scenario(scenario)
        if errors := self.tree.config.errors:
            raise UnusableInput(f"YARN would refuse the config. {errors[0].message}")
        size_tree(self.tree)
        self.placement = make_placement_manager(self.tree, mapping_rules, counts_submissions=False)
        self.parallel_limits = ParallelLimits(self.placement.counts)
        self.preemption = None
        if self.tree.config.properties.get("yarn.resourcemanager.scheduler.monitor.enable") == "true":
            self.preemption = Preemption(self.tree.config.properties, simulation, self.parallel_limits)
        leaves = {}
        self.partitions = {
            label: Partition(self.tree, label, simulation, leaves) for label in self.tree.cluster.partitions
        }
        self.left_out = []
        self._sizes = {}

    def submit(self, run: Run) -> bool:
        submitted = run.application
        source = self._place(run)
        if not source:
            return False
        label = submitted.partition or source.default_label or ""
        is_accessible = not label or not source.accessible_labels.isdisjoint(["*", label])
        if label not in self.partitions or not is_accessible:
            return False
        leaf = self.partitions[label].get_leaf(source)
        master_size = self._size(leaf, submitted.master) if submitted.master else 0
        priority = submitted.priority or source.values.get("default-application-priority") or 0
        rank = (-min(priority, self.tree.cluster.max_priority), run.serial)
        run.state = Application(run, leaf, leaf.users.get(submitted.user), rank, master_size)
        run.outcome.queue = source.path
        run.outcome.partition = label
        self.placement.counts.count_accepted(source, 1)
        self.parallel_limits.add(run.state)
        return True

    def _place(self, run: Run) -> CSQueue | None:
        tree = self.tree
        tree.budget.steps.spent = 0
        queue_count = tree.queue_count
        path, _ = self.placement.submit(run.application.submission)
        if path and tree.queue_count > queue_count:
            size_tree(tree)
            for partition in self.partitions.values():
                partition.read_sizes_below(tree.root)
        return tree.queues[path] if path else None

    def _size(self, leaf: Leaf, resources: Resources) -> Packed:
        key = (leaf.source.max_allocation, *resources.items())
        if key not in self._sizes:
            cluster = self.tree.cluster
            amounts = []
            for name, step, most in zip(cluster.resource_types, cluster.min_allocation, leaf.source.max_allocation):
                amounts.append(min(round_up(max(resources.get(name, 0), step), step), most))
            self._sizes[key] = leaf.calculator.pack(amounts)
        return self._sizes[key]

    def ask(self, request: Request, count: int) -> None:
        application: Application = request.run.state
        if request.state is None:
            request.state = self._size(application.leaf, request.resources)
        if not application.is_asking:
            application.request = request
            application.size = request.state
            application.leaf.begin_asking(application)
        elif application.is_active:
            application.leaf.wake()

    def schedule(self) -> None:
        for partition in self.partitions.values():
            partition.schedule()

    def run_timers(self) -> None:
        if self.preemption:
            self.next_timer = self.preemption.run(list(self.partitions.values()))
            self.schedule()

    def release(self, request: Request, nodes: list[Any]) -> None:
        application: Application = request.run.state
        leaf = application.leaf
        leaf.nodes.release(request.state, nodes)
        leaf.count_use(application, -request.state * len(nodes))
        if leaf.line:
            leaf.wake()

    def finish(self, run: Run) -> None:
        application: Application = run.state
        self.placement.counts.count_accepted(application.leaf.source, -1)
        self.parallel_limits.remove(application)

    def find_obstacle(self, run: Run) -> Obstacle:
        application: Application = run.state
        leaf = application.leaf
        if application.is_active:
            return leaf.find_obstacle(application)
        if application.is_runnable:
            reason = leaf.am_limits.find_reason(application.user, application.master_size)
            return Obstacle(reason or "queue_am_limit", leaf.source.path)
        return self.parallel_limits.find_obstacle(application)
