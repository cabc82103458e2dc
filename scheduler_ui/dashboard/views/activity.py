"""The page that says who did what on a cluster."""

from django.http import HttpRequest, HttpResponse

from scheduler_ui.clusters import activity
from scheduler_ui.clusters.filters import EventFilter
from scheduler_ui.clusters.models import Cluster, Event
from scheduler_ui.clusters.paging import page_of
from scheduler_ui.dashboard.presenters.links import query_without
from scheduler_ui.dashboard.views.base import cluster_view, errors_as_messages, render_cluster_page

EVENTS_PER_PAGE = 50


@cluster_view
def activity_list(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    filters = EventFilter(request.GET, activity.newest_first(cluster))
    page = None
    if filters.is_valid():
        with errors_as_messages(request):
            page = page_of(filters.qs, request.GET.get("cursor"), EVENTS_PER_PAGE)
            activity.with_subjects(cluster, page.rows)
    context = {
        "page": page,
        "errors": filters.errors,
        "actions": Event.Action.choices,
        "api_query": query_without(request.GET).urlencode(),
    }
    return render_cluster_page(request, cluster, "clusters/activity.html", context)
