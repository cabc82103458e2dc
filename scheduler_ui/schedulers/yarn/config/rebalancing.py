"""Scales siblings' shares to a total, so that equal siblings stay equal and the numbers stay short."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from scheduler_ui.schedulers.model import Edit
from scheduler_ui.schedulers.yarn.config.syntax import apportion, format_number

MAX_ROUNDING_LOSS = 0.011  # In percent. The scheduler lets a sum be off by 0.05.


def scale_shares(total: float, weights: Sequence[float], digits: int = 3) -> list[float]:
    """Splits a total of percent by weight. Equal weights get equal shares, even if the sum is then a hair off."""
    if not sum(weights) > 0:
        weights = [1] * len(weights)
    weight_sum = sum(weights)
    shares = [round(total * weight / weight_sum, digits) for weight in weights]
    remainder = total - sum(shares)
    if abs(remainder) > MAX_ROUNDING_LOSS:
        return apportion(total, list(weights), digits)
    counts = Counter(weights)
    unique = [index for index, weight in enumerate(weights) if counts[weight] == 1 and shares[index] > abs(remainder)]
    if unique:
        largest = max(unique, key=shares.__getitem__)
        shares[largest] = round(shares[largest] + remainder, digits)
    return shares


def rebalance(capacities: Mapping[str, str], setting: str, kept_queues: Collection[str]) -> list[Edit]:
    """Returns the edits that make siblings' percentages add up to 100, and that leave `kept_queues` as they are.

    If the others cannot make up the difference, all of them are scaled. Returns no edits unless all are plain numbers.
    """
    try:
        percents = {path: float(text) for path, text in capacities.items()}
    except ValueError:
        return []
    others = {path: percent for path, percent in percents.items() if path not in kept_queues}
    left = 100 - sum(percent for path, percent in percents.items() if path in kept_queues)
    if not others or left < 0:
        others = percents
        left = 100
    scaled = zip(others, scale_shares(left, list(others.values())), strict=True)
    return [Edit("set", path, setting, format_number(share)) for path, share in scaled if share != others[path]]
