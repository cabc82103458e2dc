"""Collects the findings of a config, and ties each to its queue, setting and line."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from scheduler_ui.schedulers.codes import ErrorCode, WarningCode
from scheduler_ui.schedulers.files.yaml_elements import Element
from scheduler_ui.schedulers.model import Edit, Finding
from scheduler_ui.schedulers.repeats import Repeats, describe_cause
from scheduler_ui.schedulers.size_limits import Budget
from scheduler_ui.schedulers.yunikorn.config.configuration import (
    DEFAULT_PARTITION,
    ROOT,
    Section,
    is_lone_root,
    name_in_path,
    partition_name,
)
from scheduler_ui.schedulers.yunikorn.config.keys import LISTS, split_setting
from scheduler_ui.schedulers.yunikorn.config.parsing import Entries, Problem, read_entries
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, TreeQueue

T = TypeVar("T")

MAX_LISTED = 6


class Report:
    """The findings of one partition. Where a method takes a queue, None means the partition itself.

    `unreadable` holds the path and key of each setting that could not be parsed. Such a setting has its finding
    already, and looks absent to the checks, so their findings about it are dropped.
    """

    def __init__(self, tree: Tree, unreadable: set[tuple[str, str]]) -> None:
        self.tree = tree
        self.budget = tree.budget
        self.unreadable = unreadable
        self.partition = None if tree.name == DEFAULT_PARTITION else tree.name
        self.repeats_by_cause: dict[str, Repeats] = {}
        self._entries_by_element: dict[int, Entries] = {}

    def error(self, code: ErrorCode, queue: TreeQueue | None, setting: str, message: str, fix: Sequence[Edit] = (),
              at: Section | None = None) -> None:  # fmt: skip
        """Adds a reason for the scheduler to refuse the config. `at` is the list entry at fault."""
        self._add(Finding("error", message, setting=setting, fix=list(fix), code=code), queue, at)

    def warn(self, code: WarningCode, queue: TreeQueue | None, setting: str, message: str, fix: Sequence[Edit] = (),
             at: Section | None = None) -> None:  # fmt: skip
        """Adds a warning about a config that would load. `at` is the list entry at fault."""
        self._add(Finding("warning", message, setting=setting, fix=list(fix), code=code), queue, at)

    def make_fix(self, queue: TreeQueue | None, setting: str, value: str) -> list[Edit]:
        """Returns the edits that set one setting in this partition, for a finding to offer."""
        return [Edit("set", queue.path if queue else "", setting, value, self.partition)]

    def finish(self) -> list[Finding]:
        """Returns the findings, with those that several queues repeat folded into one."""
        return [repeats.fold() for repeats in self.repeats_by_cause.values()]

    def _add(self, finding: Finding, queue: TreeQueue | None, at: Section | None) -> None:
        """Gives a finding its queue and line, and records it."""
        finding.queue = queue.path if queue else ""
        finding.key = finding.setting
        if (finding.queue, finding.setting.partition(".")[0]) in self.unreadable:
            return
        if self.partition:
            finding.message = f"In partition {self.partition[:80]}: {finding.message}"
        cause = describe_cause(finding)
        if cause in self.repeats_by_cause:
            self.budget.message_bytes.spend_json_size([finding.queue, finding.fix])
            self.repeats_by_cause[cause].add(finding)
            return
        element = at.element if at else self._find_element(queue, finding.setting)
        finding.line = element.line if element else None
        self.budget.message_bytes.spend_json_size(finding)
        self.repeats_by_cause[cause] = Repeats(finding)

    def _find_element(self, queue: TreeQueue | None, setting: str) -> Element | None:
        """Returns the key of a setting or, if the file does not write it, the closest thing around it."""
        value = (queue and queue.config.element) or self.tree.config.element
        closest = value
        for name in split_setting(setting):
            if value is None or value.kind != "map":
                break
            if id(value) not in self._entries_by_element:  # Many findings may search the same large map.
                self._entries_by_element[id(value)] = read_entries(value, [])
            key, value = self._entries_by_element[id(value)].get(name, (None, None))
            closest = key or closest
        return closest


def list_first(items: Sequence[T], describe: Callable[[T], str], separator: str = ", ") -> str:
    """Describes the first few items for a message, and counts the rest without describing them."""
    more = f" and {len(items) - MAX_LISTED:,} more" if len(items) > MAX_LISTED else ""
    return separator.join(map(describe, items[:MAX_LISTED])) + more


def describe_problems(problems: Iterable[Problem], budget: Budget) -> list[Finding]:
    """Returns a finding for each mistake in the file's structure, and only one however many aliases repeat it."""
    findings: dict[tuple[int, str], Finding] = {}
    for problem in problems:
        path = _queue_path(problem)
        key = ".".join(problem.keys)
        message = f"{key or 'The entry'} of {path or _describe_partition(problem)} {problem.complaint}"
        setting = _setting_name(problem)
        finding = Finding(problem.level, message, path, key, setting, problem.element.line, code=problem.code)
        budget.message_bytes.spend_json_size(finding)
        findings.setdefault((problem.element.start, problem.complaint), finding)
    return list(findings.values())


def find_unreadable_settings(problems: Iterable[Problem]) -> set[tuple[str, str]]:
    """Returns the queue's path and the top key of each setting that a problem kept from being read."""
    unreadable = set()
    for problem in problems:
        if problem.keys and problem.level == "error" and not problem.intended_key:
            unreadable.add((_queue_path(problem), problem.keys[0]))
    if ("", "limits") in unreadable:
        unreadable.add((ROOT, "limits"))  # The partition's limits are checked as root's.
    return unreadable


def _queue_path(problem: Problem) -> str:
    """Returns the path of the queue that a problem is in, or "" if it is in none."""
    if not problem.queues or not problem.partition:
        return ""
    names = [name_in_path(queue.name) for queue in problem.queues]
    top_queues = problem.partition.queues or []
    has_root = is_lone_root([queue.name for queue in top_queues[:2]])
    return ".".join(names if has_root else [ROOT, *names])


def _describe_partition(problem: Problem) -> str:
    return f"partition {partition_name(problem.partition.name)[:80]}" if problem.partition else "the config"


def _setting_name(problem: Problem) -> str:
    """Returns the setting that a problem is in, as edits and form fields name it."""
    if problem.keys and problem.keys[0] in LISTS:
        return problem.keys[0]  # A list is edited as a whole.
    if problem.intended_key:
        return ".".join([*problem.keys[:-1], problem.intended_key])
    return ".".join(problem.keys)
