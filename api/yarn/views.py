"""The ResourceManager's endpoints."""

from collections.abc import Iterator

import msgspec
from django.db import connection
from django.db.models import Count
from django.http import HttpResponse, HttpResponseBase
from msgspec import Raw
from rest_framework.request import Request

from api.formats import read_body
from api.yarn import documents, queries
from api.yarn.base import YarnView, relay
from api.yarn.errors import IllegalArgument, NotFound, RemoteError, unknown_constant_error
from scheduler_ui.clusters.applications import find_application, kill_application, move_application
from scheduler_ui.clusters.models.application import VANISHED
from scheduler_ui.schedulers.lenient_json import decode_record
from scheduler_ui.schedulers.yarn.live.replies import NodeInfo, node_documents

NODE_STATES = ("NEW", "RUNNING", "UNHEALTHY", "DECOMMISSIONED", "LOST", "REBOOTED", "DECOMMISSIONING", "SHUTDOWN")
# In SQL, since the ORM would double a small request's time. YARN never uses an id twice, so the id is the key.
FIND_DOCUMENT = "SELECT document FROM clusters_application WHERE cluster_id = %s AND key = %s AND phase <> %s"


class Forwarded(YarnView):
    """Forwards every request, because the store does not hold this endpoint's data."""

    def is_from_store(self) -> bool:
        return False


class SnapshotView(YarnView):
    """Serves the ResourceManager's last reply unchanged."""

    def read(self, **parts: str) -> HttpResponseBase:
        return self.stream(self.chunks())

    def chunks(self) -> Iterator[bytes]:
        stored = self.cluster.snapshots.filter(path=self.resource).chunks()
        yield next(stored, b"{}")
        yield from stored


class NodeView(SnapshotView):
    """The base of the endpoints that pick from the stored list of nodes."""

    def stored_nodes(self) -> Iterator[tuple[NodeInfo, Raw]]:
        for document in node_documents(self.snapshot("cluster/nodes") or b'{"nodes":{}}'):
            yield decode_record(document, NodeInfo), document


class NodeList(NodeView):
    def read(self, **parts: str) -> HttpResponseBase:
        params = self.request.query_params
        if "states" not in params:
            return super().read()
        states = queries.first_value(params, "states").upper().rstrip(",").split(",")
        for state in states:
            if state not in NODE_STATES:
                raise unknown_constant_error("NodeState", state)
        nodes = [document for node, document in self.stored_nodes() if node.state in states]
        return self.json({"nodes": {"node": nodes} if nodes else {}})


class NodeDetail(NodeView):
    def read(self, **parts: str) -> HttpResponseBase:
        node_id = parts["node"]
        _, colon, port = node_id.rpartition(":")
        if not colon:
            raise IllegalArgument(f"Invalid NodeId [{node_id}]. Expected host:port")
        if not port.isdecimal():
            raise IllegalArgument(f'For input string: "{port}"', before_3_5=f"Invalid port: {port}")
        for node, document in self.stored_nodes():
            if node.id == node_id:
                return self.json({"node": document})
        raise NotFound(f"nodeId, {node_id}, is not found")


class AppList(YarnView):
    def read(self, **parts: str) -> HttpResponseBase:
        return self.stream(documents.application_list(self.cluster, self.request.query_params))


class AppStatistics(YarnView):
    def read(self, **parts: str) -> HttpResponseBase:
        params = self.request.query_params
        states = queries.parse_states(params, "states") or queries.STATES
        types = sorted({name.lower() for name in queries.list_values(params, "applicationTypes")})
        if len(types) > 1:
            raise RemoteError(
                f"# of applicationTypes = {len(types)}, we temporarily support at most one applicationType"
            )
        application_type = types[0] if types else "*"
        listed = self.cluster.applications.filter(listed=True)
        rows = listed if application_type == "*" else queries.filter_by_type(listed, types)
        counts = dict(rows.values_list("state").annotate(Count("pk")))
        items = [{"state": state, "type": application_type, "count": counts.get(state, 0)} for state in states]
        return self.json({"appStatInfo": {"statItem": items}})


class AppDetail(YarnView):
    def read(self, **parts: str) -> HttpResponseBase:
        document = self.find_document(parts["app"])
        unwanted = documents.parse_deselects(self.request.query_params)
        return self.json({"app": Raw(documents.without_fields(document, unwanted))})

    def find_document(self, application_id: str) -> bytes:
        """Returns an application's JSON. One whose end we did not see is not found, as on the ResourceManager."""
        with connection.cursor() as cursor:
            cursor.execute(FIND_DOCUMENT, [self.cluster.pk, application_id, VANISHED])
            if row := cursor.fetchone():
                return bytes(row[0])
        found = find_application(self.cluster, application_id, ask_scheduler=self.is_viewer)
        if found is None or found.phase == VANISHED:
            raise NotFound(f"app with id: {self.kwargs['app']} not found")
        return bytes(found.document)


class AppField(AppDetail):
    """The base of the endpoints that serve one field of an application."""

    field: str

    def read(self, **parts: str) -> HttpResponseBase:
        fields = msgspec.json.decode(self.find_document(parts["app"]), type=dict[str, Raw])
        return self.json({self.field: fields.get(self.field)})

    def requested_value(self, request: Request) -> str:
        """Returns the value that a PUT asks for."""
        body = read_body(request, object)
        value = body.get(self.field) if isinstance(body, dict) else None
        if not isinstance(value, str) or not value.isprintable():
            raise RemoteError(f'Send JSON with a text for "{self.field}".')
        return value


class AppPriority(AppField):
    field = "priority"


class AppState(AppField):
    field = "state"

    def put(self, request: Request, app: str) -> HttpResponse:
        if self.requested_value(request) != "KILLED":
            raise RemoteError("Only 'KILLED' is allowed as a target state.")
        return relay(kill_application(self.cluster, queries.parse_application_id(app), request.user))


class AppQueue(AppField):
    field = "queue"

    def put(self, request: Request, app: str) -> HttpResponse:
        queue = self.requested_value(request)
        return relay(move_application(self.cluster, queries.parse_application_id(app), queue, request.user))
