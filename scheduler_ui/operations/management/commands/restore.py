"""The `restore` command."""

import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from django.core.management import CommandError, CommandParser
from msgspec import DecodeError

from scheduler_ui.cli.base import ProductCommand
from scheduler_ui.clusters.models import Receiver
from scheduler_ui.operations.backups.manifest import describe_contents
from scheduler_ui.operations.backups.restore import restore_backup
from scheduler_ui.operations.models import Heartbeat
from scheduler_ui.runtime.site_lock import SITE_IS_RUNNING, keeping_site_stopped


class Command(ProductCommand):
    help = "Loads a backup into SQLite or PostgreSQL. Stop the site and its workers first."
    migrates_first = False  # It migrates in its own transaction, so that a failed restore changes nothing.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--replace", action="store_true", help="delete what the database holds now")

    def handle(self, *, file: Path, replace: bool, **options: Any) -> None:
        contents = describe_contents()
        if contents and not replace:
            raise CommandError(f"The database holds {contents}. To delete them and restore, add --replace.")
        with keeping_site_stopped():
            if Heartbeat.is_still_beating():  # Workers on other machines have other data folders.
                raise CommandError(SITE_IS_RUNNING)
            try:
                notes = restore_backup(file)
            except (BadZipFile, DecodeError, EOFError, KeyError, zlib.error) as error:
                raise CommandError(f"{file} is not a whole backup ({error}). Nothing was changed.") from error
        self.stdout.write("\n".join([f"Restored {describe_contents()}.", *notes, *describe_receivers()]))


def describe_receivers() -> list[str]:
    """Returns a note about each receiver, since one may have been removed since the backup."""
    notes = []
    for receiver in Receiver.objects.order_by("cluster__name", "name"):
        state = (
            "gets notices again" if receiver.address else "was saved with another secret key: enter its address again"
        )
        notes.append(f"The receiver “{receiver}” of {receiver.cluster} {state}.")
    return notes
