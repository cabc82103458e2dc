"""YuniKorn's endpoints for all but applications. Each serves the scheduler's last reply, whole or in part."""

from collections.abc import Iterator

import msgspec
from django.http import HttpResponse, HttpResponseBase
from msgspec import Raw
from rest_framework.exceptions import APIException, NotFound, ParseError
from rest_framework.request import Request

from api.yunikorn.base import YuniKornView, plain_text_error, unescape_name
from scheduler_ui.schedulers.lenient_json import decode_record
from scheduler_ui.schedulers.yunikorn.config.syntax import NAME_PATTERNS
from scheduler_ui.schedulers.yunikorn.live import nodes, replies

Fields = dict[str, Raw]


def find_item(documents: bytes | Raw | None, field: str, name: str) -> Raw | None:
    """Returns the item of a JSON list whose `field` is `name`, or None."""
    for document in replies.list_documents(bytes(documents or b"[]")):
        if msgspec.json.decode(decode_record(document, Fields).get(field, b"null")) == name:
            return document
    return None


class SnapshotView(YuniKornView):
    """Serves a stored reply unchanged."""

    def get(self, request: Request, path: str, partition: str | None = None) -> HttpResponseBase:
        if partition is not None and not path.startswith("usage/"):  # Usage is that of all partitions.
            self.require_partition(partition)
            path = f"partition/{partition}/{path}"
        stored = self.cluster.snapshots.filter(path=path)
        return self.stream(stored.chunks()) if stored.exists() else self.answer_without_snapshot(path)

    def answer_without_snapshot(self, path: str) -> HttpResponse:
        """Answers as YuniKorn does when this endpoint is switched off, or its release lacks it."""
        if not self.cluster.synced_at:
            raise APIException("This cluster has not been read yet.")
        if path.startswith("history/"):
            raise APIException("Internal metrics collection is not enabled.")
        if path == "scheduler/healthcheck":
            raise NotFound("Health check is not available")
        return plain_text_error("404 page not found", 404)


class UnknownPath(YuniKornView):
    def get(self, request: Request) -> HttpResponse:
        return plain_text_error("404 page not found", 404)


class QueueDetail(YuniKornView):
    def get(self, request: Request, partition: str, queue: str) -> HttpResponse:
        names = self.require_queue(partition, queue).split(".")
        fields = decode_record(self.snapshot(f"partition/{partition}/queues") or b"{}", Fields)
        for depth in range(2, len(names) + 1):
            child = find_item(fields.get("children"), "queuename", ".".join(names[:depth]))
            if not child:
                raise NotFound("Queue not found")
            fields = decode_record(child, Fields)
        if "subtree" not in request.GET:
            fields.pop("children", None)
        return self.reply(msgspec.json.encode(fields | {"partition": ""}))


class NodeList(YuniKornView):
    def get(self, request: Request, partition: str) -> HttpResponseBase:
        self.require_partition(partition)
        return self.stream(self.chunks(partition))

    def chunks(self, partition: str) -> Iterator[bytes]:
        """Yields the node list, one stored shard at a time."""
        paths = [nodes.shard_path(partition, shard) for shard in range(nodes.SHARDS)]
        bodies = self.cluster.snapshots.filter(path__in=paths).bodies()
        yield b"["
        for index, body in enumerate(filter(None, bodies)):
            yield b"," if index else b""
            yield body
        yield b"]\n"


class NodeDetail(YuniKornView):
    def get(self, request: Request, partition: str, node: str) -> HttpResponse:
        self.require_partition(partition)
        shard = self.snapshot(nodes.shard_path(partition, nodes.shard_of(node))) or b""
        document = find_item(b"[%s]" % shard, "nodeID", node)
        if not document:
            raise NotFound("Node not found")
        return self.reply(bytes(document))


class UsageDetail(YuniKornView):
    def get(self, request: Request, partition: str, kind: str, name: str) -> HttpResponse:
        name = unescape_name(name)
        if not NAME_PATTERNS[f"{kind}s"].fullmatch(name):
            raise ParseError(f"Invalid {kind} name")
        document = find_item(self.snapshot(f"usage/{kind}s"), f"{kind}Name", name)
        if not document:
            raise NotFound(f"{kind.title()} not found")
        return self.reply(bytes(document))
