"""Parses a cluster's size as people type it, such as `memory=512Gi,cores=64`."""

import re
from collections.abc import Iterable
from fractions import Fraction

from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.resources import BYTES_PER_UNIT, UNITS_PER_CORE, Resources

AMOUNT = re.compile(
    r"(?P<name>[^\s=]+)\s*=\s*(?P<number>[0-9]{1,19}(?:\.[0-9]{1,9})?)\s*"
    r"(?:(?P<milli>m)|(?P<prefix>[kKMGTPE])(?P<binary>i?)B?)?"
)
MEMORY_NAMES = ("memory", "memory-mb")
CORE_NAMES = ("vcore", "vcores", "cores", "cpu")


def parse_resources(sizes: Iterable[str], scheduler: Scheduler | str) -> dict[str, Resources]:
    """Parses each `[PARTITION:]NAME=AMOUNT,...` into the scheduler's own resource names and units, by partition.

    An amount may have a unit (`512Gi`, `500m`). A bare number is in the unit of its name: `memory-mb` in MiB, `memory`
    in the scheduler's own (MiB for YARN, bytes for YuniKorn), `vcores`, `cores` and `cpu` in cores, and YuniKorn's
    `vcore` in thousandths. The exception is `memory=512Gi,vcore=64`: beside an amount with a unit, a `vcore` that
    would come to less than one core counts cores, as it does in queues.yaml.
    """
    if isinstance(scheduler, str):
        scheduler = get_scheduler(scheduler)
    partitions: dict[str, Resources] = {}
    for size in filter(str.strip, sizes):
        before_first_amount = size.partition("=")[0]
        partition, colon, _ = before_first_amount.rpartition(":")
        parts = size.removeprefix(partition + colon).split(",")
        amounts = [_match_amount(part.strip()) for part in parts if part.strip()]
        has_units = any(amount["prefix"] for amount in amounts)
        resources = partitions.setdefault(partition.strip() or scheduler.default_partition, {})
        for amount in amounts:
            name, number = _convert(amount, scheduler, has_units)
            if name in resources:
                raise UnusableInput(f"The size gives {name} twice for one partition.")
            if number.denominator != 1 and not amount["prefix"]:
                raise UnusableInput(f"{amount[0]} is not a whole number of {name}.")
            if number >= 1 << 63:
                raise UnusableInput(f"{amount[0]} is too large.")
            resources[name] = int(number)
        _require_clear_cores(amounts, resources, scheduler)
    return partitions


def _require_clear_cores(amounts: list[re.Match[str]], resources: Resources, scheduler: Scheduler) -> None:
    """Refuses a bare number that gives a GiB or more of memory less than one core, as it was surely meant in cores."""
    memory_bytes = resources.get(scheduler.memory, 0) * BYTES_PER_UNIT[scheduler.memory]
    if memory_bytes < 1 << 30 or not 0 < resources.get(scheduler.cores, 0) < UNITS_PER_CORE[scheduler.cores]:
        return
    for amount in amounts:
        if amount["name"] == scheduler.cores and amount["number"].isdigit() and not amount["milli"]:
            number = amount["number"]
            raise UnusableInput(f"{amount[0]} counts thousandths of a core. Write cores={number}, or cores={number}m.")


def _match_amount(text: str) -> re.Match[str]:
    if amount := AMOUNT.fullmatch(text):
        return amount
    raise UnusableInput(f'"{text}" is not NAME=AMOUNT. Write a size such as memory=512Gi,cores=64.')


def _convert(amount: re.Match[str], scheduler: Scheduler, has_units: bool) -> tuple[str, Fraction]:
    """Returns the scheduler's name for the resource, and the amount in the scheduler's unit."""
    name, digits, milli, prefix, binary = amount.groups()
    number = Fraction(digits)
    if prefix:
        base = 1024 if binary else 1000
        number *= base ** ("KMGTPE".index(prefix.upper()) + 1)
    if name in CORE_NAMES:
        units_per_core = UNITS_PER_CORE[scheduler.cores]
        if milli:
            return scheduler.cores, number * units_per_core / 1000
        counts_cores = name != scheduler.cores or prefix or (has_units and number < units_per_core)
        return scheduler.cores, number * units_per_core if counts_cores else number
    if milli:
        raise UnusableInput(f"{amount[0]}: m means thousandths of a core. For mebibytes, write Mi.")
    if name in MEMORY_NAMES:
        if not prefix:
            number *= BYTES_PER_UNIT[scheduler.memory if name == "memory" else name]
        return scheduler.memory, number / BYTES_PER_UNIT[scheduler.memory]
    return name, number
