"""Folds a warning that many queues repeat into one, and tells new warnings from those that a config had before."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from scheduler_ui.schedulers.findings import format_list
from scheduler_ui.schedulers.model import Finding

# A number that is not part of a name. Starting with the digit makes the search several times as fast.
FIGURE = re.compile(r"[0-9](?<![\w.][0-9])[0-9,.]*(?: [KMGTP]iB| cores?)?")
QUEUES_NAMED = 5


def fold_repeats(findings: Iterable[Finding], most: int) -> list[Finding]:
    """Returns the findings, with one for all that have the same cause.

    It stops reading once it has `most` different ones.
    """
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(describe_cause(finding), []).append(finding)
        if len(groups) == most:
            break
    return [fold(group) for group in groups.values()]


def describe_cause(finding: Finding) -> str:
    """Returns a text that is the same for findings that differ only in their queue and, for warnings, their figures."""
    words = _message_without_queue(finding)
    if finding.level == "warning" and finding.queue:
        words = FIGURE.sub("#", words)
    return f"{finding.setting} {words}"


def fold(repeats: Sequence[Finding]) -> Finding:
    """Returns the first finding, changed to list the queues of all and to offer the fixes of all."""
    first = repeats[0]
    queues = list(dict.fromkeys(finding.queue for finding in repeats))
    if len(queues) > 1:
        first_words = _message_without_queue(first)
        has_same_figures = all(_message_without_queue(finding) == first_words for finding in repeats)
        lead = "The same goes for" if has_same_figures else "With other figures, the same goes for"
        first.message += f" {lead} {format_list(queues[1:], most=QUEUES_NAMED)}."
        first.queues = queues
        first.fix = [edit for finding in repeats for edit in finding.fix]
    return first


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
    return [(finding.code, finding.setting or finding.key, queue) for queue in finding.queues or [finding.queue]]


def _message_without_queue(finding: Finding) -> str:
    return finding.message.replace(finding.queue, "")
