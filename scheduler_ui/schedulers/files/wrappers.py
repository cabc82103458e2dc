"""Lists the values in a wrapper, which is another tool's JSON or YAML file that may hold a scheduler's config.

Helm values, a ConfigMap and an Ambari blueprint are wrappers. Each scheduler picks out the values that are its own.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from scheduler_ui.schedulers.files.yaml_elements import CORE_TAG, Element, ParsingBudget, parse_documents
from scheduler_ui.schedulers.model import FoundConfig, UnusableInput

# JSON escapes an emoji as a surrogate pair. That is the only part of JSON that a YAML parser refuses.
SURROGATE_PAIR = re.compile(r"\\\\|(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})")


class Place(NamedTuple):
    """Where in a wrapper something is written."""

    key: str
    line: int
    position: int  # Tells apart two places on one line.

    def __str__(self) -> str:
        return f"{self.key[:200] or 'the top'} (line {self.line})"


TOP = Place("", 1, 0)
Child = tuple[str, Element, Place]  # A value's key, its element and the place of its container.


class Value(NamedTuple):
    """One value in a wrapper. A list's items have the key of the list."""

    key: str
    element: Element
    place: Place
    container: Place  # The place of the map or list that holds it.

    @property
    def text(self) -> str:
        return "" if self.element.is_null else self.element.text

    @property
    def line_offset(self) -> int | None:
        """The number of the file's lines above the value's text. Only a `|` block has one: it keeps its lines."""
        if self.element.style == "|" and not self.element.is_alias:
            return self.place.line
        return None

    @property
    def is_computed(self) -> bool:
        """Whether the value is more than plain text, as CloudFormation's `!Ref Name` and `{"Ref": "Name"}` are."""
        tag = self.element.tag or CORE_TAG
        return bool(self.element.children) or not tag.startswith(CORE_TAG)


class WrappedConfig(NamedTuple):
    """A config that a scheduler found in a wrapper."""

    place: Place
    config: FoundConfig
    is_fragment: bool = False


class Wrapper:
    """A parsed JSON or YAML file."""

    def __init__(self, text: str, line_offset: int = 0, budget: ParsingBudget | None = None) -> None:
        if text.lstrip().startswith(("{", "[")):
            text = SURROGATE_PAIR.sub(_decode_surrogate_pair, text)
        self.text = text
        self.line_offset = line_offset
        self.budget = budget or ParsingBudget()
        self.documents = list(parse_documents(text, self.budget))

    def parse_inner(self, value: Value) -> "Wrapper":
        """Parses a `|` block of this wrapper as a wrapper of its own."""
        return Wrapper(value.text, value.place.line, self.budget)

    def place_of(self, key: str, element: Element) -> Place:
        return Place(key, element.line + self.line_offset, element.start)

    def values(self) -> Iterator[Value]:
        """Yields every value, maps and lists included, in the file's order."""
        # One iterator for each level that is open, so that a deep value does not pass through a generator per level.
        levels: list[Iterator[Child]] = [(("", document, TOP) for document in self.documents)]
        while levels:
            child = next(levels[-1], None)
            if child is None:
                levels.pop()
                continue
            key, element, container = child
            value = Value(key, element, self.place_of(key, element), container)
            yield value
            if element.children:
                levels.append(_iterate_children(value))


def choose_config(configs: list[WrappedConfig]) -> FoundConfig:
    """Returns the one whole config among those found, or else a fragment. Raises if there are two different ones."""
    whole = [config for config in configs if not config.is_fragment]
    first, *others = whole or configs
    first_text = first.config.text.strip()
    for other in others:
        if other.config.text.strip() != first_text:
            places = f"{first.place} and {other.place}"
            raise UnusableInput(f"This file holds two different configs, at {places}. Keep one of them.")
    return first.config


def _iterate_children(parent: Value) -> Iterator[Child]:
    """Yields each value in a map or a list."""
    element = parent.element
    if element.kind == "list":
        for item in element.children:
            yield parent.key, item, parent.place
        return
    fields = {key.text.lower(): value for key, value in element.pairs()}
    if "name" in fields and "value" in fields:  # `{"name": "a", "value": "b"}` stands for `a: b`.
        yield fields["name"].text.strip(), fields["value"], parent.container
        return
    container = parent.container if parent.key == "<<" else parent.place  # Merged keys join the map around them.
    for key, value in element.pairs():
        yield key.text, value, container


def _decode_surrogate_pair(match: re.Match[str]) -> str:
    if not match[1]:
        return match[0]  # An escaped backslash.
    character: str = json.loads(f'"{match[0]}"')
    return character
