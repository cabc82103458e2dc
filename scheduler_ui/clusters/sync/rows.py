"""Writes a cluster's queues and other rows, whether computed or reported, and skips those that have not changed."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from operator import itemgetter
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BigIntegerField, Count, DateTimeField, Min, Model, QuerySet
from django.utils import timezone

from scheduler_ui.clusters.batches import BATCH_SIZE, batches, insert_rows
from scheduler_ui.clusters.models import Cluster, Queue
from scheduler_ui.clusters.models.fields import StructField, is_storable
from scheduler_ui.clusters.models.queue import Waits, lineage
from scheduler_ui.schedulers import model
from scheduler_ui.schedulers.live import Limit

QUEUE_FIELDS = [name for name in model.Queue.__struct_fields__ if name != "explanation"]

Row = dict[str, Any]
NOTHING_WAITS: Row = {"waits": {}, "waiting_count": 0, "waiting_since": None, "waiting_reason": ""}
NOT_ROOT_CAUSES = ("in_line", "unknown")


def upsert(
    cluster: Cluster, stored: QuerySet[Any], keys: Sequence[str], wanted: Sequence[Row]
) -> tuple[list[Row], list[int]]:
    """Inserts or updates the rows in `wanted`, which the fields in `keys` identify.

    Returns the rows that it had to write, and the primary keys of the rows in `stored` that `wanted` lacks.
    """
    fields = list(wanted[0]) if wanted else keys
    identify = itemgetter(*keys)
    existing = {identify(row): row for row in stored.values("pk", *fields)}
    distinct = {identify(row): row for row in wanted}
    written = []
    for identity, row in distinct.items():
        old = existing.pop(identity, {})
        old.pop("pk", None)
        if old != row:
            written.append(row)
    if written:
        stored.model.objects.bulk_create(
            [stored.model(cluster_id=cluster.pk, **row) for row in written],
            batch_size=BATCH_SIZE,
            update_conflicts=True,
            unique_fields=["cluster", *keys],
            update_fields=[field for field in fields if field not in keys],
        )
    return written, [row["pk"] for row in existing.values()]


def insert_or_update(table: type[Model], rows: Sequence[Row], unique_columns: Sequence[str]) -> None:
    """Does what `bulk_create` does with `update_conflicts`, several times faster. All rows have the same columns."""
    names = list(rows[0])
    unique = ", ".join(f'"{name}"' for name in unique_columns)
    updates = ", ".join(f'"{name}" = excluded."{name}"' for name in names if name not in unique_columns)
    on_conflict = f"ON CONFLICT ({unique}) DO UPDATE SET {updates}"
    insert_rows(table._meta.db_table, names, _database_values(table, rows, names), on_conflict)


def update_rows(table: type[Model], rows: Sequence[Row]) -> None:
    """Does what `bulk_update` does, several times faster. All rows have the same columns, one of which is `id`."""
    if not rows:
        return
    names = [name for name in rows[0] if name != "id"]
    updates = ", ".join(f'"{name}" = %s' for name in names)
    statement = f"UPDATE {table._meta.db_table} SET {updates} WHERE id = %s"
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.executemany(statement, _database_values(table, rows, [*names, "id"]))


def _database_values(table: type[Model], rows: Sequence[Row], names: list[str]) -> list[tuple[Any, ...]]:
    """Returns the named values of each row as the database takes them. Django would make SQL for every value."""
    database = connections[DEFAULT_DB_ALIAS]
    values_by_column = []
    for name in names:
        field = table._meta.get_field(name)
        values = list(map(itemgetter(name), rows))
        if isinstance(field, StructField):
            values = list(map(field.get_prep_value, values))
        elif isinstance(field, DateTimeField):
            values = list(map(database.ops.adapt_datetimefield_value, values))
        values_by_column.append(values)
    return list(zip(*values_by_column, strict=True))


def replace(cluster: Cluster, stored: QuerySet[Any], keys: Sequence[str], wanted: Sequence[Row]) -> bool:
    """Writes the rows in `wanted`, and deletes all other rows of `stored`. Returns whether anything changed."""
    written, unwanted = upsert(cluster, stored, keys, wanted)
    for batch in batches(unwanted):
        stored.filter(pk__in=batch).delete()
    return bool(written or unwanted)


def store_queues(cluster: Cluster, queues: Sequence[model.Queue], limits: Mapping[str, list[Limit]] | None) -> bool:
    """Writes the cluster's queues, and returns whether anything changed.

    A queue that is gone is only marked as removed, so that it keeps its page and its history.
    """
    queues = [queue for queue in queues if is_storable(queue.path)]
    waiting = _waiting_by_queue(cluster)
    siblings: Counter[str] = Counter()
    paths = {queue.path for queue in queues}
    rows = []
    for queue in queues:
        # The parent is the closest path that exists, because Hadoop 3.3 may name a queue `john.doe`, after a user.
        parent = next((path for path in reversed(lineage(queue.path)[:-1]) if path in paths), "")
        siblings[parent] += 1
        row = {field: getattr(queue, field) for field in QUEUE_FIELDS}
        row |= {"parent_path": parent, "position": siblings[parent], "removed_at": None}
        if queue.max_applications:
            row["max_applications"] = min(queue.max_applications, BigIntegerField.MAX_BIGINT)
        row |= waiting.get(queue.path, NOTHING_WAITS)
        if limits is not None:
            row["limits"] = limits.get(queue.path, [])
        rows.append(row)
    written, gone = upsert(cluster, cluster.queues.present(), ["path"], rows)
    for batch in batches(gone):
        Queue.objects.filter(pk__in=batch).update(removed_at=timezone.now(), **NOTHING_WAITS)
    return bool(written or gone)


def _waiting_by_queue(cluster: Cluster) -> dict[str, Row]:
    """Returns, by path, the columns that say what waits in or below each queue."""
    tallies: dict[str, dict[str | None, _Tally]] = defaultdict(lambda: defaultdict(_Tally))  # None: all partitions.
    waiting = cluster.applications.filter(waiting_since__isnull=False).order_by("queue", "partition", "reason")
    groups = waiting.values_list("queue", "partition", "reason").annotate(Count("pk"), Min("waiting_since"))
    for queue, partition, reason, count, since in groups:
        for path in lineage(queue):
            tallies[path][partition].add(reason, count, since)
            tallies[path][None].add(reason, count, since)
    rows = {}
    for path, by_partition in tallies.items():
        whole = by_partition.pop(None).to_waits()
        rows[path] = {
            "waits": {partition: tally.to_waits() for partition, tally in by_partition.items()},
            "waiting_count": whole.count,
            "waiting_since": whole.since,
            "waiting_reason": whole.reason,
        }
    return rows


class _Tally:
    """Adds up groups of waiting applications."""

    def __init__(self) -> None:
        self.reasons: Counter[str] = Counter()
        self.oldest: datetime | None = None

    def add(self, reason: str, count: int, since: datetime) -> None:
        self.reasons[reason] += count
        self.oldest = min(since, self.oldest or since)

    def to_waits(self) -> Waits:
        """Returns the sum. Its main reason is the commonest root cause, since those in line only wait behind one."""
        main_reason = max(self.reasons, key=lambda reason: (reason not in NOT_ROOT_CAUSES, self.reasons[reason]))
        return Waits(self.reasons.total(), self.oldest, main_reason)
