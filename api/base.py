"""The base of every view of one cluster: it checks permission, answers 304s and reports the data's age."""

from typing import Any

import xxhash
from django.conf import settings
from django.http import HttpResponseBase, HttpResponseNotModified
from django.utils.http import parse_etags
from rest_framework.exceptions import NotFound
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.views import APIView

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.permissions import require_operator, require_proposer


class NotModified(Exception):
    """The client's copy of the reply is still current."""


class ClusterView(APIView):
    """Finds the cluster before any handler runs. Viewers may read it; only operators may use other methods."""

    cluster: Cluster
    etag = ""
    only_reads = False  # Whether even its POST changes nothing, so that viewers and read tokens may send it.
    takes_proposals = False  # Whether it changes only drafts, which viewers may where those need approval.

    def find_cluster(self) -> Cluster:
        try:
            return Cluster.objects.visible_to(self.request.user).get(name=self.kwargs["cluster"])
        except Cluster.DoesNotExist:
            raise NotFound("There is no such cluster, or you may not see it.") from None

    def is_from_store(self) -> bool:
        """Returns whether the reply depends only on its address and the cluster's revision, and so gets an ETag."""
        return self.request.method in ("GET", "HEAD")

    def data_version(self) -> str:
        """Returns a text that changes whenever the stored data that the reply rests on does."""
        return str(self.cluster.revision)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if "\0" in request.path:
            raise NotFound
        self.cluster = self.find_cluster()
        if request.method not in SAFE_METHODS and not self.only_reads:
            require = require_proposer if self.takes_proposals else require_operator
            require(self.cluster, request.user)
        if self.is_from_store():
            identity = f"{settings.RELEASE} {self.cluster.pk} {self.data_version()} {request.build_absolute_uri()}"
            identity += request.headers.get("Accept", "")
            tag = f'"{xxhash.xxh3_128_hexdigest(identity.encode())}"'
            self.etag = f"W/{tag}"
            if {tag, self.etag} & set(parse_etags(request.headers.get("If-None-Match", ""))):
                raise NotModified

    def handle_exception(self, exc: Exception) -> Any:
        return HttpResponseNotModified() if isinstance(exc, NotModified) else super().handle_exception(exc)

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        final: HttpResponseBase = super().finalize_response(request, response, *args, **kwargs)
        final["Cache-Control"] = "private, no-cache"
        if self.etag and final.status_code in (200, 304):
            final["ETag"] = self.etag
        age = self.cluster.data_age if hasattr(self, "cluster") else None
        if age is not None:
            final["X-Data-Age"] = int(age.total_seconds())
        return final
