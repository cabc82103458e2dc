"""The cluster's resource types and sizes, and the resource calculator. All are fixed when a ResourceManager starts."""

import math
from functools import lru_cache

from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.resources import Resources, format_resources
from scheduler_ui.schedulers.size_limits import MAX_LENGTH, MAX_RESOURCE_TYPES, check_limit
from scheduler_ui.schedulers.yarn.config.configuration import Config
from scheduler_ui.schedulers.yarn.config.java import (
    LONG_MAX,
    divide,
    f32,
    is_enabled,
    parse_int,
    parse_long,
    round_down,
    round_up,
    split_list,
    truncate,
)
from scheduler_ui.schedulers.yarn.config.settings import DEFAULT_CALCULATOR, DOMINANT_CALCULATOR, one_of
from scheduler_ui.schedulers.yarn.config.syntax import Amounts

ALLOCATION_SUFFIXES = {"memory-mb": "mb", "vcores": "vcores"}
ALLOCATION_DEFAULTS = {"minimum": {"memory-mb": 1024, "vcores": 1}, "maximum": {"memory-mb": 8192, "vcores": 4}}

parse_calculator = one_of(DEFAULT_CALCULATOR, DOMINANT_CALCULATOR)


class Cluster:
    """A cluster's size, with the arithmetic of its resource calculator.

    The default calculator looks only at memory. The dominant one compares amounts by their shares of a `reference`,
    which is a partition or the whole cluster.
    """

    def __init__(self, config: Config, resources: dict[str, Resources]) -> None:
        site = config.site
        self.resource_types = read_resource_types(site, resources)
        self.type_names_length = sum(map(len, self.resource_types))
        check_limit(self.type_names_length, MAX_LENGTH, "characters in the names of all resource types")
        config.budget.steps.spend(len(resources) * len(self.resource_types))
        self.units = [site.get(f"yarn.resource-types.{name}.units", "") for name in self.resource_types]
        self.zero: Amounts = (0,) * len(self.resource_types)
        self.min_allocation = self.read_allocation(config, site, "minimum")
        self.partitions = {"": self.zero} | {label: self.usable_size(size) for label, size in resources.items()}
        self.total: Amounts = tuple(map(sum, zip(*self.partitions.values(), strict=True)))
        self.enforces_acls = is_enabled(site, "yarn.acl.enable")
        self.max_priority = read_int(config, site, "yarn.cluster.max-application-priority", 0)
        self.has_infinite_shares = config.release.has_infinite_shares and any(self.total)
        self.started_in_legacy_mode = config.legacy
        self.uses_dominant_calculator = read_calculator(config) != DEFAULT_CALCULATOR
        if not self.uses_dominant_calculator and len(self.resource_types) > 2:
            config.refuse(
                f"The cluster has {', '.join(self.resource_types[2:])}, but the default calculator counts only memory. "
                f"Set resource-calculator to {DOMINANT_CALCULATOR}.",
                setting="resource-calculator",
                code="invalid-value",
            )

    def read_allocation(self, config: Config, properties: dict[str, str], bound: str) -> Amounts:
        """Returns the `minimum` or `maximum` size of a container. A resource type's own key beats the scheduler's."""
        amounts = []
        for name in self.resource_types:
            amount = read_scheduler_allocation(config, properties, bound, name)
            key = f"yarn.resource-types.{name}.{bound}-allocation"
            override = config.parse_or_refuse("", key, properties[key], parse_long) if properties.get(key) else None
            amounts.append(amount if override is None else override)
        return tuple(amounts)

    def usable_size(self, size: Resources) -> Amounts:
        """Returns a partition's size, or zero if it is below the minimum allocation, so that no node could register."""
        smallest_node = self.to_resources(self.min_allocation[:2])
        if any(size.get(name, least) < least for name, least in smallest_node.items()):
            return self.zero
        return tuple(min(max(size.get(name, 0), 0), LONG_MAX) for name in self.resource_types)

    def partition_size(self, label: str) -> Amounts:
        return self.partitions.get(label, self.zero)

    def to_resources(self, amounts: Amounts) -> Resources:
        """Returns the amounts by the name of their resource type."""
        if len(amounts) == 2:  # The usual case, which this handles at three times the speed.
            return {"memory-mb": amounts[0], "vcores": amounts[1]}
        return dict(zip(self.resource_types, amounts, strict=False))

    def format(self, amounts: Amounts) -> str:
        """Formats amounts for a message, as in `8 GiB, 4 cores`, leaving out those that are 0."""
        nonzero = {name: amount for name, amount in self.to_resources(amounts).items() if amount}
        return format_resources(nonzero) or "nothing"

    def exceeds(self, one: Amounts, other: Amounts, reference: Amounts) -> bool:
        """Returns whether the calculator takes `one` to be greater than `other`."""
        if not self.uses_dominant_calculator or one == other:
            return one[0] > other[0]
        if not any(reference):
            return all(left >= right for left, right in zip(one, other, strict=True))
        return sorted_shares(one, reference) > sorted_shares(other, reference)

    def smaller(self, one: Amounts, other: Amounts, reference: Amounts) -> Amounts:
        """Returns whichever the calculator takes to be smaller. The result never mixes amounts from both."""
        return other if self.exceeds(one, other, reference) else one

    def fits(self, amounts: Amounts, limit: Amounts) -> bool:
        """Returns whether every amount that the calculator counts is within the limit."""
        if self.uses_dominant_calculator:
            return not any_above(amounts, limit)
        return amounts[0] <= limit[0]

    def ratio(self, part: Amounts, whole: Amounts, reference: Amounts) -> float:
        """Divides `part` by `whole`. A zero divisor gives 0, or in older releases infinity.

        The dominant calculator gives NaN for 0/0.
        """
        if self.uses_dominant_calculator:
            ratio = f32(divide(dominant_share(part, reference), dominant_share(whole, reference)))
            return 0.0 if math.isinf(ratio) and not self.has_infinite_shares else ratio
        if whole[0]:
            return f32(f32(part[0]) / f32(whole[0]))
        return math.inf if part[0] and self.has_infinite_shares else 0.0

    def round_down(self, amounts: Amounts) -> Amounts:
        """Rounds amounts down to a multiple of the minimum allocation."""
        if self.uses_dominant_calculator:
            return tuple(map(round_down, amounts, self.min_allocation))
        return from_memory(round_down(amounts[0], self.min_allocation[0]))

    def multiply_and_round_up(self, amounts: Amounts, factor: float) -> Amounts:
        """Multiplies amounts by a factor, and rounds them up to a multiple of the minimum allocation."""
        if not self.uses_dominant_calculator:
            return from_memory(round_up(truncate(amounts[0] * factor + 0.5), self.min_allocation[0]))
        results = []
        for amount, step in zip(amounts, self.min_allocation, strict=True):
            product = f32(amount * factor)
            whole = truncate(product)
            results.append(round_up(whole + 1 if product > whole else whole, step))
        return tuple(results)


def any_above(amounts: Amounts, limit: Amounts) -> bool:
    """Returns whether any amount is above the limit for its resource type."""
    return any(map(int.__gt__, amounts, limit))


def sorted_shares(amounts: Amounts, reference: Amounts) -> list[float]:
    """Returns each amount as a fraction of the reference, the dominant share first."""
    shares = [amount / total for amount, total in zip(amounts, reference, strict=False) if total]
    shares.sort(reverse=True)
    return shares


@lru_cache(maxsize=1024)  # Siblings are all divided by the same parent.
def dominant_share(amounts: Amounts, reference: Amounts) -> float:
    return max([0, *sorted_shares(amounts, reference)])


def from_memory(memory: int) -> Amounts:
    """Returns amounts as the default calculator makes them: the memory, with one vcore unless the memory is 0."""
    return memory, 1 if memory > 0 else 0


def read_resource_types(site: dict[str, str], resources: dict[str, Resources]) -> tuple[str, ...]:
    """Returns memory, vcores, the types that the site registers, and any others that the cluster's size names."""
    in_sizes = [name for size in resources.values() for name in size]
    if "memory" in in_sizes:
        raise UnusableInput("The cluster's size names memory. YARN calls it memory-mb, and counts it in MiB.")
    registered = site.get("yarn.resource-types", "")
    check_limit(len(registered), MAX_LENGTH, "characters in yarn.resource-types")
    names = dict.fromkeys(["memory-mb", "vcores", *split_list(registered), *in_sizes])
    check_limit(len(names), MAX_RESOURCE_TYPES, "resource types")
    return tuple(names)


def read_calculator(config: Config) -> str | None:
    text = config.globals["resource-calculator"]
    return config.parse_or_refuse("", "resource-calculator", text, parse_calculator)


def read_int(config: Config, properties: dict[str, str], key: str, default: int) -> int:
    """Returns a property as a whole number, or the default if it is unset or unreadable."""
    value = config.parse_or_refuse("", key, properties[key], parse_int) if properties.get(key) else None
    return default if value is None else value


def read_scheduler_allocation(config: Config, properties: dict[str, str], bound: str, resource_type: str) -> int:
    """Returns a setting such as `yarn.scheduler.minimum-allocation-mb`. Only memory and vcores have one."""
    if resource_type not in ALLOCATION_SUFFIXES:
        return LONG_MAX if bound == "maximum" else 0
    key = f"yarn.scheduler.{bound}-allocation-{ALLOCATION_SUFFIXES[resource_type]}"
    return read_int(config, properties, key, ALLOCATION_DEFAULTS[bound][resource_type])


def check_allocations(config: Config) -> None:
    """Checks that the minimum allocation is positive and no larger than the maximum allocation."""
    for resource_type, suffix in ALLOCATION_SUFFIXES.items():
        minimum = read_scheduler_allocation(config, config.properties, "minimum", resource_type)
        maximum = read_scheduler_allocation(config, config.properties, "maximum", resource_type)
        if not 0 < minimum <= maximum:
            key = f"yarn.scheduler.minimum-allocation-{suffix}"
            config.refuse(
                f"{key} is {minimum}. It must be from 1 to the maximum allocation, {maximum}.",
                setting=key,
                code="invalid-value",
            )
