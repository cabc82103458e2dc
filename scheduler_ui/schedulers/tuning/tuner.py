"""The interface through which the search asks a scheduler which settings might cut a delay, and how to edit them."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from scheduler_ui.schedulers.live import Reason
from scheduler_ui.schedulers.model import Edit, Queue, Scenario

# The reasons that name no limit: other applications have the room.
CROWDED: tuple[Reason, ...] = ("cluster_full", "in_line", "node_constraints", "unknown")


class Hold(NamedTuple):
    """What held up some applications."""

    leaf: str
    partition: str
    reason: Reason
    queue: str  # The queue whose limit it was. The leaf, if that is not known.


class Candidate(NamedTuple):
    """A setting that the search may change."""

    queue: str  # As in an `Edit`, where "" means a global setting.
    setting: str
    partition: str = ""
    variant: str = ""  # Tells its tuner which way to change the setting, if there are several.


class Tuner(ABC):
    """Knows which settings of one config can free which applications. It never touches access or placement."""

    settings: tuple[str, ...]  # All that it may change. A limit comes before the settings that it bounds.

    def __init__(self, scenario: Scenario, queues: Mapping[str, Queue]) -> None:
        self.scenario = scenario
        self.queues = queues  # With their explanations, and with the auto-created ones that the workload uses.
        self.delays: Counter[str] = Counter()  # The search sets these: the seconds of delay in and below each queue.

    @abstractmethod
    def list_candidates(self, hold: Hold) -> Iterator[tuple[Candidate, float]]:
        """Yields the settings that might help, each with a hopeful guess at the fraction of the delay that it cuts."""

    def list_restraints(self, leaf: str) -> list[Candidate]:
        """Returns the settings that would make a leaf take less room at once, which spares the others."""
        return []

    @abstractmethod
    def change(self, candidate: Candidate, factor: float, config: str) -> list[Edit]:
        """Returns the edits that make a setting about `factor` times as generous, in round numbers.

        A setting that is a choice ignores the factor. `config` has the changes of the queues above, and of this
        queue's settings that come earlier in `settings`. May raise `UnusableInput`.
        """

    def list_path(self, leaf: str) -> list[Queue]:
        """Returns a leaf and its ancestors, apart from root."""
        names = leaf.split(".")
        paths = [".".join(names[:length]) for length in range(len(names), 1, -1)]
        return [self.queues[path] for path in paths if path in self.queues]

    def list_siblings(self, path: str) -> list[Queue]:
        parent = path.rpartition(".")[0]
        return [each for each in self.queues.values() if each.path.rpartition(".")[0] == parent and each.path != path]

    def choose_donor(self, path: str, partition: str) -> Queue | None:
        """Returns the sibling that can best spare some of its guarantee: a large one with little delay."""
        own_delay = self.delays[path] or 1

        def rate(queue: Queue) -> float:
            return _find_guarantee(queue, partition) / (0.2 + self.delays[queue.path] / own_delay)

        donors = [each for each in self.list_siblings(path) if each.creation_method == "static" and rate(each)]
        return max(donors, key=rate, default=None)

    def count_points(self, path: str, donor: str, partition: str, factor: float) -> int:
        """Returns the percentage of their parent that a queue takes from a donor, which keeps at least half its own."""
        own = _find_guarantee(self.queues[path], partition)
        of_siblings = {each.path: _find_guarantee(each, partition) for each in self.list_siblings(path)}
        wanted = max(own, 0.01) * (factor - 1) / 2
        return int(100 * min(wanted, of_siblings[donor] / 2) / (own + sum(of_siblings.values())))


def _find_guarantee(queue: Queue, partition: str) -> float:
    """Returns the fraction of a partition that a queue is guaranteed."""
    return queue.partitions[partition].absolute_capacity if partition in queue.partitions else 0
