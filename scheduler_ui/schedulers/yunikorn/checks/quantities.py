"""Checks that quantities such as `memory: 10Gi` are valid, and likely to mean what their author meant."""

import re
from fractions import Fraction

from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yunikorn.checks.report import Report
from scheduler_ui.schedulers.yunikorn.config.configuration import Section
from scheduler_ui.schedulers.yunikorn.config.syntax import SUFFIXES, format_quantity, parse_quantity
from scheduler_ui.schedulers.yunikorn.engine.tree import TreeQueue

LOOSE_QUANTITY = re.compile(
    r"(?P<number>[0-9]{1,19}(?:\.[0-9]{1,9})?)\s*(?:(?P<prefix>[kmgtpe])(?P<binary>i?)b?)?", re.IGNORECASE | re.ASCII
)
MAIN_RESOURCES = ("memory", "vcore")
MISNAMED_RESOURCES = {  # By the name in lower case, so `Memory` counts too.
    "cpu": "vcore",
    "cpus": "vcore",
    "vcore": "vcore",
    "vcores": "vcore",
    "cores": "vcore",
    "mem": "memory",
    "memory": "memory",
    "memory-mb": "memory",
}


def check_quantities(
    report: Report, queue: TreeQueue, setting: str, written: dict[str, str], valid: Resources, at: Section | None = None
) -> None:
    """Checks the `written` quantities of one setting. `valid` holds those that parse, and `at` is their list entry."""
    for name, text in written.items():
        if name not in valid:
            intended = _guess_quantity(name, text)
            if name == "cpu":
                advice = "The scheduler calls it vcore."
            elif intended:
                advice = f"Write {intended}."
            else:
                advice = "Write a whole number below 2^63, with a suffix such as Gi or G."
            message = f'{setting} of {queue.path} has {name}: "{text}", which is not a quantity. {advice}'
            fix = report.make_fix(queue, f"{setting}.{name}", intended) if intended and not at else []
            report.error("invalid-value", queue, setting, message, fix, at)
        elif name not in MAIN_RESOURCES and name.lower() in MISNAMED_RESOURCES:
            right = MISNAMED_RESOURCES[name.lower()]
            message = f"{setting} of {queue.path} names {name}, which no pod asks for. The scheduler calls it {right}."
            report.warn("misread-value", queue, setting, message, at=at)
        elif name == "memory" and 0 < valid[name] < SUFFIXES["M"]:
            message = f"{setting} of {queue.path} has memory: {text}, which is {valid[name]:,} bytes. Add Mi or Gi."
            report.warn("misread-value", queue, setting, message, at=at)


def _guess_quantity(resource: str, text: str) -> str:
    """Returns the valid way to write a quantity such as `1.5Gi`, `10GB` or `0.5` cores, or "" if there is none."""
    match = LOOSE_QUANTITY.fullmatch(text.strip())
    if not match or (match["prefix"] == "m" and resource != "memory"):
        return ""
    suffix = (match["prefix"] or "").upper()
    if match["binary"]:
        suffix += "i"
    elif suffix == "K":
        suffix = "k"
    amount = Fraction(match["number"]) * SUFFIXES[suffix]
    if resource == "vcore":
        amount *= 1000
    intended = format_quantity(resource, int(amount))
    return intended if amount.denominator == 1 and parse_quantity(resource, intended) is not None else ""
