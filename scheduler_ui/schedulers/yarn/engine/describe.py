"""Converts a sized tree into the `Queue` results that all schedulers share."""

from scheduler_ui.schedulers.model import Queue, Share
from scheduler_ui.schedulers.yarn.config.java import finite_or_zero, round_for_display, trim
from scheduler_ui.schedulers.yarn.config.settings import AM_SHARE
from scheduler_ui.schedulers.yarn.config.syntax import ABSOLUTE, PERCENT, WEIGHT, Amounts
from scheduler_ui.schedulers.yarn.engine.application_limits import am_limit, application_limits, idle_headrooms
from scheduler_ui.schedulers.yarn.engine.auto_creation import resolve_templates
from scheduler_ui.schedulers.yarn.engine.explain import explain_queue
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Quota, Tree

MODES = {
    frozenset(): "unknown",
    frozenset([ABSOLUTE]): "absolute",
    frozenset([PERCENT]): "percentage",
    frozenset([WEIGHT]): "weight",
}
AUTO_CREATION = {"managed": "legacy", "flexible": "flexible"}


def describe_queues(tree: Tree) -> dict[str, Queue]:
    """Returns every queue by path, parents first."""
    results: dict[str, Queue] = {}
    headrooms = idle_headrooms(tree)
    ceilings_by_queue: dict[CSQueue | None, dict[str, Amounts]] = {None: tree.cluster.partitions}
    for queue in tree.walk():
        parent_ceilings = ceilings_by_queue[queue.parent]
        ceilings = {label: find_ceiling(tree, queue, label, amounts) for label, amounts in parent_ceilings.items()}
        if queue.children:
            ceilings_by_queue[queue] = ceilings
        result = describe_queue(tree, queue, ceilings, headrooms.get(queue.path))
        tree.budget.queue_bytes.spend_json_size(result)
        results[queue.path] = result
    return results


def find_ceiling(tree: Tree, queue: CSQueue, label: str, parent_ceiling: Amounts) -> Amounts:
    """Returns the most that a queue can really use on a label: its maximum, held within its parent's ceiling."""
    if label and label not in queue.accessible_labels and "*" not in queue.accessible_labels:
        return tree.cluster.zero
    maximum = tree.quota(queue, label).effective_max
    if maximum == parent_ceiling:  # The usual case.
        return maximum
    if maximum[0] and not maximum[1] and not tree.cluster.uses_dominant_calculator:
        maximum = (maximum[0], parent_ceiling[1])  # The default calculator ignores vcores, so 0 of them is no limit.
    return tuple(map(min, maximum, parent_ceiling))


def describe_queue(tree: Tree, queue: CSQueue, ceilings: dict[str, Amounts], headroom: Amounts | None) -> Queue:
    to_resources = tree.cluster.to_resources
    is_leaf = queue.kind == "leaf"
    result = Queue(
        path=queue.path,
        type="leaf" if is_leaf else "parent",
        mode=capacity_mode(tree, queue),
        creation_method=queue.creation_method,
        auto_creation=AUTO_CREATION.get(queue.kind, "off"),
        state="stopped" if queue.stopped else "running",
    )
    for label, ceiling in ceilings.items():
        quota = tree.quota(queue, label)
        share = Share(
            guaranteed=to_resources(quota.effective_min),
            maximum=to_resources(quota.effective_max),
            ceiling=to_resources(ceiling),
            configured=format_capacity(quota),
            absolute_capacity=finite_or_zero(quota.absolute_capacity),
            absolute_max_capacity=finite_or_zero(quota.absolute_max_capacity),
            weight=finite_or_zero(quota.weight),
        )
        if is_leaf:
            share.am_limit = to_resources(am_limit(tree, quota, None if label else headroom))
        result.partitions[label] = share
    if is_leaf:
        result.max_applications, result.max_applications_per_user = application_limits(tree, queue)
        result.user_limit_factor = round_for_display(tree.own_or_global(queue, "user-limit-factor"))
        result.max_am_share = round_for_display(tree.own_or_global(queue, AM_SHARE))
    elif queue.creates_queues:
        for kind, template in resolve_templates(tree, queue).items():
            tree.budget.settings.spend(len(template))
            result.templates[kind] = {name: value for name, (value, _) in template.items()}
    if tree.explain:
        result.explanation = explain_queue(tree, queue)
    return result


def format_capacity(quota: Quota) -> str:
    """Returns a capacity as it was typed, with `%` after a bare number."""
    text = trim(quota.capacity.text)
    return f"{text}%" if text[-1:].isdigit() else text


def capacity_mode(tree: Tree, queue: CSQueue) -> str:
    """Returns the `mode` that the ResourceManager reports: the kind of capacity in the default partition."""
    quota = queue.quotas[""]
    if not tree.config.legacy:
        return MODES.get(quota.capacity.kinds, "mixed")
    if queue.is_absolute:
        return "absolute"
    return "percentage" if quota.weight == -1 else "weight"
