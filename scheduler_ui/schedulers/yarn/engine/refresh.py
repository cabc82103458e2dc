"""Models `yarn rmadmin -refreshQueues`: the changes that it refuses, and what it keeps from the running queues.

In this module `running` is the tree before the refresh and `tree` the one after it. `old` and `new` are the same queue
in each.
"""

from scheduler_ui.schedulers.yarn.checks.parent_and_children import check_children
from scheduler_ui.schedulers.yarn.config.configuration import Config
from scheduler_ui.schedulers.yarn.config.java import f32, sort_as_hash_map
from scheduler_ui.schedulers.yarn.config.keys import MANAGED
from scheduler_ui.schedulers.yarn.engine.cluster_resources import any_above
from scheduler_ui.schedulers.yarn.engine.inheritance import ALLOCATION_SETTINGS
from scheduler_ui.schedulers.yarn.engine.sizing import size_tree
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Quota, Tree


def refresh(running: Tree, tree: Tree) -> None:
    """Changes a newly loaded tree into what a refresh from `running` would give, and records the refresh's errors."""
    if tree.root.kind == "leaf":
        return
    if tree.release.sizes_on_parents_labels and running.config.labels:
        size_tree(running)  # That gives some queues more labels, whose figures can go stale.
    for old in running.queues.values():
        if new := tree.queues.get(old.path):
            check_conversion(tree, old, new)
        elif is_removed_while_running(tree, old) and not is_removed_while_running(tree, old.parent):
            message = f"{old.path} is running, so it cannot be removed or renamed."
            tree.config.refuse(
                f"{message} Stop it first, and let its applications end.", old.path, "state", code="refresh-refused"
            )
    refresh_queue(running, tree, running.root, tree.root)
    for setting in find_changes_needing_restart(running.config, tree.config):
        tree.config.warn(
            f"A refresh does not fully change {setting}. Restart the ResourceManager.",
            "",
            setting,
            code="needs-restart",
        )


def find_changes_needing_restart(old: Config, new: Config) -> list[str]:
    """Returns the global settings that differ between two configs, and that only a restart fully applies."""
    return [
        setting
        for setting in ("resource-calculator", "legacy-queue-mode.enabled")
        if str(old.globals[setting]).strip() != str(new.globals[setting]).strip()
    ]


def is_removed_while_running(tree: Tree, old: CSQueue | None) -> bool:
    """Returns whether the new config drops a queue that is neither stopped now nor marked STOPPED in that config."""
    if not old or old.stopped or old.path in tree.queues:
        return False
    if old.parent and old.parent.kind == "plan":
        return False
    return tree.config.sections.get(old.path, {}).get("state") != "STOPPED"


def check_conversion(tree: Tree, old: CSQueue, new: CSQueue) -> None:
    """Checks that a refresh can turn the old kind of queue into the new kind."""
    if old.kind == "leaf":
        if tree.release.converts_leaf_under_stopped_parent:
            is_stopped = new.stopped
        else:
            is_stopped = new.texts.get("state") == "STOPPED"
        if new.kind != "leaf" and not (old.stopped or is_stopped):
            message = f"{old.path} is a running leaf, so it cannot become a parent. Stop it first."
            tree.config.refuse(message, old.path, "state", code="refresh-refused")
    elif old.kind == "plan" and new.kind not in ("leaf", "plan"):
        message = f"A refresh cannot turn the reservable {old.path} into an ordinary parent."
        tree.config.refuse(f"{message} Restart, or use a new queue.", old.path, "reservable", code="refresh-refused")
    elif (old.kind == "managed") != (new.kind == "managed"):
        message = f"A refresh cannot switch {MANAGED}enabled on the parent {old.path}."
        tree.config.refuse(
            f"{message} Restart, or use a new queue.", old.path, MANAGED + "enabled", code="refresh-refused"
        )


def refresh_queue(running: Tree, tree: Tree, old: CSQueue, new: CSQueue) -> None:
    """Refreshes a queue that both trees have, and its descendants."""
    refresh_state(tree, old, new)
    for label, old_quota in old.quotas.items():
        is_unchanged = label in new.quotas and old_quota.capacity is new.quotas[label].capacity
        may_lose_label = label and not is_sized_on(tree, new, label)
        if not is_unchanged or old_quota.normalized_weight or may_lose_label:
            keep_stale_figures(running, tree, new, label, old_quota)
    if new.kind == "leaf":
        if old.max_allocation != new.max_allocation:
            check_max_allocation_not_lowered(tree, old, new)
    elif new.kind == old.kind == "managed":
        refresh_managed_parent(tree, old, new)
        if not tree.release.managed_leaves_read_whole_config:
            keep_shares_for_template(running, old, new)
    elif new.kind != "plan":
        refresh_children(running, tree, old, new)


def refresh_children(running: Tree, tree: Tree, old: CSQueue, new: CSQueue) -> None:
    """Puts a parent's children in the order that a refresh leaves, and refreshes those that existed before.

    A child that is new, or that changes between leaf and parent, stays as a start would build it.
    """
    old_children = {child.name: child for child in old.children}
    new_children = {child.name: child for child in new.children}
    had_duplicates = len(new.children) != len(new_children)
    prefix = new.path + "."
    names = list(old_children)
    if new_children.keys() - old_children.keys():
        names += sort_as_hash_map(prefix, list(new_children))
    new.children = [new_children[name] for name in sort_as_hash_map(prefix, names) if name in new_children]
    for child in new.children:
        old_child = old_children.get(child.name)
        if old_child and (child.kind == "leaf") == (old_child.kind == "leaf"):
            refresh_queue(running, tree, old_child, child)
    # The scheduler checks the children again. Only in these cases can the result differ from that at load.
    may_differ = had_duplicates or not new.children or any(child.is_absolute for child in new.children)
    if may_differ and tree.release.checks_children_by_kind:
        check_children(tree, new)


def children_in_refresh_order(parent: CSQueue) -> list[CSQueue]:
    """Returns a parent's children in the order that a refresh leaves them in, which is that of a Java HashMap."""
    children = {child.name: child for child in parent.children}
    return [children[name] for name in sort_as_hash_map(parent.path + ".", list(children))]


def refresh_state(tree: Tree, old: CSQueue, new: CSQueue) -> None:
    """Keeps a stopped queue stopped, unless the new config says RUNNING."""
    if not old.stopped:
        return
    parent_is_stopped = new.parent and new.parent.stopped
    if new.values.get("state") != "RUNNING":
        if not new.stopped and not parent_is_stopped:
            message = f"{new.path} stays stopped: only an explicit RUNNING restarts a queue, here and below."
            tree.config.warn(message, new.path, "state", code="stays-stopped")
        new.stopped = True
    elif new.parent and parent_is_stopped and not new.stopped:
        message = f"{new.path} cannot restart while {new.parent.path} is stopped. Set that to RUNNING too."
        tree.config.refuse(message, new.path, "state", code="refresh-refused")


def is_sized_on(tree: Tree, queue: CSQueue, label: str) -> bool:
    """Returns whether the scheduler calculates a queue's guarantee and maximum on a label."""
    if tree.release.sizes_on_parents_labels and queue.parent:
        return tree.quota(queue.parent, label).is_configured
    return tree.quota(queue, label).is_configured


def keep_stale_figures(running: Tree, tree: Tree, new: CSQueue, label: str, old_quota: Quota) -> None:
    """Copies the figures that a refresh fails to clear from a queue's old quota to its new one.

    The scheduler keeps the old share of a queue that loses its weight, and the old size of one that loses its capacity.
    """
    quota = new.quotas.setdefault(label, tree.make_empty_quota())
    had_weight = old_quota.weight > 0 or old_quota.normalized_weight > 0
    loses_weight = running.config.legacy and tree.config.legacy and had_weight and quota.weight <= 0
    is_recalculated = is_sized_on(tree, new, label) and (tree.config.legacy or quota.capacity.vector)
    if is_recalculated and quota.is_configured and not loses_weight:
        return
    if running.root.sized_child_count < 0:
        size_tree(running)
    quota.normalized_weight = old_quota.normalized_weight
    if loses_weight:
        quota.absolute_capacity = capacity_with_old_weights(running, tree, new, label)
    if not is_recalculated:
        quota.effective_min = old_quota.effective_min
        quota.effective_max = old_quota.effective_max
    if not quota.is_configured:
        quota.configured_min = old_quota.configured_min
        quota.configured_max = old_quota.configured_max
        quota.am_share = old_quota.am_share
    quota.adjustment = "stale"


def capacity_with_old_weights(running: Tree, tree: Tree, new: CSQueue, label: str) -> float:
    """Returns a queue's absolute capacity, taking at each level the larger of its new percentage and its old weight."""
    below_root = list(new.self_and_ancestors())[:-1]
    tree.budget.steps.spend(len(below_root))
    capacity = 1.0
    for queue in reversed(below_root):
        new_fraction = tree.quota(queue, label).fraction
        old_weight = running.quota(running.queues[queue.path], label).normalized_weight
        capacity = f32(max(new_fraction, old_weight) * capacity)
    return capacity


def check_max_allocation_not_lowered(tree: Tree, old: CSQueue, new: CSQueue) -> None:
    if any_above(old.max_allocation, new.max_allocation):
        path, setting = find_allocation_setting(old, new)
        tree.config.refuse(
            f"A refresh cannot lower the largest container in {path or 'the cluster'}, from "
            f"{tree.cluster.format(old.max_allocation[:2])} to {tree.cluster.format(new.max_allocation[:2])}. "
            "Restart the ResourceManager for this change.",
            path,
            setting,
            code="refresh-refused",
        )


def find_allocation_setting(old: CSQueue, new: CSQueue) -> tuple[str, str]:
    """Returns the nearest queue and setting that give a leaf's maximum allocation in either config, or two blanks."""
    for new_ancestor, old_ancestor in zip(new.self_and_ancestors(), old.self_and_ancestors(), strict=True):
        for queue in (new_ancestor, old_ancestor):
            for setting in ALLOCATION_SETTINGS:
                if setting in queue.texts:
                    return queue.path, setting
    return "", ""


def keep_shares_for_template(running: Tree, old: CSQueue, new: CSQueue) -> None:
    """Records a managed parent's old shares, as the scheduler rereads the template before the parent's capacity."""
    if running.root.sized_child_count < 0:
        size_tree(running)
    for label, quota in new.quotas.items():
        quota.share_at_template_load = running.quota(old, label).absolute_capacity


def refresh_managed_parent(tree: Tree, old: CSQueue, new: CSQueue) -> None:
    """Reports listed children under a managed parent. A refresh fails on existing ones, and ignores new ones."""
    if old.children:
        message = f"{new.path} has both {MANAGED}enabled and listed children, and so cannot be refreshed."
        tree.config.refuse(f"{message} Remove one of the two, and restart.", new.path, "queues", code="refresh-refused")
    elif new.children:
        message = f"A refresh ignores the children listed under {new.path}, as it has {MANAGED}enabled."
        tree.config.warn(message, new.path, "queues", code="needs-restart")
        new.children = []
