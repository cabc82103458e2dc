"""YAML or JSON as a tree that keeps each scalar's literal text and each node's place, within limits."""

from collections.abc import Iterator
from typing import Any, Literal

import yaml
from msgspec import Struct, structs

from scheduler_ui.schedulers.findings import UnusableLine
from scheduler_ui.schedulers.model import MAX_DEPTH, UnusableInput

MAX_NESTING = 2 * MAX_DEPTH + 20  # A queue takes two levels: its map and the list of its children.
MAX_NODES = 3_000_000
MAX_ALIASED = 10_000_000  # Characters that aliases may repeat, counting each node as NODE_WEIGHT more.
NODE_WEIGHT = 10
NULLS = frozenset(("", "~", "null", "Null", "NULL"))
CORE_TAG = "tag:yaml.org,2002:"
HINTS = {
    "\t": "There is a tab nearby: indent with spaces",
    "\xa0": "There is a no-break space nearby: type a plain one",
    "// ": "Neither JSON nor YAML has // comments",
    "```": "Remove the Markdown fence",
    "{{": "If this is a Helm template, give the output of `helm template`",
}


class BadYaml(UnusableLine):
    def __init__(self, problem: str, line: int) -> None:
        super().__init__(f"The YAML cannot be read at line {line}: {problem}.", line)


class Node(Struct, gc=False):  # An alias cannot name an unfinished node, so there are no cycles.
    kind: Literal["scalar", "list", "map"]
    text: str
    children: list["Node"]  # A map's keys and values alternate.
    style: str  # A scalar's quote or block sign, "flow" for a collection in brackets, else "".
    tag: str | None
    anchor: str | None
    start: int
    end: int
    line: int  # From 1.
    is_alias: bool = False  # Then the place is that of the `*name`, and the content that of its anchor.

    @property
    def is_null(self) -> bool:
        if self.text not in NULLS or self.kind != "scalar":
            return False
        return not self.style if self.tag in (None, "!") else self.tag == CORE_TAG + "null"

    def pairs(self) -> Iterator[tuple["Node", "Node"]]:
        each = iter(self.children)
        return zip(each, each, strict=False)


def documents(text: str) -> Iterator[Node]:
    """Reads no further than it is asked to, so a later document's mistakes do not matter to the first."""
    if sum(map(text.count, ",:\n")) > MAX_NODES:  # About one for each element, and far quicker to count.
        raise UnusableInput(f"The text holds more than {MAX_NODES:,} commas, colons and line breaks.")
    try:
        parser = yaml.CBaseLoader(text)
        while (event := parser.get_event()) is not None:
            if isinstance(event, yaml.DocumentStartEvent):
                yield _Composer().compose(parser)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        nearby = "\n".join(text.split("\n", line + 1)[max(line - 1, 0) : line + 1])
        hints = [hint for sign, hint in HINTS.items() if sign in nearby or text.startswith(sign)]
        if error.context == "while scanning an alias":
            hints.append('If that * means everyone, put it in quotes: "*"')
        problem = " ".join(filter(None, (error.problem, error.context)))
        raise BadYaml(". ".join([problem, *hints]), line + 1) from None
    except yaml.reader.ReaderError as error:
        raise BadYaml(error.reason, text.encode()[: error.position].count(b"\n") + 1) from None
    except UnicodeError:
        raise UnusableInput("The text holds a character that is not valid Unicode.") from None


class _Composer:
    """Unlike `yaml.compose`, this keeps the places of aliases and cannot overflow the stack."""

    def __init__(self) -> None:
        self.anchors: dict[str, Node] = {}
        self.aliased = 0

    def compose(self, parser: Any) -> Node:
        siblings: list[Node] = []
        unfinished: list[tuple[Node, list[Node]]] = []
        no_children: list[Node] = []
        for _ in range(MAX_NODES):
            event = parser.get_event()
            kind, mark = type(event), event.start_mark
            if kind is yaml.ScalarEvent:
                node = Node("scalar", event.value, no_children, event.style, event.tag, event.anchor,
                            mark.index, event.end_mark.index, mark.line + 1)  # fmt: skip
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                node = Node("map" if kind is yaml.MappingStartEvent else "list", "", [],
                            "flow" if event.flow_style else "", event.tag, event.anchor,
                            mark.index, mark.index, mark.line + 1)  # fmt: skip
                unfinished.append((node, siblings))
                siblings = node.children
                _check_nesting(len(unfinished), node)
                continue
            elif kind is yaml.AliasEvent:
                siblings.append(self.alias(event, len(unfinished)))
                continue
            elif kind is yaml.DocumentEndEvent:
                return siblings[0]
            else:
                node, siblings = unfinished.pop()
                node.end = event.end_mark.index if node.style else node.children[-1].end
            siblings.append(node)
            if node.anchor:
                self.anchors[node.anchor] = node
        raise UnusableInput(f"The text holds more than {MAX_NODES:,} YAML elements.")

    def alias(self, event: Any, depth: int) -> Node:
        start, line = event.start_mark.index, event.start_mark.line + 1
        if event.anchor not in self.anchors:
            raise BadYaml(f"no anchor &{event.anchor} ends before this alias", line)
        alias = structs.replace(
            self.anchors[event.anchor], start=start, end=event.end_mark.index, line=line, is_alias=True
        )
        level = [alias]
        while level:
            self.aliased += sum(len(node.text) + NODE_WEIGHT for node in level)
            if self.aliased > MAX_ALIASED:
                raise BadYaml(f"its aliases repeat more than {MAX_ALIASED:,} characters", line)
            _check_nesting(depth := depth + 1, alias)
            level = [child for node in level for child in node.children]
        return alias


def _check_nesting(depth: int, node: Node) -> None:
    if depth > MAX_NESTING:
        raise BadYaml(f"it nests more than {MAX_NESTING} levels deep", node.line)
