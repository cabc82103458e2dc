"""Prints findings and queue trees for the commands."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TextIO

from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.model import Evaluation, Finding, Queue
from scheduler_ui.schedulers.resources import Resources, format_resources

COLOURS = {"error": "1;31", "warning": "1;33"}
# These are printed as escapes, so that a config cannot control the terminal or start a line that CI would obey.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
HEADINGS = ("Queue", "Configured", "Guaranteed", "Can reach", "Notes")


def show(line: str, stream: TextIO | None = None) -> None:
    """Prints a line, with its control characters escaped."""
    print(_escape_controls(line), file=stream or sys.stdout)


def print_finding(finding: Finding, file: str, stream: TextIO | None = None) -> None:
    """Prints a finding as `file:line: level: message`, which editors and CI pick up."""
    stream = stream or sys.stdout
    place = f"{file}:{finding.line}" if finding.line else file
    is_coloured = stream.isatty() and not os.environ.get("NO_COLOR")
    level = f"\x1b[{COLOURS[finding.level]}m{finding.level}\x1b[0m" if is_coloured else finding.level
    print(f"{_escape_controls(place)}: {level}: {_escape_controls(finding.message)}", file=stream)


def format_verdict(evaluation: Evaluation) -> str:
    """Returns a summary such as `valid, 12 queues, 1 warning`."""
    levels = [finding.level for finding in evaluation.findings]
    counts = {"queue": len(evaluation.queues), "error": levels.count("error"), "warning": levels.count("warning")}
    parts = [format_count(count, noun) for noun, count in counts.items() if count]
    return ", ".join(["valid" if evaluation.valid else "refused", *parts])


def format_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Returns the lines of an aligned table, without the columns that no row fills."""
    columns = [[heading, *cells] for heading, *cells in zip(headings, *rows, strict=True) if any(cells)]
    widths = [max(map(len, column)) for column in columns]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in zip(*columns, strict=True)]


def print_trees(queues: Sequence[Queue]) -> None:
    """Prints the queue tree of each partition as a table."""
    partitions = list(dict.fromkeys(name for queue in queues for name in queue.partitions))
    for partition in partitions:
        if len(partitions) > 1:
            show(f"Partition {partition or '(no label)'}")
        members = [queue for queue in queues if partition in queue.partitions]
        rows = [(label, *_format_cells(queue, partition)) for label, queue in _draw_tree(members)]
        for line in format_table(HEADINGS, rows):
            show(line)
        show("")


def _draw_tree(queues: list[Queue]) -> Iterator[tuple[str, Queue]]:
    """Yields each queue with its label in the tree, such as `├─ etl`."""
    paths = {queue.path for queue in queues}
    children: dict[str, list[Queue]] = defaultdict(list)
    for queue in queues:
        parent = queue.path.rpartition(".")[0]
        children[parent if parent in paths else ""].append(queue)

    def draw_children(path: str, indent: str) -> Iterator[tuple[str, Queue]]:
        for child in children[path]:
            is_last = child is children[path][-1]
            branch = "└─ " if is_last else "├─ "
            name = child.path.removeprefix(f"{path}.")
            yield indent + branch + name, child
            yield from draw_children(child.path, indent + ("   " if is_last else "│  "))

    for top in children[""]:
        yield top.path, top
        yield from draw_children(top.path, "")


def _format_cells(queue: Queue, partition: str) -> tuple[str, str, str, str]:
    """Returns the cells of a queue's row, after its name."""
    share = queue.partitions[partition]
    notes = []
    if queue.state != "running":
        notes.append(queue.state)
    if queue.auto_creation != "off":
        notes.append("creates queues")
    guaranteed = _format_share(share.guaranteed, share.absolute_capacity if share.configured else 0)
    ceiling = _format_share(share.ceiling, share.absolute_max_capacity)
    return share.configured, guaranteed, ceiling, ", ".join(notes)


def _format_share(resources: Resources, fraction: float) -> str:
    """Formats amounts of resources, or a percentage of the cluster if its size is not known."""
    if any(resources.values()):
        return format_resources(resources)
    return f"{fraction * 100:.4g}%" if fraction else ""


def _escape_controls(text: str) -> str:
    return CONTROL.sub(lambda control: control[0].encode("unicode_escape").decode(), text)
