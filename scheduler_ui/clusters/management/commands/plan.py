"""`scheduler-ui plan`: shows what a config file would do to a cluster."""

import sys
from typing import Any

from django.core.management import CommandError, CommandParser
from rich.console import Console

from scheduler_ui.cli import terminal
from scheduler_ui.cli.base import ProductCommand, read_text
from scheduler_ui.clusters.changes import drafts
from scheduler_ui.clusters.changes.diff import settings_diff
from scheduler_ui.clusters.changes.unblocked import unblocked_applications
from scheduler_ui.clusters.management.commands.cluster import cluster_named
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.schedulers.changes.effects import Change, format_gain, gain, nonzero, overuse
from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.resources import Resources, format_resources

HEADINGS = ("Queue", "Change", "Guaranteed", "Can reach", "Notes")


class Command(ProductCommand):
    help = "Shows what a config file would do to a cluster, and changes nothing. Exits with 1 if it would be refused."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the cluster")
        parser.add_argument("file", help="a whole config; for YARN, one without root.queues changes only its keys")

    def handle(self, *, name: str, file: str, **options: Any) -> None:
        cluster = cluster_named(name)
        self.plan(cluster, self.read(cluster, file), file)

    def show(self, line: str = "") -> None:
        terminal.show(line)
        sys.stdout.flush()

    def read(self, cluster: Cluster, file: str) -> str:
        text = read_text(file)
        if cluster.is_live:
            with Console(stderr=True).status(f"Syncing {cluster}"):
                sync_now(cluster)
        return drafts.read_config(cluster, text, notify=self.show)

    def plan(self, cluster: Cluster, config: str, file: str) -> ConfigVersion | None:
        """Prints the preview of a valid draft, and returns it unsaved. None if the cluster has this config already."""
        base = cluster.version
        if base and drafts.has_config(base, config):
            self.show(f"{cluster} has this config already, as {base}.")
            return None
        draft = drafts.propose(cluster, config)
        steps = [f"{number}. {step.text}" for number, step in enumerate(draft.steps, 1)]
        changed = settings_diff(cluster, base.config, config) if base else []
        for section in (changed, _format_effects(cluster, draft.changes), steps):
            for line in section:
                self.show(line)
            if section:
                self.show()
        is_whole_file = config == read_text(file)
        for finding in draft.findings:
            finding.line = finding.line if is_whole_file else None
            terminal.print_finding(finding, file)
        if not draft.valid:
            raise CommandError("The scheduler would refuse this config.")
        if count := len(unblocked_applications(cluster, draft.changes)):
            self.show(f"It would free {format_count(count, 'waiting application')}.")
        effect = draft.summary or "no queue changes size"
        self.show(f"{cluster}, from {base}: {effect}." if base else f"The config that {cluster} runs is not known.")
        return draft


def _format_effects(cluster: Cluster, changes: list[Change]) -> list[str]:
    """Returns the lines of the table of effects."""
    shares = dict(cluster.queues.present().values_list("path", "partitions"))
    rows = []
    for change in changes:
        share = shares.get(change.path, {}).get(change.partition)
        rows.append(_cells(cluster, change, share.used if share else {}))
    return terminal.format_table(HEADINGS, rows)


def _cells(cluster: Cluster, change: Change, used: Resources) -> tuple[str, ...]:
    memory = cluster.scheduler.memory
    before = change.before
    after = change.after
    label = change.path
    if change.partition != cluster.scheduler.default_partition:
        label += f" ({change.partition})"
    notes = list(change.also)
    if not (before and after):
        notes.append("added" if after else "removed")
    if passed := overuse(change, used):
        notes.append(f"uses {format_resources(nonzero(used))}, above its new {passed}")
    amount = gain(change, memory)
    return (
        label,
        format_gain(memory, amount) if amount else "",
        _from_to(before.guaranteed if before else {}, after.guaranteed if after else {}),
        _from_to(before.maximum if before else {}, after.maximum if after else {}),
        "; ".join(notes),
    )


def _from_to(old: Resources, new: Resources) -> str:
    """Returns a text such as `1 GiB → 2 GiB`, or "" if the two are equal."""
    if old == new:
        return ""
    return " → ".join(format_resources(nonzero(each)) or "none" for each in (old, new))
