"""Lists of applications, and the few cases in which a stored document is not served as it is."""

from collections.abc import Iterator
from itertools import islice

import msgspec
from django.db.models import QuerySet
from django.http import QueryDict

from api.protocol import stream_documents
from api.yarn import queries
from api.yarn.errors import no_constant, not_one_of
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.application import VANISHED

OPENING, CLOSING, EMPTY = b'{"apps":{"app":[', b"]}}", b'{"apps":{}}'
FINAL_STATUSES = ("UNDEFINED", "SUCCEEDED", "FAILED", "KILLED", "ENDED")
OPTIONAL_FIELDS = ("resourceRequests", "timeouts", "appNodeLabelExpression", "amNodeLabelExpression", "resourceInfo")
# The protocol has no state for "ended, we know not how", and a client must not wait on it for ever.
VANISHED_FIELDS = {
    "state": "FAILED",
    "finalStatus": "UNDEFINED",
    "diagnostics": "The ResourceManager stopped listing this application before it was seen to finish.",
}
BATCH_ROWS = 200


def deselected(params: QueryDict) -> set[str]:
    by_lower = {field.lower(): field for field in OPTIONAL_FIELDS}
    for word in (asked := queries.words(params, "deSelects")):
        if word.lower() not in by_lower:
            raise not_one_of("deSelects string", word, OPTIONAL_FIELDS)
    return {by_lower[word.lower()] for word in asked} - {"appNodeLabelExpression"}  # The ResourceManager keeps it.


def served(document: bytes, phase: str, without: set[str]) -> bytes:
    if phase != VANISHED and not without:
        return document
    # Values stay raw, since before 3.5 they may repeat a key.
    fields = msgspec.json.decode(document, type=dict[str, msgspec.Raw]) | (VANISHED_FIELDS if phase == VANISHED else {})
    return msgspec.json.encode({name: value for name, value in fields.items() if name not in without})


def application_list(cluster: Cluster, params: QueryDict) -> Iterator[bytes]:
    """Raises at once for bad parameters; reads the documents only when iterated."""
    rows, limit = queries.applications(cluster, params), queries.limit(params)
    if limit:
        rows = rows.order_by("-submitted_at", "-pk")
    status = queries.first(params, "finalStatus")
    has_vanished = queries.has_time_range(params) and rows.filter(phase=VANISHED).exists()
    if not (status or has_vanished or "deSelects" in params):
        return stream_documents(rows[:limit], OPENING, CLOSING, EMPTY)
    if not rows.exists():
        return iter([EMPTY])  # The ResourceManager checks these two parameters only on a match.
    if status and status not in FINAL_STATUSES:
        raise no_constant("FinalApplicationStatus", status)
    return _reworked(rows if status else rows[:limit], status, deselected(params), limit)


def _reworked(rows: QuerySet[Application], status: str, without: set[str], limit: int | None) -> Iterator[bytes]:
    marker = f'"finalStatus":"{status}'.encode()  # Inside a text its quotes would be escaped.
    stored = rows.values_list("document", "phase").iterator(BATCH_ROWS)
    documents = (served(bytes(document), phase, without) for document, phase in stored)
    wanted = islice((document for document in documents if not status or marker in document), limit)
    started = False
    while batch := list(islice(wanted, BATCH_ROWS)):
        yield (b"," if started else OPENING) + b",".join(batch)
        started = True
    yield CLOSING if started else EMPTY
