"""The `scheduler-ui check` command, which validates config files. It imports no Django, to start quickly."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from scheduler_ui.cli import effects, markdown, terminal
from scheduler_ui.cli.check_options import parse_options
from scheduler_ui.cli.report import LocatedFinding, Report, Section, Sentences, mark_old_warnings
from scheduler_ui.cli.trees import describe_trees
from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.changes.upgrade import compare_releases
from scheduler_ui.schedulers.files import find_config, parse_resources, read_site
from scheduler_ui.schedulers.files.includes import ConfigFile
from scheduler_ui.schedulers.files.templates import DOLLAR_VALUES, require_rendered
from scheduler_ui.schedulers.findings import RefusedConfig, format_count, refused_evaluation, without_ignored
from scheduler_ui.schedulers.model import Evaluation, Finding, FoundConfig, Scenario, UnusableInput
from scheduler_ui.schedulers.repeats import find_new_warnings

# Exit statuses.
VALID = 0
REFUSED = 1
UNREADABLE = 2

TEMPLATE_SUFFIXES = (".template", ".tftpl", ".tmpl", ".tpl")


class Result(NamedTuple):
    """The outcome of checking one file."""

    evaluation: Evaluation
    new_warnings: list[Finding]  # With nothing to compare with, all of them.
    sections: list[Section]
    more_json: dict[str, object] = {}


def main(argv: list[str]) -> int:
    """Checks each file that the arguments name, and returns the highest exit status."""
    options = parse_options(argv)
    terminal.tolerate_narrow_encodings()
    return max([_check_file(path, options) for path in options.files])


def _check_file(path: Path, options: argparse.Namespace) -> int:
    """Prints the result for one file, and returns its exit status."""
    try:
        file = ConfigFile(path)
        result = _check(file, options)
    except UnusableInput as error:
        _print_unreadable(path, error, options.format)
        return UNREADABLE
    evaluation = result.evaluation
    if options.format == "json":
        with_file_lines = [locate(each, file).finding for each in evaluation.findings]
        print_json(asdict(evaluation) | {"findings": with_file_lines} | result.more_json)
    else:
        findings = [locate(each, file) for each in mark_old_warnings(evaluation.findings, result.new_warnings)]
        printer = markdown if options.format == "markdown" else terminal
        printer.print_report(Report(f"{path}: {_format_verdict(result)}", result.sections, findings))
    if not evaluation.valid or (options.strict and result.new_warnings):
        return REFUSED
    return VALID


def _check(file: ConfigFile, options: argparse.Namespace) -> Result:
    """Evaluates the config in a file on the cluster that the options describe, and compares it with the current one."""
    running = None
    given_site: dict[str, str] = {}
    if options.current:
        with errors_naming("--current"):
            running = find_config(ConfigFile(options.current).text)
    if options.site:
        with errors_naming("--site"):
            given_site = read_site(ConfigFile(options.site).text)
    notes: list[str] = []
    current = running.text if running else None
    try:
        found = find_config(file.text, current, running.scheduler if running else None, notes.append)
    except RefusedConfig as error:
        return Result(refused_evaluation(error), [], [])
    for note in notes:
        terminal.show(f"{file.path}: note: {note}", sys.stderr)
    with errors_naming("--resources"):
        resources = parse_resources(options.resources, found.scheduler)

    current_site = running.site if running else {}
    site = current_site | found.site | given_site
    scenario = Scenario(found.text, resources, site, current, release=options.release, ignore=options.ignore)
    if options.upgrade_to:
        result = _compare_releases(found, scenario, options.upgrade_to)
    elif running:
        old_scenario = replace(scenario, config=running.text, site=current_site | given_site)
        result = _compare_configs(running, found, old_scenario, scenario)
    else:
        evaluation = _evaluate(found, scenario)
        result = Result(evaluation, find_new_warnings(evaluation.findings, []), [])
    if not result.evaluation.valid and file.path.suffix in TEMPLATE_SUFFIXES:
        require_rendered(found.text, DOLLAR_VALUES)
    return result._replace(sections=_describe_config(result, notes, options) + result.sections)


def _compare_configs(running: FoundConfig, found: FoundConfig, old_scenario: Scenario, scenario: Scenario) -> Result:
    old = _evaluate(running, old_scenario)
    sections: list[Section] = []
    if not old.valid:
        scenario = replace(scenario, current=None)
        sections.append(Sentences("Notes", ["The current config is itself refused, so this one is judged as a start."]))
    new = _evaluate(found, scenario)
    sections += effects.describe_change(get_scheduler(found.scheduler), old_scenario, scenario, old, new)
    return Result(new, find_new_warnings(new.findings, old.findings), sections)


def _compare_releases(found: FoundConfig, scenario: Scenario, new_release: str) -> Result:
    """Returns the result on the new release, with what differs from the scenario's."""
    scheduler = get_scheduler(found.scheduler)
    upgrade = compare_releases(scheduler, scenario, new_release)
    tie_findings_to_file(upgrade.after, found, scenario.ignore)
    return Result(
        upgrade.after,
        find_new_warnings(upgrade.after.findings, [*upgrade.before.findings, *found.warnings]),
        effects.describe_upgrade(scheduler, upgrade, scenario.release, new_release),
        {"upgrade": {"loads_now": upgrade.before.valid, "changes": upgrade.changes, "moves": upgrade.moves}},
    )


def _evaluate(found: FoundConfig, scenario: Scenario) -> Evaluation:
    evaluation = get_scheduler(found.scheduler).evaluate(scenario)
    tie_findings_to_file(evaluation, found, scenario.ignore)
    return evaluation


def tie_findings_to_file(evaluation: Evaluation, found: FoundConfig, ignored_codes: list[str]) -> None:
    """Gives the findings the lines of the file around the config, and adds the warnings about that file."""
    for finding in evaluation.findings:
        finding.line = found.file_line(finding.line)
    evaluation.findings += without_ignored(found.warnings, ignored_codes)


def _describe_config(result: Result, notes: list[str], options: argparse.Namespace) -> list[Section]:
    """Returns the sections about the config alone. A comment on a change has no room for the whole tree."""
    queues = result.evaluation.queues
    if options.format == "markdown":
        trees = [] if result.sections else describe_trees(queues, draws_branches=False)
        return [Sentences("Notes", notes), *trees]
    if options.format == "text" and len(options.files) == 1:
        return describe_trees(queues, draws_branches=True)
    return []


def _format_verdict(result: Result) -> str:
    """Returns a summary such as `valid, 12 queues, 3 warnings (1 new)`."""
    evaluation = result.evaluation
    levels = [finding.level for finding in evaluation.findings]
    counts = {"queue": len(evaluation.queues), "error": levels.count("error"), "warning": levels.count("warning")}
    parts = [format_count(count, noun) for noun, count in counts.items() if count]
    verdict = ", ".join(["valid" if evaluation.valid else "refused", *parts])
    if len(result.new_warnings) < counts["warning"]:
        verdict += f" ({len(result.new_warnings) or 'none'} new)"
    return verdict


def locate(finding: Finding, file: ConfigFile) -> LocatedFinding:
    """Returns a finding with the file that it is in, which may be an included one, and with its line there."""
    if not finding.line:
        return LocatedFinding(str(file.path), finding)
    path, line = file.locate(finding.line)
    return LocatedFinding(str(path), replace(finding, line=line))


def _print_unreadable(path: Path, error: UnusableInput, output_format: str) -> None:
    located = LocatedFinding(str(path), Finding("error", str(error), code="unreadable"))
    terminal.print_finding(located, sys.stderr)
    if output_format == "json":
        print_json(Evaluation(valid=False, findings=[located.finding]))
    elif output_format == "markdown":
        markdown.print_report(Report(f"{path}: unreadable", findings=[located]))


@contextmanager
def errors_naming(option: str) -> Iterator[None]:
    """Puts the option's name before the message of any `UnusableInput`."""
    try:
        yield
    except UnusableInput as error:
        raise UnusableInput(f"{option}: {error}") from None


def print_json(reply: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(reply) + b"\n")
