"""The queue properties that the scheduler reads."""

import re
from collections.abc import Callable
from typing import NamedTuple

DURATION = re.compile(r"\+?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:ns|us|µs|μs|ms|s|m|h))+")


class Property(NamedTuple):
    default: str
    accepts: Callable[[str], object]
    expected: str


def _choice(*values: str) -> Property:
    return Property(values[0], lambda value: value.lower() in values, " or ".join(values))


def _delay(default: str) -> Property:
    return Property(
        default,
        lambda value: DURATION.fullmatch(value) and re.search("[1-9]", value),
        "a duration such as 90s or 1h30m",
    )


def _is_int32(value: str) -> bool:
    return re.fullmatch(r"[-+]?[0-9]{1,20}", value) is not None and -(2**31) <= int(value) < 2**31


PROPERTIES = {
    "application.sort.policy": Property(
        "fifo", lambda value: value in ("fifo", "fair", "stateaware"), "fifo or fair, in lower case"
    ),
    "application.sort.priority": _choice("enabled", "disabled"),
    "application.unschedasks.backoff": Property("0", re.compile("[0-9]+").fullmatch, "a whole number"),
    "application.unschedasks.backoff.delay": _delay("30s"),
    "priority.policy": _choice("default", "fence"),
    "priority.offset": Property("0", _is_int32, "a whole number of 32 bits"),
    "preemption.policy": _choice("default", "fence", "disabled"),
    "preemption.delay": _delay("30s"),
    "quota.preemption.delay": _delay("off"),
}
