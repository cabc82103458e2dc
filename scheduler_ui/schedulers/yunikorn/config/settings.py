"""The queue properties that YuniKorn reads, with their defaults and valid values."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

DURATION = re.compile(r"\+?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:ns|us|µs|μs|ms|s|m|h))+")
SECONDS_PER_UNIT = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
MAX_SECONDS = 2**63 // 10**9  # The longest duration that Go holds.


class Property(NamedTuple):
    """A queue property's default, a test for its values, and a description of those for messages."""

    default: str
    accepts: Callable[[str], object]
    expected: str


def _one_of(*values: str) -> Property:
    """Returns a property that takes these values in any case. The first is its default."""
    return Property(values[0], lambda value: value.lower() in values, " or ".join(values))


def _delay(default: str) -> Property:
    return Property(default, _is_positive_duration, "a duration such as 90s or 1h30m")


def _is_positive_duration(value: str) -> bool:
    return bool(DURATION.fullmatch(value) and re.search("[1-9]", value))


def _is_int32(value: str) -> bool:
    return re.fullmatch(r"[-+]?[0-9]{1,20}", value) is not None and -(2**31) <= int(value) < 2**31


PROPERTIES = {
    "application.sort.policy": Property(
        "fifo", lambda value: value in ("fifo", "fair", "stateaware"), "fifo or fair, in lower case"
    ),
    "application.sort.priority": _one_of("enabled", "disabled"),
    "application.unschedasks.backoff": Property("0", re.compile("[0-9]+").fullmatch, "a whole number"),
    "application.unschedasks.backoff.delay": _delay("30s"),
    "priority.policy": _one_of("default", "fence"),
    "priority.offset": Property("0", _is_int32, "a whole number of 32 bits"),
    "preemption.policy": _one_of("default", "fence", "disabled"),
    "preemption.delay": _delay("30s"),
    "quota.preemption.delay": _delay("off"),
}


def read_property(properties: dict[str, str], key: str) -> str:
    """Returns the value that is in force, in lower case. That is the default if the written one is not valid."""
    value = properties.get(key, "")
    return value.lower() if PROPERTIES[key].accepts(value) else PROPERTIES[key].default


def parse_seconds(duration: str) -> int:
    """Returns the length of a valid duration, such as `1h30m`, rounded up to whole seconds."""
    parts = re.findall("([0-9.]+)([^0-9.]+)", duration)
    return math.ceil(min(sum(float(number) * SECONDS_PER_UNIT[unit] for number, unit in parts), MAX_SECONDS))
