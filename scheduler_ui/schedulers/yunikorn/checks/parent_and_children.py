"""Checks that the guarantees and maximums of queues fit inside those of their parents."""

from collections import defaultdict
from typing import NamedTuple

from scheduler_ui.schedulers.resources import Resources, excess, format_amount, format_named_amount, total
from scheduler_ui.schedulers.yunikorn.checks.report import Report, list_first
from scheduler_ui.schedulers.yunikorn.config.configuration import ROOT
from scheduler_ui.schedulers.yunikorn.config.plain_data import to_flow_yaml
from scheduler_ui.schedulers.yunikorn.config.syntax import (
    MAX_INT64,
    format_quantities,
    format_quantity,
    parse_quantities,
)
from scheduler_ui.schedulers.yunikorn.engine.tree import TreeQueue

Limiters = dict[str, TreeQueue]  # For each resource, the queue whose maximum limits it.


class Violation(NamedTuple):
    """An amount that is above a maximum which it has to fit under."""

    queue: TreeQueue
    kind: str  # What the amount is, as messages call it: "maximum", "guarantee", "limit" and so on.
    resource: str
    amount: int
    written: str


def check_parents_and_children(report: Report, size: Resources) -> None:
    """Reports amounts that do not fit their parent or a maximum, and warns if the guarantees exceed the `size`."""
    checker = _Checker(report)
    guaranteed = checker.check_queue(report.tree.root, {})
    for limiter, violations in checker.violations.items():
        _report_violations(report, limiter, violations)
    too_large = [name for name, amount in guaranteed.items() if amount > size.get(name, 0)]
    if size and too_large:

        def compare(name: str) -> str:
            return f"{format_amount(name, guaranteed[name], 4)} of {format_named_amount(name, size.get(name, 0), 4)}"

        found = list_first(too_large, compare)
        message = f"The guarantees add up to more than the cluster has, so not all can be met: {found}."
        report.warn("oversubscribed", report.tree.root, "", message)


class _Checker:
    """Walks the tree, and groups the violations by the queue whose maximum they pass, as each group is one mistake."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.steps = report.budget.steps
        self.violations: dict[TreeQueue, list[Violation]] = defaultdict(list)

    def check_queue(self, queue: TreeQueue, limiters: Limiters) -> Resources:
        """Checks a queue and all below it, and returns the guarantee that it takes from its parent.

        A queue with no guarantee takes that of its children. One with an error takes none, to avoid further errors.
        """
        guaranteed = queue.written_guaranteed if queue.parent else {}  # Root's resources are an error elsewhere.
        maximum = queue.written_max if queue.parent else {}
        fits_own_maximum = not maximum or self._check_maximum(queue, limiters)
        if queue.children:
            of_children = self._check_children(queue, guaranteed, _add_maximum(limiters, queue, maximum))
            if of_children is None:
                return {}
            if not any(guaranteed.values()):
                return of_children
        return guaranteed if fits_own_maximum and any(guaranteed.values()) else {}

    def _check_maximum(self, queue: TreeQueue, limiters: Limiters) -> bool:
        """Checks a queue's maximum against those above it, and the queue's guarantee and limits against that maximum.

        Returns whether the guarantee fits.
        """
        own = dict.fromkeys(queue.written_max, queue)
        self._check_fit(queue, "maximum", queue.written_max, queue.bounds.max, limiters)
        guarantee_fits = self._check_fit(queue, "guarantee", queue.written_guaranteed, queue.bounds.guaranteed, own)
        if queue.config.name != ROOT:
            for limit in queue.config.limits:
                self._check_fit(queue, "limit", parse_quantities(limit.maxresources), limit.maxresources, own)
        return guarantee_fits

    def _check_children(self, queue: TreeQueue, guaranteed: Resources, limiters: Limiters) -> Resources | None:
        """Checks a queue's children, and returns the sum of their guarantees, or None if that is above a maximum."""
        shares = [self.check_queue(child, limiters) for child in queue.children]
        summed = {name: min(amount, MAX_INT64) for name, amount in total(shares).items()}
        self.steps.spend(len(limiters) + len(summed))
        if above_guarantee := excess(summed, guaranteed):
            self.steps.spend(len(above_guarantee) * len(shares))
            _report_children_above_guarantee(self.report, queue, shares, summed, above_guarantee)
            return {}
        above_maximum = {
            name: summed[name] for name, limiter in limiters.items() if summed.get(name, 0) > limiter.written_max[name]
        }
        if above_maximum:
            self.steps.spend(len(above_maximum) * (len(shares) + 100))
            written = {name: _format_sum(queue, name, shares) for name in above_maximum}
            self._check_fit(queue, "guarantees of the children", above_maximum, written, limiters)
            return None
        return summed

    def _check_fit(
        self, queue: TreeQueue, kind: str, amounts: Resources, written: dict[str, str] | None, limiters: Limiters
    ) -> bool:
        """Records a violation for each amount that is above its limiter's maximum. Returns whether all fit."""
        fits = True
        for name, amount in amounts.items():
            if written and name in limiters and amount > limiters[name].written_max[name]:
                self.violations[limiters[name]].append(Violation(queue, kind, name, amount, written[name].strip()))
                fits = False
        return fits


def _add_maximum(limiters: Limiters, queue: TreeQueue, maximum: Resources) -> Limiters:
    """Returns the limiters for a queue's children. It limits each resource of which it has the lowest maximum."""
    lowest = [name for name in maximum if name not in limiters or maximum[name] <= limiters[name].written_max[name]]
    return limiters | dict.fromkeys(lowest, queue)


def _report_violations(report: Report, limiter: TreeQueue, violations: list[Violation]) -> None:
    """Reports all that is above one queue's maximum as one error.

    If only one guarantee or maximum is, the fix lowers that. Otherwise it raises the limiter's maximum.
    """
    needed: Resources = {}
    for violation in violations:
        needed[violation.resource] = max(violation.amount, needed.get(violation.resource, 0))
    maximum = limiter.bounds.max or {}
    raised = format_quantities(needed)
    too_low = list_first(list(needed), lambda name: f"{name} {maximum[name].strip()}")
    too_high = list_first(violations, _describe_violation, "; ")
    message = (
        f"The maximum of {limiter.path} ({too_low}) is below {too_high}. "
        f"Lower {'those' if len(violations) > 1 else 'that'}, or raise the maximum to {to_flow_yaml(raised)[1:-1]}."
    )
    first = violations[0]
    is_one_setting = all(each.queue is first.queue and each.kind == first.kind for each in violations)
    if is_one_setting and first.kind in ("maximum", "guarantee"):
        setting = "resources.max" if first.kind == "maximum" else "resources.guaranteed"
        written = first.queue.bounds.max if first.kind == "maximum" else first.queue.bounds.guaranteed
        lowered = (written or {}) | {name: maximum[name] for name in needed}
        report.error(
            "above-maximum", first.queue, setting, message, report.make_fix(first.queue, setting, to_flow_yaml(lowered))
        )
    else:
        fix = report.make_fix(limiter, "resources.max", to_flow_yaml(maximum | raised))
        report.error("above-maximum", limiter, "resources.max", message, fix)


def _describe_violation(violation: Violation) -> str:
    return f"the {violation.kind} of {violation.queue.path}, {violation.resource} {violation.written}"


def _report_children_above_guarantee(
    report: Report, queue: TreeQueue, shares: list[Resources], summed: Resources, over: Resources
) -> None:
    """Reports that the children's `shares`, which add up to `summed`, are `over` their parent's guarantee."""
    written = queue.bounds.guaranteed or {}

    def describe(name: str) -> str:
        return (
            f"Children of {queue.path} are guaranteed {name} {_format_sum(queue, name, shares)}, "
            f"above its own guarantee of {written[name].strip()}. "
            f"Take {format_quantity(name, over[name])} from them, or add it there."
        )

    raised = written | format_quantities({name: summed[name] for name in over})
    fix = report.make_fix(queue, "resources.guaranteed", to_flow_yaml(raised))
    report.error("capacity-sum", queue, "resources.guaranteed", list_first(list(over), describe, " "), fix)


def _format_sum(parent: TreeQueue, resource: str, shares: list[Resources]) -> str:
    """Formats the sum of the children's guarantees with its parts, such as `110Gi (etl 60Gi, ml 50Gi)`."""
    parts = [(child, share) for child, share in zip(parent.children, shares, strict=True) if share.get(resource)]

    def describe(part: tuple[TreeQueue, Resources]) -> str:
        child, share = part
        if share is child.written_guaranteed and child.bounds.guaranteed:
            return f"{child.name} {child.bounds.guaranteed[resource].strip()}"
        return f"{child.name} {format_quantity(resource, share[resource])}"  # The sum of its own children.

    amount = sum(share[resource] for _, share in parts)
    return f"{format_quantity(resource, amount)} ({list_first(parts, describe)})"
