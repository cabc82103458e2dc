"""Converts amounts of resources between a scheduler's units and the GiB and cores that forms show."""

import re
from collections.abc import Mapping
from fractions import Fraction
from math import ceil

from scheduler_ui.schedulers.formats import BadInput, Input
from scheduler_ui.schedulers.resources import BYTES_PER_UNIT, UNITS_PER_CORE

MIB = 1 << 20
GIB = 1 << 30
MAX_AMOUNT = 2**63 - 1
TYPED_AMOUNT = re.compile(r"(?P<number>[0-9]{1,19}(?:\.[0-9]{0,12})?|\.[0-9]{1,12}) *(?P<unit>[A-Za-z]*)")
BYTE_UNITS = {
    **{prefix: 1000**power for power, prefix in enumerate("KMGTP", 1)},
    **{f"{prefix}I": 1024**power for power, prefix in enumerate("KMGTP", 1)},
}
CORE_UNITS = {"": Fraction(1), "core": Fraction(1), "cores": Fraction(1), "m": Fraction(1, 1000)}


def amount_input(resource: str) -> Input:
    """Returns the input for one resource, which is named after it."""
    if resource in UNITS_PER_CORE:
        return Input(resource, "CPU", unit="cores", is_number=True)
    if resource in ("memory", "memory-mb"):
        return Input(resource, "Memory", unit="GiB", is_number=True)
    if resource in BYTES_PER_UNIT:
        return Input(resource, "Storage", unit="GiB disk", is_number=True)
    return Input(resource, resource, unit=resource.rpartition("/")[2], is_number=True)


def units_per_shown_unit(resource: str) -> int:
    """Returns how many of the scheduler's units make one GiB or one core. Any other resource is shown as it is."""
    if resource in BYTES_PER_UNIT:
        return GIB // BYTES_PER_UNIT[resource]
    return UNITS_PER_CORE.get(resource, 1)


def show_amount(resource: str, amount: int) -> str:
    """Returns an amount as its input shows it: in GiB or cores, to three decimals."""
    whole, thousandths = divmod(round(Fraction(amount * 1000, units_per_shown_unit(resource))), 1000)
    return f"{whole}.{thousandths:03}".rstrip("0").rstrip(".")


def parse_amount(resource: str, text: str) -> int:
    """Returns a typed amount in the scheduler's unit. A bare number is GiB or cores. Raises `BadInput`."""
    match = TYPED_AMOUNT.fullmatch(text)
    unit_size = match and _size_of_unit(resource, match["unit"])
    if not match or not unit_size:
        raise BadInput(_advice_for(resource), resource)
    amount = Fraction(match["number"]) * unit_size
    if amount > MAX_AMOUNT:
        raise BadInput(f"{text} is too large.", resource)
    if resource in BYTES_PER_UNIT and amount.denominator != 1:  # Such as 0.3 GiB, which becomes whole MiB.
        mebibyte = MIB // BYTES_PER_UNIT[resource]
        return max(round(amount / mebibyte), 1) * mebibyte
    if amount.denominator != 1:
        raise BadInput(f"The scheduler cannot count {text}. Enter a whole number.", resource)
    return int(amount)


def split_in_round_amounts(
    resource: str, amount: float, held: Mapping[str, int], round_up: bool = False
) -> dict[str, int]:
    """Returns what each donor gives of about `amount`, in proportion to what it holds.

    Where the amount is large enough, each gives whole GiB or cores. Later donors make up for rounding.
    """
    step = _rounding_step(resource, amount)
    left = (ceil(amount / step) if round_up else round(amount / step)) * step
    available = sum(held.values())
    taken = {}
    for donor, own in held.items():
        share = round(left * own / available / step) * step if available else 0
        beyond_later_donors = left - (available - own)
        taken[donor] = min(own, max(share, beyond_later_donors, 0))
        left -= taken[donor]
        available -= own
    return taken


def round_down(resource: str, amount: float) -> int:
    """Returns the amount in whole GiB or cores, unless it is so small that this would take much of it."""
    step = _rounding_step(resource, amount)
    return int(amount // step) * step


def _rounding_step(resource: str, amount: float) -> int:
    """Returns the coarsest of a GiB or a core, and a MiB or a tenth of a core, that is small beside the amount."""
    coarse = units_per_shown_unit(resource)
    fine = coarse // (1024 if resource in BYTES_PER_UNIT else 10)
    return next((step for step in (coarse, fine) if 0 < 5 * step <= amount), 1)


def _size_of_unit(resource: str, unit: str) -> Fraction | None:
    """Returns how many of the scheduler's units a typed unit stands for, or None if it does not suit the resource."""
    if resource in UNITS_PER_CORE and unit in CORE_UNITS:
        return CORE_UNITS[unit] * UNITS_PER_CORE[resource]
    if not unit:
        return Fraction(units_per_shown_unit(resource))
    size = BYTE_UNITS.get(unit.upper().removesuffix("B"))
    if size is None or resource in UNITS_PER_CORE:
        return None
    return Fraction(size, BYTES_PER_UNIT.get(resource, 1))


def _advice_for(resource: str) -> str:
    if resource in UNITS_PER_CORE:
        return "Enter a number of cores, such as 16."
    if resource in BYTES_PER_UNIT:
        return "Enter a number of GiB, such as 64, or an amount with its unit, such as 512 MiB."
    return f"Enter a whole number of {resource}."
