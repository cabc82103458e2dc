"""The base of YuniKorn's two lists, the placement rules and the limits, and helpers that read their entries."""

from collections.abc import Mapping
from typing import Any

from scheduler_ui.schedulers.formats import Entry, ListFormat
from scheduler_ui.schedulers.yunikorn.config.keys import parse_value
from scheduler_ui.schedulers.yunikorn.config.plain_data import to_flow_yaml


class YamlList(ListFormat):
    """A list that is one setting."""

    def parse(self, setting: str, text: str) -> list[Entry]:
        entries = parse_value([setting], text) if text else []
        for entry in entries:
            if not expect(entry, dict):  # Such as a stray dash. Its row would look like the one that adds an entry.
                raise ValueError(entry)
            self.entry_format.describe(entry)  # It reads all of the entry, and so raises if any part is odd.
        return entries

    def write(self, setting: str, entries: list[Entry], written: Mapping[str, str]) -> dict[str, str]:
        return {setting: to_flow_yaml(entries) if entries else ""}


def expect(value: Any, expected_type: type) -> Any:
    """Returns a part of an entry, or an empty one for None. Raises ValueError if it has another type."""
    if value is None:
        return expected_type()
    if not isinstance(value, expected_type):
        raise ValueError(value)
    return value


def names_in(entry: Entry, key: str) -> list[str]:
    """Returns the `users` or the `groups` of a limit or a filter. Raises ValueError if one of them is no name."""
    names: list[str] = expect(entry.get(key), list)
    if not all(expect(name, str).strip() for name in names):
        raise ValueError(names)
    return names


def without_empty(entry: Entry) -> Entry:
    return {key: value for key, value in entry.items() if value}
