"""Prints a report, or a single line, as text for a terminal or a CI log."""

import io
import os
import re
import sys
from typing import TextIO

from scheduler_ui.cli.report import LocatedFinding, Report, Section, Sentences, Table

COLOURS = {"error": "1;31", "warning": "1;33"}
# These are printed as escapes, so that a config cannot control the terminal or start a line that CI would obey.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
MAX_PADDED_WIDTH = 60  # One long value, such as a list of rules, must not push every row of its table off the screen.


def tolerate_narrow_encodings() -> None:
    """Makes standard output print `?` for what it cannot encode. A pipe or a CI log may have no arrows or branches."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


def show(line: str, stream: TextIO | None = None) -> None:
    """Prints a line, with its control characters escaped."""
    print(escape_controls(line), file=stream or sys.stdout)


def print_report(report: Report) -> None:
    """Prints the sections, the findings and last the verdict, where it stays in sight."""
    for section in report.sections:
        if lines := _format_section(section):
            for line in filter(None, [section.title, *lines]):
                show(line)
            show("")
    for finding in report.findings:
        print_finding(finding)
    show(report.verdict)
    sys.stdout.flush()


def print_finding(located: LocatedFinding, stream: TextIO | None = None) -> None:
    """Prints a finding as `file:line: level: message [code]`, which editors and CI pick up."""
    stream = stream or sys.stdout
    finding = located.finding
    is_coloured = stream.isatty() and not os.environ.get("NO_COLOR")
    level = f"\x1b[{COLOURS[finding.level]}m{finding.level}\x1b[0m" if is_coloured else finding.level
    place = escape_controls(located.place)
    print(f"{place}: {level}: {escape_controls(finding.message)} [{finding.code}]", file=stream)


def format_table(table: Table) -> list[str]:
    """Returns the lines of an aligned table, without the columns that no row fills."""
    if not table.rows:
        return []
    table = table.without_empty_columns()
    rows = [table.headings, *table.rows]
    widths = [min(max(map(len, column)), MAX_PADDED_WIDTH) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def escape_controls(text: str) -> str:
    return CONTROL.sub(lambda control: control[0].encode("unicode_escape").decode(), text)


def _format_section(section: Section) -> list[str]:
    if not isinstance(section, Sentences):
        return format_table(section)
    if section.is_numbered:
        return [f"{number}. {line}" for number, line in enumerate(section.lines, 1)]
    return [f"- {line}" for line in section.lines]
