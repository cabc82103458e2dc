"""Merges two changes to one setting that a form shows in parts, such as an ACL's users and groups, or a list's rows."""

from typing import TypeVar

from scheduler_ui.schedulers.definitions import Definition
from scheduler_ui.schedulers.formats import Format, ListFormat

Part = TypeVar("Part")


def merge_parts(definition: Definition, base: str, mine: str, theirs: str) -> str | None:
    """Returns a value with both sides' changes. Returns None if they changed the same part, or the value's shape."""
    try:
        if isinstance(definition.format, Format):
            return _merge_inputs(definition.format, base, mine, theirs)
        return _merge_rows(definition.format, definition.setting, base, mine, theirs)
    except ValueError:
        return None


def _merge_inputs(value_format: Format[str], base: str, mine: str, theirs: str) -> str:
    sides = [value_format.read(value) for value in (base, mine, theirs)]
    for each in value_format.inputs(theirs):
        if each.choices and len({side.get(each.name) for side in sides}) > 1:
            raise ValueError("A choice, such as the unit, decides what the other inputs mean.")
    if value_format.write(sides[1], base) != mine:
        raise ValueError("The inputs cannot make exactly this change.")
    typed = {name: _merge_part(*(side.get(name, "") for side in sides)) for name in sides[1] | sides[2]}
    merged = value_format.write(typed, theirs)
    if value_format.read(merged) != typed:
        raise ValueError("Their value lacks an input that this change needs.")
    return merged


def _merge_rows(list_format: ListFormat, setting: str, base: str, mine: str, theirs: str) -> str:
    sides = [list_format.parse(setting, value) for value in (base, mine, theirs)]
    entries = [_merge_part(*versions) for versions in zip(*sides, strict=True)]
    written = list_format.write(setting, entries, {setting: theirs})
    if not written.get(setting):
        raise ValueError("The list would move to another setting.")
    return written[setting]


def _merge_part(base: Part, mine: Part, theirs: Part) -> Part:
    if mine in (base, theirs):
        return theirs
    if theirs == base:
        return mine
    raise ValueError("Both sides changed this part.")
