"""The queue properties that YuniKorn reads, with their defaults and valid values."""

import re
from collections.abc import Callable
from typing import NamedTuple

DURATION = re.compile(r"\+?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:ns|us|µs|μs|ms|s|m|h))+")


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
