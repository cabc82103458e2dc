"""Parses and formats the text of a capacity.

The scheduler reads each capacity three times: as a percentage or weight, as absolute amounts, and as a capacity vector.
Legacy queue mode calculates from the first two and non-legacy mode from the third, but an error in any refuses it.
"""

import re
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate, pairwise
from string import ascii_letters
from typing import NamedTuple

from scheduler_ui.schedulers.yarn.config.java import (
    LONG_MAX,
    f32,
    parse_decimal,
    parse_float,
    require_in_range,
    split,
    trim,
    truncate,
)
from scheduler_ui.schedulers.yarn.config.releases import LATEST, Release

Amounts = tuple[int, ...]  # In the order of the cluster's resource types: memory, vcores, then the rest.
Vector = dict[str, tuple[float, str]]  # A capacity vector: for each resource type, a value and its kind.

# The kinds of capacity. Each is the suffix that follows its number.
ABSOLUTE = ""
PERCENT = "%"
WEIGHT = "w"

# The size of each unit, counted in the smallest one.
UNITS = {unit: 1000**power for power, unit in enumerate(("p", "n", "u", "m", "", "k", "M", "G", "T", "P"))}
UNITS |= {unit: UNITS[""] * 1024**power for power, unit in enumerate(("Ki", "Mi", "Gi", "Ti", "Pi"), 1)}
ALLOCATION_ALIASES = {"memory": "memory-mb", "gpu": "yarn.io/gpu", "fpga": "yarn.io/fpga"}

ABSOLUTE_SYNTAX = re.compile(r"\[[\w.,\-= /]+\]\n?", re.ASCII)
VECTOR_SYNTAX = re.compile(r"\[[\w.,\-%/]++=[\w.,\-%/]++(?:(?<=[^=]{2})=[\w.,\-%/]++)*+\]\n?", re.ASCII)
UNIFORM_SYNTAX = re.compile(r"([0-9.]++)(w?)(?:[\r\n]|\Z)")  # One percentage or weight for all resource types.
ENTRY = re.compile(r"(?:^|,)([^,=]*+)=(?!=*+(?:,|$))([^,=]*+)")
ALLOCATION_ENTRY = re.compile(r"([^=]+)=(\d+)\s?([mMgG]?)", re.ASCII)
WEIGHT_OR_VECTOR = re.compile(r"\dw\s*$|%[^%\]]*+\]")
REMOVE_DIGITS = str.maketrans("", "", "0123456789.")

CAPACITY_ADVICE = "Write a percentage without its sign (25), a weight (2w) or amounts ([memory=8Gi,vcores=4])"
MAXIMUM_ADVICE = "Write a percentage without its sign (25) or amounts ([memory=8Gi,vcores=4])"
MAX_WEIGHT = 10000


class UnsupportedValue(ValueError):
    """A value that only a later Hadoop release can read."""


class Capacity(NamedTuple):
    """A `capacity` or `maximum-capacity`, in each of the ways that the scheduler reads it."""

    text: str
    fraction: float  # Of the parent. A weight or a bracketed text counts as 0, or as 1 in a maximum.
    weight: float  # -1 if it is not a weight.
    is_absolute: bool
    amounts: Amounts  # All 0 unless it is absolute.
    vector: Vector  # Empty if the text is not a capacity vector.
    kinds: frozenset[str]  # The kinds of capacity in the vector.


def convert_to_mebibytes(amount: int, unit: str) -> int:
    size = abs(amount) * UNITS[unit] // UNITS["Mi"]
    return require_in_range(size if amount >= 0 else -size, LONG_MAX)


@lru_cache(maxsize=8192)
def parse_capacity(
    text: str,
    resource_types: tuple[str, ...],
    is_maximum: bool = False,
    is_on_label: bool = False,
    is_root: bool = False,
    release: Release = LATEST,
) -> Capacity:
    """Parses a capacity, whose text is "" if it is not set. Raises ValueError, saying what to write."""
    compact_text = text.replace(" ", "")
    is_absolute = bool(ABSOLUTE_SYNTAX.fullmatch(text))
    is_vector = bool(VECTOR_SYNTAX.fullmatch(compact_text))
    is_weight = text.endswith("w")
    if not release.has_weights:
        is_vector = is_weight = False
    is_default_maximum = is_maximum and not is_on_label  # The scheduler is more lenient with this one.

    weight = parse_weight(text) if is_weight and not is_maximum else -1.0
    if is_root and not is_default_maximum:
        percent = 100.0
    elif advice := explain_missing_syntax(text, is_absolute, release):
        raise UnsupportedValue(advice)
    elif not text or is_absolute or is_vector or (is_weight and not is_default_maximum):
        percent = 100.0 if is_maximum else 0.0
    else:
        percent = parse_percent(text, is_default_maximum)

    amounts = parse_amounts(text, resource_types, release) if is_absolute else (0,) * len(resource_types)
    if is_root:
        vector = parse_uniform_vector("100", resource_types)
    elif is_vector:
        vector = parse_bracketed_vector(compact_text, resource_types)
        if not vector["memory-mb"][0] and not release.keeps_vectors_without_memory:
            vector = {}
    else:
        vector = parse_uniform_vector(compact_text, resource_types)
    kinds = frozenset([kind for _, kind in vector.values()])
    if kinds == {WEIGHT} and len(set(vector.values())) == 1:
        weight, _ = vector["memory-mb"]
    return Capacity(text, f32(percent / 100), weight, is_absolute, amounts, vector, kinds)


def explain_missing_syntax(text: str, is_absolute: bool, release: Release) -> str:
    """Says that a capacity is of a kind that the release lacks. Returns "" if it is not."""
    if is_absolute and not release.has_amounts:
        return "Hadoop has no absolute amounts before 3.1. Write a percentage"
    if not release.has_weights and WEIGHT_OR_VECTOR.search(text):
        return f"Hadoop {release.name} has no weights, and no percentages in brackets. Write a percentage or amounts"
    return ""


def as_percentage(capacity: Capacity, resource_types: tuple[str, ...]) -> Capacity:
    """Returns the capacity with its vector replaced by its plain percentage."""
    vector = dict.fromkeys(resource_types, (f32(capacity.fraction * 100), PERCENT))
    return capacity._replace(vector=vector, kinds=frozenset([PERCENT]))


def parse_weight(text: str) -> float:
    """Parses a weight such as `2w`. The scheduler also accepts `-1w`, which means none."""
    with suppress(ValueError):
        weight = parse_float(text.partition("w")[0])
        is_too_small = weight < -1e-6 and abs(weight + 1) > 1e-6
        if not (is_too_small or weight > MAX_WEIGHT):
            return weight
    raise ValueError(f"Write a weight from 0w to {MAX_WEIGHT}w")


def parse_percent(text: str, is_default_maximum: bool) -> float:
    """Parses a percentage from 0 to 100. The default partition's maximum may be any number, and -1 means 100."""
    try:
        percent = parse_float(text)
    except ValueError:
        raise ValueError(MAXIMUM_ADVICE if is_default_maximum else CAPACITY_ADVICE) from None
    if is_default_maximum:
        return 100.0 if percent == -1 else percent
    if percent < 0 or percent > 100:
        raise ValueError("Write a percentage from 0 to 100")
    return percent


def split_entries(text: str) -> list[tuple[str, str]]:
    """Returns the resource types and values in a text such as `[memory=8Gi,vcores=4]`."""
    entries = []
    for name, value in ENTRY.findall(text.strip()[1:-1].strip()):
        name = name.strip()
        entries.append(("memory-mb" if name == "memory" else name, value))
    return entries


def parse_amount(value: str) -> int | None:
    """Parses an amount such as `8Gi`. Returns None for an unknown unit, which makes the scheduler skip the entry."""
    number = value.rstrip(ascii_letters)
    unit = value[len(number) :]
    if unit not in UNITS and not re.search("[a-zA-Z]", number):
        return None
    try:
        amount = parse_decimal(number, LONG_MAX)
    except ValueError:
        raise ValueError(f'Write a whole number, such as 8192 or 8Gi, with no space in place of "{value}"') from None
    return convert_to_mebibytes(amount, unit) if unit else amount


def parse_amounts(text: str, resource_types: tuple[str, ...], release: Release) -> Amounts:
    """Parses an absolute capacity. One without memory counts as 0 of every resource type."""
    amounts = dict.fromkeys(resource_types, 0)
    for name, value in split_entries(text):
        if name not in amounts:
            continue
        amount = parse_amount(value)
        if amount is not None:
            amounts[name] = amount
        elif not release.skips_unknown_units:
            raise ValueError(f'Write the unit Mi, Gi or Ti, or none, in place of "{value}"')
    if not amounts["memory-mb"]:
        return (0,) * len(resource_types)
    return tuple(amounts.values())


def parse_uniform_vector(text: str, resource_types: tuple[str, ...]) -> Vector:
    """Parses a text such as `25` or `2w` as a vector that has this value for every resource type."""
    match = UNIFORM_SYNTAX.match(text)
    if not match:
        return {}
    number, suffix = match.groups()
    return dict.fromkeys(resource_types, (parse_float(number), suffix or PERCENT))


def parse_bracketed_vector(text: str, resource_types: tuple[str, ...]) -> Vector:
    """Parses a vector such as `[memory=50%,vcores=2w]`. A resource type that it leaves out gets an absolute 0."""
    vector = dict.fromkeys(resource_types, (0.0, ABSOLUTE))
    for name, value in split_entries(text):
        suffix = value.translate(REMOVE_DIGITS)
        if not value.endswith(suffix):
            continue
        number = parse_float(value.removesuffix(suffix))
        if suffix and suffix in UNITS:
            number = f32(convert_to_mebibytes(truncate(number), suffix))
        kind = suffix if suffix in (PERCENT, WEIGHT) else ABSOLUTE
        vector[name] = (number, kind)
    return vector


def parse_allocation(text: str, resource_types: tuple[str, ...]) -> Amounts:
    """Parses a `maximum-allocation` such as `memory-mb=4096,vcores=2`, whose syntax and units are not a capacity's."""
    amounts = dict.fromkeys(resource_types, 0)
    for entry in split(trim(text), ","):
        match = ALLOCATION_ENTRY.fullmatch(trim(entry))
        if not match:
            raise ValueError("Write it as memory-mb=4096,vcores=2, without brackets. The only units are M and G")
        name, number, suffix = match.groups()
        amount = parse_decimal(number, LONG_MAX)
        unit = f"{suffix.upper()}i" if suffix else ""
        if name == "memory" or (name == "memory-mb" and unit):
            amount = convert_to_mebibytes(amount, unit)
        name = ALLOCATION_ALIASES.get(name, name)
        if name not in amounts:
            raise ValueError(f"Remove {name}, or register it in yarn.resource-types")
        amounts[name] = amount
    return tuple(amounts.values())


def format_number(number: float) -> str:
    """Formats a number as one would type it: at most four decimals, and no trailing zeros."""
    return f"{number:.4f}".rstrip("0").rstrip(".")


def apportion(total: float, weights: list[float], digits: int = 3) -> list[float]:
    """Splits `total` by weight into rounded shares that add up to it exactly. If all weights are 0, splits evenly."""
    if not sum(weights) > 0:
        weights = [1] * len(weights)
    weight_sum = sum(weights)
    boundaries = [round(total * (so_far / weight_sum), digits) for so_far in accumulate(weights, initial=0)]
    return [round(end - start, digits) for start, end in pairwise(boundaries)]
