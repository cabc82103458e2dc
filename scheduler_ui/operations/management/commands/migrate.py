"""Django's `migrate` command, made safe to kill."""

from typing import Any

from django.core.management.commands import migrate

from scheduler_ui.operations.secret_key import require_site_key_before_encrypting
from scheduler_ui.runtime import database
from scheduler_ui.runtime.migrations import drop_half_made_tables, has_pending_migrations, schema_transaction


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        is_dry_run = options["plan"] or options["check_unapplied"]
        with schema_transaction():
            if has_pending_migrations() and not is_dry_run:
                drop_half_made_tables()
                require_site_key_before_encrypting()
                database.request_vacuum()  # A migration may remove a secret.
            super().handle(*args, **options)
        database.vacuum_if_requested()
