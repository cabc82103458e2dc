"""Leaves out of a restore the rows that release 0.1.0 stored in SQLite, but that PostgreSQL cannot index."""

from typing import Any

from scheduler_ui.clusters.models.fields import MAX_NAME_BYTES, is_storable

# All of these rows are computed from a config or copied from a scheduler, and a sync would leave them out too.
INDEXED_NAMES = {
    "clusters_application": ("key", "partition", "state"),
    "clusters_node": ("name", "partition", "rack", "state"),
    "clusters_queue": ("path",),
    "clusters_queuetemplate": ("path",),
    "clusters_snapshot": ("path",),
}


class PostgresRowFilter:
    """Filters the batches of one backup. It must see the queues before their samples."""

    def __init__(self, columns_by_table: dict[str, list[str]]) -> None:
        self.columns_by_table = columns_by_table
        self.skipped_queue_ids: set[int] = set()
        self.skipped_count = 0

    def storable_rows(self, table: str, rows: list[list[Any]]) -> list[list[Any]]:
        if table not in INDEXED_NAMES and not self.skipped_queue_ids:
            return rows
        columns = self.columns_by_table[table]
        kept = [row for row in rows if self._keeps(table, dict(zip(columns, row, strict=True)))]
        self.skipped_count += len(rows) - len(kept)
        return kept

    def notes(self) -> list[str]:
        if not self.skipped_count:
            return []
        return [
            f"Left out {self.skipped_count:,} rows of queues, nodes or applications whose names are above "
            f"{MAX_NAME_BYTES:,} bytes, which PostgreSQL cannot index. Every config is whole."
        ]

    def _keeps(self, table: str, row: dict[str, Any]) -> bool:
        if table == "clusters_usagesample":
            return row["queue_id"] not in self.skipped_queue_ids
        names = [row[column] for column in INDEXED_NAMES.get(table, ())]
        if is_storable(*names):
            return True
        if table == "clusters_queue":
            self.skipped_queue_ids.add(row["id"])
        return False
