"""Migrates the database in one transaction, so that a killed upgrade changes nothing and can simply run again."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from scheduler_ui.runtime import database
from scheduler_ui.runtime.folders import data_folder


def migrate() -> None:
    """Brings the database up to date. Processes that start together take turns."""
    with (data_folder() / "migration.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if has_pending_migrations():
            call_command("migrate", verbosity=0)  # Ours, which runs in `schema_transaction`.
        database.vacuum_if_requested()


def has_pending_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


@contextmanager
def schema_transaction() -> Iterator[None]:
    """Runs the block in a transaction that may change tables. Only one such transaction runs at a time."""
    # SQLite changes tables inside a transaction only if its constraint checks were turned off before.
    with connection.constraint_checks_disabled(), transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(hashtext('scheduler-ui migrations'))")
                cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")  # It alters no table while checks are pending.
        yield


def drop_half_made_tables() -> None:
    """Drops our tables if all are empty, as release 0.1.0 left them when it was killed during its first start.

    It recorded each migration only after committing it, so it may have made tables that are not on record. A
    finished migration always leaves rows, such as Django's permissions.
    """
    with connection.cursor() as cursor:
        tables = database.existing_tables()
        for table in tables:
            cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
            if cursor.fetchone():
                return
    if tables:
        database.drop_tables()
