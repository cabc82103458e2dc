"""What the commands `replay` and `tune` share: their common options, reading their files, and reporting failures."""

import argparse
import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from scheduler_ui.cli import terminal
from scheduler_ui.cli.check import REFUSED, UNREADABLE, VALID, errors_naming, locate, print_json, tie_findings_to_file
from scheduler_ui.cli.check_options import parse_release
from scheduler_ui.cli.report import LocatedFinding
from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.files import find_config, read_site
from scheduler_ui.schedulers.files.includes import ConfigFile
from scheduler_ui.schedulers.findings import RefusedConfig, refused_evaluation
from scheduler_ui.schedulers.model import Evaluation, Finding, FoundConfig, Scenario, UnusableInput
from scheduler_ui.schedulers.replay.delays import require_memory
from scheduler_ui.schedulers.replay.processes import Cores, OnProgress, ProcessKilled, ignore_progress
from scheduler_ui.schedulers.replay.workload import Workload, read_workload

INTERRUPTED = 130
FOREGROUND_CORES = Cores(niceness=0)


class Refused(Exception):
    """The scheduler would refuse a config."""

    def __init__(self, file: ConfigFile, evaluation: Evaluation) -> None:
        super().__init__()
        self.findings = [locate(finding, file) for finding in evaluation.findings if finding.level == "error"]


class Inputs(NamedTuple):
    scheduler: Scheduler
    scenario: Scenario
    current: Scenario | None
    workload: Workload
    is_whole_file: bool  # Whether the config is all of its file, and not a part of it, or joined from several.
    paths: list[Path]  # The files that the config and the site settings came from.


def build_parser(command: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"scheduler-ui {command}",
        description=description,
        epilog="Exit status: 0 done, 1 the scheduler would refuse the config, 2 unusable input.",
    )
    add = parser.add_argument
    add("config", type=Path, metavar="CONFIG", help="capacity-scheduler.xml, queues.yaml, or a file around one")
    add("--workload", type=Path, required=True, metavar="FILE", help="JSON, such as a cluster's workload/ in the API")
    add("--site", type=Path, metavar="FILE", help="yarn-site.xml")
    add("--release", type=parse_release, default="", help="the scheduler's release, such as 3.3.6")
    add("--format", choices=("text", "json"), default="text")
    return parser


def make_number_parser(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    """Returns the `type` of an option that takes a number in a range."""

    def number(text: str) -> float:
        value = kind(text.removesuffix("%"))
        if not low <= value <= high:
            raise argparse.ArgumentTypeError(f"give a number from {low:,} to {high:,}")
        return value

    return number


def run_command(command: Callable[[argparse.Namespace], None], options: argparse.Namespace) -> int:
    """Runs a command, says what went wrong if anything did, and returns the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every pipe can encode an arrow.
    try:
        command(options)
    except Refused as error:
        _print_failure(error.findings, options.format)
        return REFUSED
    except (UnusableInput, ProcessKilled) as error:
        finding = Finding("error", str(error), code="unreadable")
        _print_failure([LocatedFinding("scheduler-ui", finding)], options.format)
        return UNREADABLE
    except KeyboardInterrupt:
        return INTERRUPTED
    return VALID


def read_inputs(options: argparse.Namespace, current_path: Path | None = None) -> Inputs:
    """Reads the files that the options name. Raises `UnusableInput` or `Refused`."""
    with errors_naming("--workload"):
        workload, case_site, case_release = _read_workload_file(options.workload)
    given_site = {}
    if options.site:
        with errors_naming("--site"):
            given_site = read_site(ConfigFile(options.site).text)

    def make_scenario(file: ConfigFile, found: FoundConfig, file_site: dict[str, str]) -> Scenario:
        scheduler = get_scheduler(found.scheduler)
        require_memory(scheduler, workload)
        site = scheduler.used_site_settings(case_site) | file_site | given_site
        resources = workload.resources(scheduler.default_partition)
        scenario = Scenario(found.text, resources, site, release=options.release or case_release)
        evaluation = scheduler.evaluate(scenario)
        if not evaluation.valid:
            tie_findings_to_file(evaluation, found, [])
            raise Refused(file, evaluation)
        return scenario

    running = None
    current = None
    if current_path:
        with errors_naming("--current"):
            file, running = _find_config(current_path, None)
        current = make_scenario(file, running, running.site)
    with errors_naming(str(options.config)):
        file, found = _find_config(options.config, running)
    scenario = make_scenario(file, found, (running.site if running else {}) | found.site)
    paths = list({file.locate(number + 1)[0] for number in range(file.text.count("\n") + 1)} | {file.path})
    is_whole_file = found.lines == 0 and len(paths) == 1
    if options.site:
        paths.append(options.site)
    return Inputs(get_scheduler(found.scheduler), scenario, current, workload, is_whole_file, paths)


@contextmanager
def showing_progress(activity: str) -> Iterator[OnProgress]:
    """Yields a function that shows the progress on a terminal, in one line that is erased at the end."""
    if not sys.stderr.isatty():
        yield ignore_progress
        return
    try:
        yield lambda fraction: print(f"\r{activity}: {fraction:.0%}", end="", file=sys.stderr, flush=True)
    finally:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _find_config(path: Path, running: FoundConfig | None) -> tuple[ConfigFile, FoundConfig]:
    def print_note(note: str) -> None:
        terminal.show(f"{path}: note: {note}", sys.stderr)

    file = ConfigFile(path)
    try:
        if running:
            return file, find_config(file.text, running.text, running.scheduler, print_note)
        return file, find_config(file.text, notify=print_note)
    except RefusedConfig as error:
        raise Refused(file, refused_evaluation(error)) from None


def _read_workload_file(path: Path) -> tuple[Workload, dict[str, str], str]:
    """Returns the workload in a file, with the site settings and the scheduler's release if the file has those."""
    try:
        data: Any = json.loads(path.read_bytes(), parse_float=_parse_number)
    except OSError as error:
        raise UnusableInput(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise UnusableInput(f"{path} must hold one JSON object. {error}.") from None
    if not isinstance(data, dict):
        raise UnusableInput(f"{path} must hold one JSON object, with nodes and applications.")
    site = data.get("site") or {}
    if not isinstance(site, dict):
        raise UnusableInput(f"The site in {path} must be an object.")
    as_text = {key: value if isinstance(value, str) else json.dumps(value) for key, value in site.items()}
    try:
        release = parse_release(str(data["release"])) if data.get("release") else ""
    except argparse.ArgumentTypeError as error:
        raise UnusableInput(f"The release in {path} cannot be used. {error}") from None
    return read_workload(data), as_text, release


def _parse_number(text: str) -> float:
    """Reads `120.0`, as pandas writes whole numbers, as an integer."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _print_failure(findings: list[LocatedFinding], output_format: str) -> None:
    for finding in findings:
        terminal.print_finding(finding, sys.stderr)
    if output_format == "json":
        print_json({"valid": False, "findings": [each.finding for each in findings]})
