"""Takes containers from the leaves that have more than they should, a little in each round."""

from collections.abc import Iterator
from contextlib import suppress
from math import ceil, isfinite
from typing import NamedTuple

from scheduler_ui.schedulers.replay.simulation import Simulation
from scheduler_ui.schedulers.replay.state import Batch
from scheduler_ui.schedulers.yarn.config.site import PREEMPTION
from scheduler_ui.schedulers.yarn.replay.applications import Application
from scheduler_ui.schedulers.yarn.replay.ideal_shares import IdealShares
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

    def run(self, partitions: list[Partition]) -> int | None:
        """Makes a round if one is due. Returns when the next must be, even if nothing else happens by then."""
        now = self.simulation.now
        contended = [partition for partition in partitions if partition.root.is_awake]
        if not contended:
            return None
        if now < self.next_round:
            return self.next_round
        self.next_round = now + ceil(self.interval)
        # A mark lapses in the first round after twice the wait.
        oldest = now - 2 * self.wait_before_kill - max(self.interval, self.simulation.workload.step)
        self.marked = {container: since for container, since in self.marked.items() if since >= oldest}
        has_chosen = False
        for partition in contended:
            for container in list(self._choose(partition)):
                self._mark_or_kill(container)
                has_chosen = True
        return self.next_round if has_chosen else None

    def _choose(self, partition: Partition) -> Iterator[Container]:
        shares = IdealShares(partition, self.share_per_round)
        for claim, excess in list(shares.find_excesses(shares.root)):
            if claim.used > claim.guarantee * (1 + self.ignored_excess):
                yield from self._choose_in_leaf(claim.queue, excess * self.termination_factor, shares)

    def _choose_in_leaf(self, leaf: Leaf, wanted: float, shares: IdealShares) -> Iterator[Container]:
        """Yields a leaf's newest containers, from the applications that it serves last. Masters come after all tasks.

        A reservation is cancelled at once.
        """
        applications = sorted(leaf.active, key=FAIR_ORDER if leaf.is_fair else None, reverse=True)
        applications = [application for application in applications if application.run.may_be_preempted]
        for application in applications:
            while application.reserved and wanted > 0:
                wanted -= shares.amount(application.size)
                leaf.cancel_reservation(application)
            for container in _newest_tasks(application):
                size = shares.amount(container.batch.request.state)
                if wanted <= 0:
                    return
                if not 0 < size <= shares.allowed:
                    break
                wanted -= size
                shares.allowed -= size
                yield container
        masters = [application for application in applications if _has_working_master(application)]
        beyond_am_share = sum(shares.amount(each.master_size) for each in masters)
        beyond_am_share -= shares.amount(leaf.minimum) * leaf.quota.am_share
        for application in masters:
            size = shares.amount(application.master_size)
            if wanted <= 0 or beyond_am_share <= 0 or size > shares.allowed:
                return
            wanted -= size
            beyond_am_share -= size
            shares.allowed -= size
            yield Container(application.run.master.batches[0], 0)

    def _mark_or_kill(self, container: Container) -> None:
        now = self.simulation.now
        if container not in self.marked:
            self.marked[container] = now
        elif self.marked[container] + self.wait_before_kill <= now:
            del self.marked[container]
            batch = container.batch
            self.simulation.preempt(batch, batch.nodes[-1])
            if batch.request.is_master:
                self._restart(batch.request.run.state)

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


def _newest_tasks(application: Application) -> Iterator[Container]:
    tasks = application.run.tasks
    for batch in reversed(tasks.batches if tasks else []):
        for place in reversed(range(len(batch.nodes))):
            yield Container(batch, place)


def _has_working_master(application: Application) -> bool:
    """Checks whether an application's master runs, and is not in a pause."""
    run = application.run
    return bool(run.master and run.master.running and run.tasks and run.tasks.resources)


def _read_number(properties: dict[str, str], name: str, default: float) -> float:
    with suppress(KeyError, ValueError):
        number = float(properties[PREEMPTION + name])
        if isfinite(number) and number >= 0:
            return number
    return default
