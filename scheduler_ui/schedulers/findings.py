"""Errors and wording helpers that every scheduler uses for its findings."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from itertools import islice

from scheduler_ui.schedulers.model import Evaluation, Finding, UnusableInput

MAX_CANDIDATES = 200


class UnusableLine(UnusableInput):
    """Unusable input, with the number of the line at fault where that is known."""

    def __init__(self, message: str, line: int | None) -> None:
        super().__init__(message)
        self.line = line


class RefusedConfig(UnusableLine):
    """A file that the scheduler would refuse, and that we cannot keep as a draft because it holds other things too."""


def refused_evaluation(error: UnusableInput) -> Evaluation:
    """Returns an invalid evaluation whose only finding is the error."""
    line = error.line if isinstance(error, UnusableLine) else None
    return Evaluation(valid=False, findings=[Finding("error", str(error), line=line, code="unreadable")])


def without_ignored(findings: Iterable[Finding], codes: Collection[str]) -> list[Finding]:
    """Returns the findings, apart from the warnings with one of these codes. An error is never left out."""
    return [finding for finding in findings if finding.level == "error" or finding.code not in codes]


def closest_match(word: str, known: Iterable[str]) -> str:
    """Returns the known word that `word` is most likely a typo of, or "" if none is close."""
    candidates = [candidate[:100] for candidate in islice(known, MAX_CANDIDATES)]
    matches = get_close_matches(word[:100], candidates, n=1, cutoff=0.75)
    return matches[0] if matches else ""


def format_suggestion(word: str, known: Iterable[str], prefix: str = "") -> str:
    """Returns " Did you mean ...?" to append to a message, or "" if no known word is close."""
    match = closest_match(word, known)
    return f" Did you mean {prefix}{match}?" if match else ""


def format_list(items: Sequence[str], separator: str = ", ", most: int = 6) -> str:
    """Joins the first few items for a message, and counts the rest: "a, b and 3 more"."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return separator.join(items[:most]) + more


def format_count(count: int, noun: str) -> str:
    """Returns the count with its noun, such as "1 queue" or "1,200 queues"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
