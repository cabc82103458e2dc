"""Lists the values in a wrapper, which is another tool's JSON or YAML file that may hold a scheduler's config.

Helm values, a ConfigMap and an Ambari blueprint are wrappers. Each scheduler picks out the values that are its own.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from scheduler_ui.schedulers.files.yaml_elements import CORE_TAG, Element, parse_documents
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
    """A parsed JSON or YAML file. `line_offset` counts the lines above it, if it is itself inside a wrapper."""

    def __init__(self, text: str, line_offset: int = 0) -> None:
        if text.lstrip().startswith(("{", "[")):
            text = SURROGATE_PAIR.sub(_decode_surrogate_pair, text)
        self.documents = list(parse_documents(text))
        self.line_offset = line_offset

    def values(self) -> Iterator[Value]:
        """Yields every value, maps and lists included, in the file's order."""
        pending = [("", document, TOP) for document in reversed(self.documents)]
        while pending:
            key, element, container = pending.pop()
            place = Place(key, element.line + self.line_offset, element.start)
            value = Value(key, element, place, container)
            yield value
            if element.children:
                pending += reversed(_list_children(value))


def choose_config(configs: list[WrappedConfig]) -> FoundConfig:
    """Returns the one whole config among those found, or else a fragment. Raises if there are two different ones."""
    whole = [config for config in configs if not config.is_fragment]
    first, *others = whole or configs
    for other in others:
        if other.config.text.strip() != first.config.text.strip():
            places = f"{first.place} and {other.place}"
            raise UnusableInput(f"This file holds two different configs, at {places}. Keep one of them.")
    return first.config


def _list_children(parent: Value) -> list[tuple[str, Element, Place]]:
    """Returns the key, element and container of each value in a map or a list."""
    element = parent.element
    if element.kind == "list":
        return [(parent.key, item, parent.place) for item in element.children]
    fields = {key.text.lower(): value for key, value in element.pairs()}
    if "name" in fields and "value" in fields:  # `{"name": "a", "value": "b"}` stands for `a: b`.
        return [(fields["name"].text.strip(), fields["value"], parent.container)]
    container = parent.container if parent.key == "<<" else parent.place  # Merged keys join the map around them.
    return [(key.text, value, container) for key, value in element.pairs()]


def _decode_surrogate_pair(match: re.Match[str]) -> str:
    if not match[1]:
        return match[0]  # An escaped backslash.
    character: str = json.loads(f'"{match[0]}"')
    return character
