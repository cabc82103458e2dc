"""The Usage page's three tabs: who used what, who waited, and whose guarantee is wrong."""

from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.usage import coverage
from scheduler_ui.clusters.usage.figures import DIMENSIONS
from scheduler_ui.dashboard.presenters.guarantees_tab import GuaranteesTab
from scheduler_ui.dashboard.presenters.period import Period
from scheduler_ui.dashboard.presenters.report_tab import WELL_SEEN
from scheduler_ui.dashboard.presenters.selection import Selection
from scheduler_ui.dashboard.presenters.usage_tab import UsageTab
from scheduler_ui.dashboard.presenters.waits_tab import WaitsTab
from scheduler_ui.dashboard.views.base import cluster_view, render_cluster_page

TABS = {"usage": "Who used what", "waits": "Who waited", "guarantees": "Whose guarantee is wrong"}  # By URL name.


@cluster_view
def who_used(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    period = Period.from_query(request.GET)
    tab = UsageTab(cluster, period, request.GET)
    api_query = {"by": tab.by, "parents": "true"} if tab.by == "queue" else {"by": tab.by}
    return _render_tab(request, cluster, "usage/used.html", period, tab, "api:usage", api_query)


@cluster_view
def who_waited(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    period = Period.from_query(request.GET)
    tab = WaitsTab(cluster, period, request.GET)
    return _render_tab(request, cluster, "usage/waits.html", period, tab, "api:usage", {"by": tab.by})


@cluster_view
def whose_guarantee(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    period = Period.from_query(request.GET)
    selection = Selection.from_query(cluster, request.GET)
    tab = GuaranteesTab(cluster, period, selection, request.GET.get("page"))
    api_query = {"partition": selection.partition, "resource": selection.resource}
    return _render_tab(request, cluster, "usage/guarantees.html", period, tab, "api:demand", api_query)


def _render_tab(
    request: HttpRequest,
    cluster: Cluster,
    template: str,
    period: Period,
    tab: UsageTab | WaitsTab | GuaranteesTab,
    api_name: str,
    api_query: dict[str, str],
) -> HttpResponse:
    """Renders a tab, whose figures are read only if the template shows them."""
    context: dict[str, Any] = {
        "tabs": TABS,
        "tab": tab,
        "period": period,
        "recorded_since": coverage.first_seen(cluster),
        "well_seen": WELL_SEEN,
        "dimensions": DIMENSIONS,
        "api_url": reverse(api_name, args=[cluster]),
        "api_query": urlencode(period.local_query | api_query, safe=":"),
    }
    response = render_cluster_page(request, cluster, template, context, status=400 if period.error else 200)
    # A template's context is only freed by the garbage collector, and a tab can hold tens of megabytes.
    vars(tab).clear()
    return response
