"""Django's `migrate` command, made safe to kill. It refuses to change the tables under a running site."""

from typing import Any

from django.core.management.commands import migrate

from scheduler_ui.operations.models import Heartbeat
from scheduler_ui.operations.secret_key import require_site_key_before_encrypting
from scheduler_ui.runtime import database
from scheduler_ui.runtime.migrations import drop_half_made_tables, has_pending_migrations, schema_transaction


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        is_dry_run = options["plan"] or options["check_unapplied"]
        if has_pending_migrations() and not is_dry_run:
            require_older_site_stopped()
        with schema_transaction():
            if has_pending_migrations() and not is_dry_run:
                drop_half_made_tables()
                require_site_key_before_encrypting()
                database.request_vacuum()  # A migration may remove a secret.
            super().handle(*args, **options)
        database.vacuum_if_requested()


def require_older_site_stopped() -> None:
    """Exits if a site still runs on the old tables. Call it before a transaction, which would block its heartbeat."""
    # If the migrations are done by now, the heartbeat is that of a new site which started at the same time.
    if Heartbeat.is_still_beating() and has_pending_migrations():
        raise SystemExit(
            "An older release is running on this database, and upgrading the database would break it. "
            "Stop its `serve` and every Celery worker, then try again. Nothing was changed."
        )
