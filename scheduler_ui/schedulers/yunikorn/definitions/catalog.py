"""The label, input format and help text of each setting, and the settings that each form offers."""

from collections.abc import Sequence
from itertools import chain

from scheduler_ui.schedulers.definitions import Definition, Definitions, Inherited, Scope, Sections
from scheduler_ui.schedulers.formats import YES_OR_NO, Acl, BadInput, Choice, Number, Text
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.yunikorn.config.configuration import DEFAULT_PARTITION, ROOT, partition_name
from scheduler_ui.schedulers.yunikorn.config.go_yaml import parse_boolean
from scheduler_ui.schedulers.yunikorn.config.keys import TREE_KEYS, parse_value, split_setting
from scheduler_ui.schedulers.yunikorn.config.settings import PROPERTIES
from scheduler_ui.schedulers.yunikorn.config.syntax import ACL_GROUP, ACL_USER, QUEUE_NAME, QUEUE_NAME_ADVICE
from scheduler_ui.schedulers.yunikorn.definitions.limits import LimitList
from scheduler_ui.schedulers.yunikorn.definitions.quantities import Quantities
from scheduler_ui.schedulers.yunikorn.definitions.rules import RuleList

TEMPLATE = "childtemplate."
TEMPLATE_TITLE = "Child template"


def _define_property(key: str, label: str, help_text: str = "", choices: dict[str, str] | None = None) -> Definition:
    """Returns the definition of a queue property, which is a select or else text that the scheduler must accept."""

    def check(text: str) -> None:
        if not PROPERTIES[key].accepts(text):
            raise ValueError(f"Enter {PROPERTIES[key].expected}")

    return Definition(f"properties.{key}", label, Choice(choices) if choices else Text(check), help_text)


ACL = Acl(ACL_USER, ACL_GROUP)
SHARES = [
    Definition("resources.guaranteed", "Guaranteed", Quantities(), "Empty means no guarantee."),
    Definition("resources.max", "Maximum", Quantities(), "Empty leaves only the maximums of the queues above."),
]
ACCESS = [
    Definition("submitacl", "Who may submit", ACL, "Besides those whom a queue above admits."),
    Definition("adminacl", "Who may administer", ACL, "They may submit too."),
]
APPLICATIONS = Definition(
    "maxapplications", "Running applications", Number(is_whole=True, no_limit="0"), "Further ones wait."
)
LIMITS = Definition("limits", "User and group limits", LimitList(), "Put commas between names. * stands for each one.")
SCHEDULING = [
    _define_property("application.sort.policy", "Ordering", choices={"fifo": "First in, first out", "fair": "Fair"}),
    _define_property("application.sort.priority", "Priority goes first", choices={"enabled": "Yes", "disabled": "No"}),
    _define_property("priority.offset", "Priority offset", "Added to the priority of everything in the queue."),
    _define_property("priority.policy", "Priorities count",
                     choices={"default": "Everywhere", "fence": "Only within this queue"}),
    _define_property("preemption.policy", "Preemption",
                     choices={"default": "On", "fence": "Only within this queue", "disabled": "Never preempted"}),
    _define_property("preemption.delay", "Preemption delay", "How long a request waits before it preempts."),
]  # fmt: skip
IS_PARENT = Definition("parent", "Parent of dynamic queues", YES_OR_NO, "Lets placement rules create queues below it.")
RARE_PROPERTIES = [
    _define_property("quota.preemption.delay", "Delay of preemption down to the maximum"),
    _define_property("application.unschedasks.backoff", "Unschedulable requests before a pause"),
    _define_property("application.unschedasks.backoff.delay", "Length of that pause"),
]
PARTITION_SECTIONS: Sections = {
    "Preemption": [
        Definition("preemption.enabled", "Preemption", YES_OR_NO, "Takes back what was borrowed from a guarantee."),
        Definition("preemption.quotapreemptionenabled", "Preemption down to a lowered maximum", YES_OR_NO),
    ],
    "Nodes": [
        Definition("nodesortpolicy.type", "Choice of node",
                   Choice({"fair": "Spread: least used first", "binpacking": "Pack: most used first"})),
    ],
}  # fmt: skip
RULES = Definition("placementrules", "Placement rules", RuleList(), "The first rule that places a job wins.")
DEFAULTS = {
    "maxapplications": "0",
    "preemption.enabled": "true",
    "preemption.quotapreemptionenabled": "false",
    "nodesortpolicy.type": "fair",
    **{f"properties.{key}": each.default for key, each in PROPERTIES.items()},
}
NOT_INHERITED = ("properties.priority.offset", "properties.priority.policy")

OF_QUEUES = {each.setting: each for each in [*SHARES, *ACCESS, APPLICATIONS, LIMITS, *SCHEDULING, IS_PARENT]}
OF_QUEUES |= {each.setting: each for each in RARE_PROPERTIES}
OF_PARTITIONS = {each.setting: each for each in chain([RULES, LIMITS], *PARTITION_SECTIONS.values())}


class YuniKornDefinitions(Definitions):
    partition_noun = "partition"
    rule_settings = (RULES.setting,)
    reason_settings = {
        "too_large": "resources.max",
        "user_app_limit": "limits",
        "queue_app_limit": "maxapplications",
        "user_limit": "limits",
        "queue_maximum": "resources.max",
        "cluster_full": "resources.guaranteed",
    }

    def find(self, queue: str, setting: str) -> Definition:
        if queue and setting.startswith(TEMPLATE):
            inner = self.find(queue, setting.removeprefix(TEMPLATE))
            return inner._replace(setting=setting, label=f"{TEMPLATE_TITLE}: {inner.label}")
        if definition := (OF_QUEUES if queue else OF_PARTITIONS).get(setting):
            return definition
        return Definition(setting, setting, Text(lambda text: parse_value(split_setting(setting), text)))

    def partitions_of(self, config: str, queue: str, with_nodes: Sequence[str]) -> list[str]:
        sections = self.scheduler.read_settings(config)
        having_queue = [partition_name(section.partition) for section in sections if section.queue == queue]
        return sorted(having_queue, key=lambda name: name != DEFAULT_PARTITION) or [DEFAULT_PARTITION]

    def shares(self, parent: Scope) -> list[Definition]:
        return [definition._replace(format=Quantities(parent.resources)) for definition in SHARES]

    def sections(self, scope: Scope) -> Sections:
        if not scope.queue:
            return PARTITION_SECTIONS
        dynamic_children = [] if scope.queue == ROOT else [IS_PARENT]
        sections = {
            "Access": ACCESS,
            "Limits": [APPLICATIONS, LIMITS._replace(format=LimitList(scope.resources))],
            "Scheduling": SCHEDULING,
            "Dynamic children": dynamic_children,
        }
        if self.is_parent(scope):
            sections[TEMPLATE_TITLE] = self.template(scope)
        return sections

    def placement_rules(self, scope: Scope) -> list[Definition]:
        return [RULES]

    def is_parent(self, scope: Scope) -> bool:
        is_marked = parse_boolean(self.written(scope).get("parent", ""))
        return scope.queue == ROOT or is_marked or bool(self.children(scope))

    def template(self, scope: Scope) -> list[Definition]:
        definitions = [*self.shares(scope), APPLICATIONS, *SCHEDULING]
        return [definition._replace(setting=TEMPLATE + definition.setting) for definition in definitions]

    def inherited(self, scope: Scope, setting: str) -> Inherited | None:
        is_inherited = setting.startswith("properties.") and setting not in NOT_INHERITED
        ancestor = scope.queue.rpartition(".")[0] if is_inherited else ""
        while ancestor:
            value = self.written(scope._replace(queue=ancestor)).get(setting)
            if value == "fence":  # Only the queue that sets a fence has one.
                break
            if value:
                return Inherited(value, f"from {ancestor}")
            ancestor = ancestor.rpartition(".")[0]
        if setting == "properties.application.sort.policy" and self.is_parent(scope):
            return Inherited("fair")
        return Inherited(DEFAULTS[setting]) if setting in DEFAULTS else None

    def check_queue_name(self, name: str) -> None:
        if not QUEUE_NAME.fullmatch(name):
            raise UnusableInput(f'"{name}" cannot name a queue. {QUEUE_NAME_ADVICE}')

    def child_path(self, parent: str, name: str) -> str:
        return f"{parent}.{name.lower()}"  # The scheduler ignores case, and enforces no limits under capitals.

    def locate_key(self, queue: str, key: str) -> tuple[str, str]:
        keys = split_setting(key)
        if keys[0] in TREE_KEYS or not all(keys) or " " in key:
            raise BadInput("Enter a key, such as properties.quota.preemption.delay. Children are added above.", "key")
        return queue, key
