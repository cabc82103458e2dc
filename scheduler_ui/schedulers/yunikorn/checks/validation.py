"""What the scheduler refuses in a partition, at its validation or when it then loads the queues."""

import re

from scheduler_ui.schedulers.findings import listing
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yunikorn.checks.findings import Report
from scheduler_ui.schedulers.yunikorn.checks.placement_rules import check_rules
from scheduler_ui.schedulers.yunikorn.checks.queue_resources import CapacityCheck, check_quantities
from scheduler_ui.schedulers.yunikorn.checks.user_limits import check_limits
from scheduler_ui.schedulers.yunikorn.config.configuration import ROOT
from scheduler_ui.schedulers.yunikorn.config.syntax import QUEUE_NAME, QUEUE_NAME_ADVICE, WORD, amounts
from scheduler_ui.schedulers.yunikorn.engine.tree import TreeQueue


def validate(report: Report, size: Resources, is_reload: bool) -> None:
    _check_partition(report)
    for queue in report.tree.root.walk():
        _check_bounds(report, queue)
        for right in queue.acls:
            _check_acl(report, queue, right)
        if queue.children:
            _check_names(report, queue)
        if queue.config.maxapplications:
            _check_applications(report, queue)
    CapacityCheck(report).run(size)
    check_limits(report)
    check_rules(report, is_reload)


def _check_partition(report: Report) -> None:
    partition, root = report.tree.config, report.tree.root
    if partition.queues is None:
        report.error(None, "queues", "The partition has no queues. List at least root.")
    if root.config.name != ROOT:
        report.error(root, "name", f"The top queue is spelled {root.config.name}, and does not load. Write root.")
    if root.bounds.guaranteed is not None or root.bounds.max is not None:
        message = "root may not have resources: its size is that of the nodes. Remove them."
        setting = "resources.guaranteed" if root.bounds.max is None else "resources.max"
        report.error(root, setting, message, report.edit(root, "resources", ""))
    if policy := partition.nodesortpolicy:
        if policy.type not in ("", "fair", "binpacking"):
            message = f'nodesortpolicy has the type "{policy.type}". Use fair or binpacking, in lower case.'
            report.error(None, "nodesortpolicy.type", message)
        if negative := [f"{name} {weight:g}" for name, weight in policy.resourceweights.items() if weight < 0]:
            message = f"nodesortpolicy has a negative weight: {listing(negative)}. Use 0 or more."
            report.error(None, "nodesortpolicy.resourceweights", message)


def _check_bounds(report: Report, queue: TreeQueue) -> None:
    if queue.parent and queue.bounds.guaranteed:
        check_quantities(report, queue, "resources.guaranteed", queue.bounds.guaranteed, queue.written_guaranteed)
    if queue.parent and queue.bounds.max:
        check_quantities(report, queue, "resources.max", queue.bounds.max, queue.written_max)
    template = queue.config.childtemplate
    if queue.template_owner is queue and template and template.resources:
        for key, written in (("guaranteed", template.resources.guaranteed), ("max", template.resources.max)):
            check_quantities(report, queue, f"childtemplate.resources.{key}", written or {}, amounts(written))


def _check_acl(report: Report, queue: TreeQueue, right: str) -> None:
    text = getattr(queue.config, right)
    if text.count(" ") > 1 or len(WORD.findall(text)) > 2:
        message = (
            f'{right} of {queue.path} is "{text}", which has more than one space. '
            "Write the users, one space, then the groups, with only commas between names."
        )
        tidy = re.sub(" +", " ", re.sub(", +", ",", text.rstrip()))
        fix = report.edit(queue, right, tidy) if len(tidy.split(" ")) <= 2 else []
        report.error(queue, right, message, fix, topic=f"acl {text}")


def _check_names(report: Report, parent: TreeQueue) -> None:
    seen = set()
    for child in parent.children:
        if not QUEUE_NAME.fullmatch(child.config.name):
            message = f'A child of {parent.path} has the name "{child.config.name}". {QUEUE_NAME_ADVICE} and no dot.'
            report.error(child, "name", message)
        elif child.name in seen:
            message = f"{parent.path} has two children named {child.name}, ignoring case. Rename or remove one."
            report.error(child, "name", message)
        seen.add(child.name)


def _check_applications(report: Report, parent: TreeQueue) -> None:
    allowed = parent.config.maxapplications
    over = [
        child
        for child in parent.children
        if not 0 < child.config.maxapplications <= allowed and (child.path, "maxapplications") not in report.unread
    ]
    if over:
        found = listing([f"{child.name} has {child.config.maxapplications or 'none'}" for child in over])
        message = (
            f"{parent.path} has maxapplications {allowed}, so each child needs one of {allowed} or fewer: {found}."
        )
        fix = [edit for child in over for edit in report.edit(child, "maxapplications", str(allowed))]
        report.error(over[0] if len(over) == 1 else parent, "maxapplications", message, fix)
