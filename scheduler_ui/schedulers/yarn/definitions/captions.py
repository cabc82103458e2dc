"""The label, input format and help text of each common setting, in the sections of its form."""

import re

from scheduler_ui.schedulers.definitions import Definition, Sections
from scheduler_ui.schedulers.formats import YES_OR_NO, Acl, Choice, Number, Text
from scheduler_ui.schedulers.yarn.config.keys import APP_NAME_MAPPINGS, FLEXIBLE, LABELS, MANAGED
from scheduler_ui.schedulers.yarn.config.settings import AM_SHARE, DEFAULT_CALCULATOR, DOMINANT_CALCULATOR
from scheduler_ui.schedulers.yarn.definitions.capacity import Capacity, Memory
from scheduler_ui.schedulers.yarn.definitions.rules import JSON_RULES, LEGACY_RULES, RULE_FORMAT, RuleList

LABEL_NAME = r"[0-9a-zA-Z][0-9a-zA-Z_-]*"


def check_label_list(text: str) -> None:
    if not re.fullmatch(rf"\*|{LABEL_NAME}(?: *, *{LABEL_NAME})*", text):
        raise ValueError("Enter labels with commas between them, or * for all")


def check_label(text: str) -> None:
    if not re.fullmatch(LABEL_NAME, text):
        raise ValueError("Enter one label")


ACL = Acl(user_pattern=re.compile(r"[^\s*]+"), group_pattern=re.compile(r"[^*]+"))  # A group's name may have spaces.
COUNT = Number(is_whole=True)
COUNT_OR_NO_LIMIT = Number(is_whole=True, no_limit="-1")
PRIORITY = Number(low=-(2**31), is_whole=True)
LIFETIME = Number(is_whole=True, unit="seconds", no_limit="-1")
LEAF_ORDER = Choice({"fifo": "First in, first out", "fair": "Fair"})
PARENT_ORDER = Choice({"utilization": "Least used first", "priority-utilization": "By priority, then least used"})

CAPACITY = Definition("capacity", "Capacity", Capacity(), "What it is guaranteed of its parent.")
MAXIMUM = Definition("maximum-capacity", "Maximum", Capacity(is_maximum=True), "The most that it may borrow up to.")
USER_LIMITS = [
    Definition("user-limit-factor", "User limit factor", Number(no_limit="-1"),
               "How many times the guarantee one user may take. -1 is no limit."),
    Definition("minimum-user-limit-percent", "Minimum user share", Number(0, 100, unit="%"),
               "What each active user is sure of."),
    Definition(AM_SHARE, "AM share", Number(0, 1), "The fraction, 0 to 1, that application masters may take."),
]  # fmt: skip
PARALLEL_APPS = Definition("max-parallel-apps", "Running applications", COUNT, "Further ones are accepted, and wait.")
QUEUE_DEPTH = Definition(FLEXIBLE + "maximum-queue-depth", "Levels of auto-created queues", COUNT)

QUEUE_SECTIONS: Sections = {
    "Access": [
        Definition("state", "State", Choice({"RUNNING": "Running", "STOPPED": "Stopped"}),
                   "A stopped queue takes no new applications."),
        Definition("acl_submit_applications", "Who may submit", ACL, "Besides those whom a queue above admits."),
        Definition("acl_administer_queue", "Who may administer", ACL, "They may submit too."),
    ],
    "Limits": [
        *USER_LIMITS,
        Definition("maximum-applications", "Maximum applications", COUNT_OR_NO_LIMIT,
                   "Running and waiting. If not set, it follows the capacity."),
        PARALLEL_APPS,
        Definition("maximum-allocation-mb", "Largest container's memory", Memory()),
        Definition("maximum-allocation-vcores", "Largest container's CPU", Number(1, is_whole=True, unit="cores")),
        Definition("maximum-application-lifetime", "Maximum lifetime", LIFETIME, "An older application is killed."),
        Definition("default-application-lifetime", "Default lifetime", LIFETIME),
    ],
    "Scheduling": [
        Definition("ordering-policy", "Ordering", Choice({**LEAF_ORDER.labels, **PARENT_ORDER.labels})),
        Definition("priority", "Queue priority", PRIORITY, "Higher goes first, if the parent orders by priority."),
        Definition("default-application-priority", "Default application priority", PRIORITY),
        Definition("disable_preemption", "Protected from preemption", YES_OR_NO),
        Definition("intra-queue-preemption.disable_preemption", "No preemption within it", YES_OR_NO),
    ],
    "Node labels": [
        Definition(LABELS, "Labels that it may use", Text(check_label_list), "With commas between. * is all."),
        Definition("default-node-label-expression", "Default label", Text(check_label),
                   "Where applications run that ask for none."),
    ],
    "Auto-created children": [
        Definition(FLEXIBLE + "enabled", "Auto-create queues", YES_OR_NO, "Its children should then use weights."),
        Definition(FLEXIBLE + "max-queues", "Most children", COUNT),
        QUEUE_DEPTH,
        Definition(MANAGED + "enabled", "Legacy auto-creation", YES_OR_NO, "For a parent with no listed children."),
    ],
}  # fmt: skip
TEMPLATE_SETTINGS = (
    "acl_submit_applications",
    "user-limit-factor",
    AM_SHARE,
    "maximum-applications",
    "max-parallel-apps",
    "ordering-policy",
)

GLOBAL_SECTIONS: Sections = {
    "Resources": [
        Definition("resource-calculator", "Resources that count",
                   Choice({DEFAULT_CALCULATOR: "Memory only", DOMINANT_CALCULATOR: "All: the dominant resource"})),
        Definition("legacy-queue-mode.enabled", "Legacy queue mode", YES_OR_NO,
                   "Without it, siblings may mix percentages, weights and amounts."),
    ],
    "Applications": [
        Definition("maximum-applications", "Applications in the cluster", COUNT, "Running and waiting."),
        Definition("global-queue-max-application", "Applications in each queue", COUNT_OR_NO_LIMIT),
        Definition("user.max-parallel-apps", "Running applications of each user", COUNT),
    ],
    "Defaults for every queue": [*USER_LIMITS, PARALLEL_APPS, QUEUE_DEPTH],
    "Scheduling": [
        Definition("node-locality-delay", "Node locality delay", Number(-1, is_whole=True),
                   "Missed chances before a container goes to another node of the rack."),
        Definition("rack-locality-additional-delay", "Rack locality delay", Number(-1, is_whole=True),
                   "Further missed chances before it goes to any rack."),
        Definition("schedule-asynchronously.enable", "Schedule asynchronously", YES_OR_NO),
        Definition("per-node-heartbeat.multiple-assignments-enabled", "Several containers a heartbeat", YES_OR_NO),
        Definition(FLEXIBLE + "queue-expiration-time", "Remove idle auto-created queues after",
                   Number(is_whole=True, unit="seconds")),
    ],
}  # fmt: skip
RULES = Definition(
    LEGACY_RULES, "Placement rules in legacy format", RuleList(), "The first rule that places a job wins."
)
RULES_OVERRIDE = Definition("queue-mappings-override.enable", "Rules override the requested queue", YES_OR_NO,
                            "Otherwise, they only place the jobs that ask for no queue.")  # fmt: skip
RULE_SETTINGS = [
    RULES,
    RULES_OVERRIDE,
    Definition(JSON_RULES, "Placement rules in JSON format", RuleList()),
    Definition(APP_NAME_MAPPINGS, "Placement rules by application name", RuleList()),
    Definition(RULE_FORMAT, "Format of the placement rules", Choice({"legacy": "Legacy", "json": "JSON"})),
]
