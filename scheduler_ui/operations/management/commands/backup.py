"""The `backup` command."""

from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from scheduler_ui.cli.base import ProductCommand
from scheduler_ui.operations.backups.manifest import describe_contents
from scheduler_ui.operations.backups.write import write_backup
from scheduler_ui.runtime.folders import new_file


class Command(ProductCommand):
    help = "Writes everything to one new file, while the site runs. Restoring credentials also needs the secret key."
    migrates_first = False  # So the release that wrote the database can restore the backup.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="such as backup.zip")

    def handle(self, *, file: Path, **options: Any) -> None:
        if file.exists() or not file.parent.is_dir():
            raise CommandError(f"Cannot make {file}. Name a new file, in a folder that exists.")
        if not describe_contents():
            raise CommandError("This database is empty. Set SCHEDULER_UI_DATA or DATABASE_URL as the site has them.")
        with new_file(file) as output:
            write_backup(output)
        self.stdout.write(f"Wrote {file}: {describe_contents()}.")
