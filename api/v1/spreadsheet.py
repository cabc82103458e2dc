"""Applications as CSV."""

import csv
import io
from collections.abc import Iterator

from django.db.models import QuerySet

from api.formats import JSONRenderer
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.paging import page_of

TEXTS = ["application_id", "name", "user", "queue", "type", "state", "phase", "reason"]
ROWS_PER_QUERY = 2000


class CSVRenderer(JSONRenderer):
    """Lets a request choose CSV. Only errors pass through it, as JSON text."""

    media_type = "text/csv"
    format = "csv"


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from reading a formula."""
    is_risky = cell.startswith(("\t", "\r", "\n")) or cell.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{cell}" if is_risky else cell


def application_rows(cluster: Cluster, applications: QuerySet[Application]) -> Iterator[str]:
    """A page at a time, so that a slow download holds no database snapshot."""
    resources = [cluster.scheduler.memory, cluster.scheduler.cores]
    # The byte-order mark tells Excel that this is UTF-8.
    yield "\ufeff" + ",".join(["id", *TEXTS[1:], "submitted_at", "finished_at", *resources]) + "\r\n"
    cursor: str | None = ""
    while cursor is not None:
        page = page_of(applications, cursor, ROWS_PER_QUERY, Application.NOT_IN_TABLES)
        lines = io.StringIO()
        # Quoted, so that a spreadsheet which splits on semicolons finds no new cell inside a text.
        csv.writer(lines, quoting=csv.QUOTE_NONNUMERIC).writerows(
            [as_text(getattr(row, field)) for field in TEXTS]
            + [time.isoformat() if time else "" for time in (row.known_submitted_at, row.finished_at)]
            + [row.allocated.get(name, 0) for name in resources]
            for row in page.rows
        )
        yield lines.getvalue()
        cursor = page.next
