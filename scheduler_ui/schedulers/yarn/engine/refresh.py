"""What a refresh refuses, and what it keeps from the running queues where a start would begin afresh."""

from scheduler_ui.schedulers.yarn.checks.parent_and_children import check_family
from scheduler_ui.schedulers.yarn.config.java import f32, hash_order
from scheduler_ui.schedulers.yarn.config.keys import MANAGED
from scheduler_ui.schedulers.yarn.engine.inheritance import ALLOCATION_SETTINGS
from scheduler_ui.schedulers.yarn.engine.sizing import size_all
from scheduler_ui.schedulers.yarn.engine.tree import Node, Part, Tree


def refresh(running: Tree, tree: Tree) -> None:
    if tree.root.kind == "leaf":
        return
    for old in running.nodes.values():
        if new := tree.nodes.get(old.path):
            check_conversion(tree, old, new)
        elif blocks_removal(tree, old) and not blocks_removal(tree, old.parent):
            message = f"{old.path} is running, so it cannot be removed or renamed."
            tree.config.refuse(f"{message} Stop it first, and let its applications end.", old.path, "state")
    carry_over(running, tree, running.root, tree.root)
    for setting in ("resource-calculator", "legacy-queue-mode.enabled"):
        if str(running.config.globals[setting]).strip() != str(tree.config.globals[setting]).strip():
            tree.config.warn(f"A refresh does not fully change {setting}. Restart the ResourceManager.", "", setting)


def blocks_removal(tree: Tree, old: Node | None) -> bool:
    if not old or old.stopped or old.path in tree.nodes or (old.parent and old.parent.kind == "plan"):
        return False
    return tree.config.sections.get(old.path, {}).get("state") != "STOPPED"


def check_conversion(tree: Tree, old: Node, new: Node) -> None:
    if old.kind == "leaf":
        if new.kind != "leaf" and not (old.stopped or new.stopped):
            message = f"{old.path} is a running leaf, so it cannot become a parent. Stop it first."
            tree.config.refuse(message, old.path, "state")
    elif new.kind != "leaf" and old.kind == "plan" != new.kind:
        message = (
            f"A refresh cannot turn the reservable {old.path} into an ordinary parent. Restart, or use a new queue."
        )
        tree.config.refuse(message, old.path, "reservable")
    elif (old.kind == "managed") != (new.kind == "managed"):
        message = f"A refresh cannot switch {MANAGED}enabled on the parent {old.path}. Restart, or use a new queue."
        tree.config.refuse(message, old.path, MANAGED + "enabled")


def carry_over(running: Tree, tree: Tree, old: Node, new: Node) -> None:
    """For a queue that lives on. One that is new, or changes between leaf and parent, is built as at a start."""
    carry_state(tree, old, new)
    for label, part in old.parts.items():
        if label not in new.parts or part.capacity is not new.parts[label].capacity or part.weight_fraction:
            carry_part(running, tree, new, label, part)
    if new.kind == "leaf":
        if old.max_allocation != new.max_allocation:
            check_max_allocation(tree, old, new)
    elif new.kind == old.kind == "managed":
        carry_managed_parent(tree, old, new)
    elif new.kind != "plan":
        before = {child.name: child for child in old.children}
        after = {child.name: child for child in new.children}
        prefix, listed = new.path + ".", len(new.children)
        added = hash_order(prefix, list(after)) if after.keys() - before.keys() else []
        new.children = [after[name] for name in hash_order(prefix, [*before, *added]) if name in after]
        for child in new.children:
            if child.name in before and (child.kind == "leaf") == (before[child.name].kind == "leaf"):
                carry_over(running, tree, before[child.name], child)
        if listed != len(after) or not after or any(child.is_absolute for child in new.children):
            check_family(tree, new)  # These alone can fail in the new order.


def in_refresh_order(parent: Node) -> list[Node]:
    children = {child.name: child for child in parent.children}
    return [children[name] for name in hash_order(parent.path + ".", list(children))]


def carry_state(tree: Tree, old: Node, new: Node) -> None:
    if not old.stopped:
        return
    if new.values.get("state") != "RUNNING":
        if not new.stopped and not (new.parent and new.parent.stopped):
            message = f"{new.path} stays stopped: only an explicit RUNNING restarts a queue, here and below."
            tree.config.warn(message, new.path, "state")
        new.stopped = True
    elif new.parent and new.parent.stopped and not new.stopped:
        message = f"{new.path} cannot restart while {new.parent.path} is stopped. Set that to RUNNING too."
        tree.config.refuse(message, new.path, "state")


def carry_part(running: Tree, tree: Tree, new: Node, label: str, old: Part) -> None:
    """The scheduler never clears a figure that the new config gives it no reason to calculate."""
    part = new.parts.setdefault(label, tree.blank_part())
    had_weight = old.weight > 0 or old.weight_fraction > 0
    loses_weight = running.config.legacy and tree.config.legacy and had_weight and part.weight <= 0
    is_skipped = not part.configured or not (tree.config.legacy or part.capacity.vector)
    if not (loses_weight or is_skipped):
        return
    if running.root.sized_children < 0:
        size_all(running)
    part.weight_fraction = old.weight_fraction
    if loses_weight:
        part.absolute = 1.0
        for node in reversed(list(new.lineage())[:-1]):
            now, before = (each.parts.get(label, tree.absent) for each in (node, running.nodes[node.path]))
            part.absolute = f32(max(now.fraction, before.weight_fraction) * part.absolute)
    if is_skipped:
        part.guaranteed, part.maximum = old.guaranteed, old.maximum
    if not part.configured:
        part.asked, part.asked_max, part.am_share = old.asked, old.asked_max, old.am_share
    part.cut = "stale"


def check_max_allocation(tree: Tree, old: Node, new: Node) -> None:
    if any(map(int.__gt__, old.max_allocation, new.max_allocation)):
        setters = (
            (each, name)
            for pair in zip(new.lineage(), old.lineage(), strict=True)
            for each in pair
            for name in ALLOCATION_SETTINGS
        )
        queue, setting = next(((each.path, name) for each, name in setters if name in each.texts), ("", ""))
        tree.config.refuse(
            f"A refresh cannot lower the largest container in {queue or 'the cluster'}, from "
            f"{tree.cluster.show(old.max_allocation[:2])} to {tree.cluster.show(new.max_allocation[:2])}. "
            "Restart the ResourceManager for this change.",
            queue,
            setting,
        )


def carry_managed_parent(tree: Tree, old: Node, new: Node) -> None:
    if old.children:
        message = f"{new.path} has both {MANAGED}enabled and listed children, and so cannot be refreshed."
        tree.config.refuse(f"{message} Remove one of the two, and restart.", new.path, "queues")
    elif new.children:
        message = f"A refresh ignores the children listed under {new.path}, as it has {MANAGED}enabled."
        tree.config.warn(message, new.path, "queues")
        new.children = []
