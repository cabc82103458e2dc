"""Chooses the settings that each form offers, and finds the definition of any setting."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

from scheduler_ui.schedulers.definitions import TEMPLATE_TITLES, Definition, Definitions, Inherited, Scope, Sections
from scheduler_ui.schedulers.formats import YES_OR_NO, BadInput, Number, Text
from scheduler_ui.schedulers.model import Edit, Finding, Scenario, TemplateKind
from scheduler_ui.schedulers.yarn.config import keys
from scheduler_ui.schedulers.yarn.config.acls import RIGHTS, parse_acl
from scheduler_ui.schedulers.yarn.config.configuration import on_label
from scheduler_ui.schedulers.yarn.config.editing import check_queue_name, written_sections
from scheduler_ui.schedulers.yarn.config.java import is_enabled, parse_boolean
from scheduler_ui.schedulers.yarn.config.rebalancing import rebalance
from scheduler_ui.schedulers.yarn.config.releases import find_release
from scheduler_ui.schedulers.yarn.config.settings import LEAF_SETTINGS, PARENT_SETTINGS, USER_WEIGHT, find_spec
from scheduler_ui.schedulers.yarn.config.switching import KINDS, switch_capacity_kind
from scheduler_ui.schedulers.yarn.definitions import captions
from scheduler_ui.schedulers.yarn.definitions.capacity import Capacity, kind_of
from scheduler_ui.schedulers.yarn.definitions.rules import JSON_RULES, RuleList


def _by_setting(*groups: Iterable[Definition]) -> dict[str, Definition]:
    return {definition.setting: definition for definition in chain(*groups)}


OF_QUEUES = _by_setting([captions.CAPACITY, captions.MAXIMUM], *captions.QUEUE_SECTIONS.values())
OF_SCHEDULER = _by_setting(captions.RULE_SETTINGS, *captions.GLOBAL_SECTIONS.values())
# Hadoop's defaults for the settings whose values the engine does not need.
OTHER_DEFAULTS = {
    keys.FLEXIBLE + "max-queues": "1000",
    keys.FLEXIBLE + "queue-expiration-time": "300",
    "intra-queue-preemption.disable_preemption": "false",
    "node-locality-delay": "40",
    "rack-locality-additional-delay": "-1",
    "per-node-heartbeat.multiple-assignments-enabled": "true",
}


class YarnDefinitions(Definitions):
    partition_noun = "node label"
    rule_settings = tuple(definition.setting for definition in captions.RULE_SETTINGS)
    capacity_kinds = tuple(KINDS)
    reason_settings = {
        "too_large": "maximum-capacity",
        "queue_app_limit": "max-parallel-apps",
        "queue_am_limit": "maximum-am-resource-percent",
        "user_am_limit": "user-limit-factor",
        "user_limit": "user-limit-factor",
        "queue_maximum": "maximum-capacity",
        "cluster_full": "capacity",
    }

    def setting_behind(self, reason: str, queue: str) -> tuple[str, str] | None:
        if reason == "user_app_limit":
            return "", "user.max-parallel-apps"
        return super().setting_behind(reason, queue)

    def find(self, queue: str, setting: str) -> Definition:
        if not queue:
            return OF_SCHEDULER.get(setting) or _define_by_syntax(queue, setting)
        kind, name = keys.split_template(setting)
        if kind:
            inner = self.find(queue, name)
            return inner._replace(setting=setting, label=f"{TEMPLATE_TITLES[kind]}: {inner.label}")
        label, name = keys.split_label(setting)
        if label and name in OF_QUEUES:
            return OF_QUEUES[name]._replace(setting=setting, label=OF_QUEUES[name].label + on_label(label))
        if user_weight := USER_WEIGHT.fullmatch(setting):
            return Definition(setting, f"Weight of user {user_weight[1]}", Number())
        return OF_QUEUES.get(setting) or _define_by_syntax(queue, setting)

    def partitions_of(self, config: str, queue: str, with_nodes: Sequence[str]) -> list[str]:
        if not queue:
            return [""]
        found = {"", *with_nodes}
        for section in written_sections(config).values():
            for setting, value in section.items():
                if setting == keys.LABELS:
                    found.update(re.findall(captions.LABEL_NAME, value))
                elif keys.LABELS in setting:
                    label, _ = keys.split_label(keys.split_template(setting)[1])
                    found.add(label)
        return sorted(found)

    def shares(self, parent: Scope) -> list[Definition]:
        setting = keys.setting_for_label(parent.partition, "capacity")
        capacities = [child.get(setting) or child.get("capacity") for child in self.children(parent).values()]
        if kinds := Counter(map(kind_of, filter(None, capacities))):
            return _define_shares(parent, max(kinds, key=kinds.__getitem__))
        written = self.written(parent)
        if _is_on(written, keys.FLEXIBLE):
            return _define_shares(parent, "weight")
        return _define_shares(parent, kind_of(written.get("capacity", "")))

    def sections(self, scope: Scope) -> Sections:
        if not scope.queue:
            return {title: _read_by_release(scope, offered) for title, offered in captions.GLOBAL_SECTIONS.items()}
        sections = {}
        if self.is_listed(scope):
            is_leaf = self.is_leaf(scope)
            for title, definitions in captions.QUEUE_SECTIONS.items():
                offered = _select([definition.setting for definition in definitions], is_leaf)
                sections[title] = _read_by_release(scope, offered)
        if scope.queue == "root" and scope.partition and not find_release(scope.release).root_has_all_labels:
            sections["Size"] = _define_shares(scope, "percent")
        if "Node labels" in sections:
            sections["Node labels"] += self.settings_on_other_labels(scope)
        for kind in self.template_kinds(scope):
            sections[TEMPLATE_TITLES[kind]] = self.template(scope, kind)
        return sections

    def settings_on_other_labels(self, scope: Scope) -> list[Definition]:
        """Returns what the queue sets on the node labels that the form is not showing."""
        written = self.written(scope)
        on_others = [setting for setting in written if keys.split_label(setting)[0] not in ("", scope.partition)]
        return [self.find(scope.queue, setting) for setting in on_others]

    def placement_rules(self, scope: Scope) -> list[Definition]:
        may_use_json = find_release(scope.release).reads("", JSON_RULES)
        return [captions.RULES._replace(format=RuleList(may_use_json)), captions.RULES_OVERRIDE]

    def is_leaf(self, scope: Scope) -> bool:
        written = self.written(scope)
        creates_queues = _is_on(written, keys.FLEXIBLE) or _is_on(written, keys.MANAGED)
        has_children = "queues" in written_sections(scope.config).get(scope.queue, {})
        return not (scope.queue == "root" or creates_queues or has_children)

    def template_kinds(self, scope: Scope) -> list[TemplateKind]:
        """Returns the kinds of template that the queue's auto-creation uses, and any others that it has."""
        written = self.written(scope)
        kinds = {keys.split_template(setting)[0] for setting in written}
        if _is_on(written, keys.FLEXIBLE) or not self.is_listed(scope):
            kinds |= {"leaf", "parent", "common"}
        if _is_on(written, keys.MANAGED):
            kinds.add("legacy")
        return [kind for kind in TEMPLATE_TITLES if kind in kinds]

    def template(self, scope: Scope, kind: TemplateKind) -> list[Definition]:
        is_absolute = kind_of(self.written(scope).get("capacity", "")) == "amounts"
        legacy_kind = "amounts" if is_absolute else "percent"
        definitions = _define_shares(scope, legacy_kind if kind == "legacy" else "weight")
        definitions += _select(captions.TEMPLATE_SETTINGS, is_leaf=kind != "parent")
        return [each._replace(setting=keys.TEMPLATE_PREFIXES[kind] + each.setting) for each in definitions]

    def inherited(self, scope: Scope, setting: str) -> Inherited | None:
        if setting in RIGHTS and scope.queue == "root":
            return Inherited("*")
        spec = find_spec(scope.queue, setting)
        if scope.queue and not self.is_leaf(scope):
            spec = PARENT_SETTINGS.get(setting, spec)
        if spec is None or setting.endswith("capacity"):
            return None
        sections = written_sections(scope.config)
        if spec.fallback == "global" and setting in sections[""]:
            return Inherited(sections[""][setting], "global")
        ancestor = keys.parent_path(scope.queue) if spec.fallback == "parent" else ""
        while ancestor:
            # Root may use every label, whatever its own key says.
            if setting in sections.get(ancestor, {}) and (ancestor, setting) != ("root", keys.LABELS):
                return Inherited(sections[ancestor][setting], f"from {ancestor}")
            ancestor = keys.parent_path(ancestor)
        if scope.queue and setting in (keys.FLEXIBLE + "enabled", keys.MANAGED + "enabled"):
            return Inherited("false")
        default = OTHER_DEFAULTS.get(setting, spec.default)
        return Inherited(default) if default else None

    def check_queue_name(self, name: str) -> None:
        check_queue_name(name)

    def can_hold_template(self, scope: Scope) -> bool:
        """Also allows wildcards at the end of a listed queue's path, and a parent that may yet be auto-created."""
        listed = scope._replace(queue=re.sub(r"(\.\*)+$", "", scope.queue))
        parent = scope._replace(queue=keys.parent_path(listed.queue))
        return self.is_listed(listed) or (self.is_listed(parent) and _is_on(self.written(parent), keys.FLEXIBLE))

    def locate_key(self, queue: str, key: str) -> tuple[str, str]:
        """Also takes a full key, with or without `yarn.scheduler.capacity.`, which names its own queue."""
        setting = key
        if key.startswith(("yarn.", "root.")):
            queue, setting = keys.split_key(key)
        if not re.fullmatch(r"[^\s=]+", setting) or setting == "queues":
            raise BadInput("Enter a key, such as user-settings.ana.weight. Children are added above.", "key")
        return queue, setting

    def fix(self, config: str, finding: Finding, kept_queues: Collection[str]) -> list[Edit]:
        is_wrong_sum = finding.setting == "queues" and finding.fix and finding.fix[0].setting.endswith("capacity")
        if not is_wrong_sum:
            return finding.fix
        setting = finding.fix[0].setting
        children = self.scheduler.settings_of_children(config, finding.queue)
        capacities = {path: written.get(setting, "0") for path, written in children.items()}
        return rebalance(capacities, setting, kept_queues) or finding.fix

    def switch_capacity_kind(self, scenario: Scenario, parent: str | None, kind: str) -> list[Edit]:
        return switch_capacity_kind(scenario, parent, kind)


def _is_on(written: dict[str, str], auto_creation: str) -> bool:
    """Returns whether a queue enables the kind of auto-creation whose settings start with this prefix."""
    return is_enabled(written, auto_creation + "enabled")


def _select(settings: Iterable[str], is_leaf: bool) -> list[Definition]:
    """Returns the definitions of those settings that apply to a leaf, or to a parent."""
    specs = LEAF_SETTINGS if is_leaf else PARENT_SETTINGS
    order = captions.LEAF_ORDER if is_leaf else captions.PARENT_ORDER
    definitions = OF_QUEUES | {"ordering-policy": OF_QUEUES["ordering-policy"]._replace(format=order)}
    return [definitions[setting] for setting in settings if setting in specs]


def _read_by_release(scope: Scope, definitions: list[Definition]) -> list[Definition]:
    release = find_release(scope.release)
    return [definition for definition in definitions if release.reads(scope.queue, definition.setting)]


def _define_shares(scope: Scope, usual_kind: str) -> list[Definition]:
    """Returns the capacity and the maximum on the scope's node label."""
    return [
        definition._replace(
            setting=keys.setting_for_label(scope.partition, definition.setting),
            format=Capacity(scope.resources, usual_kind, is_maximum=definition is captions.MAXIMUM),
        )
        for definition in (captions.CAPACITY, captions.MAXIMUM)
    ]


def _define_by_syntax(queue: str, setting: str) -> Definition:
    """Returns a definition for a rare setting, whose format follows from how the scheduler parses it."""
    spec = find_spec(queue, setting)
    if spec is None:
        return Definition(setting, setting)
    if spec.parse is parse_acl or re.fullmatch("acl_.*_reservations", setting):
        return Definition(setting, setting, captions.ACL)
    return Definition(setting, setting, YES_OR_NO if spec.parse is parse_boolean else Text(spec.parse))
