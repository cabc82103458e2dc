import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from django.core.management import CommandError, CommandParser
from msgspec import DecodeError

from scheduler_ui.cli.base import ProductCommand
from scheduler_ui.operations import archive


class Command(ProductCommand):
    help = "Loads a backup into SQLite or PostgreSQL. Stop the site and its workers first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--replace", action="store_true", help="delete what the database holds now")

    def handle(self, *, file: Path, replace: bool, **options: Any) -> None:
        if (present := archive.contents()) and not replace:
            raise CommandError(f"The database holds {present}. To delete them and restore, add --replace.")
        try:
            archive.read(file)
        except (BadZipFile, DecodeError, EOFError, KeyError, zlib.error) as error:
            raise CommandError(f"{file} is not a whole backup ({error}). Nothing was changed.") from error
        self.stdout.write(f"Restored {archive.contents()}.")
