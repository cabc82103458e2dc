"""What is fixed when a ResourceManager starts: its resource types, their sizes and how it compares them."""

import math

from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.resources import Resources, format_resources
from scheduler_ui.schedulers.yarn.config.configuration import Config
from scheduler_ui.schedulers.yarn.config.java import (
    LONG_MAX,
    f32,
    items,
    parse_boolean,
    parse_int,
    parse_long,
    quotient,
    round_down,
    round_up,
    trunc,
)
from scheduler_ui.schedulers.yarn.config.settings import DEFAULT_CALCULATOR, DOMINANT_CALCULATOR, one_of
from scheduler_ui.schedulers.yarn.config.syntax import Amounts

ALLOCATION_SUFFIXES = {"memory-mb": "mb", "vcores": "vcores"}
ALLOCATION_DEFAULTS = {"minimum": {"memory-mb": 1024, "vcores": 1}, "maximum": {"memory-mb": 8192, "vcores": 4}}


class Cluster:
    def __init__(self, config: Config, resources: dict[str, Resources]) -> None:
        site = config.site
        named = [name for amounts in resources.values() for name in amounts]
        if "memory" in named:
            raise UnusableInput("The cluster's size names memory. YARN calls it memory-mb, and counts it in MiB.")
        self.names = tuple(dict.fromkeys(["memory-mb", "vcores", *items(site.get("yarn.resource-types", "")), *named]))
        self.units = [site.get(f"yarn.resource-types.{name}.units", "") for name in self.names]
        self.nothing: Amounts = (0,) * len(self.names)
        self.step = self.allocation(config, site, "minimum")
        self.partitions = {"": self.nothing} | {label: self.usable(amounts) for label, amounts in resources.items()}
        self.whole: Amounts = tuple(map(sum, zip(*self.partitions.values(), strict=True)))
        self.enforces_acls = bool(parse_boolean(site.get("yarn.acl.enable", "")))
        self.max_priority = number(config, site, "yarn.cluster.max-application-priority", 0)
        self.started_legacy = config.legacy
        choose = one_of(DEFAULT_CALCULATOR, DOMINANT_CALCULATOR)
        calculator = config.parsed("", "resource-calculator", config.globals["resource-calculator"], choose)
        self.dominant = calculator != DEFAULT_CALCULATOR
        if not self.dominant and len(self.names) > 2:
            config.refuse(
                f"The cluster has {', '.join(self.names[2:])}, but the default calculator counts only memory. "
                f"Set resource-calculator to {DOMINANT_CALCULATOR}.",
                setting="resource-calculator",
            )

    def allocation(self, config: Config, settings: dict[str, str], bound: str) -> Amounts:
        """The `minimum` or `maximum` size of a container."""
        amounts = []
        for name in self.names:
            amount = scheduler_allocation(config, settings, bound, name)
            key = f"yarn.resource-types.{name}.{bound}-allocation"
            own = config.parsed("", key, settings[key], parse_long) if settings.get(key) else None
            amounts.append(amount if own is None else own)
        return tuple(amounts)

    def usable(self, amounts: Resources) -> Amounts:
        """A node smaller than the minimum allocation may not register."""
        if any(amounts.get(name, least) < least for name, least in self.named(self.step[:2]).items()):
            return self.nothing
        return tuple(min(max(amounts.get(name, 0), 0), LONG_MAX) for name in self.names)

    def total(self, label: str) -> Amounts:
        return self.partitions.get(label, self.nothing)

    def named(self, amounts: Amounts) -> Resources:
        if len(amounts) == 2:  # Nearly always, and three times as quick.
            return {"memory-mb": amounts[0], "vcores": amounts[1]}
        return dict(zip(self.names, amounts, strict=False))

    def show(self, amounts: Amounts) -> str:
        shown = {name: amount for name, amount in self.named(amounts).items() if amount}
        return format_resources(shown) or "nothing"

    def exceeds(self, one: Amounts, other: Amounts, reference: Amounts) -> bool:
        if not self.dominant or one == other:
            return one[0] > other[0]
        if not any(reference):
            return all(mine >= theirs for mine, theirs in zip(one, other, strict=True))
        return shares(one, reference) > shares(other, reference)

    def smaller(self, one: Amounts, other: Amounts, reference: Amounts) -> Amounts:
        """One whole operand, never a mix of the two."""
        return other if self.exceeds(one, other, reference) else one

    def fits(self, one: Amounts, other: Amounts) -> bool:
        return all(map(int.__le__, one, other)) if self.dominant else one[0] <= other[0]

    def ratio(self, part: Amounts, whole: Amounts, reference: Amounts) -> float:
        """NaN for 0/0 with the dominant calculator. Infinity counts as 0."""
        if self.dominant:
            ratio = f32(quotient(max([0, *shares(part, reference)]), max([0, *shares(whole, reference)])))
            return 0.0 if math.isinf(ratio) else ratio
        return f32(f32(part[0]) / f32(whole[0])) if whole[0] else 0.0

    def rounded_down(self, amounts: Amounts) -> Amounts:
        if self.dominant:
            return tuple(map(round_down, amounts, self.step))
        return memory_only(round_down(amounts[0], self.step[0]))

    def scaled_up(self, amounts: Amounts, factor: float) -> Amounts:
        if self.dominant:
            scaled = [f32(amount * factor) for amount in amounts]
            return tuple(map(round_up, [trunc(each) + (each > trunc(each)) for each in scaled], self.step))
        return memory_only(round_up(trunc(amounts[0] * factor + 0.5), self.step[0]))


def shares(amounts: Amounts, reference: Amounts) -> list[float]:
    return sorted([amount / total for amount, total in zip(amounts, reference, strict=False) if total], reverse=True)


def memory_only(memory: int) -> Amounts:
    return memory, int(memory > 0)


def number(config: Config, settings: dict[str, str], key: str, default: int) -> int:
    value = config.parsed("", key, settings[key], parse_int) if settings.get(key) else None
    return default if value is None else value


def scheduler_allocation(config: Config, settings: dict[str, str], bound: str, name: str) -> int:
    if name not in ALLOCATION_SUFFIXES:
        return LONG_MAX if bound == "maximum" else 0
    key = f"yarn.scheduler.{bound}-allocation-{ALLOCATION_SUFFIXES[name]}"
    return number(config, settings, key, ALLOCATION_DEFAULTS[bound][name])


def check_allocations(config: Config) -> None:
    for name, suffix in ALLOCATION_SUFFIXES.items():
        least, most = (scheduler_allocation(config, config.properties, bound, name) for bound in ALLOCATION_DEFAULTS)
        if not 0 < least <= most:
            key = f"yarn.scheduler.minimum-allocation-{suffix}"
            config.refuse(f"{key} is {least}. It must be from 1 to the maximum allocation, {most}.", setting=key)
