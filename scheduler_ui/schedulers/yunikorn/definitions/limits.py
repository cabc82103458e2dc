"""Edits the limits on users and groups."""

import re
from collections.abc import Mapping, Sequence

from scheduler_ui.schedulers.formats import BadInput, Entry, Format, Input, Number, Typed, describe_people, parse_names
from scheduler_ui.schedulers.yunikorn.config.syntax import NAME_PATTERNS
from scheduler_ui.schedulers.yunikorn.definitions.lists import YamlList, expect, names_in, without_empty
from scheduler_ui.schedulers.yunikorn.definitions.quantities import QuantityMap

NAMES_OR_ALL = {kind: re.compile(rf"\*|{pattern.pattern}") for kind, pattern in NAME_PATTERNS.items()}
APPLICATIONS = Number(is_whole=True)


class LimitFormat(Format[Entry]):
    """One limit on some users or groups."""

    def __init__(self, resources: Sequence[str]) -> None:
        self.quantities = QuantityMap(resources)

    def inputs(self, value: Entry) -> list[Input]:
        return [
            Input("users", "Users"),
            Input("groups", "Groups"),
            Input("maxapplications", "Applications", is_number=True),
            *self.quantities.inputs(value.get("maxresources") or {}),
            Input("limit", "Note"),
        ]

    def read(self, value: Entry) -> Typed:
        amounts = self.quantities.read(expect(value.get("maxresources"), dict))
        others = {
            "users": ", ".join(names_in(value, "users")),
            "groups": ", ".join(names_in(value, "groups")),
            "maxapplications": expect(value.get("maxapplications"), str),
            "limit": expect(value.get("limit"), str),
        }
        if amounts.keys() & others.keys():
            raise ValueError("A resource has the name of another input.")
        return amounts | others

    def write(self, typed: Typed, old: Entry) -> Entry:
        limit = old | {
            "limit": typed["limit"],
            "users": parse_names(typed, "users", NAMES_OR_ALL["users"]),
            "groups": parse_names(typed, "groups", NAMES_OR_ALL["groups"]),
            "maxapplications": APPLICATIONS.clean(typed["maxapplications"], "maxapplications"),
            "maxresources": self.quantities.write(typed, old.get("maxresources") or {}),
        }
        if not (limit["users"] or limit["groups"]):
            raise BadInput("Name a user or a group. * stands for each one.", "users")
        if not (limit["maxapplications"] or limit["maxresources"]):
            raise BadInput("Limit their applications or a resource.", "maxapplications")
        return without_empty(limit)

    def describe(self, value: Entry) -> str:
        typed = self.read(value)
        allowed = []
        if count := typed["maxapplications"]:
            allowed.append("1 application" if count == "1" else f"{count} applications")
        if resources := value.get("maxresources"):
            allowed.append(self.quantities.describe(resources))
        people = describe_people(names_in(value, "users"), names_in(value, "groups")) or "nobody"
        limits = f"at most {', '.join(allowed)}" if allowed else "no limit"
        note = f' ("{typed["limit"]}")' if typed["limit"] else ""
        return f"{people}: {limits}{note}"


class LimitList(YamlList):
    noun = "limit"

    def __init__(self, resources: Sequence[str] = ()) -> None:
        self.resources = resources
        self.entry_format = LimitFormat(resources)

    def entry_format_for(self, entries: list[Entry]) -> Format[Entry]:
        limited = [resource for limit in entries for resource in limit.get("maxresources") or {}]
        return LimitFormat([*self.resources, *limited])

    def write(self, setting: str, entries: list[Entry], written: Mapping[str, str]) -> dict[str, str]:
        """Puts the limits for `*` last, as the scheduler demands."""
        wildcards_last = sorted(entries, key=lambda limit: ["*"] in (limit.get("users"), limit.get("groups")))
        return super().write(setting, wildcards_last, written)
