"""Writes a backup."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model
from django.db.models.query import ValuesListIterable
from msgspec import Raw, json, msgpack

from scheduler_ui.operations.backups.manifest import MANIFEST, Manifest
from scheduler_ui.runtime.database import models_by_table
from scheduler_ui.schedulers.model import UnusableInput

BATCH_BYTES = 1 << 20
ROWS_PER_FETCH = 100
TABLES_LEFT_OUT = ("django_session", "accounts_signinattempt", "operations_heartbeat")


def write_backup(file: IO[bytes]) -> None:
    """Writes the database to a file as it was at one moment, without holding up any writer."""
    loader = MigrationLoader(connection)
    migrations = _last_applied_migrations(loader)
    models = models_by_table(loader.project_state(migrations))
    columns = {}
    for table, model in models.items():
        if table not in TABLES_LEFT_OUT:
            columns[table] = [field.attname for field in model._meta.fields]
    member_numbers = count()
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive, _one_snapshot():
        archive.writestr(MANIFEST, json.encode(Manifest(settings.RELEASE, migrations, columns)))
        for table, names in columns.items():
            for batch in _batches(_stream_rows(models[table], names)):
                archive.writestr(f"{table}/{next(member_numbers)}.msgpack", msgpack.encode(batch))


def _last_applied_migrations(loader: MigrationLoader) -> list[tuple[str, str]]:
    """Returns the last migration that the database has had of each app. They may be those of an earlier release."""
    last_by_app = {app: name for app, name in sorted(loader.applied_migrations) if app in loader.migrated_apps}
    if not last_by_app.items() <= loader.graph.nodes.keys():
        raise UnusableInput("A later release has upgraded this database. Make the backup with that release.")
    return list(last_by_app.items())


@contextmanager
def _one_snapshot() -> Iterator[None]:
    """Runs the block in a transaction that only reads. `atomic` would take SQLite's write lock."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ" if connection.vendor == "postgresql" else "BEGIN")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _stream_rows(model: type[Model], columns: list[str]) -> Iterable[Any]:
    """Reads a table through a server-side cursor. Those are off elsewhere, but are safe inside a transaction."""
    rows = model._default_manager.values_list(*columns)
    return ValuesListIterable(rows, chunked_fetch=True, chunk_size=ROWS_PER_FETCH)


def _batches(rows: Iterable[Any]) -> Iterator[list[Raw]]:
    """Yields the rows, encoded, in batches of about `BATCH_BYTES`."""
    batch: list[Raw] = []
    size = 0
    for row in rows:
        encoded = msgpack.encode(row)
        batch.append(Raw(encoded))
        size += len(encoded)
        if size > BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    yield batch
