"""Adds, compares and formats amounts of resources, which keep each scheduler's own names and units."""

from collections.abc import Iterable
from functools import lru_cache

Resources = dict[str, int]

STORAGE = "ephemeral-storage"
BYTES_PER_UNIT = {"memory-mb": 1 << 20, "memory": 1, STORAGE: 1}
UNITS_PER_CORE = {"vcores": 1, "vcore": 1000}
BINARY_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def total(parts: Iterable[Resources]) -> Resources:
    """Returns the sum of each resource."""
    summed: Resources = {}
    for part in parts:
        for name, amount in part.items():
            summed[name] = summed.get(name, 0) + amount
    return summed


def excess(amounts: Resources, limit: Resources) -> Resources:
    """Returns how far each amount goes past its limit, where it does. A resource absent from `limit` is unbounded."""
    return {name: amount - limit[name] for name, amount in amounts.items() if amount > limit.get(name, amount)}


@lru_cache(maxsize=1024, typed=True)  # A change to thousands of queues repeats a few amounts.
def format_amount(name: str, amount: float, figures: int = 3) -> str:
    """Formats an amount for people, such as `538 GiB`, `2.5 cores` or `4 yarn.io/gpu`."""
    if name in UNITS_PER_CORE:
        cores = f"{amount / UNITS_PER_CORE[name]:,.3f}".rstrip("0").rstrip(".")
        return f"{cores} core" if cores in ("1", "-1") else f"{cores} cores"
    if name not in BYTES_PER_UNIT:
        return f"{amount:,.0f} {name}"
    size = amount * BYTES_PER_UNIT[name]
    power_of_two = max(int(abs(size)).bit_length() - 1, 0)
    power = min(power_of_two // 10, len(BINARY_UNITS) - 1)
    size /= 1024**power
    number = f"{size:,.0f}" if abs(size) >= 10 ** (figures - 1) else f"{size:.{figures}g}"
    return f"{number} {BINARY_UNITS[power]}"


def format_named_amount(name: str, amount: float, figures: int = 3) -> str:
    """Formats an amount for a text that does not name its resource, where bare bytes mean memory."""
    text = format_amount(name, amount, figures)
    return f"{text} disk" if name == STORAGE else text


def format_resources(amounts: Resources, figures: int = 3) -> str:
    """Formats amounts for people, such as `64 GiB, 16 cores, 1 TiB disk`."""
    storage_last = sorted(amounts, key=lambda name: name == STORAGE)
    return ", ".join(format_named_amount(name, amounts[name], figures) for name in storage_last)
