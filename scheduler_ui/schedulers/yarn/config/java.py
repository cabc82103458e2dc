"""Java's rules for numbers, text and ordering. The scheduler's figures depend on every rounding here."""

import math
import re
from collections.abc import Iterable, Mapping
from ctypes import c_float
from functools import lru_cache

INT_MAX = 2**31 - 1
LONG_MAX = 2**63 - 1
BLANKS = "".join(map(chr, range(33)))  # What String.trim removes: the space and the control characters.
DECIMAL = re.compile(r"[+-]?\d{1,100}")
HEXADECIMAL = re.compile(r"-?0[xX][0-9a-fA-F]{1,100}")
FLOAT = re.compile(r"([+-]?(?:NaN|Infinity))|([+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?)[fFdD]?", re.ASCII)
HEX_FLOAT = re.compile(r"([+-]?0x(?:[\da-f]++\.?[\da-f]*+|\.[\da-f]++)p[+-]?\d{1,2})[fd]?", re.ASCII | re.IGNORECASE)


def f32(number: float) -> float:
    """Rounds a number to Java's 32-bit `float`."""
    return c_float(number).value


def sum_f32(numbers: Iterable[float]) -> float:
    """Adds up numbers in 32-bit floats, which round at each step."""
    total = 0.0
    for number in numbers:
        total = f32(total + number)
    return total


@lru_cache(maxsize=256)
def round_for_display(number: float) -> float:
    """Rounds a 32-bit float to the digits that were typed, so that 0.10000000149 becomes 0.1."""
    return float(f"{finite_or_zero(number):.7g}")


def truncate(number: float, limit: int = LONG_MAX) -> int:
    """Casts to a whole number as Java does: toward zero, stopping at the type's limit, and with 0 for NaN."""
    if -limit <= number <= limit:
        return int(number)
    if math.isnan(number):
        return 0
    return limit if number > 0 else -limit - 1


def round_half_up(number: float) -> int:
    whole = truncate(number)
    return whole + 1 if number - whole >= 0.5 else whole


def divide(dividend: float, divisor: float) -> float:
    """Divides as Java does with floats, where a zero divisor gives NaN or infinity."""
    return dividend / divisor if divisor else dividend * math.inf


def finite_or_zero(number: float) -> float:
    return number if math.isfinite(number) else 0.0


def round_down(amount: int, step: int) -> int:
    """Rounds toward zero to a multiple of `step`. A step of 0 changes nothing."""
    if not step:
        return amount
    if amount < 0:
        return amount + -amount % step
    return amount - amount % step


def round_up(amount: int, step: int) -> int:
    """Rounds up to a multiple of `step`. A step of 0 changes nothing."""
    return round_down(amount + step - 1, step) if step else amount


def trim(text: str) -> str:
    return text.strip(BLANKS)


def split(text: str, separator: str) -> list[str]:
    """Splits text as Java's String.split does, which drops empty pieces at the end."""
    return text.rstrip(separator).split(separator)


def split_list(text: str) -> list[str]:
    """Splits a list as Hadoop usually does: at commas and line breaks, trimming each item and dropping empty ones."""
    return split_trimmed(text.replace("\n", ","), ",")


def split_trimmed(text: str, separator: str) -> list[str]:
    """Splits text at a separator, trims each item and drops the empty ones."""
    return list(filter(None, map(trim, text.split(separator))))


def parse_decimal(text: str, limit: int = INT_MAX) -> int:
    """Parses a whole number as Java's Integer.parseInt does, which allows no spaces."""
    if not DECIMAL.fullmatch(text):
        raise ValueError("Write a whole number, with no unit or space")
    return require_in_range(int(text), limit)


def parse_int(text: str, limit: int = INT_MAX) -> int:
    """Parses a whole number as Hadoop's Configuration.getInt does, which allows spaces and hexadecimal."""
    text = trim(text)
    if HEXADECIMAL.fullmatch(text):
        return require_in_range(int(text, 16), limit)
    return parse_decimal(text, limit)


def parse_long(text: str) -> int:
    return parse_int(text, LONG_MAX)


def require_in_range(number: int, limit: int) -> int:
    """Returns the number, or raises ValueError if the Java type whose maximum is `limit` cannot hold it."""
    if not -limit - 1 <= number <= limit:
        raise ValueError(f"Write a number no larger than {limit:,}")
    return number


def parse_float(text: str) -> float:
    """Parses a number as Java's Float.parseFloat does, which also takes forms such as `50f`, `NaN` and `0x1p3`."""
    text = trim(text)
    if match := FLOAT.fullmatch(text):
        return f32(float(match[1] or match[2]))
    if match := HEX_FLOAT.fullmatch(text[:100]):
        return f32(float.fromhex(match[1]))
    raise ValueError("Write a plain number, such as 25 or 0.5")


def parse_boolean(text: str) -> bool | None:
    """Parses `true` or `false`. Returns None for any other text, for which the scheduler uses the default."""
    return {"true": True, "false": False}.get(trim(text).lower())


def is_enabled(settings: Mapping[str, str], name: str) -> bool:
    """Returns whether a switch that is off by default is set to true."""
    return bool(parse_boolean(settings.get(name, "")))


def string_hash(text: str, prefix_hash: int = 0) -> int:
    """Returns Java's String.hashCode of `text`, or of `prefix + text` if given the hash of the prefix."""
    code_units = text.encode() if text.isascii() else memoryview(text.encode("utf-16-le", "surrogatepass")).cast("H")
    code = prefix_hash
    for unit in code_units:
        code = (code * 31 + unit) & 0xFFFFFFFF
    return code


def sort_as_hash_map(prefix: str, names: list[str]) -> list[str]:
    """Returns the names in the order of a Java HashMap whose keys `prefix + name` were inserted as listed."""
    unique_names = list(dict.fromkeys(names))
    prefix_hash = string_hash(prefix)
    bucket_count = 16
    while len(unique_names) > bucket_count * 0.75:
        bucket_count *= 2

    def bucket_of(name: str) -> int:
        code = string_hash(name, prefix_hash)
        return (code ^ (code >> 16)) & (bucket_count - 1)

    return sorted(unique_names, key=bucket_of)
