"""Finds queues that load as they are written, but will not work as their author wants."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from scheduler_ui.schedulers.codes import WarningCode
from scheduler_ui.schedulers.model import Finding, Queue
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yarn.checks.parent_and_children import list_capacities
from scheduler_ui.schedulers.yarn.config.acls import RIGHTS
from scheduler_ui.schedulers.yarn.config.configuration import on_label, warning
from scheduler_ui.schedulers.yarn.config.java import finite_or_zero
from scheduler_ui.schedulers.yarn.config.keys import FLEXIBLE, MANAGED, setting_for_label
from scheduler_ui.schedulers.yarn.config.settings import AM_SHARE
from scheduler_ui.schedulers.yarn.engine.auto_creation import Rejected, check_can_create, preview_child
from scheduler_ui.schedulers.yarn.engine.cluster_resources import any_above
from scheduler_ui.schedulers.yarn.engine.placement import acls_of
from scheduler_ui.schedulers.yarn.engine.refresh import children_in_refresh_order
from scheduler_ui.schedulers.yarn.engine.sizing import size_siblings
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Quota, Tree


class LeafProblem(NamedTuple):
    text: str  # Continues a sentence that starts with the queue's path.
    setting: str  # The setting to change.
    code: WarningCode


def listed_queues(tree: Tree) -> Iterator[CSQueue]:
    """Yields the queues that the config lists, which leaves out root and the auto-created ones."""
    return (queue for queue in tree.queues.values() if queue.parent and queue.creation_method == "static")


def find_undersized_partitions(tree: Tree, resources: dict[str, Resources]) -> Iterator[Finding]:
    """Yields a warning for each partition that is smaller than the minimum allocation."""
    for label, size in resources.items():
        if any(size.values()) and not any(tree.cluster.partition_size(label)):
            smallest = tree.cluster.format(tree.cluster.min_allocation)
            yield warning(
                f"The cluster counts as empty{on_label(label)}: a node needs at least {smallest} to register.",
                code="cluster-too-small",
            )


def find_guarantees_above_maximums(tree: Tree) -> Iterator[Finding]:
    """Yields a finding for each queue whose own maximum is lower than its capacity."""
    for queue in listed_queues(tree):
        uses_fractions = tree.config.legacy and not queue.is_absolute
        for label, quota in queue.quotas.items():
            if uses_fractions:
                is_above = quota.max_fraction < 1 and quota.absolute_capacity > quota.absolute_max_capacity * 1.001
            else:
                is_above = quota.adjustment == "capped"
            if is_above and quota.max_capacity.text:
                outcome = "can never use all of" if uses_fractions else "is cut down from"
                yield warning(
                    f"{queue.path} {outcome} its capacity of {quota.capacity.text}{on_label(label)}, because its "
                    f"maximum is only {quota.max_capacity.text}. Raise the maximum.",
                    queue.path,
                    setting_for_label(label, "maximum-capacity"),
                    code="capacity-above-maximum",
                )


def find_oversubscribed_parents(tree: Tree) -> Iterator[Finding]:
    """Yields a warning for each parent and label on which the children ask for more than the parent has."""
    for parent in tree.queues.values():
        if not parent.children or parent.kind == "managed":
            continue
        for label, quota in parent.quotas.items():
            if not quota.effective_min[0] or quota.adjustment == "scaled":  # A scaled one has its warning higher up.
                continue
            reduced = [child for child in parent.children if tree.quota(child, label).adjustment in ("scaled", "short")]
            if reduced:
                yield warning(
                    f"Children of {parent.path} ask for more than its {tree.cluster.format(quota.effective_min)}"
                    f"{on_label(label)}: {list_capacities(parent.children, label)}. "
                    f"{describe_reduction(tree, parent, reduced[0], label)}. Lower their capacities.",
                    parent.path,
                    "queues",
                    code="oversubscribed",
                )


def describe_reduction(tree: Tree, parent: CSQueue, child: CSQueue, label: str) -> str:
    """Says what a child gets when it and its siblings ask for too much."""
    quota = child.quotas[label]
    outcome = f"{child.name} gets {tree.cluster.format(quota.effective_min)}"
    if quota.adjustment == "scaled":
        return f"They are scaled down: {outcome}"
    # The last children go short, and a start and a refresh put them in different orders. So try the other order too.
    other_order = children_in_listed_order(parent) if tree.is_refresh else children_in_refresh_order(parent)
    size_in_order(tree, parent, label, other_order)
    other_size = quota.effective_min
    size_in_order(tree, parent, label, parent.children)
    if other_size != quota.effective_min:
        event = "restart" if tree.is_refresh else "refresh"
        outcome += f" now, and {tree.cluster.format(other_size)} after a {event}, which changes the order"
    return f"The last in line go short: {outcome}"


def children_in_listed_order(parent: CSQueue) -> list[CSQueue]:
    """Returns a parent's children in the order of its `queues` setting, with auto-created ones last."""
    positions = {name: index for index, name in enumerate(parent.values.get("queues", ()))}
    return sorted(parent.children, key=lambda child: positions.get(child.name, len(positions)))


def size_in_order(tree: Tree, parent: CSQueue, label: str, children: list[CSQueue]) -> None:
    tree.budget.steps.spend(len(children) * 5)
    size_siblings(tree, parent, label, [(child, child.quotas[label]) for child in children if label in child.quotas])


def find_stale_sizes(tree: Tree) -> Iterator[Finding]:
    """Yields a warning for each queue that keeps a size from the previous config after a refresh."""
    if not tree.is_refresh:
        return
    for queue in listed_queues(tree):
        for label, quota in queue.quotas.items():
            if quota.adjustment == "stale" and is_larger_than_configured(tree, queue, label):
                yield warning(
                    f"After a refresh {queue.path} keeps {tree.cluster.format(quota.effective_min)}{on_label(label)} "
                    "from its old capacity, which the ResourceManager fails to clear. Restart it to get the new size.",
                    queue.path,
                    setting_for_label(label, "capacity"),
                    code="needs-restart",
                )


def is_larger_than_configured(tree: Tree, queue: CSQueue, label: str) -> bool:
    """Returns whether a queue's stale figures guarantee it more than its new config does."""
    quota = queue.quotas[label]
    if tree.config.legacy and quota.is_configured and queue.parent:
        expected = quota.fraction * tree.quota(queue.parent, label).absolute_capacity
        return not queue.is_absolute and quota.absolute_capacity > expected * 1.0001
    return any(quota.effective_min)


def find_unusable_leaves(tree: Tree, results: dict[str, Queue]) -> Iterator[Finding]:
    """Yields a warning for each leaf that can run nothing, or less than it seems to. It names the worst problem."""
    for leaf in listed_queues(tree):
        if leaf.kind != "leaf" or leaf.stopped:
            continue
        problem = find_leaf_problem(tree, leaf, results[leaf.path])
        if not problem:
            continue
        empty_queues = []
        if problem.setting == "capacity":
            empty_queues = [queue for queue in leaf.self_and_ancestors() if has_no_capacity(tree, queue)]
        if len(empty_queues) > 1:  # The cause is higher up, so report it there.
            cause = empty_queues[-1]
            message = f"{cause.path} has no capacity, so neither has any queue below it. Give it some."
            yield warning(message, cause.path, problem.setting, code=problem.code)
        else:
            yield warning(f"{leaf.path} {problem.text}", leaf.path, problem.setting, code=problem.code)


def has_no_capacity(tree: Tree, queue: CSQueue) -> bool:
    tree.budget.steps.spend(len(queue.quotas))
    return not any(quota.absolute_capacity > 0 for quota in queue.quotas.values())


def find_leaf_problem(tree: Tree, leaf: CSQueue, result: Queue) -> LeafProblem | None:
    cluster = tree.cluster
    if (result.max_applications or 0) <= 0:
        if leaf.values.get("maximum-applications") == 0:
            text = "can take no application, because its maximum-applications is 0."
            return LeafProblem(text, "maximum-applications", "runs-nothing")
        if any(cluster.total) or not leaf.is_absolute:
            text = "can take no application: its share allows 0. Raise its capacity, or set maximum-applications."
            return LeafProblem(text, "capacity", "runs-nothing")
    elif (result.max_applications_per_user or 0) <= 0:
        text = "can take no application: each user may have 0. Raise its user-limit-factor."
        return LeafProblem(text, "user-limit-factor", "runs-nothing")
    if any_above(cluster.min_allocation, leaf.max_allocation):
        text = "can start no container: its maximum allocation is below the cluster's minimum, or omits a type."
        setting = "maximum-allocation" if "maximum-allocation" in leaf.texts else "maximum-allocation-mb"
        return LeafProblem(text, setting, "runs-nothing")
    if leaf.default_label and has_no_share(tree, leaf, leaf.default_label):
        text = f"runs on the label {leaf.default_label} by default, but has no share of it. Give it a capacity there."
        return LeafProblem(text, setting_for_label(leaf.default_label, "capacity"), "default-label-without-share")
    if cluster.partition_size(leaf.default_label or "")[0]:
        return find_size_problem(tree, leaf, result)
    return find_share_problem(leaf, result)


def has_no_share(tree: Tree, leaf: CSQueue, label: str) -> bool:
    """Returns whether a leaf is guaranteed nothing on a label, as far as can be told without the partition's size."""
    quota = tree.quota(leaf, label)
    is_calculated = any(tree.cluster.partition_size(label)) or (tree.config.legacy and not leaf.is_absolute)
    if not is_calculated:
        return not quota.capacity.text
    return quota.absolute_capacity == 0 and not any(quota.effective_min)


def find_size_problem(tree: Tree, leaf: CSQueue, result: Queue) -> LeafProblem | None:
    """Returns a problem with how much memory a leaf has in its default partition, if there is one."""
    label = leaf.default_label or ""
    quota = tree.quota(leaf, label)
    guarantee = quota.effective_min[0]
    ceiling = result.partitions[label].ceiling["memory-mb"]

    def format_memory(memory: float) -> str:
        return tree.cluster.format((int(memory),))

    if not guarantee:
        has_other_warning = quota.adjustment in ("short", "capped")
        if has_other_warning or any(other.effective_min[0] for other in leaf.quotas.values()):
            return None
        outcome = "runs only on what others leave idle" if ceiling else "has a maximum of 0, so nothing runs in it"
        text = f"is guaranteed nothing{on_label(label)}, and {outcome}. Give it a capacity."
        return LeafProblem(text, setting_for_label(label, "capacity"), "no-guarantee" if ceiling else "runs-nothing")
    container = tree.cluster.min_allocation[0]
    if not label and ceiling * quota.am_share < container:
        am_limit = max(ceiling * finite_or_zero(quota.am_share), 0)
        assumed = "" if any("minimum-allocation" in key for key in tree.config.site) else " (Hadoop's default)"
        text = (
            f"runs one application at a time: its AM limit of {format_memory(am_limit)} is below one container of "
            f"{format_memory(container)}{assumed}. Raise {AM_SHARE}."
        )
        return LeafProblem(text, AM_SHARE, "one-application-at-a-time")
    return find_user_limit_problem(quota, result, guarantee, ceiling, format_memory)


def find_share_problem(leaf: CSQueue, result: Queue) -> LeafProblem | None:
    """Returns a problem that shows in a leaf's percentages alone, for when the cluster's size is unknown."""
    quota = leaf.quotas[""]
    if leaf.default_label or not 0 < quota.absolute_capacity < quota.absolute_max_capacity:
        return None
    ceiling = min(queue.quotas[""].absolute_max_capacity for queue in leaf.self_and_ancestors())
    return find_user_limit_problem(quota, result, quota.absolute_capacity, ceiling, format_share_of_cluster)


def format_share_of_cluster(fraction: float) -> str:
    return f"{fraction * 100:.3g}% of the cluster"


def find_user_limit_problem(
    quota: Quota, result: Queue, guarantee: float, ceiling: float, format_size: Callable[[float], str]
) -> LeafProblem | None:
    """Returns a problem if the user-limit-factor stops a single user well short of the leaf's maximum.

    Only a leaf that sets a maximum is reported, as that shows that its author meant it to grow.
    """
    factor = result.user_limit_factor or 0
    if not quota.max_capacity.text or not 0 < guarantee * factor < ceiling * 0.9:
        return None
    needed_factor = math.ceil(round(ceiling / guarantee * 10, 1)) / 10  # Rounded, as a guarantee is often 1 MB short.
    text = (
        f"may grow to {format_size(ceiling)}, but a lone user stops at {format_size(guarantee * factor)}, "
        f"{factor:g} × its guarantee. A user-limit-factor of {needed_factor:g} lifts that."
    )
    return LeafProblem(text, "user-limit-factor", "lone-user-limit")


def find_ineffective_acls(tree: Tree) -> Iterator[Finding]:
    """Yields a warning for each queue with an ACL that keeps nobody out.

    With no site settings at all we do not know whether ACLs are on, and assume that they are.
    """
    are_off = bool(tree.config.site) and not tree.cluster.enforces_acls
    for queue in (tree.root, *listed_queues(tree)):
        for setting, right in RIGHTS.items():
            acl = queue.values.get(setting)
            if not acl or acl.anyone:
                continue
            lead = f"The {right} ACL of {queue.path} keeps nobody out, because"
            if are_off:
                state = "not true" if "yarn.acl.enable" in tree.config.site else "off by default"
                message = f"{lead} yarn.acl.enable is {state}. Set it to true in yarn-site.xml."
                yield warning(message, queue.path, setting, code="acls-off")
                break
            if queue.parent and (cause := explain_open_access(tree, queue, setting)):
                yield warning(f"{lead} {cause}", queue.path, setting, code="ineffective-acl")
                break


def explain_open_access(tree: Tree, queue: CSQueue, setting: str) -> str:
    """Says which ACL on a queue or above it gives everyone the right that `setting` grants. Returns "" if none does."""
    granting_settings = list(RIGHTS) if RIGHTS[setting] == "submit" else [setting]  # Administrators may submit too.
    for ancestor in queue.self_and_ancestors():
        tree.budget.steps.spend(2)
        for name, ancestor_acl in acls_of(ancestor).items():
            if ancestor_acl.anyone and name in granting_settings:
                remedy = f"Set its {' and '.join(granting_settings)} to one space, or to names."
                return f"{name} of {ancestor.path} admits everyone. {remedy}"
    return ""


def find_failing_auto_creation(tree: Tree) -> Iterator[Finding]:
    """Yields a warning for each parent that has auto-creation on, but whose new queues would be rejected."""
    for parent in tree.queues.values():
        if not parent.creates_queues or parent.creation_method != "static":
            continue
        try:
            check_can_create(tree, parent)
            preview_child(tree, parent, "<new>", "leaf")
            if parent.kind == "flexible":
                preview_child(tree, parent, "<new>", "flexible")
        except Rejected as problem:
            setting = (MANAGED if parent.kind == "managed" else FLEXIBLE) + "enabled"
            yield warning(
                f"{parent.path} will fail to create queues. {problem}", parent.path, setting, code="auto-creation-fails"
            )
