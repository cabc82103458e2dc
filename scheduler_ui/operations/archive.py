"""The whole database as one zip file that SQLite and PostgreSQL both take. Each member is a batch of rows.

A backup names the migrations that shaped it. A later release rebuilds those tables, fills them, and migrates.
"""

from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState
from django.db.models import DateTimeField, Model, UUIDField
from django.template.defaultfilters import pluralize
from msgspec import Raw, Struct, json, msgpack

from scheduler_ui.clusters.changes import workflow
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.schedulers.model import UnusableInput

MANIFEST = "manifest.json"
BATCH_BYTES = 1 << 20
ROWS_PER_FETCH = 100
TRANSIENT = ("django_session", "accounts_signinattempt", "operations_heartbeat")


class Manifest(Struct):
    release: str
    migrations: list[tuple[str, str]]  # The last of each app.
    columns: dict[str, list[str]]  # By table.


def contents() -> str:
    """What the database holds, in words. Empty if it holds nothing."""
    counts = {"user": User.objects.count(), "cluster": Cluster.objects.count()}
    return " and ".join(f"{number:,} {noun}{pluralize(number)}" for noun, number in counts.items() if number)


def _tables(state: ProjectState) -> dict[str, type[Model]]:
    """The models as migrations see them, whose structs are plain text."""
    return {model._meta.db_table: model for model in state.apps.get_models(include_auto_created=True)}


def write(file: IO[bytes]) -> None:
    """Reads one snapshot, and holds up no writer."""
    loader, numbers = MigrationLoader(None), count()
    tables = {table: model for table, model in _tables(loader.project_state()).items() if table not in TRANSIENT}
    layout = {table: [field.attname for field in model._meta.fields] for table, model in tables.items()}
    manifest = Manifest(settings.RELEASE, loader.graph.leaf_nodes(), layout)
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


def read(file: Path) -> None:
    """Replaces every table. If anything fails, nothing has changed."""
    # SQLite changes tables inside a transaction only if its constraint checks were turned off before.
    with ZipFile(file) as archive, connection.constraint_checks_disabled(), transaction.atomic():
        manifest = json.decode(archive.read(MANIFEST), type=Manifest)
        tables = _empty_tables_of(manifest)
        for member in archive.namelist():
            if (table := member.partition("/")[0]) in tables:
                _insert(tables[table], manifest.columns[table], msgpack.decode(archive.read(member)))
        connection.check_constraints()  # PostgreSQL alters no table while checks are pending.
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
                cursor.execute(statement)
        call_command("migrate", verbosity=0, skip_checks=True)
        # An apply from the past must not go on to change a cluster.
        for version in ConfigVersion.objects.filter(status=ConfigVersion.Status.APPLYING):
            workflow.fail(version, "A backup was restored. Check the cluster, then apply again.")


def _empty_tables_of(manifest: Manifest) -> dict[str, type[Model]]:
    """Drops our tables, and makes them as the backup's release had them."""
    loader = MigrationLoader(None)
    if not loader.graph.nodes.keys() >= set(manifest.migrations):
        raise UnusableInput(f"Release {manifest.release} made this backup. Restore it with that or a later one.")
    with connection.schema_editor() as editor:
        for table in _tables(loader.project_state()):
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})
    MigrationRecorder(connection).flush()
    tables = _tables(MigrationExecutor(connection).migrate(manifest.migrations))
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(tables)))  # Migrations may add rows.
    connection.check_constraints()  # On PostgreSQL this defers the checks that migrations made immediate.
    return tables


def _insert(model: type[Model], names: list[str], rows: list[list[Any]]) -> None:
    """Goes round `bulk_create`, which takes several times as long."""
    by_name = {field.attname: field for field in model._meta.fields}
    fields, quote, database = [by_name[name] for name in names], connection.ops.quote_name, connections["default"]
    for at, field in enumerate(fields):
        if isinstance(field, DateTimeField | UUIDField):  # Each database spells these its own way.
            for row in rows:
                row[at] = field.get_db_prep_save(row[at], database)
    columns, marks = ", ".join(quote(str(field.column)) for field in fields), ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({marks})", rows)
