"""`scheduler-ui apply`: puts a config file in force on a cluster, and follows the apply to its end."""

import sys
import time
from contextlib import suppress
from typing import Any

from django.core.exceptions import PermissionDenied
from django.core.management import CommandError, CommandParser
from django.db import transaction

from scheduler_ui.cli import terminal
from scheduler_ui.clusters import tasks
from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.changes.errors import Conflict
from scheduler_ui.clusters.management.commands import plan
from scheduler_ui.clusters.management.commands.cluster import cluster_named
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.permissions import COMMAND_LINE

CHECK_INTERVAL_SECONDS = 0.2
GIVE_UP_AFTER_SECONDS = 120  # Of failed syncs.

Status = ConfigVersion.Status


class Command(plan.Command):
    help = "Shows what a config file would do to a cluster, then puts it in force and verifies it. Ctrl-C cancels."

    def add_arguments(self, parser: CommandParser) -> None:
        self.add_cluster_and_file(parser)
        parser.add_argument("--yes", action="store_true", help="ask for no confirmation")
        parser.add_argument("--note", default="", help="why, for the history")

    def handle(self, *, name: str, file: str, **options: Any) -> None:
        cluster = cluster_named(name)
        upload = self.read(cluster, file)
        version = cluster.versions.being_applied()
        if not (version and drafts.has_config(version, upload.config.text)):
            version = self.start(cluster, upload, options["yes"], options["note"])
        if version is None:
            return
        try:
            self.follow(version)
        except KeyboardInterrupt:
            self.show("Cancelling.")
            with suppress(Conflict):  # It has just ended, and following it says how.
                workflow.cancel(version, COMMAND_LINE)
            self.follow(version)
        for mismatch in version.mismatches:
            self.show(mismatch.message)
        if version.status != Status.APPLIED:
            raise CommandError(f"The change was not applied. It is kept as {version}.")
        self.show(f"{cluster} runs {version}.")

    def show(self, line: str) -> None:
        terminal.show(line)
        sys.stdout.flush()

    def start(self, cluster: Cluster, upload: plan.Upload, is_confirmed: bool, note: str) -> ConfigVersion | None:
        try:
            workflow.require_appliable(cluster, COMMAND_LINE)
            if draft := self.plan(cluster, upload, terminal.print_report):
                if not is_confirmed:
                    self.confirm(cluster)
                with transaction.atomic():
                    workflow.create(draft, COMMAND_LINE)
                    workflow.apply(draft, COMMAND_LINE, note=note)
        except PermissionDenied as denial:
            raise CommandError(denial) from None
        return draft

    def confirm(self, cluster: Cluster) -> None:
        self.show(f"Apply this to {cluster}? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise CommandError("Nothing was changed. Answer yes, or give --yes.")

    def follow(self, version: ConfigVersion) -> None:
        """Prints the apply's progress until it ends. Runs each sync itself, unless a worker has taken it."""
        cluster = version.cluster
        shown = version.outcome
        last_answer = time.monotonic()
        while version.status == Status.APPLYING:
            time.sleep(CHECK_INTERVAL_SECONDS)
            tasks.sync_cluster(cluster.pk)
            cluster.refresh_from_db(fields=["sync_error"])
            version.refresh_from_db(fields=["status", "outcome", "mismatches"])
            is_failing = cluster.sync_error and version.status == Status.APPLYING
            news = cluster.sync_error if is_failing else version.outcome
            if news != shown:
                self.show(news)
                shown = news
            if not is_failing:
                last_answer = time.monotonic()
            elif time.monotonic() - last_answer > GIVE_UP_AFTER_SECONDS:
                raise CommandError(f"The scheduler does not answer. The next sync goes on applying {version}.")
        tasks.recompute_cluster(cluster.pk)
