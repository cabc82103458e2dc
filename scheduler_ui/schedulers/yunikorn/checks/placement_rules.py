"""Checks placement rules, for those that the scheduler refuses and those that it accepts but cannot use."""

import re
from collections.abc import Iterator

from scheduler_ui.schedulers.findings import format_list, format_suggestion
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.size_limits import check_limit
from scheduler_ui.schedulers.yunikorn.checks.report import Report, list_first
from scheduler_ui.schedulers.yunikorn.config.configuration import ROOT, Config, Filter, QueueConfig, Rule
from scheduler_ui.schedulers.yunikorn.config.syntax import (
    MAX_PATTERNS,
    NAME_PATTERNS,
    QUEUE_NAME,
    QUEUE_NAME_ADVICE,
    compile_pattern,
    is_pattern,
)
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree

RULE_NAMES = ("provided", "user", "tag", "fixed")
TEST_RULE = "test"  # The scheduler has this rule for its own tests.
MAX_PATTERN_CHARACTERS = 50_000
MAX_PATTERN_INSTRUCTIONS = 500_000
IDENTIFIER = re.compile(r"[_a-zA-Z][a-zA-Z0-9_]*")


def check_rules(report: Report, is_reload: bool) -> None:
    """Checks each placement rule of a partition. A rule that cannot be built is an error only on a reload."""
    for number, rule in enumerate(report.tree.config.placementrules, 1):
        label = f"Placement rule {number}"
        chain = rule.chain()
        for each in chain:
            if each.filter:
                _check_filter(report, f"The filter of placement rule {number}", each.filter)
        build_error = find_build_error(rule)
        path_error = _find_path_error(rule, report.tree)
        fails_validation = path_error or not all(IDENTIFIER.fullmatch(each.name) for each in chain)
        if fails_validation or (build_error and is_reload):
            report.error(
                "invalid-placement-rule", None, "placementrules", f"{label} {build_error or path_error}", at=rule
            )
        elif build_error:
            effect = "The scheduler would start with no rules at all, and reject every application."
            report.warn("unusable-placement-rule", None, "placementrules", f"{label} {build_error} {effect}", at=rule)
        elif rule.name.lower() == TEST_RULE or _creates_queue_outside_root(rule):
            message = f"{label} gives a queue outside root, which crashes the scheduler at the first application."
            advice = f" Write root.{rule.value}." if rule.value else ""
            report.warn("unusable-placement-rule", None, "placementrules", message + advice, at=rule)


def check_pattern_sizes(config: Config) -> None:
    """Raises if the filters' patterns are too large in all. Even a short one, such as `\\pL{400}`, can be slow."""
    patterns = set(_find_patterns(config))
    check_limit(len(patterns), MAX_PATTERNS, "different filter patterns")
    check_limit(sum(map(len, patterns)), MAX_PATTERN_CHARACTERS, "characters in filter patterns")
    instructions = 0
    for pattern in patterns:
        compiled = compile_pattern(pattern)
        instructions += compiled.programsize if compiled else 0
        if instructions > MAX_PATTERN_INSTRUCTIONS:
            raise UnusableInput(f"The filter patterns compile to more than {MAX_PATTERN_INSTRUCTIONS:,} instructions.")


def find_build_error(rule: Rule) -> str:
    """Returns why the scheduler cannot build a rule, or "" if it can. Its validation does not find these errors."""
    kind = rule.name.lower()
    value = rule.value.lower()
    if kind not in (*RULE_NAMES, TEST_RULE):
        advice = format_suggestion(kind, RULE_NAMES) or f" Use {format_list(RULE_NAMES)}."
        return f'has the unknown name "{rule.name}".{advice}'
    if kind in ("fixed", "tag") and not value:
        return f"is a {kind} rule with no value. Name the {'queue' if kind == 'fixed' else 'tag'}."
    if kind == "fixed" and not all(map(QUEUE_NAME.fullmatch, value.split("."))):
        return f'has the value "{rule.value}", which is not a queue path. {QUEUE_NAME_ADVICE} for each name.'
    if kind == "fixed" and value.startswith(ROOT) and rule.parent:
        return f"has both the full path {rule.value} and a parent rule. Keep one."
    return find_build_error(rule.parent) if rule.parent else ""


def _find_patterns(config: Config) -> Iterator[str]:
    """Yields the regular expressions in the filters of all rules."""
    for partition in config.partitions:
        for rule in partition.placementrules:
            for rule_filter in (each.filter for each in rule.chain() if each.filter):
                yield from (names[0] for names in (rule_filter.users, rule_filter.groups) if is_pattern(names))


def _creates_queue_outside_root(rule: Rule) -> bool:
    """Checks for a fixed value such as `rooted.a`, which the scheduler takes for a full path."""
    top_name = rule.value.lower().partition(".")[0]
    return rule.name.lower() == "fixed" and rule.create and top_name.startswith(ROOT) and top_name != ROOT


def _check_filter(report: Report, label: str, rule_filter: Filter) -> None:
    written_type = rule_filter.type
    if written_type.lower() not in ("", "allow", "deny"):
        message = f'{label} has the type "{written_type}". Use allow or deny.'
        report.error("invalid-placement-rule", None, "placementrules", message, at=rule_filter)
    elif written_type.lower() == "deny" and written_type != "deny":
        message = f"{label} has the type {written_type}, which acts as allow. Write deny."
        report.warn("misread-value", None, "placementrules", message, at=rule_filter)
    for kind, names in (("users", rule_filter.users), ("groups", rule_filter.groups)):
        invalid = [name for name in names if not NAME_PATTERNS[kind].fullmatch(name)]
        quoted = list_first(invalid, lambda name: f'"{name[:200]}"')
        if invalid and len(names) > 1:
            message = f"{label} ignores the {kind} {quoted}. Only a list of one entry may be a pattern."
            report.warn("misread-value", None, "placementrules", message, at=rule_filter)
        elif invalid and not (is_pattern(names) and compile_pattern(names[0])):
            message = f"{label} has {quoted} under {kind}, which is neither a valid name nor an RE2 pattern."
            report.error("invalid-placement-rule", None, "placementrules", message, at=rule_filter)


def _find_path_error(rule: Rule, tree: Tree) -> str:
    """Returns why the scheduler refuses the path that the `fixed` rules at the start of a chain give, or ""."""
    path = ""
    needs_parent = False  # Whether another kind of rule puts queues below the path.
    for each in rule.chain():
        if each.name != "fixed":
            needs_parent = True
            break
        if each.value.startswith(ROOT) and path:
            return f"has the full path {each.value} below a parent rule. Keep one."
        path = each.value if each.value.startswith(ROOT) else f"{path or ROOT}.{each.value}"
    return _find_target_error(path, tree, rule.create, needs_parent) if path else ""


def _find_target_error(path: str, tree: Tree, may_create: bool, needs_parent: bool) -> str:
    """Returns why a rule cannot lead to this path, or "". The scheduler compares it with the names as written."""
    config = QueueConfig(queues=[tree.root.config])
    reached = ""
    for name in path.lower().split("."):
        if not config.queues and not config.parent and reached != ROOT:
            return f"leads to {path}, below the leaf queue {reached}. Give that queue parent: true."
        reached = f"{reached}.{name}" if reached else name
        queue = tree.by_path.get(reached)
        if queue is None or (queue.parent and queue.config.name != name):
            advice = f"Write the name {queue.config.name} in lower case" if queue else "Add the queue"
            return "" if may_create else f"leads to {path}, which it cannot find. {advice}, or set create: true."
        config = queue.config
    is_marked_as_parent = config.parent or reached == ROOT
    if needs_parent and not is_marked_as_parent:
        return f"puts queues below {path}, which lacks parent: true. Add that."
    if is_marked_as_parent and not needs_parent:
        return f"leads to {path}, which is a parent queue. Name a leaf."
    return ""
