"""What `plan` and `apply` read with `--server`: what a config would do to a cluster, and how a version stands."""

from typing import Any

from drf_spectacular.utils import extend_schema
from msgspec import Struct
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from api.base import ClusterView
from api.formats import read_body
from api.v1.evaluate import evaluation_turn
from api.v1.schema import schema_of
from api.v1.versions import VersionView
from scheduler_ui.cli.target import Basis, Plan, Progress
from scheduler_ui.clusters.changes import planning, workflow
from scheduler_ui.clusters.changes.progress import progress_of


class PlanRequest(Struct):
    """A file's whole text. `base` is the version that you take to be in force."""

    config: str
    base: int | None = None


class PlanView(ClusterView):
    permission_classes = [IsAuthenticated]
    only_reads = True

    def is_from_store(self) -> bool:
        return False  # The reply depends on its user.

    @extend_schema(responses={200: schema_of(Basis)})
    def get(self, request: Request, cluster: str) -> Response:
        """The config in force, over which a client lays a fragment, and what you may do here."""
        return Response(planning.basis_for(self.cluster, request.user))

    @extend_schema(request={"application/json": schema_of(PlanRequest)}, responses={200: schema_of(Plan)})
    def post(self, request: Request, cluster: str) -> Response:
        """Says what a config would do to this cluster. Stores nothing. 409 if `base` is no longer in force."""
        with evaluation_turn():
            body = read_body(request, PlanRequest)
            if body.base is not None:
                workflow.require_base(self.cluster, body.base)
            return Response(planning.plan(self.cluster, body.config))


class ProgressView(VersionView):
    """How a version stands on its way into force. It evaluates nothing, so it suits polling."""

    def is_from_store(self) -> bool:
        return False  # A failed sync does not move the revision.

    @extend_schema(responses={200: schema_of(Progress)})
    def get(self, request: Request, **address: Any) -> Response:
        progress = progress_of(self.get_object())
        if progress.review_url:
            progress.review_url = request.build_absolute_uri(progress.review_url)
        return Response(progress)
