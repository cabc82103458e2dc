"""A queue's history, as JSON for the chart or as a table."""

from datetime import timedelta
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.usage.samples import fit_to_chart, recorded
from scheduler_ui.dashboard.presenters.history import (
    DEFAULT_RANGE,
    RANGE_LABELS,
    chart_points,
    parse_range,
    summarize_history,
    table_rows,
)
from scheduler_ui.dashboard.presenters.links import period_query
from scheduler_ui.dashboard.presenters.selection import Selection
from scheduler_ui.dashboard.presenters.series_chart import chart_scale
from scheduler_ui.dashboard.views.base import cluster_view, render_cluster_page
from scheduler_ui.schedulers.resources import BYTES_PER_UNIT

SHORTEST_CHART = timedelta(minutes=5)
MAX_VERSION_MARKS = 50


@cluster_view
def queue_history(request: HttpRequest, cluster: Cluster, path: str) -> HttpResponse:
    queue = get_object_or_404(cluster.queues.only("cluster", "path"), path=path)
    selection = Selection.from_query(cluster, request.GET)
    resource = selection.resource
    chosen_range = request.GET.get("range", "")
    start, end = parse_range(chosen_range)
    samples = recorded(queue, selection.partition, start, end)
    if samples and not chosen_range:  # Lets a history of less than a day fill the chart.
        start = min(samples[0].start, end - SHORTEST_CHART)
    summary = summarize_history(cluster, samples, selection, start, end)
    samples = fit_to_chart(samples)

    if request.headers.get("Accept") != "application/json":
        context = {
            "queue": queue,
            "selection": selection,
            "rows": table_rows(cluster, samples, resource, start, end),
            "summary": summary,
            "api_query": urlencode({"partition": selection.partition, **period_query(start, end)}),
            "range_labels": RANGE_LABELS,
            "current_range": chosen_range or DEFAULT_RANGE,
        }
        return render_cluster_page(request, cluster, "history/table.html", context)

    applied = cluster.versions.filter(applied_at__range=(start, end)).values_list("applied_at", "number")
    return JsonResponse(
        {
            "span": [start.timestamp(), end.timestamp()],
            "points": chart_points(samples, resource, start),
            "versions": [(time.timestamp(), number) for time, number in applied[:MAX_VERSION_MARKS] if time],
            "isBytes": resource in BYTES_PER_UNIT,
            "scale": chart_scale(resource),
            "summary": summary,
        }
    )
