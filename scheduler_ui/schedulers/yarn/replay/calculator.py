"""Compares packed amounts as the config's resource calculator does."""

import operator
from collections.abc import Callable
from functools import lru_cache
from math import ceil

from scheduler_ui.schedulers.replay.packing import UNLIMITED, Packed, Packing
from scheduler_ui.schedulers.yarn.config.syntax import Amounts
from scheduler_ui.schedulers.yarn.engine.cluster_resources import Cluster


class Calculator:
    """The arithmetic of one partition under the default calculator, which counts only memory.

    Memory alone packs into a plain number, for which Python's own operations are several times as fast.
    """

    fits: Callable[[Packed, Packed], bool]
    smallest: Callable[[Packed, Packed], Packed]
    measure: Callable[[Packed], float]  # The one number by which queues and users are compared.

    def __init__(self, cluster: Cluster, label: str, names: tuple[str, ...] = ("memory-mb",)) -> None:
        self.names = names
        self.packing = Packing(names)
        self.min_allocation = self.pack(cluster.min_allocation)
        self.minimum_memory = cluster.min_allocation[0]
        self.total = self.pack(cluster.partition_size(label))
        self.fits = operator.le
        self.smallest = min
        self.measure = float

    def pack(self, amounts: Amounts) -> Packed:
        return self.packing.pack({name: max(amount, 0) for name, amount in zip(self.names, amounts, strict=False)})

    def unpack(self, packed: Packed) -> Amounts:
        return tuple(self.packing.unpack(packed).values())

    def count_fitting(self, size: Packed, room: Packed, at_most: int) -> int:
        return at_most if size * at_most <= room else room // size

    def measure_part(self, packed: Packed, divisor: float) -> float:
        """Divides amounts, rounds them up to a multiple of the minimum allocation, and measures the result."""
        return ceil(packed / divisor / self.min_allocation) * self.min_allocation


class DominantCalculator(Calculator):
    """Counts every resource. It measures amounts as the memory that has the same share as their dominant resource."""

    def __init__(self, cluster: Cluster, label: str) -> None:
        super().__init__(cluster, label, cluster.resource_types)
        self.fits = self.packing.fits
        self.smallest = self.packing.smallest
        self.measure = lru_cache(maxsize=50_000)(self._measure)
        self._memory = cluster.partition_size(label)[0]
        resources = zip(
            self.packing.shifts.values(), cluster.partition_size(label), cluster.min_allocation, strict=True
        )
        self._resources = [(shift, total, max(step, 1)) for shift, total, step in resources if total]

    def count_fitting(self, size: Packed, room: Packed, at_most: int) -> int:
        return self.packing.count_fitting(size, room, at_most)

    def measure_part(self, packed: Packed, divisor: float) -> float:
        largest = 0.0
        for shift, total, step in self._resources:
            amount = ceil((packed >> shift & UNLIMITED) / divisor / step) * step
            largest = max(largest, amount * self._memory / total)
        return largest

    def _measure(self, packed: Packed) -> float:
        largest = 0.0
        for shift, total, _ in self._resources:
            largest = max(largest, (packed >> shift & UNLIMITED) * self._memory / total)
        return largest


def make_calculator(cluster: Cluster, label: str) -> Calculator:
    return DominantCalculator(cluster, label) if cluster.uses_dominant_calculator else Calculator(cluster, label)


def memory_of(packed: Packed) -> int:
    return packed & UNLIMITED
