"""Findings and queue trees as commands print them."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TextIO

from scheduler_ui.schedulers.model import Evaluation, Finding, Queue
from scheduler_ui.schedulers.resources import Resources, format_resources

COLOURS = {"error": "1;31", "warning": "1;33"}
# A config's text must not steer the terminal, nor start a line that CI would take for a command.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
HEADINGS = ("Queue", "Configured", "Guaranteed", "Can reach", "Notes")


def show(line: str, stream: TextIO | None = None) -> None:
    print(_printable(line), file=stream or sys.stdout)


def print_finding(finding: Finding, file: str, stream: TextIO | None = None) -> None:
    """As `file:line: level: message`, which editors and CI pick up."""
    stream = stream or sys.stdout
    place = f"{file}:{finding.line}" if finding.line else file
    is_coloured = stream.isatty() and not os.environ.get("NO_COLOR")
    level = f"\x1b[{COLOURS[finding.level]}m{finding.level}\x1b[0m" if is_coloured else finding.level
    print(f"{_printable(place)}: {level}: {_printable(finding.message)}", file=stream)


def verdict(evaluation: Evaluation) -> str:
    """Such as `valid, 12 queues, 1 warning`."""
    levels = [finding.level for finding in evaluation.findings]
    counts = {"queue": len(evaluation.queues), "error": levels.count("error"), "warning": levels.count("warning")}
    parts = [f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count]
    return ", ".join(["valid" if evaluation.valid else "refused", *parts])


def print_trees(queues: Sequence[Queue]) -> None:
    """A table for each partition, without the columns that nothing fills."""
    partitions = list(dict.fromkeys(name for queue in queues for name in queue.partitions))
    for partition in partitions:
        if len(partitions) > 1:
            show(f"Partition {partition or '(no label)'}")
        members = [queue for queue in queues if partition in queue.partitions]
        rows = [(label, *_cells(queue, partition)) for label, queue in _branches(members)]
        columns = [[heading, *cells] for heading, *cells in zip(HEADINGS, *rows, strict=True) if any(cells)]
        widths = [max(map(len, column)) for column in columns]
        for row in zip(*columns, strict=True):
            show("  ".join(map(str.ljust, row, widths)).rstrip())
        show("")


def _branches(queues: list[Queue]) -> Iterator[tuple[str, Queue]]:
    paths = {queue.path for queue in queues}
    children: dict[str, list[Queue]] = defaultdict(list)
    for queue in queues:
        parent = queue.path.rpartition(".")[0]
        children[parent if parent in paths else ""].append(queue)

    def below(path: str, indent: str) -> Iterator[tuple[str, Queue]]:
        for child in children[path]:
            is_last = child is children[path][-1]
            yield indent + ("└─ " if is_last else "├─ ") + child.path[len(path) + 1 :], child
            yield from below(child.path, indent + ("   " if is_last else "│  "))

    for top in children[""]:
        yield top.path, top
        yield from below(top.path, "")


def _cells(queue: Queue, partition: str) -> tuple[str, str, str, str]:
    share = queue.partitions[partition]
    notes = [queue.state] if queue.state != "running" else []
    notes += ["creates queues"] if queue.auto_creation != "off" else []
    guaranteed = _amount(share.guaranteed, share.absolute_capacity if share.configured else 0)
    return share.configured, guaranteed, _amount(share.ceiling, share.absolute_max_capacity), ", ".join(notes)


def _amount(resources: Resources, fraction: float) -> str:
    """A share of the cluster stands in where its size is not known."""
    if any(resources.values()):
        return format_resources(resources)
    return f"{fraction * 100:.4g}%" if fraction else ""


def _printable(text: str) -> str:
    return CONTROL.sub(lambda control: control[0].encode("unicode_escape").decode(), text)
