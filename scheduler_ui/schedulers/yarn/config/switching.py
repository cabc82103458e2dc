"""Rewrites capacities as percentages, weights or absolute amounts, keeping each queue's guarantee and maximum."""

from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_ui.schedulers.model import Edit, Scenario, UnusableInput
from scheduler_ui.schedulers.yarn.config.editing import edit
from scheduler_ui.schedulers.yarn.config.keys import TEMPLATE_PREFIXES, setting_for_label
from scheduler_ui.schedulers.yarn.config.rebalancing import scale_shares
from scheduler_ui.schedulers.yarn.config.syntax import (
    ABSOLUTE,
    PERCENT,
    WEIGHT,
    Amounts,
    Capacity,
    format_number,
    parse_capacity,
)
from scheduler_ui.schedulers.yarn.config.transfer import format_vector
from scheduler_ui.schedulers.yarn.engine.evaluate import load_scenario
from scheduler_ui.schedulers.yarn.engine.sizing import size_tree
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Tree

KINDS = {"percentages": PERCENT, "weights": WEIGHT, "absolute amounts": ABSOLUTE}


class LabelWithoutNodes(Exception):
    """A node label has no size by which to convert between amounts and shares, so it is left as it is."""


def switch_capacity_kind(scenario: Scenario, parent_path: str | None, kind_name: str) -> list[Edit]:
    """Returns the edits that switch the children of one parent, or with None all queues, on every node label."""
    kind = KINDS[kind_name]
    tree, _ = load_scenario(replace(scenario, current=None))
    if tree.config.errors:
        raise UnusableInput(f"Correct this first: {tree.config.errors[0].message}")
    size_tree(tree)
    edits: list[Edit] = []
    unconverted: list[str] = []  # Node labels.
    for parent in _find_parents(tree, parent_path, kind):
        for label in parent.quotas:
            try:
                edits += _switch_children(tree, parent, label, kind)
            except LabelWithoutNodes:
                unconverted.append(label)
                continue
            if parent.kind == "managed":
                edits += _switch_legacy_template(tree, parent, label, kind)
    advice = " Try the whole tree." if parent_path else ""
    if unconverted:
        advice = (
            f" The label {unconverted[0]} has no nodes, so its shares cannot be converted."
            " Choose it above the table and type them in the new kind or empty them, or switch once it has nodes."
        )
    if not edits:
        raise UnusableInput(advice.strip() if unconverted else f"These queues use {kind_name} already.")

    switched, _ = load_scenario(replace(scenario, config=edit(str(scenario.config), edits), current=None))
    if switched.config.errors:
        raise UnusableInput(f"The scheduler would refuse that. {switched.config.errors[0].message}{advice}")
    return edits


def _find_parents(tree: Tree, path: str | None, kind: str) -> list[CSQueue]:
    """Returns the parents to switch. One with flexible auto-creation keeps the weights that new queues need."""
    parents = [queue for queue in tree.queues.values() if queue.kind != "leaf" and path in (None, queue.path)]
    needs_weights = [parent for parent in parents if parent.kind == "flexible" and kind != WEIGHT]
    if needs_weights and (path or (tree.config.legacy and kind == ABSOLUTE)):
        raise UnusableInput(f"{needs_weights[0].path} auto-creates queues, so its children need weights.")
    return [parent for parent in parents if parent not in needs_weights]


def _switch_children(tree: Tree, parent: CSQueue, label: str, kind: str) -> Iterator[Edit]:
    capacity_setting = setting_for_label(label, "capacity")
    maximum_setting = setting_for_label(label, "maximum-capacity")
    children = [child for child in parent.children if capacity_setting in child.texts]
    quotas = [tree.quota(child, label) for child in children]
    old_kinds = {old_kind for quota in quotas for old_kind in quota.capacity.kinds}
    if old_kinds <= {kind}:
        return
    if ABSOLUTE in (kind, *old_kinds) and not any(tree.cluster.partition_size(label)):
        if label:
            raise LabelWithoutNodes
        raise UnusableInput("The cluster has no nodes, so amounts and shares cannot be converted.")

    parent_quota = tree.quota(parent, label)
    is_uniform = all(len(set(quota.capacity.vector.values())) == 1 for quota in quotas)
    if kind == ABSOLUTE:
        texts = [_format_amounts(tree, quota.effective_min) for quota in quotas]
    elif is_uniform and old_kinds in ({PERCENT}, {WEIGHT}):
        texts = _format_shares([quota.capacity.vector["memory-mb"][0] for quota in quotas], kind)
    elif tree.config.legacy:
        texts = _format_shares([quota.effective_min[0] for quota in quotas], kind)
    else:
        texts = [_format_ratios(tree, quota.effective_min, parent_quota.effective_min, kind) for quota in quotas]

    for child, quota, text in zip(children, quotas, texts, strict=True):
        yield Edit("set", child.path, capacity_setting, text)
        if _needs_conversion(quota.max_capacity, kind):
            maximum = _format_part(tree, quota.effective_max, parent_quota.effective_max, kind)
            yield Edit("set", child.path, maximum_setting, maximum)


def _switch_legacy_template(tree: Tree, parent: CSQueue, label: str, kind: str) -> Iterator[Edit]:
    """Yields the edits for a managed parent's template, which takes amounts or percentages, but no weights."""
    quota = tree.quota(parent, label)
    for name, whole in (("capacity", quota.effective_min), ("maximum-capacity", quota.effective_max)):
        setting = TEMPLATE_PREFIXES["legacy"] + setting_for_label(label, name)
        capacity = parse_capacity(parent.texts.get(setting, ""), tree.cluster.resource_types)
        if _needs_conversion(capacity, kind):
            of_parent = tuple(int(amount * capacity.fraction) for amount in whole)
            amounts = capacity.amounts if capacity.is_absolute else of_parent
            yield Edit("set", parent.path, setting, _format_part(tree, amounts, whole, kind))


def _needs_conversion(capacity: Capacity, kind: str) -> bool:
    """Returns whether a value that is set has to change between amounts and a percentage."""
    return bool(capacity.text) and (ABSOLUTE in capacity.kinds) != (kind == ABSOLUTE)


def _format_part(tree: Tree, amounts: Amounts, whole: Amounts, kind: str) -> str:
    """Formats amounts as they are if `kind` is absolute, and otherwise as a percentage of the whole's memory."""
    if kind == ABSOLUTE:
        return _format_amounts(tree, amounts)
    return format_number(min(100 * amounts[0] / (whole[0] or 1), 100))


def _format_amounts(tree: Tree, amounts: Amounts) -> str:
    vector = {name: (amount, ABSOLUTE) for name, amount in zip(tree.cluster.resource_types, amounts, strict=True)}
    return format_vector(dict(vector), old_text="")


def _format_shares(sizes: list[float], kind: str) -> list[str]:
    """Formats siblings' sizes as percentages that add up to 100, or as the same numbers as weights."""
    shares = scale_shares(100, sizes) if any(sizes) else sizes
    return [format_number(share) + kind.removesuffix(PERCENT) for share in shares]


def _format_ratios(tree: Tree, amounts: Amounts, whole: Amounts, kind: str) -> str:
    """Formats a queue's part of each of its parent's resources as a capacity vector."""
    vector = {
        name: (round(100 * amount / (total or 1), 4), kind)
        for name, amount, total in zip(tree.cluster.resource_types, amounts, whole, strict=True)
        if total or name == "memory-mb"
    }
    return format_vector(vector, old_text="" if len(vector) == len(amounts) else "[]")
