"""Every setting that the scheduler reads: its syntax, its default, and where it counts."""

import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from scheduler_ui.schedulers.yarn.config.acls import parse_acl, parse_priority_acl
from scheduler_ui.schedulers.yarn.config.java import (
    INT_MAX,
    items,
    parse_boolean,
    parse_decimal,
    parse_float,
    parse_int,
    parse_long,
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
LATEST = (3, 4)  # The last Hadoop release to change keys or formulas.
AM_SHARE = "maximum-am-resource-percent"
PER_LABEL = ("capacity", "maximum-capacity", AM_SHARE)
USER_WEIGHT = re.compile(r"user-settings\.(.*\S)\.weight")  # The scheduler lets anything follow it.


class Rule(NamedTuple):
    parse: Callable[[str], Any] = str  # Raises ValueError, saying what to write.
    default: str = ""
    on: Literal["any", "leaf", "parent"] = "any"
    fallback: Literal["default", "parent", "global"] = "default"
    since: tuple[int, ...] = ()  # The first Hadoop release that reads it.


def one_of(*choices: str, tidy: Callable[[str], str] = trim) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if tidy(text) not in choices:
            raise ValueError(f"Write exactly {' or '.join(choices)}")
        return tidy(text)

    return parse


def parse_labels(text: str) -> frozenset[str]:
    labels = frozenset(items(text, ","))
    return frozenset("*") if "*" in labels else labels


def parse_leaf_policy(text: str) -> str:
    return text if LEAF_POLICY_CLASSES.fullmatch(text) else one_of(*LEAF_POLICIES)(text)


def parse_workflow_priorities(text: str) -> None:
    for mapping in items(text):
        parts = items(mapping, ":")
        if len(parts) != 3:
            raise ValueError(f'Write workflow:queue:priority in place of "{mapping}"')
        parse_decimal(parts[2])


def parse_placement_rules(text: str) -> None:
    names = [name for name in text.split(",") if name]
    if len(set(names)) < len(names) or not {"user-group", "app-name"}.issuperset(names):
        raise ValueError("Write user-group or app-name, each at most once")


RESERVATION_SETTINGS = (
    *("average-capacity", "instantaneous-max-capacity", "show-reservations-as-queues"),
    *(f"reservation-{name}" for name in ("window", "policy", "agent", "planner", "move-on-expiry")),
    "reservation-enforcement-window",
)
ANY_QUEUE = {
    "queues": Rule(queue_names),
    "capacity": Rule(default="0"),
    "maximum-capacity": Rule(default="100"),
    "state": Rule(one_of("RUNNING", "STOPPED", tidy=str.upper), "RUNNING", fallback="parent"),
    "user-limit-factor": Rule(parse_float, "1", "leaf", "global"),
    "minimum-user-limit-percent": Rule(parse_float, "100", "leaf", "global"),
    "maximum-applications": Rule(parse_int, on="leaf"),
    AM_SHARE: Rule(parse_float, "0.1", fallback="global"),
    "max-parallel-apps": Rule(parse_decimal, fallback="global", since=(3, 3)),
    "maximum-allocation": Rule(fallback="parent", since=(3, 2)),
    "maximum-allocation-mb": Rule(fallback="parent"),
    "maximum-allocation-vcores": Rule(fallback="parent"),
    "maximum-application-lifetime": Rule(parse_long, "-1", fallback="parent"),
    "default-application-lifetime": Rule(parse_long, "-1", fallback="parent"),
    "acl_submit_applications": Rule(parse_acl),
    "acl_administer_queue": Rule(parse_acl),
    "acl_application_max_priority": Rule(parse_priority_acl, on="leaf"),
    "default-application-priority": Rule(parse_int, "0", "leaf"),
    "priority": Rule(parse_int, "0"),
    "ordering-policy": Rule(parse_leaf_policy, "fifo"),
    "ordering-policy.fair.enable-size-based-weight": Rule(parse_boolean, on="leaf"),
    "ordering-policy.exclusive-enforced-partitions": Rule(on="leaf"),
    LABELS: Rule(parse_labels, "*", fallback="parent"),
    "default-node-label-expression": Rule(trim, fallback="parent"),
    "disable_preemption": Rule(parse_boolean, "false", fallback="parent"),
    "intra-queue-preemption.disable_preemption": Rule(parse_boolean, fallback="parent"),
    "multi-node-sorting.policy": Rule(trim, fallback="global", since=(3, 2)),
    "allow-zero-capacity-sum": Rule(parse_boolean, on="parent", since=(3, 4)),
    "reservable": Rule(parse_boolean),
    MANAGED + "enabled": Rule(parse_boolean, since=(3, 1)),
    MANAGED + "max-queues": Rule(on="parent"),
    MANAGED + "fail-on-exceeding-parent-capacity": Rule(parse_boolean, on="parent"),
    MANAGED + "management-policy": Rule(on="parent"),
    FLEXIBLE + "enabled": Rule(parse_boolean, since=(3, 4)),
    FLEXIBLE + "max-queues": Rule(on="parent"),
    FLEXIBLE + "maximum-queue-depth": Rule(parse_int, on="parent", fallback="global"),
    FLEXIBLE + "queue-auto-removal.enable": Rule(parse_boolean),
    **dict.fromkeys((*RESERVATION_SETTINGS, "acl_submit_reservations"), Rule()),
    **dict.fromkeys(("acl_administer_reservations", "acl_list_reservations"), Rule()),
}
ON_LEAF = {name: rule for name, rule in ANY_QUEUE.items() if rule.on != "parent"}
ON_PARENT = {name: rule for name, rule in ANY_QUEUE.items() if rule.on != "leaf"} | {
    "ordering-policy": Rule(one_of("utilization", "priority-utilization"), "utilization", fallback="parent")
}
GLOBAL = {
    "legacy-queue-mode.enabled": Rule(parse_boolean, "true", since=(3, 4)),
    "resource-calculator": Rule(default=DEFAULT_CALCULATOR),
    "maximum-applications": Rule(parse_int, "10000"),
    "global-queue-max-application": Rule(parse_int, "-1"),
    AM_SHARE: Rule(parse_float, "0.1"),
    "user-limit-factor": Rule(parse_float, "1", since=(3, 4)),
    "minimum-user-limit-percent": Rule(parse_float, "100", since=(3, 4)),
    "max-parallel-apps": Rule(parse_int, str(INT_MAX), since=(3, 3)),
    "user.max-parallel-apps": Rule(since=(3, 3)),
    FLEXIBLE + "maximum-queue-depth": Rule(parse_int, "2"),
    "queue-mappings-override.enable": Rule(parse_boolean, "false"),
    "mapping-rule-format": Rule(one_of("legacy", "json", tidy=str), "legacy", since=(3, 4)),
    "yarn.scheduler.queue-placement-rules": Rule(parse_placement_rules),
    "workflow-priority-mappings": Rule(parse_workflow_priorities),
    "multi-node-sorting.policy": Rule(trim, since=(3, 2)),
    **dict.fromkeys(
        (
            *("queue-mappings", "mapping-rule-json", "mapping-rule-json-file", "multi-node-sorting.policy.names"),
            *("schedule-asynchronously.maximum-threads", "schedule-asynchronously.maximum-pending-backlogs"),
            *("schedule-asynchronously.scheduling-interval-ms", "queue.auto.refresh.monitoring-interval"),
            FLEXIBLE + "queue-expiration-time",
            "ordering-policy.priority-utilization.underutilized-preemption.reserved-container-delay-ms",
        ),
        Rule(),
    ),
    **dict.fromkeys(
        (
            *("node-locality-delay", "rack-locality-additional-delay"),
            *("per-node-heartbeat.maximum-container-assignments", "per-node-heartbeat.maximum-offswitch-assignments"),
        ),
        Rule(parse_int),
    ),
    **dict.fromkeys(
        (
            *("workflow-priority-mappings-override.enable", "rack-locality-full-reset", "user-metrics.enable"),
            *("per-node-heartbeat.multiple-assignments-enabled", "schedule-asynchronously.enable"),
            *("reservations-continue-look-all-nodes", "multi-node-placement-enabled", "lazy-preemption-enabled"),
            *("application.fail-fast", "skip-allocate-on-nodes-with-reserved-containers"),
            "ordering-policy.priority-utilization.underutilized-preemption.enabled",
            "ordering-policy.priority-utilization.underutilized-preemption.allow-move-reservation",
        ),
        Rule(parse_boolean),
    ),
}
OPEN_ENDED_GLOBAL = re.compile(r"yarn\..*|user\..+\.max-parallel-apps|multi-node-sorting\.policy\..+")


def rule_for(queue: str, setting: str) -> Rule | None:
    """None for a setting that nothing reads. A template's prefix must be off already."""
    if not queue:
        return GLOBAL.get(setting) or (Rule() if OPEN_ENDED_GLOBAL.fullmatch(setting) else None)
    label, name = split_label(setting)
    if label:
        return ANY_QUEUE[name] if name in PER_LABEL else None
    return ANY_QUEUE.get(setting) or (Rule(parse_float) if USER_WEIGHT.fullmatch(setting) else None)
