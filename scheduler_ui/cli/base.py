"""The base class and helpers of our management commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError, connection

from scheduler_ui.cli.terminal import escape_controls
from scheduler_ui.runtime.folders import data_folder
from scheduler_ui.runtime.migrations import migrate
from scheduler_ui.runtime.outages import as_one_line
from scheduler_ui.schedulers.files import decode
from scheduler_ui.schedulers.live import SchedulerError
from scheduler_ui.schedulers.model import UnusableInput


class ProductCommand(BaseCommand):
    """A command that migrates the database before it runs, and reports a user's mistake in one line."""

    migrates_first = True
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        with one_line_errors():
            if self.migrates_first:
                migrate()
            return super().execute(*args, **options)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Turns the errors that a user can fix into `CommandError`, which Django prints without a traceback."""
    try:
        yield
    except DatabaseError as error:
        where = "DATABASE_URL" if connection.vendor == "postgresql" else f"{data_folder()} and its disk"
        reason = as_one_line(error).rstrip(".?")
        raise CommandError(f"Cannot use the database: {reason}. Check {where}.") from error
    except ValidationError as error:
        raise CommandError(" ".join(error.messages)) from error
    except BrokenPipeError:
        raise  # The reader has had enough, which is no error to report.
    except (UnusableInput, SchedulerError, OSError, UnicodeEncodeError) as error:  # The last: an argument's bytes.
        raise CommandError(escape_controls(str(error))) from error


def read_text(path: str) -> str:
    return decode(Path(path).read_bytes())
