"""Lists every setting that the scheduler reads, with its syntax, its default and the queues that it applies to."""

import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from scheduler_ui.schedulers.yarn.config.acls import parse_acl, parse_priority_acls
from scheduler_ui.schedulers.yarn.config.java import (
    INT_MAX,
    parse_boolean,
    parse_decimal,
    parse_float,
    parse_int,
    parse_long,
    split_list,
    split_trimmed,
    trim,
)
from scheduler_ui.schedulers.yarn.config.keys import FLEXIBLE, LABELS, MANAGED, queue_names, split_label

PACKAGE = "org.apache.hadoop.yarn.server.resourcemanager.scheduler."
DEFAULT_CALCULATOR = "org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator"
DOMINANT_CALCULATOR = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
MANAGEMENT_POLICY = PACKAGE + "capacity.queuemanagement.GuaranteedOrZeroCapacityOverTimePolicy"
NODE_SORTING_POLICY = PACKAGE + "placement.ResourceUsageMultiNodeLookupPolicy"
LEAF_POLICIES = ("fifo", "fair", "fifo-with-partitions", "fifo-for-pending-apps")
LEAF_POLICY_CLASSES = re.compile(
    re.escape(PACKAGE) + r"policy\.(FairOrderingPolicy|FifoOrderingPolicy(WithExclusivePartitions|ForPendingApps)?)"
)
AM_SHARE = "maximum-am-resource-percent"
UNDERUTILIZED_PREEMPTION = "ordering-policy.priority-utilization.underutilized-preemption."
PER_LABEL_SETTINGS = ("capacity", "maximum-capacity", AM_SHARE)
USER_WEIGHT = re.compile(r"user-settings\.(.*\S)\.weight")  # The scheduler ignores any text after `.weight`.
PLAIN_USER_WEIGHT = re.compile(r"user-settings\.\w+\.weight", re.ASCII)  # All that older releases read.


class SettingSpec(NamedTuple):
    """How the scheduler reads one setting."""

    parse: Callable[[str], Any] = str  # Raises ValueError with a message that says what to write.
    default: str = ""
    applies_to: Literal["any", "leaf", "parent"] = "any"
    fallback: Literal["default", "parent", "global"] = "default"  # Where an unset value comes from.


def one_of(*choices: str, normalize: Callable[[str], str] = trim) -> Callable[[str], str]:
    """Returns a parser that accepts only the given choices."""

    def parse(text: str) -> str:
        choice = normalize(text)
        if choice not in choices:
            raise ValueError(f"Write exactly {' or '.join(choices)}")
        return choice

    return parse


def parse_labels(text: str) -> frozenset[str]:
    """Parses a list of node labels. One that includes `*` becomes `*` alone."""
    labels = frozenset(split_trimmed(text, ","))
    return frozenset("*") if "*" in labels else labels


def parse_leaf_policy(text: str) -> str:
    """Parses a leaf's ordering policy, given by its short name or its class."""
    return text if LEAF_POLICY_CLASSES.fullmatch(text) else one_of(*LEAF_POLICIES)(text)


def check_workflow_priorities(text: str) -> None:
    """Raises ValueError unless the text is a list of `workflow:queue:priority`."""
    for mapping in split_list(text):
        parts = split_trimmed(mapping, ":")
        if len(parts) != 3:
            raise ValueError(f'Write workflow:queue:priority in place of "{mapping}"')
        parse_decimal(parts[2])


def check_placement_rule_names(text: str) -> None:
    """Raises ValueError unless the text lists built-in placement rules, each at most once."""
    names = [name for name in text.split(",") if name]
    if len(set(names)) < len(names) or not {"user-group", "app-name"}.issuperset(names):
        raise ValueError("Write user-group or app-name, each at most once")


RESERVATION_SETTINGS = (
    "average-capacity",
    "instantaneous-max-capacity",
    "show-reservations-as-queues",
    "reservation-window",
    "reservation-policy",
    "reservation-agent",
    "reservation-planner",
    "reservation-move-on-expiry",
    "reservation-enforcement-window",
    "acl_submit_reservations",
    "acl_administer_reservations",
    "acl_list_reservations",
)
QUEUE_SETTINGS = {
    "queues": SettingSpec(queue_names),
    "capacity": SettingSpec(default="0"),
    "maximum-capacity": SettingSpec(default="100"),
    "state": SettingSpec(one_of("RUNNING", "STOPPED", normalize=str.upper), "RUNNING", fallback="parent"),
    "user-limit-factor": SettingSpec(parse_float, "1", "leaf", "global"),
    "minimum-user-limit-percent": SettingSpec(parse_float, "100", "leaf", "global"),
    "maximum-applications": SettingSpec(parse_int, applies_to="leaf"),
    AM_SHARE: SettingSpec(parse_float, "0.1", fallback="global"),
    "max-parallel-apps": SettingSpec(parse_decimal, fallback="global"),
    "maximum-allocation": SettingSpec(fallback="parent"),
    "maximum-allocation-mb": SettingSpec(fallback="parent"),
    "maximum-allocation-vcores": SettingSpec(fallback="parent"),
    "maximum-application-lifetime": SettingSpec(parse_long, "-1", fallback="parent"),
    "default-application-lifetime": SettingSpec(parse_long, "-1", fallback="parent"),
    "acl_submit_applications": SettingSpec(parse_acl),
    "acl_administer_queue": SettingSpec(parse_acl),
    "acl_application_max_priority": SettingSpec(parse_priority_acls, applies_to="leaf"),
    "default-application-priority": SettingSpec(parse_int, "0", "leaf"),
    "priority": SettingSpec(parse_int, "0"),
    "ordering-policy": SettingSpec(parse_leaf_policy, "fifo"),
    "ordering-policy.fair.enable-size-based-weight": SettingSpec(parse_boolean, applies_to="leaf"),
    "ordering-policy.exclusive-enforced-partitions": SettingSpec(applies_to="leaf"),
    LABELS: SettingSpec(parse_labels, "*", fallback="parent"),
    "default-node-label-expression": SettingSpec(trim, fallback="parent"),
    "disable_preemption": SettingSpec(parse_boolean, "false", fallback="parent"),
    "intra-queue-preemption.disable_preemption": SettingSpec(parse_boolean, fallback="parent"),
    "multi-node-sorting.policy": SettingSpec(trim, fallback="global"),
    "allow-zero-capacity-sum": SettingSpec(parse_boolean, applies_to="parent"),
    "reservable": SettingSpec(parse_boolean),
    MANAGED + "enabled": SettingSpec(parse_boolean),
    MANAGED + "max-queues": SettingSpec(applies_to="parent"),
    MANAGED + "fail-on-exceeding-parent-capacity": SettingSpec(parse_boolean, applies_to="parent"),
    MANAGED + "management-policy": SettingSpec(applies_to="parent"),
    FLEXIBLE + "enabled": SettingSpec(parse_boolean),
    FLEXIBLE + "max-queues": SettingSpec(applies_to="parent"),
    FLEXIBLE + "maximum-queue-depth": SettingSpec(parse_int, applies_to="parent", fallback="global"),
    FLEXIBLE + "queue-auto-removal.enable": SettingSpec(parse_boolean),
    **dict.fromkeys(RESERVATION_SETTINGS, SettingSpec()),
}
LEAF_SETTINGS = {name: spec for name, spec in QUEUE_SETTINGS.items() if spec.applies_to != "parent"}
PARENT_SETTINGS = {name: spec for name, spec in QUEUE_SETTINGS.items() if spec.applies_to != "leaf"}
PARENT_SETTINGS["ordering-policy"] = SettingSpec(
    one_of("utilization", "priority-utilization"), "utilization", fallback="parent"
)
GLOBAL_SETTINGS = {
    "legacy-queue-mode.enabled": SettingSpec(parse_boolean, "true"),
    "resource-calculator": SettingSpec(default=DEFAULT_CALCULATOR),
    "maximum-applications": SettingSpec(parse_int, "10000"),
    "global-queue-max-application": SettingSpec(parse_int, "-1"),
    AM_SHARE: SettingSpec(parse_float, "0.1"),
    "user-limit-factor": SettingSpec(parse_float, "1"),
    "minimum-user-limit-percent": SettingSpec(parse_float, "100"),
    "max-parallel-apps": SettingSpec(parse_int, str(INT_MAX)),
    "user.max-parallel-apps": SettingSpec(),
    FLEXIBLE + "maximum-queue-depth": SettingSpec(parse_int, "2"),
    "queue-mappings-override.enable": SettingSpec(parse_boolean, "false"),
    "mapping-rule-format": SettingSpec(one_of("legacy", "json", normalize=str), "legacy"),
    "yarn.scheduler.queue-placement-rules": SettingSpec(check_placement_rule_names),
    "workflow-priority-mappings": SettingSpec(check_workflow_priorities),
    "multi-node-sorting.policy": SettingSpec(trim),
    "queue-mappings": SettingSpec(),
    "mapping-rule-json": SettingSpec(),
    "mapping-rule-json-file": SettingSpec(),
    "multi-node-sorting.policy.names": SettingSpec(),
    "schedule-asynchronously.maximum-threads": SettingSpec(),
    "schedule-asynchronously.maximum-pending-backlogs": SettingSpec(),
    "schedule-asynchronously.scheduling-interval-ms": SettingSpec(),
    "queue.auto.refresh.monitoring-interval": SettingSpec(),
    FLEXIBLE + "queue-expiration-time": SettingSpec(),
    UNDERUTILIZED_PREEMPTION + "reserved-container-delay-ms": SettingSpec(),
    "node-locality-delay": SettingSpec(parse_int),
    "rack-locality-additional-delay": SettingSpec(parse_int),
    "per-node-heartbeat.maximum-container-assignments": SettingSpec(parse_int),
    "per-node-heartbeat.maximum-offswitch-assignments": SettingSpec(parse_int),
    "workflow-priority-mappings-override.enable": SettingSpec(parse_boolean),
    "rack-locality-full-reset": SettingSpec(parse_boolean),
    "user-metrics.enable": SettingSpec(parse_boolean),
    "per-node-heartbeat.multiple-assignments-enabled": SettingSpec(parse_boolean),
    "schedule-asynchronously.enable": SettingSpec(parse_boolean),
    "reservations-continue-look-all-nodes": SettingSpec(parse_boolean),
    "multi-node-placement-enabled": SettingSpec(parse_boolean),
    "lazy-preemption-enabled": SettingSpec(parse_boolean),
    "application.fail-fast": SettingSpec(parse_boolean),
    "skip-allocate-on-nodes-with-reserved-containers": SettingSpec(parse_boolean),
    UNDERUTILIZED_PREEMPTION + "enabled": SettingSpec(parse_boolean),
    UNDERUTILIZED_PREEMPTION + "allow-move-reservation": SettingSpec(parse_boolean),
}
OTHER_GLOBAL_SETTING = re.compile(r"yarn\..*|user\..+\.max-parallel-apps|multi-node-sorting\.policy\..+")


def find_spec(queue: str, setting: str) -> SettingSpec | None:
    """Returns how the scheduler reads a setting, or None if it does not. Remove any template prefix first."""
    if not queue:
        if setting in GLOBAL_SETTINGS:
            return GLOBAL_SETTINGS[setting]
        return SettingSpec() if OTHER_GLOBAL_SETTING.fullmatch(setting) else None
    label, name = split_label(setting)
    if label:
        return QUEUE_SETTINGS[name] if name in PER_LABEL_SETTINGS else None
    if USER_WEIGHT.fullmatch(setting):
        return SettingSpec(parse_float)
    return QUEUE_SETTINGS.get(setting)
