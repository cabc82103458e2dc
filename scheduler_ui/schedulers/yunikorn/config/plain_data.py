"""Converts YAML elements to plain dicts, lists and strings, and writes such data as YAML."""

import re
from typing import Any

from scheduler_ui.schedulers.files.yaml_elements import NULLS, Element
from scheduler_ui.schedulers.yunikorn.config.parsing import kept_if_small, parse_first_document, read_entries

Data = dict[str, Any]  # Every scalar in it is its literal text, or None.

ONE_LINE_MAPS = ("guaranteed", "max", "resourceweights", "maxresources")
NEEDS_NO_QUOTES = re.compile(r"-?[A-Za-z0-9_.][A-Za-z0-9_./@+-]*(?: [A-Za-z0-9_./@+-]+)*")
NEEDS_ESCAPE = re.compile(r'[^ -~\xa1-\u2027\u2030-\ud7ff\ue000-\ufefe\U00010000-\U0010ffff]|["\\]')


@kept_if_small
def read_data(text: str) -> Any:
    """Returns a config as plain data, or None if it has no YAML document."""
    document = parse_first_document(text)
    return document and to_data(document)


def to_data(element: Element) -> Any:
    """Returns an element as plain data. Aliases and merges become copies, so that no two places share anything."""
    if element.kind == "scalar":
        return None if element.is_null else element.text
    if element.kind == "list":
        return [to_data(item) for item in element.children]
    return {name: to_data(value) for name, (_, value) in read_entries(element, []).items()}


def to_flow_yaml(value: Any) -> str:
    """Returns data as YAML on one line. `no` and `010` need no quotes, as the scheduler takes a scalar's text."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{to_flow_yaml(key)}: {to_flow_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(to_flow_yaml, value)) + "]"
    if value is None:
        return "null"
    if NEEDS_NO_QUOTES.fullmatch(value) and value not in NULLS:
        return str(value)
    return '"' + NEEDS_ESCAPE.sub(_escape, value) + '"'


def to_block_yaml(value: Data | list[Any]) -> list[str]:
    """Returns a map or a list as indented lines of YAML. A queue's children come after its settings."""
    lines = []
    if isinstance(value, list):
        for item in value:
            first, *rest = to_block_yaml(item) if item and isinstance(item, dict) else [to_flow_yaml(item)]
            lines.append(f"- {first}")
            lines += [f"  {line}" for line in rest]
        return lines
    for key in sorted(value, key=lambda key: key == "queues"):
        if is_written_as_block(key, value[key]):
            lines.append(f"{to_flow_yaml(key)}:")
            lines += [f"  {line}" for line in to_block_yaml(value[key])]
        else:
            lines.append(f"{to_flow_yaml(key)}: {to_flow_yaml(value[key])}")
    return lines


def is_written_as_block(key: str, value: Any) -> bool:
    """Checks whether we write a value on lines below its key. Quantities and lists of names stay on the key's line."""
    if isinstance(value, list):
        return any(isinstance(item, dict) for item in value)
    return isinstance(value, dict) and bool(value) and key not in ONE_LINE_MAPS


def _escape(match: re.Match[str]) -> str:
    character = match[0]
    return "\\" + character if character in '"\\' else f"\\u{ord(character):04x}"
