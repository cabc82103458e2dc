"""What `check` and `plan` have to say about a file, before `terminal` or `markdown` gives it a layout."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from scheduler_ui.schedulers.model import Finding


class Table(Struct, tag="table"):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]

    def without_empty_columns(self) -> "Table":
        filled = [index for index in range(len(self.headings)) if any(row[index] for row in self.rows)]
        headings = [self.headings[index] for index in filled]
        return Table(self.title, headings, [[row[index] for index in filled] for row in self.rows])


class Sentences(Struct, tag="sentences"):
    title: str
    lines: Sequence[str]
    is_numbered: bool = False


class LocatedFinding(NamedTuple):
    file: str
    finding: Finding

    @property
    def place(self) -> str:
        return f"{self.file}:{self.finding.line}" if self.finding.line else self.file


Section = Table | Sentences


class Report(NamedTuple):
    verdict: str  # One line, such as `queues.yaml: valid, 12 queues`.
    sections: Sequence[Section] = ()  # Empty ones are not printed.
    findings: Sequence[LocatedFinding] = ()


def mark_old_warnings(findings: Sequence[Finding], new_warnings: Sequence[Finding]) -> list[Finding]:
    """Returns the findings, in which each warning that is not new says so."""
    new_messages = {warning.message for warning in new_warnings}
    marked = []
    for finding in findings:
        is_old = finding.level == "warning" and finding.message not in new_messages
        marked.append(replace(finding, message=f"{finding.message} This is not new.") if is_old else finding)
    return marked
