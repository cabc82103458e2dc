"""What the ResourceManager's endpoints share: its errors, and forwarding."""

from contextlib import closing
from typing import Any

import msgspec
from django.http import HttpResponse, HttpResponseBase
from rest_framework.request import Request

from api.protocol import ProtocolView
from api.yarn import queries
from api.yarn.errors import RemoteError
from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.live import Reply, SchedulerUnreachable

JSON, XML = "application/json", "application/xml"
# Never `user.name`, `doAs` or `delegation`, which would choose who the ResourceManager takes us for.
FORWARDED_PARAMETERS = {
    *queries.TIMES,
    *("state", "states", "finalStatus", "user", "queue", "name", "limit"),
    *("applicationTypes", "applicationTags", "deSelects", "labels"),
}


class YarnView(ProtocolView):
    """Answers JSON from the store. A request for XML alone is forwarded."""

    kind = "yarn"
    content_type = "application/json;charset=utf-8"
    # The address below `ws/v1/`, with its route's parts in braces. A forwarded request is built from this alone.
    resource = ""

    def read(self, **parts: str) -> HttpResponseBase:
        raise NotImplementedError

    def get(self, request: Request, **parts: str) -> HttpResponseBase:
        if any("\0" in value for _, values in request.query_params.lists() for value in values):
            raise RemoteError("A parameter holds a NUL character.")
        if "app" in parts:
            parts["app"] = queries.application_id(parts["app"])
        if not self.is_from_store():
            return self.forward(parts)
        if not self.cluster.synced_at:
            raise SchedulerUnreachable(f"{self.cluster} has not been synced yet.")
        return self.read(**parts)

    def is_from_store(self) -> bool:
        return super().is_from_store() and not self.wants_xml()

    def wants_xml(self) -> bool:
        return self.request.accepts(XML) and not self.request.accepts(JSON)

    def forward(self, parts: dict[str, str]) -> HttpResponse:
        if not self.is_viewer:
            self.permission_denied(self.request, "Only this cluster's viewers may reach its ResourceManager.")
        path = self.resource.format_map(parts)
        params = {name: values for name, values in self.request.query_params.lists() if name in FORWARDED_PARAMETERS}
        accept = XML if self.wants_xml() else JSON
        with closing(Connection(self.cluster.urls, self.cluster.credentials)) as connection:
            connection.prefer(self.cluster.poll_state.get("url"))
            return relay(connection.request("GET", f"ws/v1/{path}", params, {"Accept": accept}))

    def stored(self, path: str) -> bytes:
        return self.snapshot(path) or b"{}"

    def json(self, body: Any, status: int = 200) -> HttpResponse:
        return HttpResponse(msgspec.json.encode(body), self.content_type, status)

    def handle_exception(self, exc: Exception) -> Any:
        if isinstance(exc, RemoteError):
            return self.json(exc.body(self.cluster.release), exc.status)
        return super().handle_exception(exc)


def relay(reply: Reply) -> HttpResponse:
    """A page of the ResourceManager's must not run as one of ours."""
    content_type = reply.content_type if reply.content_type.startswith((JSON, XML)) else "text/plain; charset=utf-8"
    return HttpResponse(reply.body, content_type, reply.status)
