"""Puts the results of replays into words."""

from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.replay.results import Change, Comparison, Fit

UNITS = (("hour", 3600), ("minute", 60), ("second", 1))
MIN_NOTABLE_FAILING = 0.03  # A smaller fraction of applications that finish on neither side is no first-line matter.


def format_delay(seconds: float) -> str:
    """Returns a length of time in one unit, such as `45 seconds`, `2.5 minutes` or `310 hours`."""
    unit, size = _choose_unit(seconds)
    number = _format_number(seconds, size)
    return f"1 {unit}" if number == "1" else f"{number} {unit}s"


def format_from_to(before: float, after: float) -> str:
    """Returns a phrase such as `from 310 to 140 hours`, or `from 3 hours to 20 seconds`."""
    unit, size = _choose_unit(before)
    if _choose_unit(after) == (unit, size):
        return f"from {_format_number(before, size)} to {format_delay(after)}"
    return f"from {format_delay(before)} to {format_delay(after)}"


def name_queue(path: str) -> str:
    """Returns a queue's path without the `root.` that all paths share."""
    return path.removeprefix("root.")


def write_headline(comparison: Comparison) -> str:
    """Returns the first line of a comparison. What casts doubt on a gain comes before the gain."""
    sentences = describe_doubts(comparison)
    if comparison.rejected:
        sentences.append(f"{format_count(comparison.rejected, 'application')} would be rejected.")
    if comparison.unfinished:
        sentences.append(f"{format_count(comparison.unfinished, 'application')} would never finish.")
    if comparison.rescued:
        sentences.append(f"{format_count(comparison.rescued, 'more application')} would finish.")
    if comparison.total.before.applications:
        sentences.append(_describe_total(comparison))
    if not (comparison.rejected or comparison.unfinished):
        sentences.append(_describe_queues(comparison.queues))
    return " ".join(filter(None, sentences)) or "No application finishes, before or after."


def describe_doubts(comparison: Comparison) -> list[str]:
    """Returns sentences on what makes any advice from a comparison doubtful."""
    sentences = []
    failing = comparison.always_failing
    if failing > MIN_NOTABLE_FAILING * comparison.total.before.applications:
        sentences.append(f"{format_count(failing, 'application')} would not finish either way.")
    if comparison.fit and comparison.fit.is_poor:
        sentences.append(f"Take this as a rough guide: {_describe_fit(comparison.fit)}.")
    return sentences


def describe_trust(comparison: Comparison, applications: int) -> list[str]:
    """Returns sentences on how far to trust a comparison of a workload with this many applications."""
    total = comparison.total
    sentences = []
    if comparison.fit:
        fit = _describe_fit(comparison.fit)
        sentences.append(f"{fit[0].upper()}{fit[1:]}.")
        sentences.append("The figures start from what really happened, and add the difference between the replays.")
    else:
        sentences.append("Both sides are simulated, with no record of what really happened to check them against.")
    if format_delay(total.low) == format_delay(total.high):
        sentences.append(f"Chance hardly moves the result, going by {comparison.runs} replays of each side.")
    else:
        causes = "Chance and that error" if comparison.fit else "Chance alone"
        span = format_from_to(total.low, total.high)
        sentences.append(f"{causes} could put the waiting after the change anywhere {span}.")
    if missing := applications - total.before.applications:
        sentences.append(
            f"The figures leave out {format_count(missing, 'application')} that some replay did not finish."
        )
    if comparison.what_if.load_percent != 100:
        sentences.append("The added load is copies of the same applications. The figures count one of each.")
    return sentences


def _describe_fit(fit: Fit) -> str:
    totals = f"{format_delay(fit.replayed)} of waiting against {format_delay(fit.real)} by the record"
    return f"replaying the config that ran gives {totals}, and is off by {fit.error:.0%} queue by queue"


def _describe_total(comparison: Comparison) -> str:
    total = comparison.total
    conditions = []
    if comparison.nodes_after != comparison.nodes_before:
        conditions.append(f"{format_count(comparison.nodes_after, 'node')} in place of {comparison.nodes_before:,}")
    if comparison.what_if.load_percent != 100:
        conditions.append(f"{comparison.what_if.load_percent - 100:g}% more load")
    subject = "waiting"
    if comparison.rejected or comparison.unfinished or comparison.rescued:
        subject = "the others' waiting"
    if total.before.total == total.after.total == 0:
        sentence = f"{subject} stays at zero"
    elif _is_level(total):
        sentence = f"no clear change: {subject} stays at about {format_delay(total.before.total)}"
    else:
        verb = "falls" if total.gain > 0 else "rises"
        sentence = f"{subject} {verb} {format_from_to(total.before.total, total.after.total)}"
    if conditions:
        return f"With {' and '.join(conditions)}, {sentence}."
    return f"{sentence[0].upper()}{sentence[1:]}."


def _is_level(total: Change) -> bool:
    """Checks for no clear change. With lost applications the direction is always worse, so it also reads the range."""
    looks_equal = format_delay(total.before.total) == format_delay(total.after.total)
    is_in_range = total.low <= total.before.total <= total.high
    return total.direction == "unclear" or (bool(total.lost) and is_in_range) or looks_equal


def _describe_queues(queues: list[Change]) -> str:
    """Returns a sentence on the queue that gains most and the one that loses most, or "" if none clearly does."""
    winner = max((each for each in queues if each.direction == "better"), key=_gain_of_mean, default=None)
    loser = min((each for each in queues if each.direction == "worse"), key=_gain_of_mean, default=None)
    clauses = []
    if winner and len(queues) > 1:
        clauses.append(f"{name_queue(winner.queue)} gains most")
    if loser and loser.after.p95 > loser.before.p95 * 1.1:
        rise = format_from_to(loser.before.p95, loser.after.p95)
        clauses.append(f"{name_queue(loser.queue)}'s 95th percentile rises {rise}")
    elif loser:
        rise = format_from_to(loser.before.mean, loser.after.mean)
        clauses.append(f"{name_queue(loser.queue)}'s mean delay rises {rise}")
    return "; ".join(clauses) + "." if clauses else ""


def _gain_of_mean(change: Change) -> float:
    """Returns the seconds that a queue's applications gain, which does not count those that move to another."""
    return (change.before.mean - change.after.mean) * change.after.applications


def _choose_unit(seconds: float) -> tuple[str, int]:
    return next((unit for unit in UNITS if seconds >= 1.5 * unit[1]), UNITS[-1])


def _format_number(seconds: float, unit_seconds: int) -> str:
    number = seconds / unit_seconds
    if number >= 10 or unit_seconds == 1:
        return f"{number:,.0f}"
    return f"{number:.1f}".removesuffix(".0")
