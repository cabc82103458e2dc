"""Writes lists of applications as CSV."""

import csv
import io
from collections.abc import Iterator

from django.db.models import QuerySet

from api.formats import JSONRenderer
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.paging import page_of

TEXTS = ["application_id", "name", "user", "queue", "type", "state", "phase", "reason"]
FIRST_QUERY_ROWS = 150  # Few, because the middleware reads them to learn whether the reply is long.
ROWS_PER_QUERY = 2000
BYTE_ORDER_MARK = "\ufeff"  # Tells Excel that the file is UTF-8.


class CSVRenderer(JSONRenderer):
    """Lets a request choose CSV. Only errors pass through it, as JSON text."""

    media_type = "text/csv"
    format = "csv"


def escape_formula(cell: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    is_risky = cell.startswith(("\t", "\r", "\n")) or cell.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{cell}" if is_risky else cell


def application_rows(cluster: Cluster, applications: QuerySet[Application]) -> Iterator[str]:
    """Yields the CSV file in pieces. Each is a query of its own, so that a long export holds no database snapshot."""
    resources = [cluster.scheduler.memory, cluster.scheduler.cores]
    headings = ["id", *TEXTS[1:], "submitted_at", "finished_at", *resources]
    yield BYTE_ORDER_MARK + ",".join(headings) + "\r\n"
    cursor: str | None = ""
    while cursor is not None:
        size = ROWS_PER_QUERY if cursor else FIRST_QUERY_ROWS
        page = page_of(applications, cursor, size, Application.NOT_IN_TABLES)
        lines = io.StringIO()
        # Quoted, so that a spreadsheet which splits on semicolons finds no new cell inside a text.
        writer = csv.writer(lines, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(_cells(application, resources) for application in page.rows)
        yield lines.getvalue()
        cursor = page.next


def _cells(application: Application, resources: list[str]) -> list[str | int]:
    texts = [escape_formula(getattr(application, field)) for field in TEXTS]
    times = [time.isoformat() if time else "" for time in (application.known_submitted_at, application.finished_at)]
    amounts = [application.allocated.get(name, 0) for name in resources]
    return [*texts, *times, *amounts]
