"""Helpers that both schedulers use to explain why an application waits."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_ui.schedulers.findings import format_list
from scheduler_ui.schedulers.live import Check, Waiting
from scheduler_ui.schedulers.resources import Resources, excess, format_named_amount, format_resources

MAX_BORROWERS = 3


def run_checks(
    checks: Mapping[str, Callable[..., Waiting | None]], *arguments: object
) -> tuple[Waiting | None, list[Check]]:
    """Calls each check in turn until one returns a `Waiting`. Returns that, and the outcome of every check."""
    waiting = None
    outcomes = []
    for name, check in checks.items():
        if waiting:
            outcomes.append(Check(name, "not reached"))
        else:
            waiting = check(*arguments)
            outcomes.append(Check(name, "blocked" if waiting else "ok"))
    return waiting, outcomes


class Demand(NamedTuple):
    """A request compared with a limit, of which some is already in use."""

    asked: Resources
    used: Resources
    limit: Resources

    @property
    def shortfall(self) -> Resources:
        """How much of each resource is lacking. It is empty if the request fits."""
        needed = {name: self.used.get(name, 0) + amount for name, amount in self.asked.items()}
        return excess(needed, self.limit)

    @property
    def lacking_fraction(self) -> float:
        """The shortfall as a fraction of the request, for the resource that lacks most."""
        return max((lacking / self.asked[name] for name, lacking in self.shortfall.items()), default=0)

    def add_shortfall_to(self, waiting: Waiting) -> Waiting:
        """Returns a copy of `waiting` that has the shortfall in its figures and at the end of its message."""
        shortfall = self.shortfall
        if not shortfall:
            return waiting
        return replace(
            waiting,
            message=f"{waiting.message} It is {format_resources(shortfall)} short.",
            shortfall=shortfall,
            arithmetic="; ".join(self._format_arithmetic(name) for name in shortfall),
        )

    def _format_arithmetic(self, name: str) -> str:
        asked, used, limit = (format_named_amount(name, amounts.get(name, 0)) for amounts in self)
        return f"{used} in use + {asked} asked > {limit}" if self.used else f"{asked} asked > {limit}"


def name_borrowers(waiting: Waiting, queue: str, borrowers: Sequence[str]) -> Waiting:
    """Returns a copy of `waiting` that says who holds the guarantee of `queue`. Pass the largest borrowers first."""
    named = sorted(borrowers[:MAX_BORROWERS])  # In an order that does not change with the load.
    others = " and others" if len(borrowers) > len(named) else ""
    message = f"{waiting.message} Queue {queue} is below its guarantee, which is held by {format_list(named)}{others}."
    return replace(waiting, message=message, borrowers=named)


def format_subset(amounts: Resources, names: Resources) -> str:
    """Formats the amounts of only those resources that are in `names`."""
    return format_resources({name: amounts.get(name, 0) for name in names})
