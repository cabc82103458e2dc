"""What both schedulers' explanations of a wait are built from."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_ui.schedulers.live import Check, Waiting
from scheduler_ui.schedulers.resources import Resources, excess, format_amount, format_resources


def first_shut(gates: Mapping[str, Callable[..., Waiting | None]], *case: object) -> tuple[Waiting | None, list[Check]]:
    """Tries the gates in order. Each takes `case`, and gives a `Waiting` if it is shut."""
    waiting, checks = None, []
    for name, gate in gates.items():
        if waiting:
            checks.append(Check(name, "not reached"))
        else:
            waiting = gate(*case)
            checks.append(Check(name, "blocked" if waiting else "ok"))
    return waiting, checks


class Overdraft(NamedTuple):
    """How a request goes past a limit."""

    asked: Resources
    used: Resources
    limit: Resources

    @property
    def shortfall(self) -> Resources:
        """Empty where it fits."""
        return excess({name: self.used.get(name, 0) + amount for name, amount in self.asked.items()}, self.limit)

    @property
    def severity(self) -> float:
        return max((short / self.asked[name] for name, short in self.shortfall.items()), default=0)

    def added_to(self, waiting: Waiting) -> Waiting:
        """With the shortfall in its figures and at the end of its message."""
        if not (shortfall := self.shortfall):
            return waiting
        message = f"{waiting.message} It is {format_resources(shortfall)} short."
        return replace(waiting, message=message, shortfall=shortfall, arithmetic="; ".join(map(self._sum, shortfall)))

    def _sum(self, name: str) -> str:
        asked, used, limit = (format_amount(name, part.get(name, 0)) for part in self)
        return f"{used} in use + {asked} asked > {limit}" if self.used else f"{asked} asked > {limit}"


def only(amounts: Resources, names: Resources) -> str:
    """In words, the amounts of the resources that `names` has."""
    return format_resources({name: amounts.get(name, 0) for name in names})


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
