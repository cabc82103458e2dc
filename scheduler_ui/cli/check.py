"""The `scheduler-ui check` command, which validates config files. It imports no Django, to start quickly."""

import argparse
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from scheduler_ui.cli import terminal
from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.files import find_config, parse_resources, read_site
from scheduler_ui.schedulers.files.includes import ConfigFile
from scheduler_ui.schedulers.findings import RefusedConfig, refused_evaluation
from scheduler_ui.schedulers.model import Evaluation, Finding, Scenario, UnusableInput

# Exit statuses.
VALID = 0
REFUSED = 1
UNREADABLE = 2


def main(argv: list[str]) -> int:
    """Checks each file that the arguments name, and returns the highest exit status."""
    options = _build_parser().parse_intermixed_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A pipe on Windows cannot encode the lines that draw the tree.
    return max([_check_file(path, options) for path in options.files])


def _build_parser() -> argparse.ArgumentParser:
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


def _check_file(path: Path, options: argparse.Namespace) -> int:
    """Prints the result for one file, and returns its exit status."""
    try:
        file = ConfigFile(path)
        evaluation = _evaluate(file, options)
    except UnusableInput as error:
        finding = Finding("error", str(error))
        terminal.print_finding(finding, str(path), sys.stderr)
        if options.format == "json":
            _print_json(Evaluation(valid=False, findings=[finding]))
        return UNREADABLE
    sources = [_locate_finding(finding, file) for finding in evaluation.findings]
    if options.format == "json":
        _print_json(evaluation)
    else:
        if len(options.files) == 1:
            terminal.print_trees(evaluation.queues)
        for finding, source in zip(evaluation.findings, sources, strict=True):
            terminal.print_finding(finding, str(source))
        terminal.show(f"{path}: {terminal.format_verdict(evaluation)}")
    if not evaluation.valid or (options.strict and evaluation.findings):
        return REFUSED
    return VALID


def _evaluate(file: ConfigFile, options: argparse.Namespace) -> Evaluation:
    """Evaluates the config in a file, on the cluster that the options describe."""
    current = None
    kind = None
    current_site: dict[str, str] = {}
    given_site: dict[str, str] = {}
    if options.current:
        with _errors_naming("--current"):
            running = find_config(ConfigFile(options.current).text)
        kind = running.scheduler
        current = running.text
        current_site = running.site
    if options.site:
        with _errors_naming("--site"):
            given_site = read_site(ConfigFile(options.site).text)
    try:
        found = find_config(file.text, current, kind, lambda note: print(f"{file.path}: note: {note}", file=sys.stderr))
    except RefusedConfig as error:
        return refused_evaluation(error)
    with _errors_naming("--resources"):
        resources = parse_resources(options.resources, found.scheduler)
    site = current_site | found.site | given_site
    scenario = Scenario(found.text, resources, site, current, release=options.release)
    evaluation = get_scheduler(found.scheduler).evaluate(scenario)
    for finding in evaluation.findings:
        finding.line = found.file_line(finding.line)
    return evaluation


def _locate_finding(finding: Finding, file: ConfigFile) -> Path:
    """Returns the file that a finding is in, which may be an included one, and sets its line to the line there."""
    if not finding.line:
        return file.path
    path, finding.line = file.locate(finding.line)
    return path


@contextmanager
def _errors_naming(option: str) -> Iterator[None]:
    """Puts the option's name before the message of any `UnusableInput`."""
    try:
        yield
    except UnusableInput as error:
        raise UnusableInput(f"{option}: {error}") from None


def _print_json(evaluation: Evaluation) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(evaluation) + b"\n")
