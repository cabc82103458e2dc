"""Compares packed amounts as the config's resource calculator does."""

import operator
from collections.abc import Callable
from functools import lru_cache

from scheduler_ui.schedulers.replay.packing import UNLIMITED, Packed, Packing
from scheduler_ui.schedulers.yarn.config.syntax import Amounts
from scheduler_ui.schedulers.yarn.engine.cluster_resources import Cluster


class Calculator:
    """The arithmetic of one partition.

    `measure` turns amounts into the one number by which queues and users are compared. That is their memory, or with
    the dominant calculator, the memory that is as large a share of the partition as their dominant resource.
    """

    fits: Callable[[Packed, Packed], bool]
    smallest: Callable[[Packed, Packed], Packed]
    count_fitting: Callable[[Packed, Packed, int], int]
    measure: Callable[[Packed], float]

    def __init__(self, cluster: Cluster, label: str) -> None:
        self.names = cluster.resource_types if cluster.uses_dominant_calculator else cluster.resource_types[:1]
        self.packing = Packing(self.names)
        self.minimum = self.pack(cluster.min_allocation)
        self.minimum_memory = cluster.min_allocation[0]
        self.total = self.pack(cluster.partition_size(label))
        self._totals = self.unpack(self.total)
        if cluster.uses_dominant_calculator:
            self.fits = self.packing.fits
            self.smallest = self.packing.smallest
            self.count_fitting = self.packing.count_fitting
            self.measure = lru_cache(maxsize=100_000)(self._measure_dominant)
        else:  # Memory alone is a plain number, for which Python's own operations are several times as fast.
            self.fits = operator.le
            self.smallest = min
            self.count_fitting = _count_fitting_memory
            self.measure = float

    def pack(self, amounts: Amounts) -> Packed:
        return self.packing.pack({name: max(amount, 0) for name, amount in zip(self.names, amounts, strict=False)})

    def unpack(self, packed: Packed) -> Amounts:
        return tuple(self.packing.unpack(packed).values())

    def _measure_dominant(self, packed: Packed) -> float:
        memory = self._totals[0]
        pairs = zip(self.unpack(packed), self._totals, strict=True)
        return max((amount * memory / total for amount, total in pairs if total), default=0)


def memory_of(packed: Packed) -> int:
    return packed & UNLIMITED


def _count_fitting_memory(size: int, room: int, at_most: int) -> int:
    return at_most if size * at_most <= room else room // size
