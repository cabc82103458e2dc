"""The whole database as one zip file that SQLite and PostgreSQL both take. Each member is a batch of rows."""

from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import DateTimeField, Model, UUIDField
from django.template.defaultfilters import pluralize
from msgspec import Raw, Struct, json, msgpack

from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.schedulers.model import UnusableInput

MANIFEST = "manifest.json"
BATCH_BYTES = 1 << 20
ROWS_PER_FETCH = 100
TRANSIENT = ("django_session", "accounts_signinattempt", "operations_heartbeat")


class Manifest(Struct):
    release: str
    columns: dict[str, list[str]]  # By table.


def contents() -> str:
    """What the database holds, in words. Empty if it holds nothing."""
    counts = {"user": User.objects.count(), "cluster": Cluster.objects.count()}
    return " and ".join(f"{number:,} {noun}{pluralize(number)}" for noun, number in counts.items() if number)


def _tables() -> dict[str, type[Model]]:
    """The models as migrations see them, whose structs are plain text."""
    models = MigrationLoader(None).project_state().apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models}


def _manifest(tables: dict[str, type[Model]]) -> Manifest:
    columns = {table: [field.attname for field in model._meta.fields] for table, model in tables.items()}
    return Manifest(settings.RELEASE, {table: names for table, names in columns.items() if table not in TRANSIENT})


def write(file: IO[bytes]) -> None:
    """Reads one snapshot, and holds up no writer."""
    tables, numbers = _tables(), count()
    manifest = _manifest(tables)
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive, connection.cursor() as cursor:
        archive.writestr(MANIFEST, json.encode(manifest))
        # Not `atomic`, which on SQLite takes the write lock.
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ" if connection.vendor == "postgresql" else "BEGIN")
        try:
            for table, columns in manifest.columns.items():
                for batch in _batches(tables[table]._default_manager.values_list(*columns).iterator(ROWS_PER_FETCH)):
                    archive.writestr(f"{table}/{next(numbers)}.msgpack", msgpack.encode(batch))
        finally:
            cursor.execute("ROLLBACK")


def _batches(rows: Iterable[Any]) -> Iterator[list[Raw]]:
    batch, size = [], 0
    for row in map(msgpack.encode, rows):
        batch.append(Raw(row))
        if (size := size + len(row)) > BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


@transaction.atomic
def read(file: Path) -> None:
    """Replaces every table's rows. If anything fails, nothing has changed."""
    tables = _tables()
    with ZipFile(file) as archive:
        manifest = json.decode(archive.read(MANIFEST), type=Manifest)
        if manifest.columns != _manifest(tables).columns:
            raise UnusableInput(f"Release {manifest.release} made this backup. Restore with it, and then upgrade.")
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(tables)))
        for member in archive.namelist():
            if model := tables.get(member.partition("/")[0]):
                _insert(model, msgpack.decode(archive.read(member)))
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)
    # An apply from the past must not go on to change a cluster.
    ConfigVersion.objects.filter(status=ConfigVersion.Status.APPLYING).update(
        status=ConfigVersion.Status.FAILED, outcome="A backup was restored. Check the cluster, then apply again."
    )


def _insert(model: type[Model], rows: list[list[Any]]) -> None:
    """Goes round `bulk_create`, which takes several times as long."""
    fields, quote, database = model._meta.fields, connection.ops.quote_name, connections["default"]
    for at, field in enumerate(fields):
        if isinstance(field, DateTimeField | UUIDField):  # Each database spells these its own way.
            for row in rows:
                row[at] = field.get_db_prep_save(row[at], database)
    columns, marks = ", ".join(quote(str(field.column)) for field in fields), ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({marks})", rows)
