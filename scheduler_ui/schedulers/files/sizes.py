"""A cluster's size, as people type it."""

import re
from collections.abc import Iterable
from fractions import Fraction

from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.resources import BYTES_PER_UNIT, UNITS_PER_CORE, Resources

AMOUNT = re.compile(r"([^\s=]+)\s*=\s*([0-9]{1,19}(?:\.[0-9]{1,9})?)\s*(?:(m)|([kKMGTPE])(i?)B?)?")
MEMORY_NAMES = ("memory", "memory-mb")
CORE_NAMES = ("vcore", "vcores", "cores", "cpu")


def parse_resources(sizes: Iterable[str], scheduler: Scheduler | str) -> dict[str, Resources]:
    """Reads `[PARTITION:]NAME=AMOUNT,...` into the scheduler's own names and units.

    An amount may have a unit (`512Gi`, `500m`). A bare number is in the unit of its name: `memory-mb` in MiB, `memory`
    in the scheduler's own (MiB for YARN, bytes for YuniKorn), `vcores`, `cores` and `cpu` in cores, and YuniKorn's
    `vcore` in thousandths. The exception is `memory=512Gi,vcore=64`: beside an amount with a unit, a `vcore` that
    would come to less than one core counts cores, as it does in queues.yaml.
    """
    engine = get_scheduler(scheduler) if isinstance(scheduler, str) else scheduler
    partitions: dict[str, Resources] = {}
    for size in filter(str.strip, sizes):
        partition, colon, _ = size.partition("=")[0].rpartition(":")
        amounts = [_match(part) for part in size[len(partition + colon) :].split(",") if part.strip()]
        has_units = any(amount[4] for amount in amounts)
        resources = partitions.setdefault(partition.strip() or engine.default_partition, {})
        for amount in amounts:
            name, number = _convert(amount, engine, has_units)
            if name in resources:
                raise UnusableInput(f"The size gives {name} twice for one partition.")
            if number.denominator != 1 and not amount[4]:
                raise UnusableInput(f"{amount[0]} is not a whole number of {name}.")
            if number >= 1 << 63:
                raise UnusableInput(f"{amount[0]} is too large.")
            resources[name] = int(number)
    return partitions


def _match(part: str) -> re.Match[str]:
    if amount := AMOUNT.fullmatch(part.strip()):
        return amount
    raise UnusableInput(f'"{part.strip()}" is not NAME=AMOUNT. Write a size such as memory=512Gi,cores=64.')


def _convert(amount: re.Match[str], engine: Scheduler, has_units: bool) -> tuple[str, Fraction]:
    name, digits, milli, prefix, binary = amount.groups()
    number = Fraction(digits)
    if prefix:
        number *= (1024 if binary else 1000) ** ("KMGTPE".index(prefix.upper()) + 1)
    if name in CORE_NAMES:
        per_core = UNITS_PER_CORE[engine.cores]
        if milli:
            return engine.cores, number * per_core / 1000
        in_own_units = name == engine.cores and not prefix and not (has_units and number < per_core)
        return engine.cores, number if in_own_units else number * per_core
    if milli:
        raise UnusableInput(f"{amount[0]}: m means thousandths of a core. For mebibytes, write Mi.")
    if name in MEMORY_NAMES:
        unit = 1 if prefix else BYTES_PER_UNIT[engine.memory if name == "memory" else name]
        return engine.memory, number * unit / BYTES_PER_UNIT[engine.memory]
    return name, number
