"""Edits the placement rules."""

from scheduler_ui.schedulers.formats import BadInput, Entry, Format, Input, Typed, describe_people, parse_names
from scheduler_ui.schedulers.yunikorn.config.go_yaml import parse_boolean
from scheduler_ui.schedulers.yunikorn.config.syntax import (
    NAME_PATTERNS,
    QUEUE_NAME,
    QUEUE_NAME_ADVICE,
    compile_pattern,
    is_pattern,
)
from scheduler_ui.schedulers.yunikorn.definitions.lists import YamlList, expect, names_in, without_empty

RULE_KINDS = {
    "fixed": "This queue",
    "provided": "The queue that the job asks for",
    "user": "A queue named after the user",
    "tag": "A queue named after a tag",
}
FILTERS = {"": "Anyone", "allow": "Only these", "deny": "All but these", "nobody": "Nobody"}
CREATE = {"false": "Do not create it", "true": "Create it"}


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
        typed = _read_filter(expect(value.get("filter"), dict))
        typed |= _read_target(value or {"name": "fixed"}, prefix="")
        return typed | _read_target(expect(value.get("parent"), dict), prefix="parent_")

    def write(self, typed: Typed, old: Entry) -> Entry:
        shown = self.read(old)
        rule = _write_target(typed, "", old)
        rule["parent"] = typed["parent_kind"] and _write_target(typed, "parent_", old.get("parent") or {})
        if any(typed[name] != shown[name] for name in ("filter", "users", "groups")):
            rule["filter"] = typed["filter"] and _write_filter(typed)
        return without_empty(rule)

    def describe(self, value: Entry) -> str:
        return f"{_describe_filter(value) or 'anyone'} → {_describe_target(value)}"


class RuleList(YamlList):
    noun = "rule"
    entry_format = RuleFormat()
    is_ordered = True


def _read_target(rule: Entry, prefix: str) -> Typed:
    """Returns the inputs that say which queue a rule, or a parent rule, gives."""
    kind = expect(rule.get("name"), str).lower()
    if rule and kind not in RULE_KINDS:
        raise ValueError(kind)
    value = expect(rule.get("value"), str)
    return {
        f"{prefix}kind": kind,
        f"{prefix}queue": value if kind == "fixed" else "",
        f"{prefix}tag": value if kind == "tag" else "",
        f"{prefix}create": "true" if parse_boolean(expect(rule.get("create"), str)) else "false",
    }


def _write_target(typed: Typed, prefix: str, old: Entry) -> Entry:
    kind = typed[f"{prefix}kind"]
    values = {"fixed": typed[f"{prefix}queue"], "tag": typed[f"{prefix}tag"]}
    if kind == "fixed" and not all(map(QUEUE_NAME.fullmatch, values[kind].split("."))):
        raise BadInput(f"Enter a queue's path. {QUEUE_NAME_ADVICE} for each name.", f"{prefix}queue")
    if kind == "tag" and not values[kind]:
        raise BadInput("Enter the tag's name, such as namespace.", f"{prefix}tag")
    create = "true" if typed[f"{prefix}create"] == "true" else ""
    return without_empty(old | {"name": kind, "value": values.get(kind), "create": create})


def _read_filter(rule_filter: Entry) -> Typed:
    """Returns the inputs that say whom a rule is for. A filter with no names matches everyone, and so denies all."""
    names = {kind: ", ".join(names_in(rule_filter, kind)) for kind in NAME_PATTERNS}
    denies = rule_filter.get("type") == "deny"
    if any(names.values()):
        return names | {"filter": "deny" if denies else "allow"}
    return names | {"filter": "nobody" if denies else ""}


def _write_filter(typed: Typed) -> Entry:
    if typed["filter"] == "nobody":
        return {"type": "deny"}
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
    return without_empty(rule_filter)


def _describe_filter(rule: Entry) -> str:
    rule_filter = expect(rule.get("filter"), dict)
    choice = _read_filter(rule_filter)["filter"]
    people = describe_people(names_in(rule_filter, "users"), names_in(rule_filter, "groups"))
    return {"": "", "allow": people, "deny": f"all but {people}", "nobody": "nobody"}[choice]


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
