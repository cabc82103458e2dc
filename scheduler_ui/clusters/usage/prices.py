"""Turns resource-seconds, which are in each scheduler's own units, into GiB-hours, core-hours, GPU-hours and cost."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.amounts import units_per_shown_unit
from scheduler_ui.schedulers.resources import UNITS_PER_CORE

UNITS = ("GiB", "core", "GPU")


class Unit(NamedTuple):
    name: str  # One of `UNITS`.
    size: int  # How many of the scheduler's own units make one.


@lru_cache
def unit_of(resource: str) -> Unit | None:
    """Returns the unit in which a resource is shown and priced, or None if it is not memory, cores or GPUs."""
    if resource in ("memory-mb", "memory"):
        return Unit("GiB", units_per_shown_unit(resource))
    if resource in UNITS_PER_CORE:
        return Unit("core", units_per_shown_unit(resource))
    if resource.rpartition("/")[2] == "gpu":
        return Unit("GPU", 1)
    return None


def unit_hours(resource_seconds: Mapping[str, float]) -> dict[str, float]:
    """Returns the hours of each of `UNITS`."""
    hours = dict.fromkeys(UNITS, 0.0)
    for resource, amount in resource_seconds.items():
        if unit := unit_of(resource):
            hours[unit.name] += amount / unit.size / 3600
    return hours


class Prices:
    """A cluster's prices. A unit with none is free, unless no unit has one: then cost is unknown."""

    def __init__(self, cluster: Cluster) -> None:
        prices = (cluster.price_per_gib_hour, cluster.price_per_core_hour, cluster.price_per_gpu_hour)
        self.per_hour = {unit: float(price) for unit, price in zip(UNITS, prices, strict=True) if price is not None}

    def cost_of(self, resource_seconds: Mapping[str, float]) -> float | None:
        costs = self.costs_of({resource: [amount] for resource, amount in resource_seconds.items()})
        return costs[0] if costs else None

    def costs_of(self, columns: Mapping[str, Sequence[float]]) -> list[float] | None:
        """Returns the cost of each row of a table, whose columns are the resource-seconds of each resource."""
        if not self.per_hour:
            return None
        rates = [self._cost_of_a_second(resource) for resource in columns]
        costs: list[float] = (np.array(rates) @ np.array(list(columns.values()), float)).round(6).tolist()
        return costs

    def _cost_of_a_second(self, resource: str) -> float:
        return sum(hours * self.per_hour.get(unit, 0) for unit, hours in unit_hours({resource: 1}).items())
