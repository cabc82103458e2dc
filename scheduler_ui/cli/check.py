"""`scheduler-ui check`: the verdict on config files. It imports no Django, so that it starts quickly."""

import argparse
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from scheduler_ui.cli import terminal
from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.files import find_config, parse_resources, read_site
from scheduler_ui.schedulers.files.includes import Includer, has_includes, read_text
from scheduler_ui.schedulers.model import Evaluation, Finding, Scenario, UnusableInput

VALID, REFUSED, UNREADABLE = 0, 1, 2

Locator = Callable[[int], tuple[Path, int]]


def main(argv: list[str]) -> int:
    options = _parser().parse_intermixed_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A pipe on Windows cannot take the tree's lines.
    return max([_check(path, options) for path in options.files])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scheduler-ui check",
        description="Says whether the scheduler would take a config, and what each queue gets.",
        epilog="Exit status: 0 valid, 1 refused, 2 unreadable. With several files, the highest.",
    )
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="capacity-scheduler.xml, queues.yaml, or a file around one")
    add(
        "--resources",
        action="append",
        default=[],
        metavar="[PARTITION:]NAME=AMOUNT,...",
        help="the cluster's size, such as memory=512Gi,cores=64; repeat it for each partition",
    )
    add("--site", type=Path, metavar="FILE", help="yarn-site.xml")
    add("--current", type=Path, metavar="FILE", help="the config now running: judge a refresh, not a start")
    add("--release", default="", help="the scheduler's release, such as 3.3.6")
    add("--strict", action="store_true", help="exit with 1 on warnings too")
    add("--format", choices=("text", "json"), default="text", help="json prints one line for each file")
    return parser


def _check(path: Path, options: argparse.Namespace) -> int:
    try:
        evaluation, files = _evaluate(path, options)
    except UnusableInput as error:
        finding = Finding("error", str(error))
        terminal.print_finding(finding, str(path), sys.stderr)
        if options.format == "json":
            _print_json(Evaluation(False, [finding]))
        return UNREADABLE
    if options.format == "json":
        _print_json(evaluation)
    else:
        if len(options.files) == 1:
            terminal.print_trees(evaluation.queues)
        for finding, file in zip(evaluation.findings, files, strict=True):
            terminal.print_finding(finding, str(file))
        terminal.show(f"{path}: {terminal.verdict(evaluation)}")
    return REFUSED if not evaluation.valid or (options.strict and evaluation.findings) else VALID


def _evaluate(path: Path, options: argparse.Namespace) -> tuple[Evaluation, list[Path]]:
    """Also gives the file that each finding's line is in."""
    current, site = None, {}
    if options.current:
        with _blaming("--current"):
            current = find_config(_read(options.current)[0])
    if options.site:
        with _blaming("--site"):
            site = read_site(_read(options.site)[0])
    text, locate = _read(path)
    found = find_config(text, current.text if current and current.scheduler == "yarn" else None)
    if current and current.scheduler != found.scheduler:
        raise UnusableInput(f"This is a {found.scheduler} config, and --current is a {current.scheduler} one.")
    with _blaming("--resources"):
        resources = parse_resources(options.resources, found.scheduler)
    site = (current.site if current else {}) | found.site | site
    scenario = Scenario(found.text, resources, site, current.text if current else None, release=options.release)
    evaluation, files = get_scheduler(found.scheduler).evaluate(scenario), []
    for finding in evaluation.findings:
        line = found.file_line(finding.line)
        file, finding.line = locate(line) if line else (path, None)
        files.append(file)
    return evaluation, files


def _read(path: Path) -> tuple[str, Locator]:
    text = read_text(path)
    if not has_includes(text):
        return text, lambda line: (path, line)
    includer = Includer(path)
    includer.expand(text, path)
    lines = includer.lines
    return "\n".join(line.text for line in lines), lambda line: lines[min(line, len(lines)) - 1][1:]


@contextmanager
def _blaming(option: str) -> Iterator[None]:
    try:
        yield
    except UnusableInput as error:
        raise UnusableInput(f"{option}: {error}") from None


def _print_json(evaluation: Evaluation) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(evaluation) + b"\n")
