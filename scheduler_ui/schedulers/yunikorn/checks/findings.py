"""Gathers findings, each tied to its queue, setting and line."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from scheduler_ui.schedulers.files.yaml_elements import Element
from scheduler_ui.schedulers.model import Edit, Finding
from scheduler_ui.schedulers.yunikorn.config.configuration import (
    DEFAULT_PARTITION,
    ROOT,
    Section,
    is_root,
    partition_name,
    path_name,
)
from scheduler_ui.schedulers.yunikorn.config.keys import split_setting
from scheduler_ui.schedulers.yunikorn.config.parsing import Problem, entries
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, TreeQueue

MAX_SEARCHED = 200  # A search of a huge map for each of its keys would take quadratic time.


class Report:
    """The findings of one partition. Where a method takes a queue, None means the partition itself."""

    def __init__(self, tree: Tree, problems: Iterable[Problem]) -> None:
        self.tree = tree
        self.partition = None if tree.name == DEFAULT_PARTITION else tree.name
        self.findings: list[Finding] = []
        # A setting that could not be read looks absent to the checks, which must not complain of that too.
        self.unread = {
            (_path(problem), problem.keys[0])
            for problem in problems
            if problem.keys and problem.level == "error" and not problem.meant
        }
        if ("", "limits") in self.unread:
            self.unread.add((ROOT, "limits"))  # The partition's limits are checked as root's.
        self.first_of_topic: dict[str, Finding] = {}
        self.repeats: Counter[str] = Counter()

    def error(self, queue: TreeQueue | None, setting: str, message: str, fix: Sequence[Edit] = (),
              at: Section | None = None, topic: str = "") -> None:  # fmt: skip
        self.add("error", queue, setting, message, fix, at, topic)

    def warn(self, queue: TreeQueue | None, setting: str, message: str, fix: Sequence[Edit] = (),
             at: Section | None = None, topic: str = "") -> None:  # fmt: skip
        self.add("warning", queue, setting, message, fix, at, topic)

    def add(self, level: Literal["error", "warning"], queue: TreeQueue | None, setting: str, message: str,
            fix: Sequence[Edit], at: Section | None, topic: str) -> None:  # fmt: skip
        """`at` is the list entry at fault. Findings of one `topic` have one cause, so only the first is kept."""
        path = queue.path if queue else ""
        if (path, setting.partition(".")[0]) in self.unread:
            return
        if topic in self.first_of_topic:
            self.first_of_topic[topic].fix += fix
            self.repeats[topic] += 1
            return
        node = at.node if at else _locate((queue and queue.config.node) or self.tree.config.node, setting)
        where = f"In partition {self.partition[:80]}: " if self.partition else ""
        finding = Finding(level, where + message, path, setting, setting, node.line if node else None, list(fix))
        self.findings.append(finding)
        if topic:
            self.first_of_topic[topic] = finding

    def edit(self, queue: TreeQueue | None, setting: str, value: str) -> list[Edit]:
        return [Edit("set", queue.path if queue else "", setting, value, self.partition)]

    def finish(self) -> list[Finding]:
        for topic, count in self.repeats.items():
            self.first_of_topic[topic].message += f" The same goes for {count:,} more place{'s' * (count > 1)}."
        return self.findings


def describe(problems: Iterable[Problem]) -> list[Finding]:
    """One finding for each place in the text, however many aliases repeat it."""
    findings: dict[tuple[int, str], Finding] = {}
    for problem in problems:
        path, key = _path(problem), ".".join(problem.keys)
        partition = partition_name(problem.partition.name) if problem.partition else None
        owner = path or (f"partition {partition[:80]}" if partition else "the config")
        message = f"{key} of {owner} {problem.complaint}" if key else f"The entry of {owner} {problem.complaint}"
        in_list = problem.keys[:1] in (["limits"], ["placementrules"])
        setting = (
            problem.keys[0] if in_list else ".".join([*problem.keys[:-1], problem.meant]) if problem.meant else key
        )
        finding = Finding(problem.level, message, path, key, setting, problem.node.line)
        findings.setdefault((problem.node.start, problem.complaint), finding)
    return list(findings.values())


def _path(problem: Problem) -> str:
    if not problem.queues or not problem.partition:
        return ""
    names = [path_name(queue.name) for queue in problem.queues]
    has_root = is_root([queue.name for queue in (problem.partition.queues or [])[:2]])
    return ".".join(names if has_root else [ROOT, *names])


def _locate(node: Element | None, setting: str) -> Element | None:
    """The setting's key, or the closest thing around it that the file has."""
    found = node
    for name in split_setting(setting):
        if node is None or node.kind != "map" or len(node.children) > MAX_SEARCHED:
            break
        key, node = entries(node, []).get(name, (None, None))
        found = key or found
    return found
