"""A queue's past, as a chart's data or as a table."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404
from django.utils import timezone

from scheduler_ui.clusters.models import Cluster, UsageSample
from scheduler_ui.clusters.usage.samples import AMOUNTS, series
from scheduler_ui.dashboard.presenters.queue_status import Lens
from scheduler_ui.dashboard.views.base import cluster_view, show
from scheduler_ui.schedulers.resources import BYTES_PER_UNIT, UNITS_PER_CORE, format_amount

RANGES = {"1h": "1 hour", "6h": "6 hours", "24h": "24 hours", "night": "Last night", "7d": "7 days", "30d": "30 days"}
HOURS = {"1h": 1, "6h": 6, "24h": 24, "7d": 7 * 24, "30d": 30 * 24}
EVENING, NIGHT_HOURS = 18, 14
SHORTEST = timedelta(minutes=5)


def span_of(query: QueryDict) -> tuple[datetime, datetime]:
    """`range` is a preset, or two Unix times with a dash between."""
    now, chosen = timezone.localtime(), query.get("range", "")
    if chosen == "night":
        evening = (now - timedelta(days=1)).replace(hour=EVENING, minute=0, second=0, microsecond=0)
        return evening, min(evening + timedelta(hours=NIGHT_HOURS), now)
    try:
        start, end = sorted(min(datetime.fromtimestamp(int(part), UTC), now) for part in chosen.split("-"))
    except (ValueError, OverflowError, OSError):
        return now - timedelta(hours=HOURS.get(chosen, 24)), now
    return start, end


@cluster_view
def history(request: HttpRequest, cluster: Cluster, path: str) -> HttpResponse:
    queue, lens = get_object_or_404(cluster.queues.only("cluster", "path"), path=path), Lens(cluster, request.GET)
    start, end = span_of(request.GET)
    samples = series(queue, lens.partition, start, end)
    if samples and not request.GET.get("range"):  # A young history would be a sliver of a day.
        start = min(samples[0].start, end - SHORTEST)
    summary = summarize(samples, lens.resource, start, end)
    if request.headers.get("Accept") != "application/json":
        rows = [row_of(sample, lens.resource) for sample in samples]
        return show(request, cluster, "history/table.html", queue=queue, lens=lens, rows=rows, summary=summary)
    applied = cluster.versions.filter(applied_at__range=(start, end)).values_list("applied_at", "number")
    return JsonResponse(
        {
            "span": [start.timestamp(), end.timestamp()],
            "points": points_of(samples, lens.resource),
            "versions": [(time.timestamp(), number) for time, number in applied[:50] if time],
            "isBytes": lens.resource in BYTES_PER_UNIT,
            "scale": BYTES_PER_UNIT.get(lens.resource, 1) / UNITS_PER_CORE.get(lens.resource, 1),
            "summary": summary,
        }
    )


def figures_of(sample: UsageSample, resource: str) -> list[int]:
    return [getattr(sample, figure).get(resource, 0) for figure in AMOUNTS]


def row_of(sample: UsageSample, resource: str) -> tuple[str, list[str]]:
    amounts = [format_amount(resource, amount) for amount in figures_of(sample, resource)]
    return f"{timezone.localtime(sample.start):%d %b %H:%M}", [*amounts, f"{sample.waiting:,}"]


def points_of(samples: list[UsageSample], resource: str) -> list[list[Any]]:
    """Steps of time, the amounts and the waiting count. A stretch ends with a point of nulls, which leaves a gap."""
    points: list[list[Any]] = []
    for sample, following in zip(samples, [*samples[1:], None], strict=False):
        values = [*figures_of(sample, resource), sample.waiting]
        points.append([sample.start.timestamp(), *values])
        if sample.end and not (following and following.start <= sample.end):
            points += [[sample.end.timestamp(), *values], [sample.end.timestamp(), *[None] * len(values)]]
    return points


def summarize(samples: list[UsageSample], resource: str, start: datetime, end: datetime) -> str:
    span = f"{timezone.localtime(start):%a %d %b %H:%M} to {timezone.localtime(end):%a %d %b %H:%M %Z}"
    if not samples:
        return f"Nothing was recorded from {span}."
    fullest = max(samples, key=lambda sample: sample.used.get(resource, 0))
    longest = max(samples, key=lambda sample: sample.waiting)
    peak = format_amount(resource, fullest.used.get(resource, 0))
    waited = f"Up to {longest.waiting:,} waited, at {clock(longest.start)}" if longest.waiting else "Nothing waited"
    return f"From {span}, use peaked at {peak} ({clock(fullest.start)}). {waited}."


def clock(time: datetime) -> str:
    return f"{timezone.localtime(time):%a %H:%M}"
