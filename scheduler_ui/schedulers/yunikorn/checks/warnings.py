"""Configs that load and then do harm, or do something other than what they say."""

from scheduler_ui.schedulers.findings import listing, suggestion, version_of
from scheduler_ui.schedulers.resources import excess
from scheduler_ui.schedulers.yunikorn.checks.findings import Report
from scheduler_ui.schedulers.yunikorn.config.configuration import ROOT
from scheduler_ui.schedulers.yunikorn.config.parsing import MAX_FINDINGS, entries
from scheduler_ui.schedulers.yunikorn.config.settings import PROPERTIES
from scheduler_ui.schedulers.yunikorn.config.syntax import amounts
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, TreeQueue, has_effect

# The release that first reads each property, where that is after 1.5.
INTRODUCED = {
    "application.unschedasks.backoff": (1, 8),
    "application.unschedasks.backoff.delay": (1, 8),
    "quota.preemption.delay": (1, 9),
}
LATEST = (1, 9)


def check_harms(report: Report, release: str) -> None:
    version = version_of(release, LATEST)
    _check_partition(report, version)
    _check_access(report, report.tree.root, None, False)
    for queue in report.tree.root.walk():
        if queue.config.resources and queue.parent:
            _check_bounds(report, queue)
        if queue.config.childtemplate:
            _check_template(report, queue, version)
        for key, value in queue.config.properties.items():
            _check_property(report, queue, "properties.", key, value, version)


def check_reload(report: Report, running: Tree) -> None:
    """Where a reload differs from a start. Gives the tree what the reload would."""
    tree = report.tree
    if (kept := running.root.max_applications) != tree.root.max_applications:
        message = f"A reload does not change the maxapplications of root. It stays {kept or 'unset'} until a restart."
        report.warn(tree.root, "maxapplications", message)
        tree.root.max_applications = kept
    for old in running.root.walk():
        if queue := tree.find(old.path):
            for key in sorted(old.properties.keys() & PROPERTIES.keys() - queue.properties.keys()):
                if old.properties[key] != (default := PROPERTIES[key].default) and default != "off":
                    message = f"{queue.path} keeps {key}: {old.properties[key]} until a restart. Set it to {default}."
                    fix = report.edit(queue, f"properties.{key}", default)
                    report.warn(queue, f"properties.{key}", message, fix, topic=f"kept {key}")
        elif old.parent and (parent := tree.find(old.parent.path)):
            message = f"{old.path} is removed: it will refuse new applications, and go once its running ones end."
            report.warn(parent, "queues", message)
    for queue in tree.root.walk():
        if queue.parent and queue.template_owner not in (None, queue):
            owner = queue.template_owner
            queue.template_owner = None if running.find(queue.path) else queue.parent.template_owner
            if owner and not queue.template_owner:
                message = (
                    f"After a reload, {queue.path} no longer inherits the child template of {owner.path}, "
                    "until a restart. Give it one of its own."
                )
                report.warn(queue, "childtemplate", message, topic=f"template {owner.path}")


def _check_partition(report: Report, version: tuple[int, int]) -> None:
    partition = report.tree.config
    if partition.usergroupresolver and partition.usergroupresolver.type == "ldap":
        message = "With the ldap resolver, the scheduler exits at its start unless the LDAP settings are mounted."
        report.warn(None, "usergroupresolver.type", message)
    if version < (1, 8):
        added = {"usergroupresolver": partition, "preemption.quotapreemptionenabled": partition.preemption}
        for setting, section in added.items():
            if section and section.node and setting.rpartition(".")[2] in entries(section.node, []):
                message = f"YuniKorn {version[0]}.{version[1]} refuses {setting}, which came with 1.8. Remove it."
                report.error(None, setting, message, report.edit(None, setting, ""))


def _check_access(report: Report, queue: TreeQueue, opened_by: TreeQueue | None, is_reachable: bool) -> None:
    for right, acl in queue.acls.items():
        text = getattr(queue.config, right)
        is_valid = text.count(" ") <= 1
        if acl.dropped and is_valid:
            message = f"{right} of {queue.path} ignores {listing(acl.dropped)}: an ACL cannot hold such a name."
            report.warn(queue, right, message)
        if acl.groups and is_valid and text.partition(" ")[0].endswith(","):
            message = f"In {right} of {queue.path}, {acl.groups[0]} counts as a group: the first space ends the users."
            report.warn(queue, right, f"{message} Remove it.")
        if opened_by and right == "submitacl" and not acl.anyone:
            message = (
                f"submitacl of {queue.path} keeps nobody out, because {opened_by.path} admits everyone. "
                f"Narrow the ACL of {opened_by.path}."
            )
            report.warn(queue, right, message, topic=f"open {opened_by.path}")
        is_reachable = is_reachable or acl.anyone or bool(acl.users or acl.groups or acl.dropped)
    if not opened_by and any(acl.anyone for acl in queue.acls.values()):
        opened_by = queue
    if not queue.children and not is_reachable:
        message = f"Nobody may submit to {queue.path}: no ACL on it or above it admits anyone. Set a submitacl."
        report.warn(queue, "submitacl", message, topic="closed")
    for child in queue.children:
        _check_access(report, child, opened_by, is_reachable)


def _check_bounds(report: Report, queue: TreeQueue) -> None:
    if queue.name == ROOT:
        report.warn(queue, "resources", f"The resources of {queue.path} are ignored, as it is named root. Rename it.")
    elif queue.written_max and not queue.maximum and len(queue.written_max) == len(queue.bounds.max or ()):
        message = (
            f"The maximum of {queue.path} is all zeros, which counts as no maximum at all. To close it, use vcore: 1m."
        )
        report.warn(queue, "resources.max", message)
    elif zero := [name for name in ("memory", "vcore") if queue.maximum.get(name) == 0]:
        message = f"{queue.path} can run no pod that asks for {zero[0]}, as its maximum is 0. Raise or remove it."
        report.warn(queue, "resources.max", message)
    elif queue.written_guaranteed and not queue.guaranteed:
        message = f"The guarantee of {queue.path} is all zeros, which counts as not set."
        report.warn(queue, "resources.guaranteed", message, topic="zero guarantee")


def _check_template(report: Report, queue: TreeQueue, version: tuple[int, int]) -> None:
    template = queue.config.childtemplate
    if not template or not has_effect(template):
        return
    if queue.is_leaf:
        message = f"The child template of {queue.path} is ignored, because it is a leaf. Set parent: true."
        report.warn(queue, "childtemplate", message, report.edit(queue, "parent", "true"))
        return
    for key, value in template.properties.items():
        _check_property(report, queue, "childtemplate.properties.", key, value, version)
    if bounds := template.resources:
        maximum = amounts(bounds.max)
        if maximum and not any(maximum.values()):
            message = f"The maximum in the child template of {queue.path} is all zeros, which counts as no maximum."
            report.warn(queue, "childtemplate.resources.max", message)
        elif over := excess(amounts(bounds.guaranteed), maximum):
            message = f"The child template of {queue.path} guarantees more {listing(list(over))} than its maximum."
            report.warn(queue, "childtemplate.resources.guaranteed", message)


def _check_property(
    report: Report, queue: TreeQueue, prefix: str, key: str, value: str, version: tuple[int, int]
) -> None:
    setting = prefix + key
    if key == "preemption.quota.delay" and version == (1, 8):
        return  # That release's name for quota.preemption.delay.
    if key not in PROPERTIES:
        topic = f"property {key}"
        is_shown = topic not in report.first_of_topic and len(report.findings) < MAX_FINDINGS
        advice = suggestion(key.lower(), PROPERTIES) if is_shown else ""
        report.warn(queue, setting, f"Nothing reads the property {key} of {queue.path}.{advice}", topic=topic)
    elif version < (since := INTRODUCED.get(key, version)):
        message = f"{key} of {queue.path} has no effect before YuniKorn {since[0]}.{since[1]}."
        report.warn(queue, setting, message, topic=f"property {key}")
    elif value and not (known := PROPERTIES[key]).accepts(value):
        message = f'{key} of {queue.path} is "{value}", so the scheduler uses {known.default}. Write {known.expected}.'
        report.warn(queue, setting, message, topic=f"property {key} {value}")
