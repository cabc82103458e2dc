"""Finds the errors for which the scheduler refuses a config, either in its validation or when it loads the queues."""

import re

from scheduler_ui.schedulers.findings import format_list
from scheduler_ui.schedulers.model import Finding
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yunikorn.checks.parent_and_children import check_parents_and_children
from scheduler_ui.schedulers.yunikorn.checks.placement_rules import check_rules
from scheduler_ui.schedulers.yunikorn.checks.quantities import check_quantities
from scheduler_ui.schedulers.yunikorn.checks.report import Report, list_first
from scheduler_ui.schedulers.yunikorn.checks.user_limits import check_user_limits
from scheduler_ui.schedulers.yunikorn.config.configuration import DEFAULT_PARTITION, ROOT
from scheduler_ui.schedulers.yunikorn.config.syntax import QUEUE_NAME, QUEUE_NAME_ADVICE, WORD, parse_quantities
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, TreeQueue


def validate(report: Report, size: Resources, is_reload: bool) -> None:
    """Reports all the errors in one partition, whose nodes add up to `size`."""
    _check_partition(report)
    for queue in report.tree.root.walk():
        _check_queue_quantities(report, queue)
        for right in queue.acls:
            _check_acl(report, queue, right)
        if queue.children:
            _check_child_names(report, queue)
        if queue.config.maxapplications:
            _check_max_applications(report, queue)
    check_parents_and_children(report, size)
    check_user_limits(report)
    check_rules(report, is_reload)


def check_partition_names(trees: list[Tree], running: dict[str, Tree], has_problems: bool) -> list[Finding]:
    """Returns an error for each partition that is repeated or removed, and a warning if none is named default."""
    findings = []
    seen = set()
    for tree in trees:
        if tree.name.lower() in seen:
            message = f"Two partitions are named {tree.name}, ignoring case. Rename or remove one."
            line = tree.config.element.line if tree.config.element else None
            findings.append(Finding("error", message, key="name", line=line, code="invalid-value"))
        seen.add(tree.name.lower())
    names = {tree.name for tree in trees}
    for name in sorted(running.keys() - names):
        message = f"The partition {name} is gone, and a reload without it hangs the scheduler. Keep it, or restart."
        findings.append(Finding("error", message, key="partitions", code="refresh-refused"))
    if DEFAULT_PARTITION not in names and not findings and not has_problems:
        message = "No partition is named default, the only one that Kubernetes uses, so no pod would be scheduled."
        findings.append(Finding("warning", message, key="partitions", code="no-default-partition"))
    return findings


def _check_partition(report: Report) -> None:
    """Checks the partition's own settings and its root queue."""
    partition = report.tree.config
    root = report.tree.root
    if partition.queues is None:
        report.error("invalid-queue", None, "queues", "The partition has no queues. List at least root.")
    if root.config.name != ROOT:
        report.error(
            "invalid-queue",
            root,
            "name",
            f"The top queue is spelled {root.config.name}, and does not load. Write root.",
        )
    if root.bounds.guaranteed is not None or root.bounds.max is not None:
        message = "root may not have resources: its size is that of the nodes. Remove them."
        setting = "resources.guaranteed" if root.bounds.max is None else "resources.max"
        report.error("invalid-queue", root, setting, message, report.make_fix(root, "resources", ""))
    if policy := partition.nodesortpolicy:
        if policy.type not in ("", "fair", "binpacking"):
            message = f'nodesortpolicy has the type "{policy.type}". Use fair or binpacking, in lower case.'
            report.error("invalid-value", None, "nodesortpolicy.type", message)
        negative = [f"{name} {weight:g}" for name, weight in policy.resourceweights.items() if weight < 0]
        if negative:
            message = f"nodesortpolicy has a negative weight: {format_list(negative)}. Use 0 or more."
            report.error("invalid-value", None, "nodesortpolicy.resourceweights", message)


def _check_queue_quantities(report: Report, queue: TreeQueue) -> None:
    if queue.parent and queue.bounds.guaranteed:
        check_quantities(report, queue, "resources.guaranteed", queue.bounds.guaranteed, queue.written_guaranteed)
    if queue.parent and queue.bounds.max:
        check_quantities(report, queue, "resources.max", queue.bounds.max, queue.written_max)
    template = queue.config.childtemplate
    if queue.template_owner is queue and template and template.resources:
        for key, written in (("guaranteed", template.resources.guaranteed), ("max", template.resources.max)):
            check_quantities(report, queue, f"childtemplate.resources.{key}", written or {}, parse_quantities(written))


def _check_acl(report: Report, queue: TreeQueue, right: str) -> None:
    """Checks that an ACL has at most one space. `right` is its key: `submitacl` or `adminacl`."""
    text = getattr(queue.config, right)
    if text.count(" ") > 1 or len(WORD.findall(text)) > 2:
        message = (
            f'{right} of {queue.path} is "{text}", which has more than one space. '
            "Write the users, one space, then the groups, with only commas between names."
        )
        tidied = re.sub(", +", ",", text.rstrip())
        tidied = re.sub(" +", " ", tidied)
        fix = report.make_fix(queue, right, tidied) if tidied.count(" ") <= 1 else []
        report.error("invalid-value", queue, right, message, fix)


def _check_child_names(report: Report, parent: TreeQueue) -> None:
    seen = set()
    for child in parent.children:
        if not QUEUE_NAME.fullmatch(child.config.name):
            message = f'A child of {parent.path} has the name "{child.config.name}". {QUEUE_NAME_ADVICE} and no dot.'
            report.error("invalid-queue", child, "name", message)
        elif child.name in seen:
            message = f"{parent.path} has two children named {child.name}, ignoring case. Rename or remove one."
            report.error("invalid-queue", child, "name", message)
        seen.add(child.name)


def _check_max_applications(report: Report, parent: TreeQueue) -> None:
    """Checks that each child of a queue with `maxapplications` sets one too, and no higher."""
    allowed = parent.config.maxapplications
    over = [
        child
        for child in parent.children
        if not 0 < child.config.maxapplications <= allowed and (child.path, "maxapplications") not in report.unreadable
    ]
    if over:
        found = list_first(over, lambda child: f"{child.name} has {child.config.maxapplications or 'none'}")
        message = (
            f"{parent.path} has maxapplications {allowed}, so each child needs one of {allowed} or fewer: {found}."
        )
        fix = [edit for child in over for edit in report.make_fix(child, "maxapplications", str(allowed))]
        report.error("above-maximum", over[0] if len(over) == 1 else parent, "maxapplications", message, fix)
