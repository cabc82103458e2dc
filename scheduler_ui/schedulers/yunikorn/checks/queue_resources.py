"""Checks that quantities are valid, and that guarantees and maximums fit inside one another."""

import re
from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

from scheduler_ui.schedulers.findings import listing
from scheduler_ui.schedulers.resources import Resources, excess, total
from scheduler_ui.schedulers.yunikorn.checks.findings import Report
from scheduler_ui.schedulers.yunikorn.config.configuration import ROOT, Section
from scheduler_ui.schedulers.yunikorn.config.keys import flow
from scheduler_ui.schedulers.yunikorn.config.syntax import MAX_INT64, SUFFIXES, amounts, quantity, spell
from scheduler_ui.schedulers.yunikorn.engine.tree import TreeQueue

LOOSE_QUANTITY = re.compile(r"([0-9]{1,19}(?:\.[0-9]{1,9})?)\s*(?:([kmgtpe])(i?)b?)?", re.IGNORECASE | re.ASCII)
MAIN = ("memory", "vcore")
MISNAMED = {
    "cpu": "vcore",
    "cpus": "vcore",
    "vcores": "vcore",
    "cores": "vcore",
    "mem": "memory",
    "memory-mb": "memory",
}


class Claim(NamedTuple):
    """Something that has to fit under a maximum, and does not."""

    queue: TreeQueue
    setting: str
    what: str
    resource: str
    amount: int
    typed: str


def check_quantities(
    report: Report, queue: TreeQueue, setting: str, written: dict[str, str], valid: Resources, at: Section | None = None
) -> None:
    for name, text in written.items():
        if name not in valid:
            meant = _meant(name, text)
            advice = f"Write {meant}." if meant else "Write a whole number below 2^63, with a suffix such as Gi or G."
            if name == "cpu":
                advice = "The scheduler calls it vcore."
            message = f'{setting} of {queue.path} has {name}: "{text}", which is not a quantity. {advice}'
            fix = report.edit(queue, f"{setting}.{name}", meant) if meant and not at else []
            report.error(queue, setting, message, fix, at, topic=f"quantity {name} {text}")
        elif name not in MAIN and (right := MISNAMED.get(name.lower(), name.lower())) in MAIN:
            message = f"{setting} of {queue.path} names {name}, which no pod asks for. The scheduler calls it {right}."
            report.warn(queue, setting, message, at=at, topic=f"resource {name}")
        elif name == "memory" and 0 < valid[name] < SUFFIXES["M"]:
            message = f"{setting} of {queue.path} has memory: {text}, which is {valid[name]:,} bytes. Add Mi or Gi."
            report.warn(queue, setting, message, at=at, topic="bytes")


def _meant(resource: str, text: str) -> str:
    """The valid spelling of `1.5Gi`, `10GB` or half a core."""
    if not (loose := LOOSE_QUANTITY.fullmatch(text.strip())) or (loose[2] == "m" and resource != "memory"):
        return ""
    suffix = (loose[2] or "").upper() + ("i" if loose[3] else "")
    amount = Fraction(loose[1]) * SUFFIXES["k" if suffix == "K" else suffix] * (1000 if resource == "vcore" else 1)
    meant = spell(resource, int(amount))
    return meant if amount.denominator == 1 and quantity(resource, meant) is not None else ""


class CapacityCheck:
    """A maximum that is too small for many things is one mistake, so claims are gathered by the maximum they break."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.claims: dict[TreeQueue, list[Claim]] = defaultdict(list)

    def run(self, size: Resources) -> None:
        root = self.report.tree.root
        guaranteed = self._visit(root, {})
        for holder, claims in self.claims.items():
            self._report_claims(holder, claims)
        if size and (over := excess(guaranteed, dict.fromkeys(guaranteed, 0) | size)):
            found = [f"{name} {spell(name, guaranteed[name])} of {spell(name, size.get(name, 0))}" for name in over]
            message = f"The guarantees add up to more than the cluster has, so not all can be met: {listing(found)}."
            self.report.warn(root, "", message)

    def _visit(self, queue: TreeQueue, tightest: dict[str, TreeQueue]) -> Resources:
        """`tightest` gives the ancestor with the lowest maximum of each resource. Returns the queue's guarantee."""
        guaranteed, maximum = (queue.written_guaranteed, queue.written_max) if queue.parent else ({}, {})
        fits = True
        if maximum:
            own = dict.fromkeys(maximum, queue)
            self._claim(queue, "resources.max", "maximum", maximum, queue.bounds.max, tightest)
            fits = self._claim(queue, "resources.guaranteed", "guarantee", guaranteed, queue.bounds.guaranteed, own)
            for limit in queue.config.limits if queue.config.name != ROOT else ():
                self._claim(queue, "limits", "limit", amounts(limit.maxresources), limit.maxresources, own)
        if queue.children:
            lower = [
                name for name in maximum if name not in tightest or maximum[name] <= tightest[name].written_max[name]
            ]
            tightest = tightest | dict.fromkeys(lower, queue)
            shares = [self._visit(child, tightest) for child in queue.children]
            summed = {name: min(amount, MAX_INT64) for name, amount in total(shares).items()}
            if over := excess(summed, guaranteed):
                self._report_sum(queue, shares, summed, over)
                summed = {}
            if over := {
                name: summed[name] for name in tightest if summed.get(name, 0) > tightest[name].written_max[name]
            }:
                typed = {name: _sum(queue, name, shares) for name in over}
                self._claim(queue, "resources.guaranteed", "guarantees of the children", over, typed, tightest)
                return {}
            if not any(guaranteed.values()):
                return summed
        return guaranteed if fits and any(guaranteed.values()) else {}

    def _claim(self, queue: TreeQueue, setting: str, what: str, wanted: Resources, typed: dict[str, str] | None,
               holders: dict[str, TreeQueue]) -> bool:  # fmt: skip
        fits = True
        for name, amount in wanted.items():
            if name in holders and amount > holders[name].written_max[name]:
                text = (typed or {})[name].strip()
                self.claims[holders[name]].append(Claim(queue, setting, what, name, amount, text))
                fits = False
        return fits

    def _report_claims(self, holder: TreeQueue, claims: list[Claim]) -> None:
        needed: Resources = {}
        for claim in claims:
            needed[claim.resource] = max(claim.amount, needed.get(claim.resource, 0))
        typed = holder.bounds.max or {}
        bound = listing([f"{name} {typed[name].strip()}" for name in needed])
        raised = {name: spell(name, amount) for name, amount in needed.items()}
        found = [f"the {claim.what} of {claim.queue.path}, {claim.resource} {claim.typed}" for claim in claims]
        message = (
            f"The maximum of {holder.path} ({bound}) is below {listing(found, '; ')}. Lower "
            f"{'those' if len(claims) > 1 else 'that'}, or raise the maximum to {flow(raised)[1:-1]}."
        )
        first = claims[0]
        is_alone = len({(claim.queue, claim.what) for claim in claims}) == 1
        if is_alone and first.what in ("maximum", "guarantee"):
            lowered = (first.queue.bounds.max if first.what == "maximum" else first.queue.bounds.guaranteed) or {}
            fix = self.report.edit(first.queue, first.setting, flow(lowered | {name: typed[name] for name in needed}))
            self.report.error(first.queue, first.setting, message, fix)
        else:
            fix = self.report.edit(holder, "resources.max", flow(typed | raised))
            self.report.error(holder, "resources.max", message, fix)

    def _report_sum(self, queue: TreeQueue, shares: list[Resources], summed: Resources, over: Resources) -> None:
        typed = queue.bounds.guaranteed or {}
        sentences = [
            f"Children of {queue.path} are guaranteed {name} {_sum(queue, name, shares)}, "
            f"above its own guarantee of {typed[name].strip()}. Take {spell(name, amount)} from them, or add it there."
            for name, amount in over.items()
        ]
        raised = flow(typed | {name: spell(name, summed[name]) for name in over})
        fix = self.report.edit(queue, "resources.guaranteed", raised)
        self.report.error(queue, "resources.guaranteed", listing(sentences, " "), fix)


def _sum(parent: TreeQueue, resource: str, shares: list[Resources]) -> str:
    """Such as `110Gi (etl 60Gi, ml 50Gi)`."""
    parts = []
    for child, share in zip(parent.children, shares, strict=True):
        if amount := share.get(resource):
            typed = child.bounds.guaranteed if share is child.written_guaranteed else None
            parts.append(f"{child.name} {typed[resource].strip() if typed else spell(resource, amount)}")
    return f"{spell(resource, sum(share.get(resource, 0) for share in shares))} ({listing(parts)})"
