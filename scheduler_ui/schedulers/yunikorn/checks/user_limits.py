"""Checks the limits on users and groups."""

from collections import ChainMap
from typing import NamedTuple

from scheduler_ui.schedulers.findings import listing
from scheduler_ui.schedulers.resources import Resources, excess
from scheduler_ui.schedulers.yunikorn.checks.findings import Report
from scheduler_ui.schedulers.yunikorn.checks.queue_resources import check_quantities
from scheduler_ui.schedulers.yunikorn.config.configuration import Limit
from scheduler_ui.schedulers.yunikorn.config.syntax import NAMES, amounts, spell
from scheduler_ui.schedulers.yunikorn.engine.tree import TreeQueue

Holder = tuple[str, str]  # `users` or `groups`, and a name.


class Allowance(NamedTuple):
    queue: TreeQueue
    resources: Resources
    applications: int


def check_limits(report: Report) -> None:
    root, shared = report.tree.root, report.tree.config.limits
    if shared and root.config.limits and list(map(_content, shared)) != list(map(_content, root.config.limits)):
        message = "The partition and its root queue both have limits, and they differ. Keep one of the two lists."
        report.error(None, "limits", message, report.edit(None, "limits", ""))
    _visit(report, root, root.config.limits or shared, ChainMap())


def _content(limit: Limit) -> tuple[object, ...]:
    return limit.limit, limit.users, limit.groups, limit.maxresources, limit.maxapplications


def _visit(report: Report, queue: TreeQueue, limits: list[Limit], above: ChainMap[Holder, Allowance]) -> None:
    if limits:
        own: dict[Holder, Allowance] = {}
        names_a_group = any(name != "*" for limit in limits for name in limit.groups or ())
        for limit in limits:
            resources = amounts(limit.maxresources)
            check_quantities(report, queue, "limits", limit.maxresources or {}, resources, limit)
            holders = [("users", name) for name in limit.users or ()] + [
                ("groups", name) for name in limit.groups or ()
            ]
            faults = [_name_fault(holder, own, above, queue, limit, resources) for holder in holders]
            fault = next(filter(None, [_own_fault(queue, limit, resources), *faults]), "")
            if not fault and ("groups", "*") in holders and not names_a_group:
                fault = "is for the group *, which needs a limit for a named group before it."
            if fault:
                label = f'The limit "{limit.limit}"' if limit.limit else "A limit"
                report.error(queue, "limits", f"{label} of {queue.path} {fault}", at=limit)
        if capital := next((each for each in queue.lineage() if each.parent and each.config.name != each.name), None):
            message = (
                f"The limits of {queue.path} are not enforced, because the name {capital.config.name} has capitals. "
                f"Write {capital.name}."
            )
            report.warn(queue, "limits", message, topic=f"capitals {capital.path}")
        above = above.new_child(own)
    for child in queue.children:
        _visit(report, child, child.config.limits, above)


def _own_fault(queue: TreeQueue, limit: Limit, resources: Resources) -> str:
    if not limit.users and not limit.groups:
        return "applies to nobody. Give it users or groups."
    if not limit.maxresources and not limit.maxapplications:
        return "limits nothing. Give it maxresources or maxapplications."
    if resources and len(resources) == len(limit.maxresources or ()) and not any(resources.values()):
        return "has only zeros in maxresources. Raise one of them."
    if 0 < (allowed := queue.config.maxapplications) < limit.maxapplications:
        return f"allows {limit.maxapplications} applications, more than the queue's {allowed}. Lower it."
    return ""


def _name_fault(holder: Holder, own: dict[Holder, Allowance], above: ChainMap[Holder, Allowance], queue: TreeQueue,
                limit: Limit, resources: Resources) -> str:  # fmt: skip
    """Also records the holder's allowance in `own`."""
    kind, name = holder
    who = f"the {kind[:-1]} {name}"
    is_repeat, named = holder in own, above.get(holder)
    own[holder] = Allowance(queue, named.resources | resources if named else resources, limit.maxapplications)
    if name != "*" and not NAMES[kind].fullmatch(name):
        return f'names the {kind[:-1]} "{name}", which is not a valid name.'
    if is_repeat:
        return f"names {who} a second time. Keep one."
    if name != "*" and (kind, "*") in own:
        return f"names {who} after the {kind[:-1]} *. Put * last."
    bound = named or above.get((kind, "*"))
    if bound and (over := excess(resources, bound.resources)):
        typed = limit.maxresources or {}
        found = [f"{each} {typed[each].strip()} against {spell(each, bound.resources[each])}" for each in over]
        return f"gives {who} more than the limits at {bound.queue.path} and above: {listing(found)}. Lower it."
    if bound and bound.applications and not 0 < limit.maxapplications <= bound.applications:
        return (
            f"gives {who} {limit.maxapplications or 'any number of'} applications, and {bound.queue.path} allows "
            f"{bound.applications}. Set its maxapplications to {bound.applications} or fewer."
        )
    return ""
