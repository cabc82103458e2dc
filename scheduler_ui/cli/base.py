"""What our management commands share."""

import fcntl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from scheduler_ui.runtime.folders import data_folder
from scheduler_ui.runtime.outages import summary
from scheduler_ui.schedulers.files import decode
from scheduler_ui.schedulers.live import SchedulerError
from scheduler_ui.schedulers.model import UnusableInput


class ProductCommand(BaseCommand):
    """Migrates first, so that any command can be the first, and reports a user's mistake in one line."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color")
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        with one_line_errors():
            migrate()
            return super().execute(*args, **options)


@contextmanager
def one_line_errors() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        where = "DATABASE_URL" if connection.vendor == "postgresql" else f"{data_folder()} and its disk"
        raise CommandError(f"Cannot use the database: {summary(error).rstrip('.?')}. Check {where}.") from error
    except ValidationError as error:
        raise CommandError(" ".join(error.messages)) from error
    except (UnusableInput, SchedulerError, OSError) as error:
        raise CommandError(error) from error


def migrate() -> None:
    """Processes that start together take turns. Each lock ends with its process."""
    with (data_folder() / "migration.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        with _other_machines_waiting():
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0)


@contextmanager
def _other_machines_waiting() -> Iterator[None]:
    if connection.vendor != "postgresql":
        yield
        return
    with closing(connection.copy()) as holder, holder.cursor() as cursor:
        cursor.execute("BEGIN; SELECT pg_advisory_xact_lock(hashtext('scheduler-ui migrations'))")
        yield


def read_text(path: str) -> str:
    return decode(Path(path).read_bytes())
