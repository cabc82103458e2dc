"""Restores a backup, which this release or an earlier one wrote."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, connections
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import DateTimeField, Model, UUIDField
from msgspec import json, msgpack

from scheduler_ui.clusters.batches import insert_rows
from scheduler_ui.clusters.changes import timed, workflow
from scheduler_ui.clusters.models import ConfigVersion, TimedChange
from scheduler_ui.clusters.notices import receivers
from scheduler_ui.operations.backups.manifest import MANIFEST, Manifest
from scheduler_ui.operations.backups.postgres_limits import PostgresRowFilter
from scheduler_ui.operations.backups.revocations import Revocations
from scheduler_ui.operations.secret_key import clusters_with_unreadable_credentials
from scheduler_ui.runtime import database
from scheduler_ui.runtime.migrations import schema_transaction
from scheduler_ui.schedulers.model import UnusableInput

Rows = list[list[Any]]


def restore_backup(file: Path) -> list[str]:
    """Replaces every table with the backup's, and returns notes for the user. If it fails, nothing has changed."""
    with ZipFile(file) as archive, schema_transaction():
        manifest = json.decode(archive.read(MANIFEST), type=Manifest)
        call_command("migrate", verbosity=0, skip_checks=True)  # `Revocations` reads this release's tables.
        revocations = Revocations()
        models = _make_empty_tables(manifest)
        notes = _fill_tables(archive, manifest, models)
        call_command("migrate", verbosity=0, skip_checks=True)
        notes += revocations.repeat()
        notes += revocations.describe_added_access()
        receivers.forget_the_past()
        notes += _stop_changes()
        database.request_vacuum()
    database.vacuum_if_requested()
    if names := clusters_with_unreadable_credentials():
        notes.append(
            f"Enter the credentials of these clusters again in the admin: {', '.join(names)}. They were encrypted "
            "with another secret key. If you have that key, set SCHEDULER_UI_SECRET_KEY to it instead."
        )
    return notes


def _stop_changes() -> list[str]:
    """Ends the applies and timed changes of the past, which must not go on to change a cluster. Returns notes."""
    notes = []
    for change in TimedChange.objects.filter(cluster__is_deleted=False):
        timed.abandon(change, f"A backup was restored, which has stopped this schedule: {change.timing}.")
        notes.append(f"Version {change.version.number} of {change.cluster} is no longer timed: {change.timing}.")
    for version in ConfigVersion.objects.filter(status=ConfigVersion.Status.APPLYING, cluster__is_deleted=False):
        workflow.fail(version, "A backup was restored. Check the cluster, then apply again.")
    return notes


def _make_empty_tables(manifest: Manifest) -> dict[str, type[Model]]:
    """Drops our tables and makes them as the backup's release had them. Returns their models by table name."""
    if not set(manifest.migrations) <= MigrationLoader(None).graph.nodes.keys():
        raise UnusableInput(f"Release {manifest.release} made this backup. Restore it with that or a later one.")
    database.drop_tables()
    models = database.models_by_table(MigrationExecutor(connection).migrate(manifest.migrations))
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(models)))  # Migrations may add rows.
    return models


def _fill_tables(archive: ZipFile, manifest: Manifest, models: dict[str, type[Model]]) -> list[str]:
    """Inserts the backup's rows, and returns a note about any that were left out."""
    connection.check_constraints()  # On PostgreSQL this also defers the checks, so that tables can come in any order.
    row_filter = PostgresRowFilter(manifest.columns)
    for table, rows in _read_batches(archive, list(models)):
        if connection.vendor == "postgresql":
            rows = row_filter.storable_rows(table, rows)
        _insert(models[table], manifest.columns[table], rows)
    connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
    return row_filter.notes()


def _read_batches(archive: ZipFile, tables: list[str]) -> Iterator[tuple[str, Rows]]:
    """Yields each batch of rows with its table's name. Tables come by name, so queues come before their samples."""
    for table in sorted(tables):
        for member in archive.namelist():
            if member.startswith(f"{table}/"):
                yield table, msgpack.decode(archive.read(member))


def _insert(model: type[Model], column_names: list[str], rows: Rows) -> None:
    """Inserts rows with plain SQL. `bulk_create` takes several times as long."""
    fields_by_name = {field.attname: field for field in model._meta.fields}
    fields = [fields_by_name[name] for name in column_names]
    target = connections["default"]
    for position, field in enumerate(fields):
        if isinstance(field, DateTimeField | UUIDField):  # Each database spells these its own way.
            for row in rows:
                row[position] = field.get_db_prep_save(row[position], target)
    insert_rows(model._meta.db_table, [str(field.column) for field in fields], rows)
