"""Splits large reads and writes into pieces, so that no query is too long and no transaction holds up others."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

from django.db import connection
from django.db.models import QuerySet

BATCH_SIZE = 500
# A connection to SQLite keeps a statement for each number of rows, with its last values, so there must be few.
ROWS_PER_INSERT = 50
DELETE_BATCH_SIZE = 2000
PAUSE_BETWEEN_DELETES = 0.12  # Seconds. A writer that waits for SQLite's lock tries again every 0.1.

T = TypeVar("T")


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_SIZE)):
        yield batch


def insert_rows(table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]], on_conflict: str = "") -> None:
    """Inserts rows of database values. One statement takes many, since SQLite writes its trigram index after each."""
    names = ", ".join(map(connection.ops.quote_name, columns))
    placeholders = f"({', '.join('%s' for _ in columns)})"
    with connection.cursor() as cursor:
        for start in range(0, len(rows), ROWS_PER_INSERT):
            batch = rows[start : start + ROWS_PER_INSERT]
            values = ", ".join(placeholders for _ in batch)
            statement = f"INSERT INTO {connection.ops.quote_name(table)} ({names}) VALUES {values} {on_conflict}"
            cursor.execute(statement, list(chain.from_iterable(batch)))


def delete_in_batches(rows: QuerySet[Any]) -> None:
    """Deletes these rows in short transactions, and lets other writers in between them."""
    while ids := list(rows.values_list("pk", flat=True)[:DELETE_BATCH_SIZE]):
        rows.filter(pk__in=ids).only("pk").delete()
        if len(ids) == DELETE_BATCH_SIZE:
            time.sleep(PAUSE_BETWEEN_DELETES)
