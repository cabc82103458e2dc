"""Mapping rules, in both formats: reading them, and the checks on their targets at load."""

import json
import re
from typing import Any, NamedTuple

from scheduler_ui.schedulers.yarn.config.configuration import quoted
from scheduler_ui.schedulers.yarn.config.java import items, split, trim
from scheduler_ui.schedulers.yarn.config.keys import APP_NAME_MAPPINGS
from scheduler_ui.schedulers.yarn.engine.auto_creation import Rejected
from scheduler_ui.schedulers.yarn.engine.tree import Tree

VARIABLES = ("%secondary_group", "%primary_group", "%application", "%specified", "%default", "%user")  # Longest first.
BELOW_PARENT = {
    "user": "%user",
    "primaryGroup": "%primary_group",
    "secondaryGroup": "%secondary_group",
    "primaryGroupUser": "%primary_group.%user",
    "secondaryGroupUser": "%secondary_group.%user",
    "applicationName": "%application",
}
FIXED_TARGETS = {"specified": "%specified", "defaultQueue": "%default", "reject": ""}
TARGET_FIELDS = {"custom": "customPlacement", "setDefaultQueue": "value"}
CHOICES = {
    "type": ["user", "group", "application"],
    "policy": [*BELOW_PARENT, *FIXED_TARGETS, *TARGET_FIELDS],
    "fallbackResult": ["skip", "reject", "placeDefault"],
}
FIELDS = (*CHOICES, *TARGET_FIELDS.values(), "matches", "parentQueue", "create")


class Mapping(NamedTuple):
    name: str  # For people.
    subject: str  # `anyone`, `user`, `group` or `application`.
    matches: str
    target: str
    policy: str = "custom"
    create: bool = True
    fallback: str = "placeDefault"


def read_mappings(tree: Tree) -> list[Mapping]:
    config, written = tree.config, tree.config.sections[""]
    if config.globals["mapping-rule-format"] == "legacy":
        sources = [(name, items(written.get(name, ""))) for name in ("queue-mappings", APP_NAME_MAPPINGS)]
    elif text := written.get("mapping-rule-json"):
        sources = [("mapping-rule-json", config.parsed("", "mapping-rule-json", text, json_rules) or [])]
    else:
        sources = []
        if "mapping-rule-json-file" in written:
            message = "The file in mapping-rule-json-file is never opened here, so its rules are left out."
            config.warn(f"{message} Put them in mapping-rule-json to have them checked.", "", "mapping-rule-json-file")
    mappings = []
    for setting, rules in sources:
        for number, rule in enumerate(rules, 1):
            name = f"rule {number} of {setting}" if setting == "mapping-rule-json" else f"the mapping {quoted(rule)}"
            try:
                mapping = READERS[setting](name, rule)
                if mapping.policy not in ("reject", "setDefaultQueue"):
                    check_target(tree, mapping.target)
                mappings.append(mapping)
            except Rejected as problem:
                config.refuse(f"The scheduler cannot use {name}. {problem}", "", setting)
    return mappings


def user_mapping(name: str, text: str) -> Mapping:
    parts = items(text, ":")
    if len(parts) != 3 or parts[0] not in ("u", "g"):
        raise Rejected("Write u:user:queue or g:group:queue.")
    subject = "group" if parts[0] == "g" else "anyone" if parts[1] == "%user" else "user"
    return Mapping(name, subject, parts[1], parts[2])


def application_mapping(name: str, text: str) -> Mapping:
    parts = items(text, ":")
    if len(parts) != 2:
        raise Rejected("Write application:queue.")
    return Mapping(name, "application", parts[0], parts[1])


def json_rules(text: str) -> list[Any]:
    try:
        document, _ = json.JSONDecoder().raw_decode(trim(text))  # The scheduler ignores whatever follows.
    except (ValueError, RecursionError) as error:
        raise ValueError(f"Correct the JSON: {error}") from None
    rules = document.get("rules", []) if isinstance(document, dict) else None
    if not isinstance(rules, list):
        raise ValueError('Write {"rules": [...]}')
    return rules


def json_mapping(name: str, rule: Any) -> Mapping:
    if not isinstance(rule, dict):
        raise Rejected("Write each rule as a JSON object.")
    given = {field: rule[field] for field in FIELDS if rule.get(field) is not None}
    if nested := [field for field, value in given.items() if isinstance(value, list | dict)]:
        raise Rejected(f"Its {nested[0]} must be a plain value.")
    fields = {"fallbackResult": "skip", "create": ""} | {
        field: value if isinstance(value, str) else json.dumps(value) for field, value in given.items()
    }
    for field, choices in CHOICES.items():
        if fields.get(field) not in choices:
            raise Rejected(f"Its {field} must be one of {', '.join(choices)}.")
    subject, policy, matches = fields["type"], fields["policy"], fields.get("matches")
    if not matches or (subject, matches) == ("group", "*"):
        raise Rejected("Its matches must give a name. Only for users does * match all.")
    if not re.fullmatch(r"true|false|-?\d*", fields["create"].lower()):
        raise Rejected("Its create must be true or false.")
    create = fields["create"].lower() not in ("false", "0") and policy != "defaultQueue"
    subject = "anyone" if (subject, matches) == ("user", "*") else subject
    return Mapping(name, subject, matches, json_target(policy, fields), policy, create, fields["fallbackResult"])


def json_target(policy: str, fields: dict[str, str]) -> str:
    if policy in BELOW_PARENT:
        return f"{fields['parentQueue']}.{BELOW_PARENT[policy]}" if "parentQueue" in fields else BELOW_PARENT[policy]
    if policy in FIXED_TARGETS:
        return FIXED_TARGETS[policy]
    if TARGET_FIELDS[policy] not in fields:
        raise Rejected(f"Its policy {policy} needs a {TARGET_FIELDS[policy]}.")
    return fields[TARGET_FIELDS[policy]]


READERS = {"queue-mappings": user_mapping, APP_NAME_MAPPINGS: application_mapping, "mapping-rule-json": json_mapping}


def check_target(tree: Tree, target: str) -> None:
    """Of a target with variables, only what stands before the first one is checked."""
    names = split(target, ".")
    fixed = names[: next((index for index, name in enumerate(names) if name in VARIABLES), len(names))]
    if "" in fixed:
        raise Rejected(f"Its target {quoted(target)} has an empty name in it.")
    if fixed == names:
        usable_target(tree, ".".join(names), create=True)
    elif fixed:
        path = full_path(tree, fixed)
        queue, above = tree.nodes.get(path), tree.nodes.get(path.rpartition(".")[0])
        if queue and queue.kind == "leaf":
            raise Rejected(f"{path} is a leaf, so nothing can go below it. Name a parent.")
        if not queue and not (above and above.kind in ("managed", "flexible")):
            raise Rejected(f"There is no queue {path}, and no parent that may create it.")


def full_path(tree: Tree, names: list[str]) -> str:
    if first := tree.find(names[0]):
        return ".".join([first.path, *names[1:]])
    if tree.is_ambiguous(names[0]):
        raise Rejected(f"Several queues are named {names[0]}. Give the full path.")
    raise Rejected(f"There is no queue {names[0]}.")


def usable_target(tree: Tree, target: str, create: bool) -> str:
    """The full path of a leaf that exists or may be created."""
    names = [trim(name) for name in target.split(".")]
    if "" in names:
        raise Rejected(f"The target {quoted(target)} has an empty name in it.")
    path = full_path(tree, names)
    if queue := tree.nodes.get(path):
        if queue.kind != "leaf":
            raise Rejected(f"{path} is a parent. Name a leaf.")
        return path
    above = path.rpartition(".")[0]
    parent, grandparent = tree.nodes.get(above), tree.nodes.get(above.rpartition(".")[0])
    possible = parent.kind in ("managed", "flexible") if parent else grandparent and grandparent.kind == "flexible"
    if not possible:
        raise Rejected(f"There is no queue {path}, and no parent that may create it.")
    if not create:
        raise Rejected(f"There is no queue {path}, and the rule may not create it.")
    return path
