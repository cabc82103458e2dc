"""Writes tables as CSV, in which users' text stays text when a spreadsheet opens it."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from typing import get_args

from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils.http import content_disposition_header
from rest_framework.request import Request

from api.formats import JSONRenderer
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.paging import page_of
from scheduler_ui.schedulers.live import Reason

TEXTS = ["application_id", "name", "user", "queue", "type", "state", "phase", "reason"]
REASONS = get_args(Reason)
FIRST_QUERY_ROWS = 150  # Few, because the middleware reads them to learn whether the reply is long.
ROWS_PER_QUERY = 2000
BYTE_ORDER_MARK = "\ufeff"  # Tells Excel that the file is UTF-8.

Cell = str | float | datetime | None


class CSVRenderer(JSONRenderer):
    """Lets a request choose CSV. Only errors pass through it, as JSON text."""

    media_type = "text/csv"
    format = "csv"


def wants_csv(request: Request) -> bool:
    return isinstance(request.accepted_renderer, CSVRenderer)


def escape_formula(cell: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    is_risky = cell.startswith(("\t", "\r", "\n")) or cell.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{cell}" if is_risky else cell


def csv_response(filename: str, headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> HttpResponse:
    """Returns a table as a file to download. None becomes an empty cell."""
    headers = {"Content-Disposition": content_disposition_header(True, filename)}
    return HttpResponse(_heading_line(headings) + _lines(rows), "text/csv; charset=utf-8", headers=headers)


def application_rows(cluster: Cluster, applications: QuerySet[Application]) -> Iterator[str]:
    """Yields the CSV file in pieces. Each is a query of its own, so that a long export holds no database snapshot."""
    resources = [cluster.scheduler.memory, cluster.scheduler.cores]
    used = list(dict.fromkeys([*resources, *(name for size in cluster.resources.values() for name in size)]))
    recorded = ["started_at", *(f"resource_seconds.{name}" for name in used), *(f"waited.{each}" for each in REASONS)]
    yield _heading_line(["id", *TEXTS[1:], "submitted_at", "finished_at", *resources, *recorded])
    cursor: str | None = ""
    while cursor is not None:
        size = ROWS_PER_QUERY if cursor else FIRST_QUERY_ROWS
        page = page_of(applications, cursor, size, Application.NOT_IN_TABLES)
        yield _lines([*_cells(row, resources), *_recorded_cells(cluster, row, used)] for row in page.rows)
        cursor = page.next


def _cells(application: Application, resources: list[str]) -> list[Cell]:
    texts = [getattr(application, field) for field in TEXTS]
    amounts = [application.allocated.get(name, 0) for name in resources]
    return [*texts, application.known_submitted_at, application.finished_at, *amounts]


def _recorded_cells(cluster: Cluster, application: Application, resources: list[str]) -> list[Cell]:
    """Returns an application's start, its use of each resource and its wait for each reason. Unknown ones are None."""
    application.cluster = cluster
    used = application.resource_seconds
    waited = application.waited
    amounts = [None if used is None else used.get(name, 0) for name in resources]
    seconds = [None if waited is None else waited.get(reason, 0) for reason in REASONS]
    return [application.started_at, *amounts, *seconds]


def _heading_line(headings: Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(escape_formula, headings))
    return BYTE_ORDER_MARK + line.getvalue()


def _lines(rows: Iterable[Sequence[Cell]]) -> str:
    lines = io.StringIO()
    # Quoted, so that a spreadsheet which splits on semicolons finds no new cell inside a text.
    writer = csv.writer(lines, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_format_cell, row) for row in rows)
    return lines.getvalue()


def _format_cell(cell: Cell) -> str | float | Decimal | None:
    if isinstance(cell, str):
        return escape_formula(cell)
    if isinstance(cell, datetime):
        return cell.isoformat()
    if isinstance(cell, float) and 0 < cell < 0.0001:
        return Decimal(str(cell))  # A float would be written as 4.4e-05.
    return cell
