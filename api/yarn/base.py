"""The base of the ResourceManager's endpoints. It answers from the store, or forwards the request."""

from contextlib import closing
from http import HTTPStatus
from typing import Any

import msgspec
from django.http import HttpResponse, HttpResponseBase
from rest_framework.request import Request

from api.protocol import ProtocolView
from api.yarn import queries
from api.yarn.errors import RemoteError
from scheduler_ui.runtime.bulkhead import calling_scheduler
from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.live import Reply, SchedulerUnreachable

JSON = "application/json"
XML = "application/xml"
# Never `user.name`, `doAs` or `delegation`, which would choose who the ResourceManager takes us for.
FORWARDED_PARAMETERS = {
    *queries.TIME_PARAMETERS,
    *("state", "states", "finalStatus", "user", "queue", "name", "limit"),
    *("applicationTypes", "applicationTags", "deSelects", "labels"),
}


class YarnView(ProtocolView):
    """Answers with JSON from the store. A request that accepts only XML is forwarded to the ResourceManager."""

    kind = "yarn"
    content_type = "application/json;charset=utf-8"
    # The path below `ws/v1/`, such as `cluster/apps/{app}`. A forwarded request uses this, never the client's path.
    resource = ""

    def read(self, **parts: str) -> HttpResponseBase:
        """Returns the reply from the store. `parts` holds the values for the braces in `resource`."""
        raise NotImplementedError

    def get(self, request: Request, **parts: str) -> HttpResponseBase:
        if any("\0" in value for _, values in request.query_params.lists() for value in values):
            raise RemoteError("A parameter holds a NUL character.")
        if "app" in parts:
            parts["app"] = queries.parse_application_id(parts["app"])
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
        urls = self.cluster.urls
        with calling_scheduler(urls), closing(Connection(urls, self.cluster.credentials)) as connection:
            connection.prefer(self.cluster.poll_state.get("url"))
            return relay(connection.request("GET", f"ws/v1/{path}", params, {"Accept": accept}))

    def json(self, body: Any, status: int = 200) -> HttpResponse:
        return HttpResponse(msgspec.json.encode(body), self.content_type, status)

    def handle_exception(self, exc: Exception) -> Any:
        if isinstance(exc, RemoteError):
            return self.json(exc.body(self.cluster.release), exc.status)
        return super().handle_exception(exc)


def relay(reply: Reply) -> HttpResponse:
    """Passes the ResourceManager's reply on. A web page is sent as plain text, so that its scripts never run here."""
    if reply.status == HTTPStatus.OK and "html" in reply.content_type:
        raise SchedulerUnreachable("A web page came in place of the ResourceManager's reply.")
    content_type = reply.content_type if reply.content_type.startswith((JSON, XML)) else "text/plain; charset=utf-8"
    return HttpResponse(reply.body, content_type, reply.status)
