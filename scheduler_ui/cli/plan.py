"""The `scheduler-ui plan` command, which shows what a config file would do to a cluster."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_ui.cli import markdown, terminal
from scheduler_ui.cli.check import UNREADABLE, locate
from scheduler_ui.cli.report import Report, Sentences
from scheduler_ui.cli.target import Basis, CommandFailed, Plan, Target
from scheduler_ui.schedulers.files import find_config
from scheduler_ui.schedulers.files.includes import ConfigFile
from scheduler_ui.schedulers.findings import RefusedConfig, without_ignored
from scheduler_ui.schedulers.model import UnusableInput

HELP = "Shows what a config file would do to a cluster, and changes nothing. Exits with 1 if it would be refused."


class PlannedFile(NamedTuple):
    config: str
    plan: Plan
    report: Report


def add_arguments(parser: ArgumentParser) -> None:
    add_cluster_and_file(parser)
    parser.add_argument("--format", choices=("text", "markdown"), default="text", help="markdown suits a pull request")


def add_cluster_and_file(parser: ArgumentParser) -> None:
    parser.add_argument("name", help="the cluster")
    parser.add_argument("file", type=Path, help="a whole config; a YARN one with no root.queues sets only its keys")


def run(target: Target, options: Namespace) -> None:
    printer = markdown if options.format == "markdown" else terminal
    try:
        planned = plan_file(target, target.basis(), options.file)
    except (CommandFailed, UnusableInput) as error:
        if printer is markdown:  # So that the comment on the pull request is never empty.
            printer.print_report(Report(f"{options.name}: no plan.", [Sentences("Error", [str(error)])]))
        raise
    printer.print_report(planned.report)
    require_valid(planned.plan)


def plan_file(target: Target, basis: Basis, path: Path) -> PlannedFile:
    """Plans the config in a file. The rest of the file, such as the secrets in Helm values, stays on this machine."""
    notes: list[str] = []
    try:
        file = ConfigFile(path)
        found = find_config(file.text, basis.config, basis.scheduler, notes.append)
    except RefusedConfig:
        raise
    except UnusableInput as error:
        raise CommandFailed(str(error), UNREADABLE) from None
    plan = target.plan(found.text, basis.base)
    findings = [replace(finding, line=found.file_line(finding.line)) for finding in plan.findings]
    findings += without_ignored(found.warnings, basis.ignored_codes)
    sections = [Sentences("Notes", notes + plan.notes), *plan.sections]
    report = Report(plan.verdict, sections, [locate(finding, file) for finding in findings])
    return PlannedFile(found.text, plan, report)


def require_valid(plan: Plan) -> None:
    if not plan.valid:
        raise CommandFailed("The scheduler would refuse this config.")
