"""Builds the addresses of applications and of lists of them."""

from urllib.parse import urlencode

from django.http import QueryDict
from django.urls import reverse

from scheduler_ui.clusters.models import Cluster


def applications_url(cluster: Cluster, **filters: str) -> str:
    """Returns the address of the applications that pass these filters. A cluster's only partition is left out."""
    if list(cluster.resources) == [filters.get("partition")]:
        del filters["partition"]
    return f"{reverse('applications', args=[cluster])}?{urlencode(filters, safe=':')}"


def query_without(query: QueryDict, *names: str) -> QueryDict:
    """Returns a copy of a list's query without these parameters, which starts at the first page."""
    remaining = query.copy()
    for name in (*names, "cursor", "page"):
        remaining.pop(name, None)
    return remaining
