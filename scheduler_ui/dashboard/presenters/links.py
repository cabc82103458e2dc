"""Builds the addresses of applications and of lists of them."""

from datetime import datetime
from urllib.parse import urlencode

from django.http import QueryDict
from django.urls import reverse

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.dashboard.presenters.formatting import format_for_address


def applications_url(cluster: Cluster, **filters: str) -> str:
    """Returns the address of the applications that pass these filters. A cluster's only partition is left out."""
    if list(cluster.resources) == [filters.get("partition")]:
        del filters["partition"]
    return f"{reverse('applications', args=[cluster])}?{urlencode(filters, safe=':')}"


def period_query(start: datetime, end: datetime) -> dict[str, str]:
    """Returns the parameters that name a period, on pages and in the API."""
    return {"start": format_for_address(start), "end": format_for_address(end)}


def query_without(query: QueryDict, *names: str) -> QueryDict:
    """Returns a copy of a list's query without these parameters, which starts at the first page."""
    remaining = query.copy()
    for name in (*names, "cursor", "page"):
        remaining.pop(name, None)
    return remaining
