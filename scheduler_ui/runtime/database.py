"""Database chores that Django leaves to us: dropping our tables, statistics, and wiping SQLite's files."""

import logging

from django.db import OperationalError, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState
from django.db.models import Model

logger = logging.getLogger(__name__)


def models_by_table(state: ProjectState) -> dict[str, type[Model]]:
    """Returns the models as migrations see them, by table name. In these, a struct field is plain text."""
    return {model._meta.db_table: model for model in state.apps.get_models(include_auto_created=True)}


def existing_tables() -> set[str]:
    """Returns the names of our tables that the database has, also those that only the first release made."""
    loader = MigrationLoader(None)
    states = [loader.project_state(), loader.project_state(("clusters", "0001_initial"))]
    ours = {table for state in states for table in models_by_table(state)}
    return ours.intersection(connection.introspection.table_names())


def drop_tables() -> None:
    """Drops our tables, and the record of the migrations that made them."""
    with connection.schema_editor() as editor:
        for table in existing_tables():
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})
    recorder = MigrationRecorder(connection)
    if recorder.has_table():
        recorder.flush()


def analyze(model: type[Model]) -> None:
    """Renews PostgreSQL's statistics on a table. Left to itself, it waits until a tenth of the table has changed."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {model._meta.db_table}")


def empty_wal() -> None:
    """Empties SQLite's write-ahead log, which can hold old copies of rows that were changed or deleted."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def request_vacuum() -> None:
    """Marks a SQLite database for `vacuum_if_requested`. The mark is part of the transaction, so it survives a kill."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA user_version = 1")


def vacuum_if_requested() -> None:
    """Rewrites a marked SQLite database, so that nothing which was deleted from it stays in its files."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    with connection.cursor() as cursor:
        (is_requested,) = cursor.execute("PRAGMA user_version").fetchone()
        if not is_requested:
            return
        try:
            cursor.execute("VACUUM")
            empty_wal()
            cursor.execute("PRAGMA user_version = 0")
        except OperationalError as error:  # It needs room for a second copy. The site can run without it.
            logger.warning("Deleted data may stay in the database file until the next start: %s", error)
