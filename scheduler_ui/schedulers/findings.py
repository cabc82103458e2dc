"""What both engines need to word a finding."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import islice

from scheduler_ui.schedulers.model import Evaluation, Finding, UnusableInput

MAX_CANDIDATES = 200


class UnusableLine(UnusableInput):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


def refusal(error: UnusableInput) -> Evaluation:
    line = error.line if isinstance(error, UnusableLine) else None
    return Evaluation(False, [Finding("error", str(error), line=line)])


def closest(word: str, known: Iterable[str]) -> str:
    """The one that `word` is likely a slip for, or ""."""
    candidates = [each[:100] for each in islice(known, MAX_CANDIDATES)]
    return next(iter(get_close_matches(word[:100], candidates, n=1, cutoff=0.75)), "")


def suggestion(word: str, known: Iterable[str], prefix: str = "") -> str:
    """A sentence to append, or ""."""
    return f" Did you mean {prefix}{meant}?" if (meant := closest(word, known)) else ""


def version_of(release: str, unknown: tuple[int, int]) -> tuple[int, int]:
    numbered = re.match(r"v?([1-9][0-9]?)\.([0-9]{1,3})", release)
    return (int(numbered[1]), int(numbered[2])) if numbered else unknown


def listing(items: Sequence[str], separator: str = ", ", most: int = 6) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return separator.join(items[:most]) + more
