"""Checks that the capacities of a parent's children agree with each other and with the parent's."""

from collections.abc import Iterable

from scheduler_ui.schedulers.findings import format_list
from scheduler_ui.schedulers.model import Edit
from scheduler_ui.schedulers.yarn.config.configuration import on_label
from scheduler_ui.schedulers.yarn.config.java import f32, sum_f32
from scheduler_ui.schedulers.yarn.config.keys import MISTAKEN_SEPARATOR, setting_for_label
from scheduler_ui.schedulers.yarn.config.rebalancing import scale_shares
from scheduler_ui.schedulers.yarn.config.syntax import ABSOLUTE, PERCENT, WEIGHT, Amounts, format_number
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Quota, Tree

SUM_TOLERANCE = f32(0.0005)
KIND_NAMES = {ABSOLUTE: "absolute amounts", PERCENT: "percentages", WEIGHT: "weights"}

KindExamples = dict[str, tuple[CSQueue, str]]  # For each kind of capacity in use, a queue and label that use it.


def list_capacities(queues: list[CSQueue], label: str) -> str:
    """Lists queues with their capacities as typed, for a message: `etl 60, adhoc 50`."""
    setting = setting_for_label(label, "capacity")
    return format_list([f"{queue.name} {queue.texts.get(setting, 'unset').strip()}" for queue in queues], most=12)


def check_children(tree: Tree, parent: CSQueue) -> None:
    """Records an error for each rule on the capacities of siblings that a parent's children break."""
    tree.budget.steps.spend(2 * len(parent.children) * len(parent.quotas))
    if not tree.config.legacy:
        check_vectors(tree, parent)
    elif not any(queue.has_capacity_error for queue in (parent, *parent.children)):
        check_children_in_legacy_mode(tree, parent)


def find_capacity_kinds(tree: Tree, queues: Iterable[CSQueue], labels: Iterable[str]) -> KindExamples:
    """Returns the kinds of capacity that the queues use on these labels, each with an example."""
    examples: KindExamples = {}
    brackets_suffice = tree.release.brackets_are_absolute_among_siblings
    for queue in queues:
        for label in labels:
            quota = queue.quotas.get(label)
            if not quota:
                continue
            if quota.weight >= 0:
                examples[WEIGHT] = (queue, label)
            if quota.capacity.is_absolute and (brackets_suffice or any(quota.configured_min)):
                examples[ABSOLUTE] = (queue, label)
                examples.pop(PERCENT, None)  # The scheduler forgets the percentages that it has seen so far.
            elif quota.fraction > 0:
                examples[PERCENT] = (queue, label)
    return examples


def main_kind(examples: KindExamples) -> str:
    """Returns the kind of capacity that the scheduler takes some queues to use. With none set, it is percentages."""
    if WEIGHT in examples:
        return WEIGHT
    return ABSOLUTE if ABSOLUTE in examples else PERCENT


def check_children_in_legacy_mode(tree: Tree, parent: CSQueue) -> None:
    """Checks that the children use one kind of capacity, that it suits the parent's, and that it adds up."""
    child_kinds = find_capacity_kinds(tree, parent.children, parent.quotas)
    parent_kinds = find_capacity_kinds(tree, [parent], parent.quotas)
    if len(child_kinds) > 1:
        refuse_mixed_kinds(tree, parent, child_kinds)
        return
    if len(parent_kinds) > 1 and parent.parent:
        refuse_mixed_kinds(tree, parent, parent_kinds)
        return
    child_kind = main_kind(child_kinds) if parent.children else WEIGHT
    parent_kind = main_kind(parent_kinds)
    if ABSOLUTE in (child_kind, parent_kind):
        if child_kind != parent_kind and parent.parent:
            refuse_mixed_levels(tree, parent, parent_kind, child_kind)
            return
        check_absolute_sums(tree, parent)
        check_amounts_on_parents_labels(tree, parent)
    if child_kind == PERCENT:
        for label in parent.quotas:
            check_percent_sum(tree, parent, label, parent_uses_percent=parent_kind == PERCENT)


def refuse_mixed_levels(tree: Tree, parent: CSQueue, parent_kind: str, child_kind: str) -> None:
    """Records that only one of a parent and its children uses absolute amounts."""
    parent.has_capacity_error = True
    tree.config.refuse(
        f"{parent.path} uses {KIND_NAMES[parent_kind]} and its children {KIND_NAMES[child_kind]}. "
        "In legacy queue mode, use absolute amounts on both levels or on neither.",
        parent.path,
        "capacity",
        code="mixed-capacities",
    )


def refuse_mixed_kinds(tree: Tree, parent: CSQueue, examples: KindExamples) -> None:
    """Records an error on a queue that uses the rarest of the kinds, as that one is likeliest to be the mistake."""
    mix = " and ".join(
        f"{KIND_NAMES[kind]} ({list_capacities([queue], label)}{on_label(label)})"
        for kind, (queue, label) in examples.items()
    )
    kinds_by_child = [find_capacity_kinds(tree, [child], parent.quotas) for child in parent.children]
    rarest_kind = min(reversed(examples), key=lambda kind: sum(kind in kinds for kinds in kinds_by_child))
    queue, label = examples[rarest_kind]
    queue.has_capacity_error = True
    tree.config.refuse(
        f"{'Labels' if queue is parent else 'Children'} of {parent.path} mix {mix}. "
        "Use one kind, or set legacy-queue-mode.enabled to false.",
        queue.path,
        setting_for_label(label, "capacity"),
        code="mixed-capacities",
    )


def sum_configured_amounts(tree: Tree, quotas: list[Quota]) -> Amounts:
    """Adds up the absolute guarantees that the quotas ask for."""
    amounts = [quota.configured_min for quota in quotas]
    return tuple(map(sum, zip(tree.cluster.zero, *amounts, strict=True)))


def check_absolute_sums(tree: Tree, parent: CSQueue) -> None:
    """Checks that the children's absolute amounts fit in the parent's."""
    cluster = tree.cluster
    for label, quota in parent.quotas.items():
        child_quotas = [child.quotas[label] for child in parent.children if label in child.quotas]
        requested = sum_configured_amounts(tree, child_quotas)
        reference = cluster.partition_size(label) if tree.has_nodes else cluster.zero
        if any(quota.configured_min) and cluster.exceeds(requested, quota.configured_min, reference):
            excess = tuple(max(wants - has, 0) for wants, has in zip(requested, quota.configured_min, strict=True))
            tree.config.refuse(
                f"Children of {parent.path} are guaranteed more than its {quota.capacity.text}{on_label(label)}: "
                f"{list_capacities(parent.children, label)}. "
                f"Take {cluster.format(excess)} from them, or add it to the parent.",
                parent.path,
                setting_for_label(label, "capacity"),
                code="capacity-sum",
            )


def check_amounts_on_parents_labels(tree: Tree, parent: CSQueue) -> None:
    """Checks that the children have absolute amounts only on labels that the parent has."""
    for child in parent.children:
        if child.is_absolute:
            for label in child.quotas.keys() - parent.quotas.keys():
                message = f"{child.path} has amounts{on_label(label)}, where {parent.path} has none."
                setting = setting_for_label(label, "capacity")
                tree.config.refuse(f"{message} Give the parent some.", parent.path, setting, code="capacity-sum")


def check_percent_sum(tree: Tree, parent: CSQueue, label: str, parent_uses_percent: bool) -> None:
    """Checks that the children's percentages on a label add up to 100, or to 0 where the parent has none either."""
    fractions = [tree.quota(child, label).fraction for child in parent.children]
    total = sum_f32(fractions)
    parent_fraction = parent.quotas[label].fraction
    must_match_parent = parent_uses_percent and not parent.values.get("allow-zero-capacity-sum")
    differs_from_100 = abs(f32(1 - total)) > SUM_TOLERANCE  # False for NaN, which the scheduler lets through.
    if differs_from_100:
        if abs(total) > SUM_TOLERANCE or (must_match_parent and parent_fraction > SUM_TOLERANCE):
            refuse_percent_sum(tree, parent, label, fractions)
    elif must_match_parent and parent_fraction <= 0:
        setting = setting_for_label(label, "capacity")
        tree.config.refuse(
            f"{parent.path} has no capacity{on_label(label)}, but its children share 100% of it. Give it some, "
            "set theirs to 0, or set its allow-zero-capacity-sum to true.",
            parent.path,
            setting,
            code="capacity-sum",
        )
        # A missing key also throws off the sum of the parent's siblings, which needs no second error.
        parent.has_capacity_error = setting not in parent.texts


def refuse_percent_sum(tree: Tree, parent: CSQueue, label: str, fractions: list[float]) -> None:
    """Records that the children's percentages do not add up, with edits that scale them to 100."""
    percents = [round(fraction * 100, 4) for fraction in fractions]
    tree.budget.steps.spend(3 * len(percents))
    setting = setting_for_label(label, "capacity")
    total = sum(percents)
    remedy = suggest_remedy_for_sum(parent, setting, percents)
    if label and not total:
        paths_with_label = (path for (path, _), labels in tree.config.labels.items() if label in labels)
        first_path = parent.path if parent.parent else next(paths_with_label, parent.path)
        remedy += f" If the label is no longer used, remove its keys, starting with those of {first_path}."
    fix = [
        Edit("set", child.path, setting, format_number(new))
        for child, old, new in zip(parent.children, percents, scale_shares(100, percents), strict=True)
        if new != old
    ]
    message = f"Children of {parent.path} add up to {format_number(total)}%{on_label(label)}"
    tree.config.refuse(
        f"{message}: {list_capacities(parent.children, label)}. {remedy}",
        parent.path,
        "queues",
        fix,
        code="capacity-sum",
    )


def suggest_remedy_for_sum(parent: CSQueue, setting: str, percents: list[float]) -> str:
    """Returns a sentence that says how to make the children's percentages add up to 100."""
    excess = sum(percents) - 100
    if excess > 0:
        return f"Take {format_number(excess)} from {'one of them' if excess <= max(percents) else 'them'}."
    without_capacity = [child for child in parent.children if setting not in child.texts]
    if any(MISTAKEN_SEPARATOR.search(child.name) for child in without_capacity):
        return f"In {parent.path}.queues, write the children's own names, with commas between."
    if len(without_capacity) == 1:
        return f"Set {without_capacity[0].path}.{setting} to {format_number(-excess)}."
    return f"Add {format_number(-excess)} to one of them."


def check_vectors(tree: Tree, parent: CSQueue) -> None:
    """Checks the capacity vectors of a parent and its children, which count outside legacy queue mode.

    The parent's may name only known resource types, and no child's maximum may be a weight.
    """
    for label, quota in parent.quotas.items():
        unknown_types = quota.capacity.vector.keys() - tree.cluster.resource_types
        if unknown_types and parent.kind != "managed":
            tree.config.refuse(
                f"The capacity of {parent.path} names {', '.join(sorted(unknown_types))}, which the cluster as given "
                "lacks. Remove it, or register it in yarn.resource-types.",
                parent.path,
                setting_for_label(label, "capacity"),
                code="invalid-value",
            )
        for child in parent.children:
            check_maximum_is_no_weight(tree, child, label)


def check_maximum_is_no_weight(tree: Tree, queue: CSQueue, label: str) -> None:
    quota = tree.quota(queue, label)
    maximum = quota.max_capacity
    if WEIGHT not in maximum.kinds or not quota.capacity.vector:
        return
    if any(maximum.vector[name][1] == WEIGHT for name in tree.cluster.resource_types):
        message = f"The maximum of {queue.path} is {maximum.text}, but cannot be a weight."
        setting = setting_for_label(label, "maximum-capacity")
        tree.config.refuse(f"{message} Use a percentage or an amount.", queue.path, setting, code="invalid-value")
