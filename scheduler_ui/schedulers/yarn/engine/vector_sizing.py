"""Divides a parent's resources among its children outside legacy queue mode, where kinds of capacity may be mixed.

Each resource type is divided by itself. Functions refer to a type by its index in the cluster's `resource_types`.
"""

from scheduler_ui.schedulers.resources import format_amount
from scheduler_ui.schedulers.yarn.config.java import f32, round_half_up, truncate
from scheduler_ui.schedulers.yarn.config.syntax import ABSOLUTE, PERCENT, UNITS, WEIGHT, Amounts
from scheduler_ui.schedulers.yarn.engine.tree import Adjustment, CSQueue, Quota, Tree

NO_MAXIMUM = (0.0, ABSOLUTE)
ADJUSTMENT_NOTES = {
    "": "",
    "scaled": ", scaled to fit the parent",
    "capped": ", cut to its maximum",
    "short": ", cut to what earlier siblings leave",
}


def divide_by_vectors(tree: Tree, parent: CSQueue, label: str, quotas: list[Quota]) -> None:
    """Sets the effective amounts in the children's quotas on one label. Earlier children are served first."""
    for quota in quotas:
        quota.effective_min = quota.effective_max = ()
        quota.adjustment = ""
        quota.min_explanation = quota.max_explanation = ""
    for index, factor in enumerate(downscaling_factors(tree, parent.quotas[label].effective_min, quotas)):
        append_maximums(tree, parent, label, index, quotas)
        divider = GuaranteeDivider(tree, parent, label, index, 1.0 if parent.kind == "managed" else factor)
        divider.append_guarantees(quotas)


def append_maximums(tree: Tree, parent: CSQueue, label: str, index: int, quotas: list[Quota]) -> None:
    """Appends each child's maximum of one resource type to its `effective_max`."""
    name = tree.cluster.resource_types[index]
    partition_size = tree.cluster.partition_size(label)[index]
    parent_maximum = parent.quotas[label].effective_max[index]
    for quota in quotas:
        value, kind = quota.max_capacity.vector.get(name, NO_MAXIMUM)
        if kind == ABSOLUTE:
            wanted = truncate(value)
        elif partition_size:
            wanted = truncate(partition_size * (parent_maximum / partition_size * value / 100))
        else:
            wanted = 0
        has_own_maximum = 0 < wanted < parent_maximum
        quota.effective_max += (wanted if has_own_maximum else parent_maximum,)
        if tree.explain:
            of_parent = f"of {parent.path}'s {format_amount(name, parent_maximum)}"
            if not has_own_maximum:
                sentence = f"All {of_parent}."
            elif kind == PERCENT:
                sentence = f"{value:g}% {of_parent}."
            else:
                sentence = f"Set to {format_amount(name, wanted)}."
            quota.max_explanation = add_sentence(quota.max_explanation, sentence)


class GuaranteeDivider:
    """Divides a parent's guarantee of one resource type on one label."""

    def __init__(self, tree: Tree, parent: CSQueue, label: str, index: int, downscaling: float) -> None:
        self.explain = tree.explain
        self.parent = parent
        self.index = index
        self.downscaling = downscaling
        self.resource_type = tree.cluster.resource_types[index]
        self.partition_size = tree.cluster.partition_size(label)[index]
        self.parent_amount = parent.quotas[label].effective_min[index]
        self.remaining = self.parent_amount
        self.pool = self.parent_amount  # What remained when the current kind of capacity had its turn.
        self.weight_sum = 0.0

    def append_guarantees(self, quotas: list[Quota]) -> None:
        """Appends each child's guarantee to its `effective_min`.

        Absolute amounts are served first, then percentages of what they leave, then weights of the rest.
        """
        by_kind: dict[str, list[tuple[Quota, float]]] = {ABSOLUTE: [], PERCENT: [], WEIGHT: []}
        for quota in quotas:
            value, kind = quota.capacity.vector[self.resource_type]
            by_kind[kind].append((quota, value))
        self.weight_sum = sum(value for _, value in by_kind[WEIGHT])
        for kind, requests in by_kind.items():
            self.pool = self.remaining
            for quota, value in requests:
                self.append_guarantee(quota, kind, value)

    def append_guarantee(self, quota: Quota, kind: str, value: float) -> None:
        lacks_memory = self.index > 0 and not quota.effective_min[0]  # Then it gets none of any other type.
        amount = 0 if lacks_memory else self.requested_amount(kind, value)
        adjustment: Adjustment = "scaled" if kind == ABSOLUTE and value and self.downscaling < 1 else ""
        if amount > quota.effective_max[self.index]:
            amount = quota.effective_max[self.index]
            adjustment = "capped"
        if amount > self.remaining:
            amount = 0 if self.parent.kind == "managed" else self.remaining
            adjustment = "short"
        self.remaining -= amount
        quota.effective_min += (amount,)
        if adjustment and not (adjustment == "short" and kind == WEIGHT):  # A weight falls short only by rounding.
            quota.adjustment = adjustment
        if self.explain:
            note = ", void without memory" if lacks_memory else ADJUSTMENT_NOTES[adjustment]
            is_as_written = kind == ABSOLUTE and amount == value
            result = "" if is_as_written else f" = {format_amount(self.resource_type, amount)}"
            sentence = f"{self.describe_request(kind, value)}{note}{result}."
            quota.min_explanation = add_sentence(quota.min_explanation, sentence)

    def requested_amount(self, kind: str, value: float) -> int:
        """Converts a capacity to an amount. The operations are in the scheduler's order, which sets the last digit."""
        if not self.parent_amount or not self.partition_size:
            return 0
        pool_share = self.pool / self.parent_amount
        if kind == ABSOLUTE:
            return truncate(self.downscaling * pool_share * value)
        parent_share = self.parent_amount / self.partition_size
        if kind == PERCENT:
            return truncate(self.partition_size * (parent_share * pool_share * value / 100))
        if not self.weight_sum:
            return 0
        if value == self.weight_sum:
            return self.pool
        return round_half_up(self.partition_size * (parent_share * pool_share * (value / self.weight_sum)))

    def describe_request(self, kind: str, value: float) -> str:
        if kind == ABSOLUTE:
            return f"Set to {format_amount(self.resource_type, truncate(value))}"
        where = "in" if self.pool == self.parent_amount else "left in"
        pool = f"{format_amount(self.resource_type, self.pool)} {where} {self.parent.path}"
        if kind == PERCENT:
            return f"{value:g}% of {pool}"
        return f"Weight {value:g} of {self.weight_sum:g} × {pool}"


def add_sentence(text: str, sentence: str) -> str:
    return f"{text} {sentence}" if text else sentence


def downscaling_factors(tree: Tree, available: Amounts, quotas: list[Quota]) -> list[float]:
    """Returns, for each resource type, the factor that makes the children's absolute amounts fit in their parent."""
    factors = {}
    for index, name in enumerate(tree.cluster.resource_types):
        entries = (quota.capacity.vector[name] for quota in quotas)
        requested = sum(truncate(value) for value, kind in entries if kind == ABSOLUTE)
        # The scheduler converts the sum to a custom type's unit, though it is in that unit already.
        unit = tree.cluster.units[index] if index > 1 else ""
        divisor = requested * UNITS[""] // UNITS.get(unit, UNITS[""])
        if divisor:
            factors[index] = f32(f32(min(available[index], requested)) / f32(divisor))
    default = 0.0 if factors else 1.0
    return [factors.get(index, default) for index in range(len(available))]
