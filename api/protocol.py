"""What our copies of the two schedulers' REST protocols share: finding the cluster, and streaming stored JSON."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import psycopg
from django.db import connection
from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from rest_framework.exceptions import NotAuthenticated, NotFound
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request

from api.base import ClusterView
from scheduler_ui.clusters.models import Application, Cluster

BATCH_BYTES = 1_000_000  # Large enough that handing a batch to the compressor's thread costs little.
FIRST_BATCH_ROWS = 20
# What most requests need, in the model's order. Django loads any other field when it is read.
CLUSTER_FIELDS = ["id", "name", "kind", "anonymous_read", "resources", "revision", "synced_at"]
# In SQL, since building this query would take the ORM a third of a small request's time. A planned or a deleted
# cluster has no addresses.
FIND_CLUSTER = f"""
    SELECT {", ".join(CLUSTER_FIELDS)} FROM clusters_cluster
    WHERE urls <> '[]' AND kind = %s AND name = COALESCE(%s, name)
    ORDER BY is_default DESC, id LIMIT 1
"""


class AnyAccept(BaseContentNegotiation):
    """Always picks the first parser and renderer, because the schedulers never answer 406."""

    def select_parser(self, request: Request, parsers: Any) -> Any:
        return parsers[0]

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class ProtocolView(ClusterView):
    """Serves the named live cluster, or without a name the default one of its kind."""

    kind: str
    content_type = "application/json"
    content_negotiation_class = AnyAccept
    schema = None

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        self.cluster_name = kwargs.pop("cluster", None)
        return super().dispatch(request, *args, **kwargs)

    def check_permissions(self, request: Request) -> None:
        """Lets an anonymous read go on to `find_cluster`, which checks whether the cluster allows it."""
        if request.user.is_authenticated or request.method not in ("GET", "HEAD"):
            super().check_permissions(request)

    def find_cluster(self) -> Cluster:
        cluster = next(iter(Cluster.including_deleted.raw(FIND_CLUSTER, [self.kind, self.cluster_name])), None)
        user = self.request.user
        self.is_viewer = bool(cluster and user.is_authenticated and cluster.is_visible_to(user))
        if cluster and (self.is_viewer or cluster.anonymous_read):
            return cluster
        if not user.is_authenticated:
            raise NotAuthenticated
        raise NotFound(f"There is no such live {self.kind} cluster, or you may not see it.")

    def snapshot(self, path: str) -> bytes | None:
        """Returns the scheduler's last reply for this path below `/ws/v1/`, if we have one."""
        return next(self.cluster.snapshots.filter(path=path).bodies(), None)

    def stream(self, chunks: Iterator[bytes]) -> StreamingHttpResponse:
        """Returns a streamed reply. Pass a generator, which is never run if the compressed reply is cached."""
        response = StreamingHttpResponse(chunks, content_type=self.content_type)
        vars(response)["list_of_cluster"] = self.cluster  # The middleware then keeps it fresh while it is polled.
        return response


def stream_documents(
    applications: QuerySet[Application], opening: bytes, closing: bytes, empty: bytes
) -> Iterator[bytes]:
    """Yields the applications' stored JSON as a list between `opening` and `closing`, or `empty` if there are none."""
    return join_batches(document_batches(applications), opening, closing, empty)


def join_batches(batches: Iterable[list[bytes]], opening: bytes, closing: bytes, empty: bytes) -> Iterator[bytes]:
    """Yields one chunk of a JSON list for each batch of documents, or `empty` if there is no batch."""
    started = False
    for batch in batches:
        yield b",".join([b"", *batch]) if started else opening + b",".join(batch)
        started = True
    yield closing if started else empty


def document_batches(applications: QuerySet[Application]) -> Iterator[list[bytes]]:
    """Yields the applications' stored JSON in batches of about BATCH_BYTES, from one query and in constant memory.

    It reads the cursor itself, because the ORM's handling of each row would cost as much as the compression.
    """
    sql, parameters = applications.values_list("document").query.sql_with_params()
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":  # Django's cursors fetch bytes as hex, and all at once.
            rows = psycopg.Cursor(connection.connection).stream(sql, parameters, binary=True, size=FIRST_BATCH_ROWS)
        else:
            cursor.execute(sql, parameters)
            rows = cursor.cursor
        size = FIRST_BATCH_ROWS
        while batch := [document for (document,) in islice(rows, size)]:
            yield batch
            batch_bytes = sum(map(len, batch)) + 1
            size = max(1, BATCH_BYTES * len(batch) // batch_bytes)
