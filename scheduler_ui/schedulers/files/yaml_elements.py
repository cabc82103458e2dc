"""Parses YAML or JSON into a tree of elements that keep their literal text and their place in the file."""

from collections.abc import Iterator
from typing import Any, Literal

import yaml
from msgspec import Struct, structs

from scheduler_ui.schedulers.findings import UnusableLine
from scheduler_ui.schedulers.model import MAX_DEPTH, UnusableInput

MAX_NESTING = 2 * MAX_DEPTH + 20  # A queue takes two levels: its map and the list of its children.
MAX_ELEMENTS = 1_000_000  # A map or a list counts twice.
MAX_SEPARATORS = 3_000_000
MAX_ALIASED_CHARACTERS = 10_000_000
CHARACTERS_PER_ELEMENT = 10  # What each element that an alias repeats counts for, on top of its text.
NULLS = frozenset(("", "~", "null", "Null", "NULL"))
CORE_TAG = "tag:yaml.org,2002:"
HINTS = {
    "\t": "There is a tab nearby: indent with spaces",
    "\xa0": "There is a no-break space nearby: type a plain one",
    "// ": "Neither JSON nor YAML has // comments",
    "```": "Remove the Markdown fence",
}


class BadYaml(UnusableLine):
    """A YAML syntax error. `problem` must not quote a wrapper's text, which may hold a password."""

    def __init__(self, problem: str, line: int) -> None:
        super().__init__(f"The YAML cannot be read at line {line}: {problem}.", line)


class Element(Struct, gc=False):  # An alias cannot name an element that contains it, so there are no cycles.
    """A scalar, a list or a map."""

    kind: Literal["scalar", "list", "map"]
    text: str
    children: list["Element"]  # In a map, keys and values alternate.
    style: str  # A scalar's quote or block sign, "flow" for a collection in brackets, or "".
    tag: str | None
    anchor: str | None
    start: int
    end: int
    line: int  # Counts from 1.
    is_alias: bool = False  # An alias has the place of its `*name`, and the content of its anchor.

    @property
    def is_null(self) -> bool:
        if self.text not in NULLS or self.kind != "scalar":
            return False
        if self.tag in (None, "!"):
            return not self.style
        return self.tag == CORE_TAG + "null"

    def pairs(self) -> Iterator[tuple["Element", "Element"]]:
        """Yields each key of a map with its value."""
        children = iter(self.children)
        return zip(children, children)  # noqa: B905 (A keyword makes this call twice as slow.)


class ParsingBudget:
    """Counts the parser's work against the limits. A file and the YAML texts inside it share one budget."""

    def __init__(self) -> None:
        self.remaining_events = iter(range(MAX_ELEMENTS))
        self.aliased_characters = 0


def parse_documents(text: str, budget: ParsingBudget | None = None) -> Iterator[Element]:
    """Yields the top element of each YAML document. A document is parsed only when it is asked for."""
    if sum(map(text.count, ",:\n")) > MAX_SEPARATORS:  # This refuses most oversized texts without parsing them.
        raise UnusableInput(f"The text holds more than {MAX_SEPARATORS:,} commas, colons and line breaks.")
    try:
        parser = yaml.CBaseLoader(text)
        builder = _TreeBuilder(parser, budget or ParsingBudget())
        for event in iter(parser.get_event, None):
            if isinstance(event, yaml.DocumentStartEvent):
                yield builder.build_document()
    except yaml.MarkedYAMLError as error:
        raise _explain_syntax_error(error, text) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise BadYaml(error.reason, line) from None
    except UnicodeError:
        raise UnusableInput("The text holds a character that is not valid Unicode.") from None


def _explain_syntax_error(error: yaml.MarkedYAMLError, text: str) -> BadYaml:
    """Returns the parser's error with hints about its likely cause."""
    index = error.problem_mark.line if error.problem_mark else 0
    lines = text.split("\n", index + 1)
    nearby = "\n".join(lines[max(index - 1, 0) : index + 1])
    hints = [hint for sign, hint in HINTS.items() if sign in nearby or text.startswith(sign)]
    if error.context == "while scanning an alias":
        hints.append('If that * means everyone, put it in quotes: "*"')
    problem = " ".join(filter(None, (error.problem, error.context)))
    return BadYaml(". ".join([problem, *hints]), index + 1)


class _TreeBuilder:
    """Builds elements from a parser's events. Unlike `yaml.compose`, it keeps aliases' places and does not recurse."""

    def __init__(self, parser: Any, budget: ParsingBudget) -> None:
        self.parser = parser
        self.anchors: dict[str, Element] = {}
        self.budget = budget

    def build_document(self) -> Element:
        self.anchors = {}
        siblings: list[Element] = []
        unfinished: list[tuple[Element, list[Element]]] = []  # Each open map or list, with its own siblings.
        no_children: list[Element] = []
        for _ in self.budget.remaining_events:
            event = self.parser.get_event()
            kind = type(event)
            mark = event.start_mark
            if kind is yaml.ScalarEvent:
                element = Element("scalar", event.value, no_children, event.style, event.tag, event.anchor,
                                  mark.index, event.end_mark.index, mark.line + 1)  # fmt: skip
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                element = Element("map" if kind is yaml.MappingStartEvent else "list", "", [],
                                  "flow" if event.flow_style else "", event.tag, event.anchor,
                                  mark.index, mark.index, mark.line + 1)  # fmt: skip
                unfinished.append((element, siblings))
                siblings = element.children
                _check_nesting(len(unfinished), element)
                continue
            elif kind is yaml.AliasEvent:
                siblings.append(self._resolve_alias(event, len(unfinished)))
                continue
            elif kind is yaml.DocumentEndEvent:
                return siblings[0]
            else:  # The end of a map or a list.
                element, siblings = unfinished.pop()
                element.end = event.end_mark.index if element.style else element.children[-1].end
            siblings.append(element)
            if element.anchor:
                self.anchors[element.anchor] = element
        raise UnusableInput(f"The text holds more than {MAX_ELEMENTS:,} YAML elements.")

    def _resolve_alias(self, event: Any, depth: int) -> Element:
        """Returns the element that an alias names, and counts what it repeats against the limits."""
        line = event.start_mark.line + 1
        if event.anchor not in self.anchors:
            raise BadYaml("this alias names no anchor that ends before it. If the * is text, add quotes", line)
        anchored = self.anchors[event.anchor]
        alias = structs.replace(
            anchored, start=event.start_mark.index, end=event.end_mark.index, line=line, is_alias=True
        )
        level = [alias]
        while level:
            self.budget.aliased_characters += sum(len(element.text) + CHARACTERS_PER_ELEMENT for element in level)
            if self.budget.aliased_characters > MAX_ALIASED_CHARACTERS:
                raise BadYaml(f"its aliases repeat more than {MAX_ALIASED_CHARACTERS:,} characters", line)
            depth += 1
            _check_nesting(depth, alias)
            level = [child for element in level for child in element.children]
        return alias


def _check_nesting(depth: int, element: Element) -> None:
    if depth > MAX_NESTING:
        raise BadYaml(f"it nests more than {MAX_NESTING} levels deep", element.line)
