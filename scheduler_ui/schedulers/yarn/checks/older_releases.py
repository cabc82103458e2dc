"""Checks what only releases before Hadoop 3.4 refuse or misread. `config/releases` says which release does what."""

from collections.abc import Iterator

from scheduler_ui.schedulers.model import Finding
from scheduler_ui.schedulers.yarn.checks.parent_and_children import (
    SUM_TOLERANCE,
    check_absolute_sums,
    refuse_mixed_levels,
    refuse_percent_sum,
)
from scheduler_ui.schedulers.yarn.config.configuration import describe_setting, on_label, warning
from scheduler_ui.schedulers.yarn.config.java import f32, sum_f32, trim
from scheduler_ui.schedulers.yarn.config.keys import APP_NAME_MAPPINGS, TEMPLATE_PREFIXES, setting_for_label
from scheduler_ui.schedulers.yarn.config.settings import PLAIN_USER_WEIGHT, USER_WEIGHT
from scheduler_ui.schedulers.yarn.config.syntax import ABSOLUTE, PERCENT, format_number
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Tree


def check_children_by_sums(tree: Tree, parent: CSQueue) -> None:
    """Checks that the children's percentages add up to 100 where the parent has a share, and to 0 where it has none."""
    tree.budget.steps.spend(2 * len(parent.children) * len(parent.quotas))
    if any(queue.has_capacity_error for queue in (parent, *parent.children)):
        return
    if parent.parent and any(child.is_absolute != parent.is_absolute for child in parent.children):
        kinds = (ABSOLUTE, PERCENT) if parent.is_absolute else (PERCENT, ABSOLUTE)
        refuse_mixed_levels(tree, parent, *kinds)
        return
    if any(child.is_absolute for child in parent.children):
        check_absolute_sums(tree, parent)
        return
    for label, quota in parent.quotas.items():
        fractions = [tree.quota(child, label).fraction for child in parent.children]
        total = sum_f32(fractions)
        if quota.fraction > 0 and abs(f32(1 - total)) > SUM_TOLERANCE:
            refuse_percent_sum(tree, parent, label, fractions)
        elif quota.fraction == 0 and total > 0:
            tree.config.refuse(
                f"{parent.path} has no capacity{on_label(label)}, but its children share "
                f"{format_number(total * 100)}% of it. Give it some, or set theirs to 0.",
                parent.path,
                setting_for_label(label, "capacity"),
                code="capacity-sum",
            )


def check_share_within_maximum(
    tree: Tree, queue: CSQueue, label: str, share: float, max_share: float, prefix: str = ""
) -> None:
    """Checks that a queue's share of a partition, or with `prefix` its template's, is not above its maximum share."""
    if share > max_share and not any(each.has_capacity_error for each in queue.self_and_ancestors()):
        queue.has_capacity_error = True
        owner = f"The template of {queue.path}" if prefix else queue.path
        tree.config.refuse(
            f"{owner} is guaranteed {share * 100:.7g}% of the partition{on_label(label)}, above its maximum of "
            f"{max_share * 100:.7g}%. Hadoop {tree.release.name} refuses this. Raise the maximum.",
            queue.path,
            prefix + setting_for_label(label, "maximum-capacity"),
            code="above-maximum",
        )


def check_leaf_names_differ(tree: Tree) -> None:
    for name, paths in tree.paths_by_name.items():
        leaves = sorted(path for path in paths if tree.queues[path].kind == "leaf")
        if len(leaves) > 1:
            message = f"Hadoop {tree.release.name} refuses two leaves named {name}: {leaves[0]} and {leaves[1]}."
            tree.config.refuse(f"{message} Rename one.", leaves[1], code="unsupported-by-release")


def find_values_too_new(tree: Tree) -> Iterator[Finding]:
    """Yields a warning for each value that the release loads, but that only a later one takes as it is meant."""
    if not tree.release.unread_queue_settings:  # Saves a pass over the config where the release knows every key.
        return
    for path, section in tree.config.sections.items():
        for setting, text in section.items():
            if problem := explain_value_too_new(tree, setting, trim(text)):
                message = f"In Hadoop {tree.release.name}, {describe_setting(path, setting)} {problem}."
                yield warning(message, path, setting, code="needs-newer-release")


def explain_value_too_new(tree: Tree, setting: str, text: str) -> str:
    """Returns a clause that says what the release makes of a value, or "" if it takes the value as it is meant."""
    release = tree.release
    if setting.endswith("user-limit-factor") and text == "-1" and not release.has_unlimited_users:
        return "cannot be -1 for no limit: that rejects every application. Write a large number"
    if USER_WEIGHT.match(setting) and not (release.weighs_any_user_name or PLAIN_USER_WEIGHT.match(setting)):
        return "is ignored, because the user's name may hold only letters, digits and underscores"
    is_template_capacity = setting.startswith(TEMPLATE_PREFIXES["legacy"]) and setting.endswith("capacity")
    if is_template_capacity and text.startswith("[") and not release.managed_leaves_read_whole_config:
        return "is ignored, because a template takes no amounts. Write a percentage"
    if setting == APP_NAME_MAPPINGS and not release.has_mapping_rules:
        enabled_rules = tree.config.sections[""].get("yarn.scheduler.queue-placement-rules", "")
        return (
            "" if "app-name" in enabled_rules else "is ignored until yarn.scheduler.queue-placement-rules has app-name"
        )
    return ""
