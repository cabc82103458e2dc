"""Takes containers from the leaves that have more than they should, a little in each round."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from math import ceil, isfinite
from typing import NamedTuple

from scheduler_ui.schedulers.replay.simulation import Simulation
from scheduler_ui.schedulers.replay.state import Batch
from scheduler_ui.schedulers.yarn.config.site import MONITOR, POLICIES, POLICY, PREEMPTION
from scheduler_ui.schedulers.yarn.replay.applications import Application
from scheduler_ui.schedulers.yarn.replay.ideal_shares import find_excesses
from scheduler_ui.schedulers.yarn.replay.leaf import FAIR_ORDER, Leaf
from scheduler_ui.schedulers.yarn.replay.parallel_limits import ParallelLimits
from scheduler_ui.schedulers.yarn.replay.partition import Partition


class Container(NamedTuple):
    """A running container, as its batch and its place there."""

    batch: Batch
    place: int


class Preemption:
    """The preemption policy. It marks a container first, and kills it if it chooses it again after a wait."""

    def __init__(self, properties: dict[str, str], simulation: Simulation, parallel_limits: ParallelLimits) -> None:
        self.simulation = simulation
        self.parallel_limits = parallel_limits
        self.interval = _read_number(properties, "monitoring_interval", 3000) / 1000
        self.wait_before_kill = _read_number(properties, "max_wait_before_kill", 15000) / 1000
        self.share_per_round = _read_number(properties, "total_preemption_per_round", 0.1)
        self.ignored_excess = _read_number(properties, "max_ignored_over_capacity", 0.1)
        self.termination_factor = _read_number(properties, "natural_termination_factor", 0.2)
        self.marked: dict[Container, int] = {}  # With the time of the mark.
        self.next_round = 0

    def run(self, partitions: Iterable[Partition]) -> int | None:
        """Makes a round if one is due. Returns when the next must be, even if nothing else happens by then.

        A round is costly, so after one that kills nothing we skip those before its marks are due.
        """
        now = self.simulation.now
        if now < self.next_round:
            return self.next_round
        contended = list(filter(_is_contended, partitions))
        if not contended:
            return None
        oldest = now - 2 * self.wait_before_kill - max(self.interval, self.simulation.workload.step)
        self.marked = {container: since for container, since in self.marked.items() if since >= oldest}
        chosen = [container for partition in contended for container in self._choose(partition)]
        kills = [self._mark_or_kill(container) for container in chosen]
        for partition in contended:
            partition.schedule()
        self.next_round = now + ceil(self.interval if any(kills) else max(self.interval, self.wait_before_kill))
        return self.next_round if chosen else None

    def _choose(self, partition: Partition) -> Iterator[Container]:
        """Yields the containers to preempt in this round. It cancels the reservations that it chooses at once."""
        measure = partition.calculator.measure
        allowed = measure(partition.root.maximum) * self.share_per_round
        for leaf, excess in find_excesses(partition.root, allowed):
            if measure(leaf.used) <= measure(leaf.guaranteed) * (1 + self.ignored_excess):
                continue
            wanted = excess * self.termination_factor
            for application, container in _candidates(leaf):
                size = measure(container.batch.request.state if container else application.size)
                if wanted <= 0:
                    break
                if not container:
                    leaf.cancel_reservation(application)
                elif size <= allowed:
                    yield container
                else:
                    continue
                wanted -= size
                allowed -= size

    def _mark_or_kill(self, container: Container) -> bool:
        """Marks a container, or kills it if its wait is over. Returns whether it was killed."""
        now = self.simulation.now
        marked_at = self.marked.setdefault(container, now)
        if marked_at == now or now < marked_at + self.wait_before_kill:
            return False
        del self.marked[container]
        batch = container.batch
        self.simulation.preempt(batch, batch.nodes[-1])
        if batch.request.is_master:
            self._restart(batch.request.run.state)
        return True

    def _restart(self, application: Application) -> None:
        """Ends the attempt of an application that has lost its master, and submits a new one."""
        for batch, _ in list(_newest_tasks(application)):
            self.simulation.preempt(batch, batch.nodes[-1])
        while application.reserved:
            application.leaf.cancel_reservation(application)
        if application.is_asking:
            application.request.pending = 0
            application.leaf.end_asking(application)
        self.parallel_limits.remove(application)
        self.parallel_limits.add(application)


def is_preemption_on(properties: dict[str, str]) -> bool:
    """Checks whether a monitor runs the preemption policy, and lets it kill."""
    is_monitored = properties.get(MONITOR, "").strip().lower() == "true" and POLICY in properties.get(POLICIES, POLICY)
    return is_monitored and properties.get(PREEMPTION + "observe_only", "").strip().lower() != "true"


def _is_contended(partition: Partition) -> bool:
    """Checks whether the queues may want more than there is. The policy counts even what a leaf's maximum forbids."""
    root = partition.root
    if root.is_awake:
        return True
    partition.short_of_room = {leaf: None for leaf in partition.short_of_room if leaf.line}
    pending = 0
    for leaf in partition.short_of_room:
        pending += sum(application.size * application.request.pending for application in leaf.line)
    return not partition.calculator.fits(pending, root.maximum - root.used)


def _candidates(leaf: Leaf) -> Iterator[tuple[Application, Container | None]]:
    """Yields what a leaf loses first, with None for a reservation. The applications that it serves last come first.

    Masters come after all tasks, and only for as long as they use more than the AM share of the leaf's guarantee.
    """
    applications = sorted(leaf.active, key=FAIR_ORDER if leaf.is_fair else None, reverse=True)
    applications = [application for application in applications if application.run.may_be_preempted]
    for application in applications:
        for _ in range(len(application.reserved)):
            yield application, None
        for container in _newest_tasks(application):
            yield application, container
    measure = leaf.calculator.measure
    used = sum(application.master_size for application in applications if _working_master(application))
    for application in applications:
        master = _working_master(application)
        if master and measure(used) > measure(leaf.guaranteed) * leaf.quota.am_share:
            used -= application.master_size
            yield application, Container(master, 0)


def _newest_tasks(application: Application) -> Iterator[Container]:
    tasks = application.run.tasks
    for batch in reversed(tasks.batches if tasks else []):
        for place in reversed(range(len(batch.nodes))):
            yield Container(batch, place)


def _working_master(application: Application) -> Batch | None:
    """Returns an application's master, if that runs and the application is not in a pause."""
    run = application.run
    if run.master and run.master.batches and run.tasks and run.tasks.resources:
        return run.master.batches[0]
    return None


def _read_number(properties: dict[str, str], name: str, default: float) -> float:
    with suppress(KeyError, ValueError):
        number = float(properties[PREEMPTION + name])
        if isfinite(number) and number >= 0:
            return number
    return default
