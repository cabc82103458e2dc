"""Finds the ways in which reloading a config differs from starting with it."""

from scheduler_ui.schedulers.yunikorn.checks.report import Report
from scheduler_ui.schedulers.yunikorn.config.settings import PROPERTIES
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, TreeQueue


def apply_reload(report: Report, running: Tree) -> None:
    """Changes the new tree to what a reload over the `running` one gives, and warns about each difference."""
    tree = report.tree
    kept = running.root.max_applications
    if kept != tree.root.max_applications:
        message = f"A reload does not change the maxapplications of root. It stays {kept or 'unset'} until a restart."
        report.warn("needs-restart", tree.root, "maxapplications", message)
        tree.root.max_applications = kept
    for old in running.root.walk():
        if queue := tree.find(old.path):
            _warn_about_kept_properties(report, old, queue)
        else:
            _warn_about_removal(report, old)
    for queue in tree.root.walk():
        _update_inherited_template(report, queue, running)


def _warn_about_kept_properties(report: Report, old: TreeQueue, queue: TreeQueue) -> None:
    """Warns about each property that the new config drops, because a reload keeps its old value."""
    dropped = [key for key in old.properties if key in PROPERTIES and key not in queue.properties]
    for key in sorted(dropped):
        default = PROPERTIES[key].default
        if old.properties[key] != default and default != "off":
            message = f"{queue.path} keeps {key}: {old.properties[key]} until a restart. Set it to {default}."
            fix = report.make_fix(queue, f"properties.{key}", default)
            report.warn("needs-restart", queue, f"properties.{key}", message, fix)


def _warn_about_removal(report: Report, old: TreeQueue) -> None:
    """Warns that a queue is removed, unless its parent is removed too."""
    parent = report.tree.find(old.parent.path) if old.parent else None
    if parent:
        message = f"{old.path} is removed: it will refuse new applications, and go once its running ones end."
        report.warn("queue-removed", parent, "queues", message)


def _update_inherited_template(report: Report, queue: TreeQueue, running: Tree) -> None:
    """Removes the child template that a queue inherits if a reload would. Only a new queue inherits on a reload."""
    owner = queue.template_owner
    if not queue.parent or owner is None or owner is queue:
        return
    queue.template_owner = None if running.find(queue.path) else queue.parent.template_owner
    if not queue.template_owner:
        message = (
            f"After a reload, {queue.path} no longer inherits the child template of {owner.path}, "
            "until a restart. Give it one of its own."
        )
        report.warn("needs-restart", queue, "childtemplate", message)
