"""Builds the reply to `apps` from stored JSON, which `finalStatus` and `deSelects` make us look into."""

from collections.abc import Iterator
from itertools import chain, islice

import msgspec
from django.db.models import QuerySet
from django.http import QueryDict

from api.protocol import document_batches, join_batches, stream_documents
from api.yarn import queries
from api.yarn.errors import invalid_choice_error, unknown_constant_error
from scheduler_ui.clusters.models import Application, Cluster

OPENING = b'{"apps":{"app":['
CLOSING = b"]}}"
EMPTY = b'{"apps":{}}'
FINAL_STATUSES = ("UNDEFINED", "SUCCEEDED", "FAILED", "KILLED", "ENDED")
OPTIONAL_FIELDS = ("resourceRequests", "timeouts", "appNodeLabelExpression", "amNodeLabelExpression", "resourceInfo")
BATCH_ROWS = 200


def application_list(cluster: Cluster, params: QueryDict) -> Iterator[bytes]:
    """Returns the reply to `apps` in chunks. Bad parameters raise at once, but no JSON is read until it is iterated."""
    rows = queries.filter_applications(cluster, params)
    limit = queries.parse_limit(params)
    if limit:
        rows = rows.order_by("-submitted_at", "-pk")
    status = queries.first_value(params, "finalStatus")
    if not status and "deSelects" not in params:
        return stream_documents(rows[:limit], OPENING, CLOSING, EMPTY)
    if not rows.exists():
        return iter([EMPTY])  # The ResourceManager checks these two parameters only if an application matches.
    if status and status not in FINAL_STATUSES:
        raise unknown_constant_error("FinalApplicationStatus", status)
    batches = _filtered_batches(rows if status else rows[:limit], status, parse_deselects(params), limit)
    return join_batches(batches, OPENING, CLOSING, EMPTY)


def parse_deselects(params: QueryDict) -> set[str]:
    """Returns the fields that `deSelects` asks us to leave out."""
    by_lower_name = {field.lower(): field for field in OPTIONAL_FIELDS}
    fields = set()
    for name in queries.list_values(params, "deSelects"):
        if name.lower() not in by_lower_name:
            raise invalid_choice_error("deSelects string", name, OPTIONAL_FIELDS)
        fields.add(by_lower_name[name.lower()])
    return fields - {"appNodeLabelExpression"}  # The ResourceManager accepts this name, but keeps the field.


def without_fields(document: bytes, unwanted: set[str]) -> bytes:
    if not unwanted:
        return document
    # The values are not decoded, since before Hadoop 3.5 they may repeat a key.
    fields = msgspec.json.decode(document, type=dict[str, msgspec.Raw])
    return msgspec.json.encode({name: value for name, value in fields.items() if name not in unwanted})


def _filtered_batches(
    rows: QuerySet[Application], status: str, unwanted: set[str], limit: int | None
) -> Iterator[list[bytes]]:
    """Yields the JSON of up to `limit` rows that have this final status, without the unwanted fields."""
    marker = f'"finalStatus":"{status}'.encode()  # It cannot match inside a string, where quotes are escaped.
    documents = chain.from_iterable(document_batches(rows))
    matching = islice((document for document in documents if not status or marker in document), limit)
    while batch := list(islice(matching, BATCH_ROWS)):
        yield [without_fields(document, unwanted) for document in batch]
