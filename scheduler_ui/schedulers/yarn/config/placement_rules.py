"""Reads mapping rules, in the legacy format and in JSON, and checks the queues that they name."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from scheduler_ui.schedulers.size_limits import MAX_LENGTH, check_limit
from scheduler_ui.schedulers.yarn.config.configuration import Config, quote
from scheduler_ui.schedulers.yarn.config.java import split, split_list, split_trimmed, trim
from scheduler_ui.schedulers.yarn.config.keys import APP_NAME_MAPPINGS, MANAGED, parent_path
from scheduler_ui.schedulers.yarn.engine.auto_creation import Rejected
from scheduler_ui.schedulers.yarn.engine.tree import Tree

MAX_MAPPING_RULES = 50_000

VARIABLES = ("%secondary_group", "%primary_group", "%application", "%specified", "%default", "%user")  # Longest first.
GROUP_VARIABLES = ("%primary_group", "%secondary_group")
# The setting that holds the mappings of each name in yarn.scheduler.queue-placement-rules.
MAPPING_SETTINGS = {"user-group": "queue-mappings", "app-name": APP_NAME_MAPPINGS}
# A JSON rule's target depends on its policy. It is below the rule's parentQueue, or fixed, or given in a field.
TARGETS_BELOW_PARENT = {
    "user": "%user",
    "primaryGroup": "%primary_group",
    "secondaryGroup": "%secondary_group",
    "primaryGroupUser": "%primary_group.%user",
    "secondaryGroupUser": "%secondary_group.%user",
    "applicationName": "%application",
}
FIXED_TARGETS = {"specified": "%specified", "defaultQueue": "%default", "reject": ""}
TARGET_FIELDS = {"custom": "customPlacement", "setDefaultQueue": "value"}
FIELD_CHOICES = {
    "type": ["user", "group", "application"],
    "policy": [*TARGETS_BELOW_PARENT, *FIXED_TARGETS, *TARGET_FIELDS],
    "fallbackResult": ["skip", "reject", "placeDefault"],
}
JSON_FIELDS = (*FIELD_CHOICES, *TARGET_FIELDS.values(), "matches", "parentQueue", "create")


class MappingRule(NamedTuple):
    """A rule that sends matching applications to a queue. The fields follow Hadoop's JSON format."""

    description: str  # How messages refer to it.
    type: str  # What `matches` is compared with: `user`, `group` or `application`. `anyone` always matches.
    matches: str
    target: str  # A queue's path, which may hold variables.
    policy: str = "custom"
    create: bool = True
    fallback: str = "placeDefault"


def read_mapping_rules(tree: Tree) -> list[MappingRule]:
    """Returns the config's mapping rules in order, and records an error for each one that the scheduler refuses."""
    rules = []
    for setting, entries in find_rule_entries(tree.config).items():
        check_limit(len(entries), MAX_MAPPING_RULES, f"rules in {setting}")
        for number, entry in enumerate(entries, 1):
            is_json = setting == "mapping-rule-json"
            description = f"rule {number} of {setting}" if is_json else f"the mapping {quote(entry)}"
            try:
                rule = RULE_PARSERS[setting](description, entry)
                check_limit(len(rule.matches) + len(rule.target), MAX_LENGTH, "characters in a mapping rule")
                if not tree.release.has_mapping_rules:
                    check_queue_mapping(tree, rule)
                elif rule.policy not in ("reject", "setDefaultQueue"):
                    check_target(tree, rule.target)
                rules.append(rule)
            except Rejected as problem:
                tree.config.refuse(
                    f"The scheduler cannot use {description}. {problem}", "", setting, code="invalid-placement-rule"
                )
    return rules


def find_rule_entries(config: Config) -> dict[str, list[Any]]:
    """Returns the unparsed rules of the format in use, by the setting that holds them."""
    texts = config.sections[""]
    if not config.release.has_mapping_rules:
        names = split_trimmed(texts.get("yarn.scheduler.queue-placement-rules", ""), ",") or ["user-group"]
        settings = [MAPPING_SETTINGS[name] for name in names if name in MAPPING_SETTINGS]
        return {setting: split_list(texts.get(setting, "")) for setting in settings}
    if config.globals["mapping-rule-format"] == "legacy":
        return {setting: split_list(texts.get(setting, "")) for setting in MAPPING_SETTINGS.values()}
    if text := texts.get("mapping-rule-json"):
        return {"mapping-rule-json": config.parse_or_refuse("", "mapping-rule-json", text, decode_json_rules) or []}
    if "mapping-rule-json-file" in texts:
        message = "The file in mapping-rule-json-file is never opened here, so its rules are left out."
        config.warn(
            f"{message} Put them in mapping-rule-json to have them checked.",
            "",
            "mapping-rule-json-file",
            code="not-checked",
        )
    return {}


def parse_user_rule(description: str, text: str) -> MappingRule:
    """Parses a legacy rule of the form `u:user:queue` or `g:group:queue`."""
    pieces = split_trimmed(text, ":")
    if len(pieces) != 3 or pieces[0] not in ("u", "g"):
        raise Rejected("Write u:user:queue or g:group:queue.")
    letter, matches, target = pieces
    if letter == "g":
        return MappingRule(description, "group", matches, target)
    return MappingRule(description, "anyone" if matches == "%user" else "user", matches, target)


def parse_application_rule(description: str, text: str) -> MappingRule:
    """Parses a legacy rule of the form `application:queue`."""
    pieces = split_trimmed(text, ":")
    if len(pieces) != 2:
        raise Rejected("Write application:queue.")
    matches, target = pieces
    return MappingRule(description, "application", matches, target)


def decode_json_rules(text: str) -> list[Any]:
    """Returns the list of rules in the value of `mapping-rule-json`."""
    try:
        document, _ = json.JSONDecoder().raw_decode(trim(text))  # The scheduler ignores any text after the JSON.
    except (ValueError, RecursionError) as error:
        raise ValueError(f"Correct the JSON: {error}") from None
    rules = document.get("rules", []) if isinstance(document, dict) else None
    if not isinstance(rules, list):
        raise ValueError('Write {"rules": [...]}')
    return rules


def parse_json_rule(description: str, entry: Any) -> MappingRule:
    fields = read_json_fields(entry)
    for field, choices in FIELD_CHOICES.items():
        if fields.get(field) not in choices:
            raise Rejected(f"Its {field} must be one of {', '.join(choices)}.")
    rule_type = fields["type"]
    matches = fields.get("matches")
    if not matches or (rule_type == "group" and matches == "*"):
        raise Rejected("Its matches must give a name. Only for users does * match all.")
    if rule_type == "user" and matches == "*":
        rule_type = "anyone"
    if not re.fullmatch(r"true|false|-?\d*", fields["create"].lower()):
        raise Rejected("Its create must be true or false.")
    policy = fields["policy"]
    create = fields["create"].lower() not in ("false", "0") and policy != "defaultQueue"
    target = target_of_json_rule(policy, fields)
    return MappingRule(description, rule_type, matches, target, policy, create, fields["fallbackResult"])


def read_json_fields(entry: Any) -> dict[str, str]:
    """Returns the known fields of a JSON rule as text, with their defaults."""
    if not isinstance(entry, dict):
        raise Rejected("Write each rule as a JSON object.")
    fields = {"fallbackResult": "skip", "create": ""}
    for field in JSON_FIELDS:
        value = entry.get(field)
        if isinstance(value, list | dict):
            raise Rejected(f"Its {field} must be a plain value.")
        if value is not None:
            fields[field] = value if isinstance(value, str) else json.dumps(value)
    return fields


def target_of_json_rule(policy: str, fields: dict[str, str]) -> str:
    if policy in TARGETS_BELOW_PARENT:
        target = TARGETS_BELOW_PARENT[policy]
        return f"{fields['parentQueue']}.{target}" if "parentQueue" in fields else target
    if policy in FIXED_TARGETS:
        return FIXED_TARGETS[policy]
    field = TARGET_FIELDS[policy]
    if field not in fields:
        raise Rejected(f"Its policy {policy} needs a {field}.")
    return fields[field]


RULE_PARSERS: dict[str, Callable[[str, Any], MappingRule]] = {
    "queue-mappings": parse_user_rule,
    APP_NAME_MAPPINGS: parse_application_rule,
    "mapping-rule-json": parse_json_rule,
}


def check_target(tree: Tree, target: str) -> None:
    """Raises Rejected if a rule's target can never be a leaf. Only the part before the first variable is checked."""
    names = split(target, ".")
    first_variable = next((index for index, name in enumerate(names) if name in VARIABLES), len(names))
    fixed_names = names[:first_variable]
    if "" in fixed_names:
        raise Rejected(f"Its target {quote(target)} has an empty name in it.")
    if fixed_names == names:
        resolve_target(tree, ".".join(names), create=True)
    elif fixed_names:
        path = expand_short_name(tree, fixed_names)
        queue = tree.queues.get(path)
        parent = tree.queues.get(parent_path(path))
        if queue and queue.kind == "leaf":
            raise Rejected(f"{path} is a leaf, so nothing can go below it. Name a parent.")
        if not queue and not (parent and parent.creates_queues):
            raise Rejected(f"There is no queue {path}, and no parent that may create it.")


def split_target(target: str) -> tuple[str, str]:
    """Returns the parent that a queue mapping names, or "" if it names none, and the leaf."""
    parent, _, leaf = target.rpartition(".")
    return trim(parent), trim(leaf)


def check_queue_mapping(tree: Tree, rule: MappingRule) -> None:
    """Raises Rejected if a release without mapping rules refuses the target. It takes few forms with a variable."""
    parent_name, leaf_name = split_target(rule.target)
    has_variable = any(variable in leaf_name for variable in ("%user", *GROUP_VARIABLES))
    queue = None if has_variable else tree.find(rule.target)
    if queue and queue.kind != "leaf":
        raise Rejected(f"{queue.path} is a parent. Name a leaf.")
    if queue or (parent_name in GROUP_VARIABLES and rule.type != "application"):
        return
    if "." not in rule.target:
        if not has_variable:
            expand_short_name(tree, [leaf_name])
        return
    parent = tree.find(parent_name)
    if not (parent and parent.kind == "managed"):
        problem = "A variable needs" if has_variable else f"There is no queue {rule.target}. To be created, it needs"
        raise Rejected(
            f"{problem} a parent with {MANAGED}enabled in Hadoop {tree.release.name}, and {parent_name} is none."
        )


def expand_short_name(tree: Tree, names: list[str]) -> str:
    """Returns the full path for a target whose first name is root or the short name of a queue."""
    if first := tree.find(names[0]):
        return ".".join([first.path, *names[1:]])
    if tree.is_ambiguous(names[0]):
        raise Rejected(f"Several queues are named {names[0]}. Give the full path.")
    raise Rejected(f"There is no queue {names[0]}.")


def resolve_target(tree: Tree, target: str, create: bool) -> str:
    """Returns the full path of a target. Raises Rejected unless it is a leaf that exists or may be created."""
    names = [trim(name) for name in target.split(".")]
    if "" in names:
        raise Rejected(f"The target {quote(target)} has an empty name in it.")
    path = expand_short_name(tree, names)
    if queue := tree.queues.get(path):
        if queue.kind != "leaf":
            raise Rejected(f"{path} is a parent. Name a leaf.")
        return path
    if not can_be_created(tree, path):
        raise Rejected(f"There is no queue {path}, and no parent that may create it.")
    if not create:
        raise Rejected(f"There is no queue {path}, and the rule may not create it.")
    return path


def can_be_created(tree: Tree, path: str) -> bool:
    """Returns whether a mapping rule could create a missing queue, and also its parent if that is missing."""
    if parent := tree.queues.get(parent_path(path)):
        return parent.creates_queues
    grandparent = tree.queues.get(parent_path(parent_path(path)))
    return grandparent is not None and grandparent.kind == "flexible"
