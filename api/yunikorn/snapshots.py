"""Everything but applications: the scheduler's last replies, whole or in part."""

from collections.abc import Iterator

import msgspec
from django.http import HttpResponse, HttpResponseBase
from msgspec import Raw
from rest_framework.exceptions import APIException, NotFound, ParseError
from rest_framework.request import Request

from api.yunikorn.base import YuniKornView, router_reply, unescaped
from scheduler_ui.schedulers.yunikorn.config.syntax import NAMES
from scheduler_ui.schedulers.yunikorn.live import nodes, replies

Fields = dict[str, Raw]


def find(documents: bytes | Raw | None, field: str, name: str) -> Raw | None:
    """The item of a JSON list whose `field` is `name`."""
    for document in replies.split(bytes(documents or b"[]")):
        if msgspec.json.decode(replies.read(document, Fields).get(field, b"null")) == name:
            return document
    return None


class Whole(YuniKornView):
    def get(self, request: Request, path: str, partition: str | None = None) -> HttpResponseBase:
        if partition is not None and not path.startswith("usage/"):  # Usage is that of all partitions.
            self.require_partition(partition)
            path = f"partition/{partition}/{path}"
        stored = self.cluster.snapshots.filter(path=path)
        return self.stream(stored.chunks()) if stored.exists() else self.missing(path)

    def missing(self, path: str) -> HttpResponse:
        if not self.cluster.synced_at:
            raise APIException("This cluster has not been read yet.")
        if path.startswith("history/"):
            raise APIException("Internal metrics collection is not enabled.")
        if path == "scheduler/healthcheck":
            raise NotFound("Health check is not available")
        return router_reply("404 page not found", 404)


class Unknown(YuniKornView):
    def get(self, request: Request) -> HttpResponse:
        return router_reply("404 page not found", 404)


class OneQueue(YuniKornView):
    def get(self, request: Request, partition: str, queue: str) -> HttpResponse:
        names = self.require_queue(partition, queue).split(".")
        fields = replies.read(self.snapshot(f"partition/{partition}/queues") or b"{}", Fields)
        for depth in range(2, len(names) + 1):
            if not (child := find(fields.get("children"), "queuename", ".".join(names[:depth]))):
                raise NotFound("Queue not found")
            fields = replies.read(child, Fields)
        if "subtree" not in request.GET:
            fields.pop("children", None)
        return self.reply(msgspec.json.encode(fields | {"partition": ""}))


class Nodes(YuniKornView):
    def get(self, request: Request, partition: str) -> HttpResponseBase:
        self.require_partition(partition)
        return self.stream(self.chunks(partition))

    def chunks(self, partition: str) -> Iterator[bytes]:
        paths = [nodes.piece_path(partition, piece) for piece in range(nodes.PIECES)]
        bodies = self.cluster.snapshots.filter(path__in=paths).bodies()
        yield b"["
        for index, body in enumerate(filter(None, bodies)):
            yield b"," if index else b""
            yield body
        yield b"]\n"


class OneNode(YuniKornView):
    def get(self, request: Request, partition: str, node: str) -> HttpResponse:
        self.require_partition(partition)
        piece = self.snapshot(nodes.piece_path(partition, nodes.piece_of(node))) or b""
        if not (document := find(b"[%s]" % piece, "nodeID", node)):
            raise NotFound("Node not found")
        return self.reply(bytes(document))


class OneUsage(YuniKornView):
    def get(self, request: Request, partition: str, kind: str, name: str) -> HttpResponse:
        name = unescaped(name)
        if not NAMES[f"{kind}s"].fullmatch(name):
            raise ParseError(f"Invalid {kind} name")
        if not (document := find(self.snapshot(f"usage/{kind}s"), f"{kind}Name", name)):
            raise NotFound(f"{kind.title()} not found")
        return self.reply(bytes(document))
