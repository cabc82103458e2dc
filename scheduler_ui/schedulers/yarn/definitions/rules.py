"""Edits the mapping rules as one ordered list, whether the config has them in the legacy format or in JSON.

An entry is a rule in Hadoop's JSON format. A config keeps the legacy format for as long as that can express its rules.
"""

import json
import re
from collections.abc import Mapping

from scheduler_ui.schedulers.formats import BadInput, Entry, Format, Input, ListFormat, Typed
from scheduler_ui.schedulers.yarn.config import placement_rules
from scheduler_ui.schedulers.yarn.config.java import split_list
from scheduler_ui.schedulers.yarn.config.keys import APP_NAME_MAPPINGS
from scheduler_ui.schedulers.yarn.config.placement_rules import TARGET_FIELDS, TARGETS_BELOW_PARENT, MappingRule
from scheduler_ui.schedulers.yarn.engine.auto_creation import Rejected

LEGACY_RULES = "queue-mappings"
JSON_RULES = "mapping-rule-json"
JSON_FILE = "mapping-rule-json-file"
RULE_FORMAT = "mapping-rule-format"

SUBJECTS = {"anyone": "Anyone", "user": "The user", "group": "The group", "application": "The application name"}
POLICIES = {
    "custom": "This queue",
    "user": "A queue named after the user",
    "primaryGroup": "A queue named after the primary group",
    "secondaryGroup": "A queue named after a secondary group",
    "primaryGroupUser": "The user's queue in the primary group's",
    "secondaryGroupUser": "The user's queue in a secondary group's",
    "applicationName": "A queue named after the application",
    "specified": "The queue that the job asks for",
    "defaultQueue": "The default queue",
    "reject": "Nowhere: reject the job",
    "setDefaultQueue": "Nowhere yet: change the default queue",
}
FALLBACKS = {"placeDefault": "Use the default queue", "skip": "Try the next rule", "reject": "Reject the job"}
PLACING_POLICIES = [policy for policy in POLICIES if policy not in ("reject", "setDefaultQueue")]
CREATING_POLICIES = [policy for policy in PLACING_POLICIES if policy != "defaultQueue"]
QUEUE_PATH = re.compile(r"[^\s,:.]+(?:\.[^\s,:.]+)*")
NEW_RULE = {"type": "user", "matches": "*", "policy": "custom", "fallbackResult": "placeDefault"}


class RuleFormat(Format[Entry]):
    """One mapping rule."""

    def inputs(self, value: Entry) -> list[Input]:
        return [
            Input("subject", "For", SUBJECTS),
            Input("matches", "Name", depends_on="subject", used_for=["user", "group", "application"]),
            Input("policy", "Place in", POLICIES),
            Input("queue", "Queue", example="root.etl", depends_on="policy", used_for=list(TARGET_FIELDS)),
            Input("parent", "Under", example="root.users", depends_on="policy", used_for=list(TARGETS_BELOW_PARENT)),
            Input("create", "If missing", {"true": "Create it", "false": "Do not create it"},
                  depends_on="policy", used_for=CREATING_POLICIES),
            Input("fallback", "If that fails", FALLBACKS, depends_on="policy", used_for=PLACING_POLICIES),
        ]  # fmt: skip

    def read(self, value: Entry) -> Typed:
        fields = placement_rules.read_json_fields(value or NEW_RULE)
        is_for_anyone = fields["type"] == "user" and fields["matches"] == "*"
        return {
            "subject": "anyone" if is_for_anyone else fields["type"],
            "matches": "" if is_for_anyone else fields["matches"],
            "policy": fields["policy"],
            "queue": fields.get(TARGET_FIELDS.get(fields["policy"], ""), ""),
            "parent": fields.get("parentQueue", ""),
            "create": "false" if fields["create"].lower() in ("false", "0") else "true",
            "fallback": fields["fallbackResult"],
        }

    def write(self, typed: Typed, old: Entry) -> Entry:
        policy = typed["policy"]
        rule: Entry = {"type": "user", "matches": "*", "policy": policy}
        if typed["subject"] != "anyone":
            if not typed["matches"] or "," in typed["matches"] or typed["matches"] == "*":
                raise BadInput("Enter one name. Each further one needs a rule of its own.", "matches")
            rule |= {"type": typed["subject"], "matches": typed["matches"]}
        if policy in TARGET_FIELDS:
            rule[TARGET_FIELDS[policy]] = _clean_path(typed, "queue")
        if policy in TARGETS_BELOW_PARENT and typed["parent"]:
            rule["parentQueue"] = _clean_path(typed, "parent")
        if policy in CREATING_POLICIES:
            rule["create"] = typed["create"] == "true"
        if policy in PLACING_POLICIES:
            rule["fallbackResult"] = typed["fallback"]
        return rule

    def describe(self, value: Entry) -> str:
        typed = self.read(value)
        policy = typed["policy"]
        subject = f"{typed['subject']} {typed['matches']}".strip()
        if policy == "reject":
            return f"{subject} → rejected"
        if policy == "setDefaultQueue":
            return f"{subject} → the default queue becomes {typed['queue']}"
        words = [f"{subject} → {typed['queue'] or POLICIES[policy].lower()}"]
        if typed["parent"] and policy in TARGETS_BELOW_PARENT:
            words[0] += f" under {typed['parent']}"
        if typed["create"] == "false" and policy in CREATING_POLICIES:
            words.append("if it exists")
        words.append(f"or else {FALLBACKS[typed['fallback']].lower()}")
        return ", ".join(words)


class RuleList(ListFormat):
    noun = "rule"
    entry_format = RuleFormat()
    is_ordered = True
    also_writes = (APP_NAME_MAPPINGS, JSON_RULES, RULE_FORMAT)

    def __init__(self, may_use_json: bool = True) -> None:
        self.may_use_json = may_use_json

    def parse(self, setting: str, text: str) -> list[Entry]:
        try:
            if setting != JSON_RULES:
                parse_rule = placement_rules.RULE_PARSERS[setting]
                return [_to_entry(parse_rule("", mapping)) for mapping in split_list(text)]
            entries = placement_rules.decode_json_rules(text) if text else []
            for entry in entries:
                placement_rules.parse_json_rule("", entry)
        except Rejected as problem:
            raise ValueError(problem) from None
        return entries

    def read(self, setting: str, written: Mapping[str, str]) -> list[Entry]:
        if written.get(RULE_FORMAT) != "json":
            by_user = self.parse(LEGACY_RULES, written.get(LEGACY_RULES, ""))
            return by_user + self.parse(APP_NAME_MAPPINGS, written.get(APP_NAME_MAPPINGS, ""))
        if JSON_RULES not in written and JSON_FILE in written:
            raise ValueError("The rules are in a file on the ResourceManager.")
        return self.parse(JSON_RULES, written.get(JSON_RULES, ""))

    def setting_in_use(self, setting: str, written: Mapping[str, str]) -> str:
        if written.get(RULE_FORMAT) != "json":
            return LEGACY_RULES
        return JSON_RULES if JSON_RULES in written else JSON_FILE

    def write(self, setting: str, entries: list[Entry], written: Mapping[str, str]) -> dict[str, str]:
        rules = [placement_rules.parse_json_rule("", entry) for entry in entries]
        as_json = json.dumps({"rules": entries}, ensure_ascii=False)
        if written.get(RULE_FORMAT) == "json":
            return {JSON_RULES: as_json}
        by_user = [rule for rule in rules if rule.type != "application"]
        by_application = [rule for rule in rules if rule.type == "application"]
        if rules == by_user + by_application and all(map(_fits_legacy_format, rules)):
            return {LEGACY_RULES: _to_legacy_text(by_user), APP_NAME_MAPPINGS: _to_legacy_text(by_application)}
        if not self.may_use_json:
            raise BadInput(
                "Before Hadoop 3.4, a rule names a queue, creates it if missing, and else uses the default queue. "
                "Rules for application names come last."
            )
        return {RULE_FORMAT: "json", JSON_RULES: as_json, LEGACY_RULES: "", APP_NAME_MAPPINGS: ""}


def _clean_path(typed: Typed, input_name: str) -> str:
    if not QUEUE_PATH.fullmatch(typed[input_name]):
        raise BadInput("Enter a queue's path, such as root.etl.", input_name)
    return typed[input_name]


def _to_entry(rule: MappingRule) -> Entry:
    """Returns a legacy rule in the JSON format."""
    if rule.matches == "*":
        raise Rejected("A legacy rule takes * for a name, where JSON takes it for anyone.")
    entry = dict(NEW_RULE)
    if rule.type != "anyone":
        entry |= {"type": rule.type, "matches": rule.matches}
    longest_first = sorted(TARGETS_BELOW_PARENT.items(), key=lambda item: -len(item[1]))
    for policy, ending in longest_first:
        if rule.target == ending:
            return entry | {"policy": policy}
        if rule.target.endswith(f".{ending}"):
            return entry | {"policy": policy, "parentQueue": rule.target.removesuffix(f".{ending}")}
    return entry | {"customPlacement": rule.target}


def _fits_legacy_format(rule: MappingRule) -> bool:
    has_legacy_policy = rule.policy == "custom" or rule.policy in TARGETS_BELOW_PARENT
    return has_legacy_policy and rule.create and rule.fallback == "placeDefault" and ":" not in rule.matches


def _to_legacy_text(rules: list[MappingRule]) -> str:
    starts = {"anyone": "u:%user", "user": "u:{}", "group": "g:{}", "application": "{}"}
    return ",".join(f"{starts[rule.type].format(rule.matches)}:{rule.target}" for rule in rules)
