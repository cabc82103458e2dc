"""What our management commands share."""

from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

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
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0)
        try:
            return super().execute(*args, **options)
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from error
        except (UnusableInput, SchedulerError, OSError) as error:
            raise CommandError(error) from error


def read_text(path: str) -> str:
    return decode(Path(path).read_bytes())
