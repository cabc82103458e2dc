"""Prints a report as Markdown, for a comment on a pull request."""

import re
from collections.abc import Sequence

from scheduler_ui.cli.report import LocatedFinding, Report, Section, Sentences
from scheduler_ui.cli.terminal import escape_controls

# A comment's length is limited, on GitHub to 65,536 characters.
MAX_ROWS = 50
MAX_CELL_LENGTH = 600
# An underscore inside a word means nothing.
MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|^[-+#](?=[- #])|(?<=^\d)[.)](?= )")
# No escape keeps a host from linking to a user, an issue or an address, but an invisible character does.
LINK_START = re.compile(r"[@#](?=\w)|:(?=//)|www(?=\.)")


def print_report(report: Report) -> None:
    """Prints the verdict as a heading, then the findings and the sections."""
    blocks = [f"### {_escape(report.verdict)}"]
    if report.findings:
        blocks.append(_join_first([_format_finding(finding) for finding in report.findings]))
    for section in report.sections:
        if body := _format_section(section):
            blocks += [f"**{_escape(section.title or 'Queues')}**", body]
    print("\n\n".join(blocks), end="\n\n")


def _format_finding(located: LocatedFinding) -> str:
    finding = located.finding
    level = finding.level.capitalize()
    return f"- **{level}** at {_escape(located.place)}: {_escape(finding.message)} `{finding.code}`"


def _format_section(section: Section) -> str:
    if isinstance(section, Sentences):
        bullet = "1." if section.is_numbered else "-"
        return _join_first([f"{bullet} {_escape(line)}" for line in section.lines])
    if not section.rows:
        return ""
    table = section.without_empty_columns()
    rule = "|---" * len(table.headings) + "|"
    return "\n".join([_format_row(table.headings), rule, _join_first([_format_row(row) for row in table.rows])])


def _format_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_escape, cells))} |"


def _join_first(lines: list[str]) -> str:
    """Joins the first lines of a list or a table, and counts the rest."""
    more = f"\n\nAnd {len(lines) - MAX_ROWS:,} more." if len(lines) > MAX_ROWS else ""
    return "\n".join(lines[:MAX_ROWS]) + more


def _escape(text: str) -> str:
    """Returns Markdown that shows the text as it is."""
    if len(text) > MAX_CELL_LENGTH:
        text = text[:MAX_CELL_LENGTH] + "…"
    text = MARKUP.sub(r"\\\g<0>", escape_controls(text))
    return LINK_START.sub(r"\g<0>&#8203;", text)
