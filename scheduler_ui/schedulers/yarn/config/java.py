"""Numbers, text and ordering as Java has them. The scheduler's figures depend on every rounding here."""

import math
import re
from ctypes import c_float
from functools import lru_cache

INT_MAX = 2**31 - 1
LONG_MAX = 2**63 - 1
BLANKS = "".join(map(chr, range(33)))
DECIMAL = re.compile(r"[+-]?\d{1,100}")
HEXADECIMAL = re.compile(r"-?0[xX][0-9a-fA-F]{1,100}")
FLOAT = re.compile(r"([+-]?(?:NaN|Infinity))|([+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?)[fFdD]?", re.ASCII)
HEX_FLOAT = re.compile(r"([+-]?0x(?:[\da-f]++\.?[\da-f]*+|\.[\da-f]++)p[+-]?\d{1,2})[fd]?", re.ASCII | re.IGNORECASE)


def f32(number: float) -> float:
    return c_float(number).value


def trunc(number: float, limit: int = LONG_MAX) -> int:
    """A cast to a whole number: toward zero, stopping at the type's limit, and 0 for NaN."""
    if -limit <= number <= limit:
        return int(number)
    return 0 if math.isnan(number) else limit if number > 0 else -limit - 1


def round_half_up(number: float) -> int:
    whole = trunc(number)
    return whole + (number - whole >= 0.5)


def quotient(dividend: float, divisor: float) -> float:
    """Division in which a zero divisor gives NaN or infinity."""
    return dividend / divisor if divisor else dividend * math.inf


def finite(number: float) -> float:
    return number if math.isfinite(number) else 0.0


def round_down(amount: int, step: int) -> int:
    """To a multiple of `step`, toward zero. A step of 0 changes nothing."""
    if not step:
        return amount
    return amount - amount % step if amount >= 0 else amount + -amount % step


def round_up(amount: int, step: int) -> int:
    return round_down(amount + step - 1, step) if step else amount


def trim(text: str) -> str:
    return text.strip(BLANKS)


def split(text: str, separator: str) -> list[str]:
    """Without empty pieces at the end."""
    return text.rstrip(separator).split(separator)


def items(text: str, separators: str = ",\n") -> list[str]:
    """Hadoop's usual list: trimmed, and without empty items."""
    return [item for piece in re.split(f"[{separators}]", text) if (item := trim(piece))]


def parse_decimal(text: str, limit: int = INT_MAX) -> int:
    if not DECIMAL.fullmatch(text):
        raise ValueError("Write a whole number, with no unit or space")
    return within(int(text), limit)


def parse_int(text: str, limit: int = INT_MAX) -> int:
    text = trim(text)
    return within(int(text, 16), limit) if HEXADECIMAL.fullmatch(text) else parse_decimal(text, limit)


def parse_long(text: str) -> int:
    return parse_int(text, LONG_MAX)


def within(number: int, limit: int) -> int:
    if not -limit - 1 <= number <= limit:
        raise ValueError(f"Write a number no larger than {limit:,}")
    return number


@lru_cache(maxsize=1024)
def parse_float(text: str) -> float:
    text = trim(text)
    if found := FLOAT.fullmatch(text):
        return f32(float(found[1] or found[2]))
    if found := HEX_FLOAT.fullmatch(text[:100]):
        return f32(float.fromhex(found[1]))
    raise ValueError("Write a plain number, such as 25 or 0.5")


def parse_boolean(text: str) -> bool | None:
    """None where the scheduler falls back to the default."""
    return {"true": True, "false": False}.get(trim(text).lower())


def string_hash(text: str, prefix_hash: int = 0) -> int:
    for unit in text.encode() if text.isascii() else memoryview(text.encode("utf-16-le", "surrogatepass")).cast("H"):
        prefix_hash = (prefix_hash * 31 + unit) & 0xFFFFFFFF
    return prefix_hash


def hash_order(prefix: str, names: list[str]) -> list[str]:
    """The order in which a HashMap gives back the keys `prefix + name`, put in as listed."""
    unique = list(dict.fromkeys(names))
    buckets, prefix_hash = 16, string_hash(prefix)
    while len(unique) > buckets * 0.75:
        buckets *= 2

    def bucket(name: str) -> int:
        code = string_hash(name, prefix_hash)
        return (code ^ code >> 16) & buckets - 1

    return sorted(unique, key=bucket)
