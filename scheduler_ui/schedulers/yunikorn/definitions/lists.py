"""Edits YuniKorn's two lists: the placement rules, and the limits on users and groups."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from scheduler_ui.schedulers.formats import (
    BadInput,
    Entry,
    Format,
    Input,
    ListFormat,
    Number,
    Typed,
    describe_people,
    parse_names,
    split_names,
)
from scheduler_ui.schedulers.yunikorn.config.keys import parse_value
from scheduler_ui.schedulers.yunikorn.config.plain_data import to_flow_yaml
from scheduler_ui.schedulers.yunikorn.config.syntax import (
    NAME_PATTERNS,
    QUEUE_NAME,
    QUEUE_NAME_ADVICE,
    compile_pattern,
    is_pattern,
)
from scheduler_ui.schedulers.yunikorn.definitions.quantities import QuantityMap

RULE_KINDS = {
    "fixed": "This queue",
    "provided": "The queue that the job asks for",
    "user": "A queue named after the user",
    "tag": "A queue named after a tag",
}
FILTERS = {"": "Anyone", "allow": "Only these", "deny": "All but these"}
CREATE = {"false": "Do not create it", "true": "Create it"}
TRUE_WORDS = ("true", "yes", "y", "on")
NAMES_OR_ALL = {kind: re.compile(rf"\*|{pattern.pattern}") for kind, pattern in NAME_PATTERNS.items()}
APPLICATIONS = Number(is_whole=True)


class YamlList(ListFormat):
    """A list that is one setting."""

    def parse(self, setting: str, text: str) -> list[Entry]:
        entries = parse_value([setting], text) if text else []
        for entry in entries:
            self.entry_format.read(_expect(entry, dict))
        return entries

    def write(self, setting: str, entries: list[Entry], written: Mapping[str, str]) -> dict[str, str]:
        return {setting: to_flow_yaml(entries) if entries else ""}


class RuleFormat(Format[Entry]):
    """One placement rule, with its filter and its parent rule. What lies above that parent is kept as it is."""

    def inputs(self, value: Entry) -> list[Input]:
        return [
            Input("filter", "For", FILTERS),
            Input("users", "Users", example="ana, bo", depends_on="filter", used_for=["allow", "deny"]),
            Input("groups", "Groups", example="etl, ml", depends_on="filter", used_for=["allow", "deny"]),
            Input("kind", "Place in", RULE_KINDS),
            Input("queue", "Queue", example="root.etl", depends_on="kind", used_for=["fixed"]),
            Input("tag", "Tag", example="namespace", depends_on="kind", used_for=["tag"]),
            Input("create", "If missing", CREATE),
            Input("parent_kind", "Under", {"": "root"} | RULE_KINDS),
            Input("parent_queue", "Parent queue", example="root.users", depends_on="parent_kind", used_for=["fixed"]),
            Input("parent_tag", "Parent's tag", example="team", depends_on="parent_kind", used_for=["tag"]),
            Input("parent_create", "If that is missing", CREATE, depends_on="parent_kind", used_for=list(RULE_KINDS)),
        ]

    def read(self, value: Entry) -> Typed:
        rule_filter = _expect(value.get("filter"), dict)
        users = _join_names(rule_filter.get("users"))
        groups = _join_names(rule_filter.get("groups"))
        filter_type = "deny" if rule_filter.get("type") == "deny" else "allow"
        typed = {"filter": filter_type if users or groups else "", "users": users, "groups": groups}
        typed |= _read_target(value or {"name": "fixed"}, prefix="")
        return typed | _read_target(_expect(value.get("parent"), dict), prefix="parent_")

    def write(self, typed: Typed, old: Entry) -> Entry:
        shown = self.read(old)
        rule = _write_target(typed, "", old)
        rule["parent"] = typed["parent_kind"] and _write_target(typed, "parent_", old.get("parent") or {})
        if any(typed[name] != shown[name] for name in ("filter", "users", "groups")):
            rule["filter"] = typed["filter"] and _write_filter(typed)
        return _without_empty(rule)

    def describe(self, value: Entry) -> str:
        return f"{_describe_filter(value) or 'anyone'} → {_describe_target(value)}"


class RuleList(YamlList):
    noun = "rule"
    entry_format = RuleFormat()
    is_ordered = True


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
        return self.quantities.read(value.get("maxresources") or {}) | {
            "users": _join_names(value.get("users")),
            "groups": _join_names(value.get("groups")),
            "maxapplications": _expect(value.get("maxapplications"), str),
            "limit": _expect(value.get("limit"), str),
        }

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
        return _without_empty(limit)

    def describe(self, value: Entry) -> str:
        allowed = []
        if count := value.get("maxapplications"):
            allowed.append("1 application" if count == "1" else f"{count} applications")
        if resources := value.get("maxresources"):
            allowed.append(self.quantities.describe(resources))
        people = _describe_people(self.read(value))
        note = f' ("{value["limit"]}")' if value.get("limit") else ""
        return f"{people}: at most {', '.join(allowed)}{note}"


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


def _expect(value: Any, expected_type: type) -> Any:
    """Returns a part of an entry, or an empty one for None. Raises ValueError if it has another type."""
    if value is None:
        return expected_type()
    if not isinstance(value, expected_type):
        raise ValueError(value)
    return value


def _join_names(names: Any) -> str:
    return ", ".join(_expect(name, str) for name in _expect(names, list))


def _without_empty(entry: Entry) -> Entry:
    return {key: value for key, value in entry.items() if value}


def _read_target(rule: Entry, prefix: str) -> Typed:
    """Returns the inputs that say which queue a rule, or a parent rule, gives."""
    kind = _expect(rule.get("name"), str).lower()
    if rule and kind not in RULE_KINDS:
        raise ValueError(kind)
    value = _expect(rule.get("value"), str)
    return {
        f"{prefix}kind": kind,
        f"{prefix}queue": value if kind == "fixed" else "",
        f"{prefix}tag": value if kind == "tag" else "",
        f"{prefix}create": "true" if _expect(rule.get("create"), str).lower() in TRUE_WORDS else "false",
    }


def _write_target(typed: Typed, prefix: str, old: Entry) -> Entry:
    kind = typed[f"{prefix}kind"]
    values = {"fixed": typed[f"{prefix}queue"], "tag": typed[f"{prefix}tag"]}
    if kind == "fixed" and not all(map(QUEUE_NAME.fullmatch, values[kind].split("."))):
        raise BadInput(f"Enter a queue's path. {QUEUE_NAME_ADVICE} for each name.", f"{prefix}queue")
    if kind == "tag" and not values[kind]:
        raise BadInput("Enter the tag's name, such as namespace.", f"{prefix}tag")
    create = "true" if typed[f"{prefix}create"] == "true" else ""
    return _without_empty(old | {"name": kind, "value": values.get(kind), "create": create})


def _write_filter(typed: Typed) -> Entry:
    rule_filter: Entry = {"type": typed["filter"]}
    for kind, name_pattern in NAME_PATTERNS.items():
        if not is_pattern([typed[kind]]):
            rule_filter[kind] = parse_names(typed, kind, name_pattern)
        elif compile_pattern(typed[kind]):
            rule_filter[kind] = [typed[kind]]
        else:
            raise BadInput("Enter names with commas between them, or one regular expression.", kind)
    if not (rule_filter["users"] or rule_filter["groups"]):
        raise BadInput("Name a user or a group, or choose Anyone.", "users")
    return _without_empty(rule_filter)


def _describe_people(typed: Typed) -> str:
    return describe_people(split_names(typed["users"]), split_names(typed["groups"]))


def _describe_filter(rule: Entry) -> str:
    typed = RuleFormat().read(rule)
    people = _describe_people(typed)
    return f"all but {people}" if typed["filter"] == "deny" else people


def _describe_target(rule: Entry) -> str:
    typed = RuleFormat().read(rule)
    if typed["tag"]:
        words = f"a queue named after the tag {typed['tag']}"
    else:
        words = typed["queue"] or RULE_KINDS[typed["kind"]].lower()
    if typed["create"] == "true":
        words += " (created if missing)"
    if parent := rule.get("parent"):
        words += f" under {_describe_target(parent)}"
        if people := _describe_filter(parent):
            words += f", for {people}"
    return words
