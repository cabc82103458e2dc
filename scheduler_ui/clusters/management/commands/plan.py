"""`scheduler-ui plan`: shows what a config file would do to a cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from django.core.management import CommandError, CommandParser
from msgspec.structs import replace
from rich.console import Console

from scheduler_ui.cli import effects, markdown, terminal
from scheduler_ui.cli.base import ProductCommand, read_text
from scheduler_ui.cli.check import UNREADABLE
from scheduler_ui.cli.report import LocatedFinding, Report, Section, Sentences, mark_old_warnings
from scheduler_ui.clusters.changes import drafts
from scheduler_ui.clusters.changes.unblocked import unblocked_applications
from scheduler_ui.clusters.management.commands.cluster import cluster_named
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.schedulers.findings import RefusedConfig, format_count
from scheduler_ui.schedulers.model import FoundConfig, UnusableInput
from scheduler_ui.schedulers.repeats import find_new_warnings


class Upload(NamedTuple):
    """A file that the command was given, and what was read from it."""

    file: str
    config: FoundConfig
    notes: list[str]


class Command(ProductCommand):
    help = "Shows what a config file would do to a cluster, and changes nothing. Exits with 1 if it would be refused."

    def add_arguments(self, parser: CommandParser) -> None:
        self.add_cluster_and_file(parser)
        parser.add_argument(
            "--format", choices=("text", "markdown"), default="text", help="markdown suits a pull request"
        )

    def add_cluster_and_file(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the cluster")
        parser.add_argument("file", help="a whole config; for YARN, one without root.queues changes only its keys")

    def handle(self, *, name: str, file: str, **options: Any) -> None:
        cluster = cluster_named(name)
        printer = markdown if options["format"] == "markdown" else terminal
        self.plan(cluster, self.read(cluster, file), printer.print_report)

    def read(self, cluster: Cluster, file: str) -> Upload:
        with _exiting_if_unreadable():
            text = read_text(file)
        if cluster.is_live:
            with Console(stderr=True).status(f"Syncing {cluster}"):
                sync_now(cluster)
        notes: list[str] = []
        with _exiting_if_unreadable():
            return Upload(file, drafts.read_upload(cluster, text, notes.append), notes)

    def plan(self, cluster: Cluster, upload: Upload, print_report: Callable[[Report], None]) -> ConfigVersion | None:
        """Prints the preview of a valid draft, and returns it unsaved. None if the cluster has this config already."""
        base = cluster.version
        notes = Sentences("Notes", upload.notes)
        about_file = [LocatedFinding(upload.file, warning) for warning in upload.config.warnings]
        if base and drafts.has_config(base, upload.config.text):
            print_report(Report(f"{cluster} has this config already, as {base}.", [notes], about_file))
            return None
        draft = drafts.propose(cluster, upload.config.text)
        findings = _locate_findings(draft, upload) + about_file
        print_report(Report(_format_verdict(draft), [notes, *_describe_effects(draft)], findings))
        if not draft.valid:
            raise CommandError("The scheduler would refuse this config.")
        return draft


@contextmanager
def _exiting_if_unreadable() -> Iterator[None]:
    """Gives a file that holds no config the exit status that `check` gives it."""
    try:
        yield
    except RefusedConfig:
        raise
    except (UnusableInput, OSError) as error:
        raise CommandError(error, returncode=UNREADABLE) from error


def _describe_effects(draft: ConfigVersion) -> list[Section]:
    cluster = draft.cluster
    scheduler = cluster.scheduler
    shares = dict(cluster.queues.present().values_list("path", "partitions"))
    sections = [
        effects.tabulate_settings(scheduler, draft.settings),
        effects.tabulate_sizes(scheduler, draft.changes, shares),
        effects.list_access(draft.access),
        effects.list_moves(draft.placements),
    ]
    if count := len(unblocked_applications(cluster, draft.changes)):
        sections.append(Sentences("Waiting", [f"It would free {format_count(count, 'waiting application')}."]))
    return [*sections, Sentences("Steps", [step.text for step in draft.steps], is_numbered=True)]


def _locate_findings(draft: ConfigVersion, upload: Upload) -> list[LocatedFinding]:
    """Returns a draft's findings with the lines of the uploaded file."""
    new_warnings = find_new_warnings(draft.findings, draft.cluster.findings)
    located = []
    for finding in mark_old_warnings(draft.findings, new_warnings):
        located.append(LocatedFinding(upload.file, replace(finding, line=upload.config.file_line(finding.line))))
    return located


def _format_verdict(draft: ConfigVersion) -> str:
    cluster = draft.cluster
    if not draft.valid:
        return f"{cluster}: refused."
    if cluster.version is None:
        return f"The config that {cluster} runs is not known."
    return f"{cluster}, from {cluster.version}: {draft.summary or 'no queue changes size'}."
