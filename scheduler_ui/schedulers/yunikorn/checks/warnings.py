"""Warns about configs that the scheduler loads, but that work badly or not as they are written."""

from functools import lru_cache

from scheduler_ui.schedulers.findings import format_list, format_suggestion
from scheduler_ui.schedulers.model import Finding
from scheduler_ui.schedulers.release_names import parse_version
from scheduler_ui.schedulers.resources import excess
from scheduler_ui.schedulers.yunikorn.checks.report import Report
from scheduler_ui.schedulers.yunikorn.config.configuration import ROOT, Config
from scheduler_ui.schedulers.yunikorn.config.parsing import MAX_FINDINGS, read_entries
from scheduler_ui.schedulers.yunikorn.config.recognition import PARTITIONS
from scheduler_ui.schedulers.yunikorn.config.settings import PROPERTIES
from scheduler_ui.schedulers.yunikorn.config.syntax import Acl, parse_quantities
from scheduler_ui.schedulers.yunikorn.engine.tree import TreeQueue, sets_anything

Version = tuple[int, int]

# The release that first reads each property, where that is after 1.5.
INTRODUCED = {
    "application.unschedasks.backoff": (1, 8),
    "application.unschedasks.backoff.delay": (1, 8),
    "quota.preemption.delay": (1, 9),
}
LATEST = (1, 9)


def check_warnings(report: Report, release: str) -> None:
    """Reports the warnings of one partition, and the settings that this `release` of the scheduler lacks."""
    version = parse_version(release, LATEST)
    _check_partition(report, version)
    _check_access(report, report.tree.root, open_ancestor=None, admits_someone=False)
    for queue in report.tree.root.walk():
        if queue.config.resources and queue.parent:
            _check_resources(report, queue)
        if queue.guaranteed and len(queue.children) > 1:
            _check_guarantees_of_children(report, queue)
        if queue.config.childtemplate:
            _check_template(report, queue, version)
        for key, value in queue.config.properties.items():
            _check_property(report, queue, "properties.", key, value, version)


def check_later_documents(text: str, config: Config) -> list[Finding]:
    """Returns a warning if a later YAML document holds a config too, as the scheduler reads only the first."""
    second_config = config.element and PARTITIONS.search(text, config.element.end)
    if not second_config:
        return []
    line = text.count("\n", 0, second_config.start()) + 1
    message = f"The scheduler reads only the first YAML document, and ignores the config at line {line}. Keep one."
    return [Finding("warning", message, key="partitions", line=line, code="unread-config")]


def _check_partition(report: Report, version: Version) -> None:
    """Warns about the ldap resolver, and reports partition settings that came after this version."""
    partition = report.tree.config
    if partition.usergroupresolver and partition.usergroupresolver.type == "ldap":
        message = "With the ldap resolver, the scheduler exits at its start unless the LDAP settings are mounted."
        report.warn("ldap-resolver", None, "usergroupresolver.type", message)
    if version < (1, 8):
        sections = {"usergroupresolver": partition, "preemption.quotapreemptionenabled": partition.preemption}
        for setting, section in sections.items():
            key = setting.rpartition(".")[2]
            if section and section.element and key in read_entries(section.element, []):
                message = f"YuniKorn {version[0]}.{version[1]} refuses {setting}, which came with 1.8. Remove it."
                report.error("unsupported-by-release", None, setting, message, report.make_fix(None, setting, ""))


def _check_access(report: Report, queue: TreeQueue, open_ancestor: TreeQueue | None, admits_someone: bool) -> None:
    """Checks the ACLs of a queue and of all below it, and warns about a leaf that nobody may submit to.

    `open_ancestor` is the highest ancestor that admits everyone. `admits_someone` is true if any ancestor has a grant.
    """
    for right, acl in queue.acls.items():
        _check_acl_names(report, queue, right, acl)
        if open_ancestor and right == "submitacl" and not acl.anyone:
            message = (
                f"submitacl of {queue.path} keeps nobody out, because {open_ancestor.path} admits everyone. "
                f"Narrow the ACL of {open_ancestor.path}."
            )
            report.warn("ineffective-acl", queue, right, message)
        if acl.anyone or acl.users or acl.groups or acl.ignored:
            admits_someone = True
    if not open_ancestor and any(acl.anyone for acl in queue.acls.values()):
        open_ancestor = queue
    if not queue.children and not admits_someone:
        message = f"Nobody may submit to {queue.path}: no ACL on it or above it admits anyone. Set a submitacl."
        report.warn("closed-queue", queue, "submitacl", message)
    for child in queue.children:
        _check_access(report, child, open_ancestor, admits_someone)


def _check_acl_names(report: Report, queue: TreeQueue, right: str, acl: Acl) -> None:
    """Warns about names in an ACL that the scheduler ignores, or reads as groups though they look like users."""
    text = getattr(queue.config, right)
    if text.count(" ") > 1:
        return  # That is an error already.
    if acl.ignored:
        message = f"{right} of {queue.path} ignores {format_list(acl.ignored)}: an ACL cannot hold such a name."
        report.warn("misread-acl", queue, right, message)
    if acl.groups and text.partition(" ")[0].endswith(","):
        message = f"In {right} of {queue.path}, {acl.groups[0]} counts as a group: the first space ends the users."
        report.warn("misread-acl", queue, right, f"{message} Remove it.")


def _check_resources(report: Report, queue: TreeQueue) -> None:
    """Warns about a guarantee or a maximum that the scheduler ignores, or that lets no pod run."""
    all_are_valid = len(queue.written_max) == len(queue.bounds.max or ())
    zero_resources = [name for name in ("memory", "vcore") if queue.maximum.get(name) == 0]
    if queue.name == ROOT:
        report.warn(
            "ineffective-setting",
            queue,
            "resources",
            f"The resources of {queue.path} are ignored, as it is named root. Rename it.",
        )
    elif queue.written_max and not queue.maximum and all_are_valid:
        message = (
            f"The maximum of {queue.path} is all zeros, which counts as no maximum at all. To close it, use vcore: 1m."
        )
        report.warn("misread-value", queue, "resources.max", message)
    elif zero_resources:
        resource = zero_resources[0]
        message = f"{queue.path} can run no pod that asks for {resource}, as its maximum is 0. Raise or remove it."
        report.warn("runs-nothing", queue, "resources.max", message)
    elif queue.written_guaranteed and not queue.guaranteed:
        message = f"The guarantee of {queue.path} is all zeros, which counts as not set."
        report.warn("misread-value", queue, "resources.guaranteed", message)


def _check_guarantees_of_children(report: Report, parent: TreeQueue) -> None:
    """Warns if a parent has a guarantee and no queue below it has one. See YUNIKORN-2761."""
    preemption = report.tree.config.preemption
    if preemption and not preemption.enabled:
        return
    if any(queue.guaranteed for queue in parent.walk() if queue is not parent):
        return
    policies = [child.properties.get("preemption.policy", "").lower() for child in parent.children]
    if sum(policy != "disabled" for policy in policies) > 1:
        message = (
            f"No child of {parent.path} has a guarantee, so they can preempt each other in turn. "
            "Divide its guarantee among them."
        )
        report.warn("children-without-guarantees", parent, "resources.guaranteed", message)


def _check_template(report: Report, queue: TreeQueue, version: Version) -> None:
    """Warns about a child template that is ignored, or whose properties or resources make no sense."""
    template = queue.config.childtemplate
    if not template or not sets_anything(template):
        return
    if queue.is_leaf:
        message = f"The child template of {queue.path} is ignored, because it is a leaf. Set parent: true."
        report.warn("ineffective-setting", queue, "childtemplate", message, report.make_fix(queue, "parent", "true"))
        return
    for key, value in template.properties.items():
        _check_property(report, queue, "childtemplate.properties.", key, value, version)
    if bounds := template.resources:
        maximum = parse_quantities(bounds.max)
        if maximum and not any(maximum.values()):
            message = f"The maximum in the child template of {queue.path} is all zeros, which counts as no maximum."
            report.warn("misread-value", queue, "childtemplate.resources.max", message)
        elif over := excess(parse_quantities(bounds.guaranteed), maximum):
            message = f"The child template of {queue.path} guarantees more {format_list(list(over))} than its maximum."
            report.warn("capacity-above-maximum", queue, "childtemplate.resources.guaranteed", message)


@lru_cache(maxsize=MAX_FINDINGS)  # A suggestion is slow to find, and thousands of queues may repeat one typo.
def _suggest_property(key: str) -> str:
    return format_suggestion(key.lower(), PROPERTIES)


def _check_property(report: Report, queue: TreeQueue, prefix: str, key: str, value: str, version: Version) -> None:
    """Warns about a property that the scheduler does not read, in this release or at all, or whose value it ignores."""
    setting = prefix + key
    if key == "preemption.quota.delay" and version == (1, 8):
        return  # That release's name for quota.preemption.delay.
    known = PROPERTIES.get(key)
    since = INTRODUCED.get(key, version)
    if known is None:
        is_shown = len(report.repeats_by_cause) < MAX_FINDINGS
        advice = _suggest_property(key) if is_shown else ""
        report.warn("unknown-setting", queue, setting, f"Nothing reads the property {key} of {queue.path}.{advice}")
    elif version < since:
        message = f"{key} of {queue.path} has no effect before YuniKorn {since[0]}.{since[1]}."
        report.warn("needs-newer-release", queue, setting, message)
    elif value and not known.accepts(value):
        message = f'{key} of {queue.path} is "{value}", so the scheduler uses {known.default}. Write {known.expected}.'
        report.warn("misread-value", queue, setting, message)
