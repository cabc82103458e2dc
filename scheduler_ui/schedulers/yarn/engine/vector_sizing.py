"""Non-legacy queue mode: one parent's resources, shared among children that may mix every kind of capacity."""

from scheduler_ui.schedulers.resources import format_amount
from scheduler_ui.schedulers.yarn.config.java import f32, round_half_up, trunc
from scheduler_ui.schedulers.yarn.config.syntax import ABSOLUTE, PERCENT, UNITS, WEIGHT, Amounts
from scheduler_ui.schedulers.yarn.engine.tree import Node, Part, Tree

NO_LIMIT = (0.0, ABSOLUTE)
CUTS = {
    "": "",
    "scaled": ", scaled to fit the parent",
    "capped": ", cut to its maximum",
    "short": ", cut to what earlier siblings leave",
}


def divide_by_vectors(tree: Tree, parent: Node, label: str, parts: list[Part]) -> None:
    for part in parts:
        part.guaranteed = part.maximum = ()
        part.cut = part.why_guaranteed = part.why_maximum = ""
    for index, scale in enumerate(downscaling(tree, parent.parts[label].guaranteed, parts)):
        set_maximums(tree, parent, label, index, parts)
        set_guarantees(tree, parent, label, index, parts, 1.0 if parent.kind == "managed" else scale)


def set_maximums(tree: Tree, parent: Node, label: str, index: int, parts: list[Part]) -> None:
    name, total, most = tree.cluster.names[index], tree.cluster.total(label)[index], parent.parts[label].maximum[index]
    for part in parts:
        value, kind = part.limit.vector.get(name, NO_LIMIT)
        wanted = trunc(value if kind == ABSOLUTE else total and total * (most / total * value / 100))
        part.maximum += (wanted if 0 < wanted < most else most,)
        if tree.explain:
            held = f"{parent.path}'s {format_amount(name, most)}"
            own = f"{value:g}% of {held}" if kind == PERCENT else f"Set to {format_amount(name, wanted)}"
            part.why_maximum += f"{' ' * bool(index)}{own if 0 < wanted < most else f'All of {held}'}."


def set_guarantees(tree: Tree, parent: Node, label: str, index: int, parts: list[Part], scale: float) -> None:
    """Absolute amounts come first, then percentages of what they leave, then weights of the rest."""
    name, total = tree.cluster.names[index], tree.cluster.total(label)[index]
    left = held = parent.parts[label].guaranteed[index]
    by_kind: dict[str, list[tuple[Part, float]]] = {ABSOLUTE: [], PERCENT: [], WEIGHT: []}
    for part in parts:
        value, kind = part.capacity.vector[name]
        by_kind[kind].append((part, value))
    weights = sum(value for _, value in by_kind[WEIGHT])
    for kind, members in by_kind.items():
        pool = left
        for part, value in members:
            has_memory = not index or part.guaranteed[0]
            wanted = claim(kind, value, scale, weights, pool, held, total) if has_memory and held and total else 0
            amount, cut = wanted, "scaled" if kind == ABSOLUTE and value and scale < 1 else ""
            if amount > part.maximum[index]:
                amount, cut = part.maximum[index], "capped"
            if amount > left:
                amount, cut = 0 if parent.kind == "managed" else left, "short"
            left -= amount
            part.guaranteed += (amount,)
            if cut and not (cut == "short" and kind == WEIGHT):  # Weights fall short by rounding only.
                part.cut = cut
            if tree.explain:
                source = f"{format_amount(name, pool)} {'in' if pool == held else 'left in'} {parent.path}"
                how = {PERCENT: f"{value:g}% of {source}", WEIGHT: f"Weight {value:g} of {weights:g} × {source}"}
                asked = how.get(kind) or f"Set to {format_amount(name, trunc(value))}"
                outcome = f" = {format_amount(name, amount)}" if kind or amount != value else ""
                note = CUTS[cut] if has_memory else ", void without memory"
                part.why_guaranteed += f"{' ' * bool(index)}{asked}{note}{outcome}."


def claim(kind: str, value: float, scale: float, weights: float, pool: int, held: int, total: int) -> int:
    """The order of these operations decides the last digit."""
    if kind == ABSOLUTE:
        return trunc(scale * (pool / held) * value)
    if kind == PERCENT:
        return trunc(total * (held / total * (pool / held) * value / 100))
    if not weights:
        return 0
    return pool if value == weights else round_half_up(total * (held / total * (pool / held) * (value / weights)))


def downscaling(tree: Tree, held: Amounts, parts: list[Part]) -> list[float]:
    """For each resource type, the factor that makes the absolute amounts fit."""
    factors = {}
    for index, name in enumerate(tree.cluster.names):
        asked = sum(trunc(value) for value, kind in (part.capacity.vector[name] for part in parts) if kind == ABSOLUTE)
        # The scheduler converts the sum to a custom type's unit, though it is in that unit already.
        if divisor := asked * UNITS[""] // UNITS.get(tree.cluster.units[index] if index > 1 else "", UNITS[""]):
            factors[index] = f32(f32(min(held[index], asked)) / f32(divisor))
    return [factors.get(index, 0.0 if factors else 1.0) for index in range(len(held))]
