"""The Capacity Scheduler's answers to the event loop of a replay."""

from typing import Any

from scheduler_ui.schedulers.model import Scenario, UnusableInput
from scheduler_ui.schedulers.replay.packing import Packed
from scheduler_ui.schedulers.replay.rules import Obstacle, Rules
from scheduler_ui.schedulers.replay.simulation import Simulation
from scheduler_ui.schedulers.replay.state import Request, Run
from scheduler_ui.schedulers.yarn.engine.evaluate import load_scenario, make_placement_manager
from scheduler_ui.schedulers.yarn.engine.sizing import size_descendants, size_queue, size_tree
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue
from scheduler_ui.schedulers.yarn.replay.applications import Application
from scheduler_ui.schedulers.yarn.replay.container_sizes import ContainerSizes
from scheduler_ui.schedulers.yarn.replay.leaf import Leaf
from scheduler_ui.schedulers.yarn.replay.left_out import find_left_out
from scheduler_ui.schedulers.yarn.replay.parallel_limits import ParallelLimits
from scheduler_ui.schedulers.yarn.replay.partition import Partition
from scheduler_ui.schedulers.yarn.replay.preemption import Preemption, is_preemption_on


class YarnRules(Rules):
    """Places, admits and schedules applications as the Capacity Scheduler does.

    A run's `state` is its `Application`, and a request's is the size of its containers.
    """

    def __init__(self, scenario: Scenario, simulation: Simulation) -> None:
        tree, mapping_rules = load_scenario(scenario)
        if errors := tree.config.errors:
            raise UnusableInput(f"YARN would refuse the config. {errors[0].message}")
        size_tree(tree)
        self.tree = tree
        self.left_out = find_left_out(tree)
        self.placement = make_placement_manager(tree, mapping_rules, counts_submissions=False)
        self.parallel_limits = ParallelLimits(self.placement.counts)
        self.partitions = {label: Partition(tree, label, simulation) for label in tree.cluster.partitions}
        self.sizes = ContainerSizes(tree.cluster, self.partitions[""].calculator, simulation.workload)
        self.preemption: Preemption | None = None
        if is_preemption_on(tree.config.properties):
            self.preemption = Preemption(tree.config.properties, simulation, self.parallel_limits)

    def submit(self, run: Run) -> bool:
        leaf = self._place(run)
        if not leaf:
            return False
        source = leaf.source
        submitted = run.application
        requests = [submitted.master or {}, *(stage.resources for stage in submitted.stages)]
        if any(self.sizes.is_refused(source, resources) for resources in requests):
            return False  # YARN would refuse a task only when it is asked for, but the application fails either way.
        master_size: Packed = self.sizes.normalize(source, submitted.master) if submitted.master else 0
        priority = submitted.priority or source.values.get("default-application-priority") or 0
        rank = (-min(priority, self.tree.cluster.max_priority), run.serial)
        run.state = Application(run, leaf, leaf.users.get(submitted.user), rank, master_size)
        run.outcome.queue = source.path
        run.outcome.partition = leaf.partition.label
        self.placement.counts.count_accepted(source, 1)
        self.parallel_limits.add(run.state)
        return True

    def _place(self, run: Run) -> Leaf | None:
        """Returns the leaf that takes an application, in the application's partition. None means a rejection."""
        tree = self.tree
        tree.budget.steps.spent = 0  # The limit on work is meant for a few submissions, and not for a week of them.
        queue_count = tree.queue_count
        path, _ = self.placement.submit(run.application.submission)
        if tree.queue_count > queue_count:
            self._resize_around(next(reversed(tree.queues.values())), tree.queue_count - queue_count)
        if not path:
            return None
        source = tree.queues[path]
        label = run.application.partition or source.default_label or ""
        is_accessible = not label or not source.accessible_labels.isdisjoint(["*", label])
        if label not in self.partitions or not is_accessible:
            return None
        partition = self.partitions[label]
        return partition.leaves.get(path) or partition.add_leaf(source, self.partitions.values())

    def _resize_around(self, newest: CSQueue, created_count: int) -> None:
        """Brings sizes up to date after queues were created, which may have taken from their siblings."""
        size_queue(self.tree, newest)
        *_, parent = list(newest.self_and_ancestors())[: created_count + 1]
        # The engine resizes a very large family only now and then.
        if parent.sized_child_count == len(parent.children):
            size_descendants(self.tree, parent)
            for partition in self.partitions.values():
                partition.read_sizes_below(parent)

    def ask(self, request: Request, count: int) -> None:
        application: Application = request.run.state
        if request.state is None:
            request.state = self.sizes.normalize(application.leaf.source, request.resources)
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
            self.next_timer = self.preemption.run(self.partitions.values())

    def release(self, request: Request, nodes: list[Any]) -> None:
        application: Application = request.run.state
        application.leaf.release(application, request.state, nodes)

    def finish(self, run: Run) -> None:
        application: Application = run.state
        self.placement.counts.count_accepted(application.leaf.source, -1)
        self.parallel_limits.remove(application)

    def find_obstacle(self, run: Run) -> Obstacle:
        application: Application = run.state
        if not application.is_runnable:
            return self.parallel_limits.find_obstacle(application)
        if not application.is_active:
            return application.leaf.am_limits.find_obstacle(application)
        return application.leaf.find_obstacle(application)
