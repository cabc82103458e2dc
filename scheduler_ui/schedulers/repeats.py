"""Folds a warning that many queues repeat into one, and tells new warnings from those that a config had before."""

import re
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from scheduler_ui.schedulers.findings import format_list
from scheduler_ui.schedulers.model import Finding

# A number that is not part of a name. Starting with the digit makes the search several times as fast.
FIGURE = re.compile(r"[0-9](?<![\w.][0-9])[0-9,.]*(?: [KMGTP]iB| cores?)?")
QUEUES_NAMED = 5


class Repeats:
    """A finding, and the queues and fixes of the later ones that have the same cause."""

    def __init__(self, first: Finding) -> None:
        self.first = first
        self.words = _message_without_queue(first)
        self.has_same_figures = True
        self.fixes_by_queue = {first.queue: first.fix}

    def add(self, finding: Finding) -> None:
        self.fixes_by_queue.setdefault(finding.queue, finding.fix)
        self.has_same_figures = self.has_same_figures and _message_without_queue(finding) == self.words

    def fold(self) -> Finding:
        """Returns one finding that lists all the queues, and offers the fix for each."""
        queues = list(self.fixes_by_queue)
        if len(queues) == 1:
            return self.first
        lead = "The same goes for" if self.has_same_figures else "With other figures, the same goes for"
        message = f"{self.first.message} {lead} {format_list(queues[1:], most=QUEUES_NAMED)}."
        edits = [edit for fix in self.fixes_by_queue.values() for edit in fix]
        return replace(self.first, message=message, queues=queues, fix=edits)


def fold_repeats(findings: Iterable[Finding], most: int) -> list[Finding]:
    """Returns the findings, with one for all that have the same cause. It stops once it has `most` different ones."""
    repeats_by_cause: dict[str, Repeats] = {}
    for finding in findings:
        cause = describe_cause(finding)
        if cause in repeats_by_cause:
            repeats_by_cause[cause].add(finding)
        else:
            repeats_by_cause[cause] = Repeats(finding)
        if len(repeats_by_cause) == most:
            break
    return [repeats.fold() for repeats in repeats_by_cause.values()]


def describe_cause(finding: Finding) -> str:
    """Returns a text that is the same for findings that differ only in their queue and, for warnings, their figures."""
    words = _message_without_queue(finding)
    if finding.level == "warning" and finding.queue:
        words = FIGURE.sub("#", words)
    return f"{finding.setting} {words}"


def find_new_warnings(findings: Iterable[Finding], earlier: Iterable[Finding]) -> list[Finding]:
    """Returns the warnings that the `earlier` findings lack, on at least one of their queues. Figures may differ."""
    known = Counter(place for finding in earlier for place in _list_places(finding))
    new_warnings = []
    for finding in findings:
        places = _list_places(finding)
        if finding.level == "warning" and any(known[place] <= 0 for place in places):
            new_warnings.append(finding)
        known.subtract(places)
    return new_warnings


def _list_places(finding: Finding) -> list[tuple[str, str, str]]:
    """Returns the finding's code and setting with each of its queues."""
    return [(finding.code, finding.setting or finding.key, queue) for queue in finding.all_queues]


def _message_without_queue(finding: Finding) -> str:
    return finding.message.replace(finding.queue, "")
