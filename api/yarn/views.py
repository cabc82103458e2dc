"""The ResourceManager's endpoints."""

import msgspec
from django.db.models import Count
from django.http import HttpResponse, HttpResponseBase
from msgspec import Raw
from rest_framework.request import Request

from api.yarn import documents, queries
from api.yarn.base import YarnView, relay
from api.yarn.errors import IllegalArgument, Missing, RemoteError, no_constant
from scheduler_ui.clusters.applications import find_application, kill_application, move_application
from scheduler_ui.schedulers.yarn.live.replies import NodeInfo, node_documents, record

NODE_STATES = ("NEW", "RUNNING", "UNHEALTHY", "DECOMMISSIONED", "LOST", "REBOOTED", "DECOMMISSIONING", "SHUTDOWN")


class Forwarded(YarnView):
    def is_from_store(self) -> bool:
        return False


class Whole(YarnView):
    def read(self, **parts: str) -> HttpResponseBase:
        stored = self.cluster.snapshots.filter(path=self.resource)
        return self.stream(stored.chunks()) if stored.exists() else self.json({})


class Nodes(Whole):
    def read(self, **parts: str) -> HttpResponseBase:
        if "states" not in self.request.query_params:
            return super().read()
        for state in (states := queries.first(self.request.query_params, "states").upper().rstrip(",").split(",")):
            if state not in NODE_STATES:
                raise no_constant("NodeState", state)
        nodes = [node for node in node_documents(self.stored(self.resource)) if record(node, NodeInfo).state in states]
        return self.json({"nodes": {"node": nodes} if nodes else {}})


class OneNode(YarnView):
    def read(self, **parts: str) -> HttpResponseBase:
        name = parts["node"]
        if ":" not in name:
            raise IllegalArgument(f"Invalid NodeId [{name}]. Expected host:port")
        if not (port := name.rpartition(":")[2]).isdecimal():
            raise IllegalArgument(f'For input string: "{port}"', before_3_5=f"Invalid port: {port}")
        for node in node_documents(self.stored("cluster/nodes")):
            if record(node, NodeInfo).id == name:
                return self.json({"node": node})
        raise Missing(f"nodeId, {name}, is not found")


class Apps(YarnView):
    def read(self, **parts: str) -> HttpResponseBase:
        return self.stream(documents.application_list(self.cluster, self.request.query_params))


class Statistics(YarnView):
    def read(self, **parts: str) -> HttpResponseBase:
        params = self.request.query_params
        states = queries.states(params, "states") or queries.STATES
        types = sorted({word.lower() for word in queries.words(params, "applicationTypes")})
        if len(types) > 1:
            raise RemoteError(
                f"# of applicationTypes = {len(types)}, we temporarily support at most one applicationType"
            )
        kind = next(iter(types), "*")
        rows = queries.of_types(self.cluster.applications.filter(listed=True), [] if kind == "*" else types)
        counts = dict(rows.values_list("state").annotate(Count("pk")))
        items = [{"state": state, "type": kind, "count": counts.get(state, 0)} for state in states]
        return self.json({"appStatInfo": {"statItem": items}})


class OneApp(YarnView):
    def read(self, **parts: str) -> HttpResponseBase:
        document, phase = self.find(parts["app"])
        return self.json({"app": Raw(documents.served(document, phase, documents.deselected(self.request.GET)))})

    def find(self, app: str) -> tuple[bytes, str]:
        if not (found := find_application(self.cluster, app, ask_scheduler=self.is_viewer)):
            raise Missing(f"app with id: {self.kwargs['app']} not found")
        return bytes(found.document), found.phase


class AppField(OneApp):
    field = "priority"

    def read(self, **parts: str) -> HttpResponseBase:
        fields = msgspec.json.decode(documents.served(*self.find(parts["app"]), set()), type=dict[str, Raw])
        return self.json({self.field: fields.get(self.field)})

    def wanted(self, request: Request) -> str:
        """The value that a PUT asks for."""
        value = request.data.get(self.field) if isinstance(request.data, dict) else None
        if not isinstance(value, str) or not value.isprintable():
            raise RemoteError(f'Send JSON with a text for "{self.field}".')
        return value


class AppState(AppField):
    field = "state"

    def put(self, request: Request, app: str) -> HttpResponse:
        if self.wanted(request) != "KILLED":
            raise RemoteError("Only 'KILLED' is allowed as a target state.")
        return relay(kill_application(self.cluster, queries.application_id(app), request.user))


class AppQueue(AppField):
    field = "queue"

    def put(self, request: Request, app: str) -> HttpResponse:
        queue = self.wanted(request)
        return relay(move_application(self.cluster, queries.application_id(app), queue, request.user))
