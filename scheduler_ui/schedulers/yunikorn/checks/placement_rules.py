"""Checks placement rules: those that the scheduler refuses, and those that it accepts and cannot use."""

import re

from scheduler_ui.schedulers.findings import listing, suggestion
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.yunikorn.checks.findings import Report
from scheduler_ui.schedulers.yunikorn.config.configuration import ROOT, Config, Filter, QueueConfig, Rule
from scheduler_ui.schedulers.yunikorn.config.syntax import (
    NAMES,
    QUEUE_NAME,
    QUEUE_NAME_ADVICE,
    compile_pattern,
    is_pattern,
)
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree

KINDS = ("provided", "user", "tag", "fixed")
TEST_KIND = "test"  # Left in the scheduler for its own tests.
MAX_INSTRUCTIONS = 500_000
IDENTIFIER = re.compile(r"[_a-zA-Z][a-zA-Z0-9_]*")


def check_rules(report: Report, is_reload: bool) -> None:
    for number, rule in enumerate(report.tree.config.placementrules, 1):
        label = f"Placement rule {number}"
        for link in rule.chain():
            if link.filter:
                _check_filter(report, f"The filter of placement rule {number}", link.filter)
        fault = build_fault(rule)
        refusal = _path_fault(rule, report.tree)
        if refusal or not all(IDENTIFIER.fullmatch(link.name) for link in rule.chain()):
            report.error(None, "placementrules", f"{label} {fault or refusal}", at=rule)
        elif fault and is_reload:
            report.error(None, "placementrules", f"{label} {fault}", at=rule)
        elif fault:
            effect = "The scheduler would start with no rules at all, and reject every application."
            report.warn(None, "placementrules", f"{label} {fault} {effect}", at=rule)
        elif rule.name.lower() == TEST_KIND or _leaves_the_tree(rule):
            message = f"{label} gives a queue outside root, which crashes the scheduler at the first application."
            advice = f" Write root.{rule.value}." if rule.value else ""
            report.warn(None, "placementrules", message + advice, at=rule)


def check_pattern_sizes(config: Config) -> None:
    """A short pattern such as `\\pL{400}` can be slow to compile, so all of them share one budget."""
    rules = (link for partition in config.partitions for rule in partition.placementrules for link in rule.chain())
    lists = (names for rule in rules if rule.filter for names in (rule.filter.users, rule.filter.groups))
    size = 0
    for names in filter(is_pattern, lists):
        size += pattern.programsize if (pattern := compile_pattern(names[0])) else 0
        if size > MAX_INSTRUCTIONS:
            raise UnusableInput(f"The filter patterns compile to more than {MAX_INSTRUCTIONS:,} instructions.")


def build_fault(rule: Rule) -> str:
    """Why the scheduler cannot build the rule, if it cannot. Its validation does not look for these."""
    kind, value = rule.name.lower(), rule.value.lower()
    if kind not in (*KINDS, TEST_KIND):
        return f'has the unknown name "{rule.name}".' + (suggestion(kind, KINDS) or f" Use {listing(KINDS)}.")
    if kind in ("fixed", "tag") and not value:
        return f"is a {kind} rule with no value. Name the {'queue' if kind == 'fixed' else 'tag'}."
    if kind == "fixed" and not all(map(QUEUE_NAME.fullmatch, value.split("."))):
        return f'has the value "{rule.value}", which is not a queue path. {QUEUE_NAME_ADVICE} for each name.'
    if kind == "fixed" and value.startswith(ROOT) and rule.parent:
        return f"has both the full path {rule.value} and a parent rule. Keep one."
    return build_fault(rule.parent) if rule.parent else ""


def _leaves_the_tree(rule: Rule) -> bool:
    top = rule.value.lower().partition(".")[0]
    return rule.name.lower() == "fixed" and rule.create and top.startswith(ROOT) and top != ROOT


def _check_filter(report: Report, label: str, written: Filter) -> None:
    if written.type.lower() not in ("", "allow", "deny"):
        report.error(None, "placementrules", f'{label} has the type "{written.type}". Use allow or deny.', at=written)
    elif written.type.lower() == "deny" != written.type:
        message = f"{label} has the type {written.type}, which acts as allow. Write deny."
        report.warn(None, "placementrules", message, at=written)
    for kind, names in (("users", written.users), ("groups", written.groups)):
        invalid = [f'"{name}"' for name in names if not NAMES[kind].fullmatch(name)]
        if invalid and len(names) > 1:
            message = f"{label} ignores the {kind} {listing(invalid)}. Only a list of one entry may be a pattern."
            report.warn(None, "placementrules", message, at=written)
        elif invalid and not (is_pattern(names) and compile_pattern(names[0])):
            message = f"{label} has {invalid[0]} under {kind}, which is neither a valid name nor an RE2 pattern."
            report.error(None, "placementrules", message, at=written)


def _path_fault(rule: Rule, tree: Tree) -> str:
    """Follows the `fixed` rules at the start of a chain through the queues, whose names count as written."""
    path, goes_on = "", False
    for link in rule.chain():
        if goes_on := link.name != "fixed":
            break
        if link.value.startswith(ROOT) and path:
            return f"has the full path {link.value} below a parent rule. Keep one."
        path = link.value if link.value.startswith(ROOT) else f"{path or ROOT}.{link.value}"
    if not path:
        return ""
    config, walked = QueueConfig(queues=[tree.root.config]), ""
    for name in path.lower().split("."):
        if not config.queues and not config.parent and walked != ROOT:
            return f"leads to {path}, below the leaf queue {walked}. Give that queue parent: true."
        walked = f"{walked}.{name}" if walked else name
        queue = tree.by_path.get(walked)
        if queue is None or (queue.parent and queue.config.name != name):
            advice = f"Write the name {queue.config.name} in lower case" if queue else "Add the queue"
            return "" if rule.create else f"leads to {path}, which it cannot find. {advice}, or set create: true."
        config = queue.config
    is_marked = config.parent or walked == ROOT
    if goes_on and not is_marked:
        return f"puts queues below {path}, which lacks parent: true. Add that."
    return f"leads to {path}, which is a parent queue. Name a leaf." if is_marked and not goes_on else ""
