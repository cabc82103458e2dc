"""The text of a capacity. The scheduler reads each in three ways, and any of them may refuse it."""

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
    split,
    trim,
    trunc,
    within,
)

Amounts = tuple[int, ...]  # In the order of the cluster's resource types: memory, vcores, the rest.
Vector = dict[str, tuple[float, str]]  # For each resource type, a value and its kind.

ABSOLUTE, PERCENT, WEIGHT = "", "%", "w"
UNITS = {unit: 1000**power for power, unit in enumerate(("p", "n", "u", "m", "", "k", "M", "G", "T", "P"))}
UNITS |= {unit: UNITS[""] * 1024**power for power, unit in enumerate(("Ki", "Mi", "Gi", "Ti", "Pi"), 1)}
BRACKETED = re.compile(r"\[[\w.,\-= /]+\]\n?", re.ASCII)
VECTOR = re.compile(r"\[[\w.,\-%/]++=[\w.,\-%/]++(?:(?<=[^=]{2})=[\w.,\-%/]++)*+\]\n?", re.ASCII)
UNIFORM = re.compile(r"([0-9.]++)(w?)(?:[\r\n]|\Z)")
ENTRY = re.compile(r"(?:^|,)([^,=]*+)=(?!=*+(?:,|$))([^,=]*+)")
DIGITS = str.maketrans("", "", "0123456789.")
HOW_TO_WRITE = "Write a percentage without its sign (25), a weight (2w) or amounts ([memory=8Gi,vcores=4])"


class Capacity(NamedTuple):
    text: str
    fraction: float  # Of the parent. A weight or a bracketed text counts as 0, or as 1 in a maximum.
    weight: float
    is_absolute: bool
    amounts: Amounts  # All 0 unless absolute.
    vector: Vector  # What non-legacy mode calculates from. May be empty.
    kinds: frozenset[str]


def convert(amount: int, unit: str, into: str = "Mi") -> int:
    size = abs(amount) * UNITS[unit] // UNITS[into]
    return within(size if amount >= 0 else -size, LONG_MAX)


@lru_cache(maxsize=8192)
def read_capacity(text: str, names: tuple[str, ...], is_maximum: bool, on_label: bool, on_root: bool) -> Capacity:
    """`text` is "" where the key is not set. Raises ValueError, saying what to write."""
    is_absolute = bool(BRACKETED.fullmatch(text))
    is_vector = bool(VECTOR.fullmatch(text.replace(" ", "")))
    weight = read_weight(text) if text.endswith("w") and not is_maximum else -1.0
    if on_root and (on_label or not is_maximum):
        percent = 100.0
    elif not text or is_absolute or is_vector or (text.endswith("w") and (on_label or not is_maximum)):
        percent = 100.0 if is_maximum else 0.0
    else:
        percent = read_percent(text, any_size=is_maximum and not on_label)
    amounts = read_amounts(text, names) if is_absolute else (0,) * len(names)
    vector = read_vector("100" if on_root else text.replace(" ", ""), names, is_vector and not on_root)
    kinds = frozenset([kind for _, kind in vector.values()])
    if kinds == {WEIGHT} and len(set(vector.values())) == 1:
        weight = vector[names[0]][0]
    return Capacity(text, f32(percent / 100), weight, is_absolute, amounts, vector, kinds)


def as_percentage(capacity: Capacity, names: tuple[str, ...]) -> Capacity:
    vector = dict.fromkeys(names, (f32(capacity.fraction * 100), PERCENT))
    return capacity._replace(vector=vector, kinds=frozenset(PERCENT))


def read_weight(text: str) -> float:
    with suppress(ValueError):
        weight = parse_float(text.partition("w")[0])
        if not (weight > 10000 or (weight < -1e-6 and abs(weight + 1) > 1e-6)):
            return weight
    raise ValueError("Write a weight from 0w to 10000w")


def read_percent(text: str, any_size: bool) -> float:
    try:
        percent = parse_float(text)
    except ValueError:
        raise ValueError(HOW_TO_WRITE.replace(", a weight (2w)", "") if any_size else HOW_TO_WRITE) from None
    if any_size:
        return 100.0 if percent == -1 else percent
    if percent < 0 or percent > 100:
        raise ValueError("Write a percentage from 0 to 100")
    return percent


def entries(text: str) -> list[tuple[str, str]]:
    """The names and values between the brackets."""
    pairs = ENTRY.findall(text.strip()[1:-1].strip())
    return [("memory-mb" if name.strip() == "memory" else name.strip(), value) for name, value in pairs]


def read_amount(value: str) -> int | None:
    """None for a unit that the scheduler does not know, which makes it skip the entry."""
    number = value.rstrip(ascii_letters)
    unit = value[len(number) :]
    if unit not in UNITS and not re.search("[a-zA-Z]", number):
        return None
    try:
        amount = parse_decimal(number, LONG_MAX)
    except ValueError:
        raise ValueError(f'Write a whole number, such as 8192 or 8Gi, with no space in place of "{value}"') from None
    return convert(amount, unit) if unit else amount


def read_amounts(text: str, names: tuple[str, ...]) -> Amounts:
    amounts = dict.fromkeys(names, 0)
    for name, value in entries(text):
        if name in amounts and (amount := read_amount(value)) is not None:
            amounts[name] = amount
    return tuple(amounts.values()) if amounts["memory-mb"] else (0,) * len(names)


def read_vector(text: str, names: tuple[str, ...], is_bracketed: bool) -> Vector:
    if not is_bracketed:
        uniform = UNIFORM.match(text)
        return dict.fromkeys(names, (parse_float(uniform[1]), uniform[2] or PERCENT)) if uniform else {}
    vector = dict.fromkeys(names, (0.0, ABSOLUTE))
    for name, value in entries(text):
        suffix = value.translate(DIGITS)
        if value.endswith(suffix):
            number = parse_float(value.removesuffix(suffix))
            if suffix and suffix in UNITS:
                number = f32(convert(trunc(number), suffix))
            vector[name] = number, suffix if suffix in (PERCENT, WEIGHT) else ABSOLUTE
    return vector


def read_allocation(text: str, names: tuple[str, ...]) -> Amounts:
    """A `maximum-allocation`, which has a syntax and units of its own."""
    amounts = dict.fromkeys(names, 0)
    for pair in split(trim(text), ","):
        if not (found := re.fullmatch(r"([^=]+)=(\d+)\s?([mMgG]?)", trim(pair), re.ASCII)):
            raise ValueError("Write it as memory-mb=4096,vcores=2, without brackets. The only units are M and G")
        name, amount, unit = found[1], parse_decimal(found[2], LONG_MAX), found[3] and found[3].upper() + "i"
        if name == "memory" or (name == "memory-mb" and unit):
            amount = convert(amount, unit)
        name = {"memory": "memory-mb", "gpu": "yarn.io/gpu", "fpga": "yarn.io/fpga"}.get(name, name)
        if name not in amounts:
            raise ValueError(f"Remove {name}, or register it in yarn.resource-types")
        amounts[name] = amount
    return tuple(amounts.values())


def plain(number: float) -> str:
    """As one would type it."""
    return f"{number:.4f}".rstrip("0").rstrip(".")


def apportion(total: float, weights: list[float], digits: int = 3) -> list[float]:
    """Rounded shares of `total` that add up to it exactly. With no weights they are equal."""
    weights = weights if sum(weights) > 0 else [1] * len(weights)
    whole = sum(weights)
    marks = [round(total * (reached / whole), digits) for reached in accumulate(weights, initial=0)]
    return [round(after - before, digits) for before, after in pairwise(marks)]
