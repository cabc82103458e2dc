from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from scheduler_ui.cli.base import ProductCommand
from scheduler_ui.operations import archive
from scheduler_ui.runtime.folders import new_file


class Command(ProductCommand):
    help = "Writes everything to one new file, while the site runs. It holds the clusters' credentials."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="such as backup.zip")

    def handle(self, *, file: Path, **options: Any) -> None:
        if file.exists() or not file.parent.is_dir():
            raise CommandError(f"Cannot make {file}. Name a new file, in a folder that exists.")
        if not archive.contents():
            raise CommandError("This database is empty. Set SCHEDULER_UI_DATA or DATABASE_URL as the site has them.")
        with new_file(file) as output:
            archive.write(output)
        self.stdout.write(f"Wrote {file}: {archive.contents()}.")
