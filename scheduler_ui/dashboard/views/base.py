"""What all pages share: the visitor's time zone, finding the cluster, answering polls, and showing errors."""

import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, NamedTuple
from urllib.parse import unquote

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.cache import never_cache

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.sync.schedule import describe_delay
from scheduler_ui.dashboard.presenters.formatting import find_time_zone
from scheduler_ui.schedulers.live import SchedulerError
from scheduler_ui.schedulers.model import UnusableInput

CLUSTERS_IN_SWITCHER = 20
AGE_REFRESH_SECONDS = 60  # A page is rendered again this often even with no sync, since it shows lengths of time.

View = Callable[..., HttpResponse]


class Section(NamedTuple):
    """A link in the top bar."""

    label: str
    url_name: str
    pages: tuple[str, ...]  # The URL names of the pages on which the link is highlighted.


SECTIONS = [
    Section("Overview", "overview", ("overview",)),
    Section("Queues", "queues", ("queues", "queue", "history")),
    Section("Applications", "applications", ("applications", "application")),
    Section("Usage", "usage", ("usage", "waits", "guarantees")),
    Section("Replay", "replays", ("replays", "replay")),
    Section("Nodes", "nodes", ("nodes",)),
    Section(
        "Versions",
        "versions",
        (
            "versions",
            "version",
            "review",
            "compare",
            "draft",
            "upload_running",
            "conflicts",
            "rebase",
            "revert",
            "upgrade",
        ),
    ),
    Section("Activity", "activity", ("activity",)),
]


def site_view(view: View) -> View:
    """Decorates a view so that it shows times in the visitor's zone, and is never cached."""

    @never_cache
    @wraps(view)
    def wrapper(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if "%00" in request.get_full_path():  # PostgreSQL refuses a query that holds a NUL.
            raise Http404
        zone_name = unquote(request.COOKIES.get("zone", "UTC"))  # site.js sets it.
        with timezone.override(find_time_zone(zone_name)):
            return view(request, **kwargs)

    return wrapper


def cluster_view(view: View) -> View:
    """Decorates a view so that it gets the `Cluster` that its address names, if the user may see that cluster.

    It also answers the polls that do not need the view. templates/parts/poll.html describes their headers.
    """

    @site_view
    @wraps(view)
    def wrapper(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        cluster = get_object_or_404(Cluster.objects.visible_to(request.user), name=kwargs.pop("cluster"))
        if request.headers.get("X-Seen") == page_revision(cluster):
            return HttpResponse(status=204)
        if cluster.is_live and not cluster.synced_at:
            return render_cluster_page(request, cluster, "clusters/first_sync.html")
        match request.headers.get("X-Part"):
            case "first-sync":  # It has ended. Reload, because the real page may need scripts of its own.
                return reload_page()
            case "frame":
                return render_cluster_page(request, cluster, "cluster_base.html")
        return view(request, cluster, **kwargs)

    return wrapper


def reload_page() -> HttpResponse:
    """Returns the answer to a poll that makes the browser load the whole page again."""
    return HttpResponse(status=204, headers={"HX-Refresh": "true"})


def page_revision(cluster: Cluster) -> str:
    """Returns a string that changes whenever a page about this cluster would look different."""
    period = int(time.time() // AGE_REFRESH_SECONDS)
    sync_state = f"{cluster.is_stale} {cluster.synced_at} {cluster.sync_error} {describe_delay(cluster)}"
    return f"{cluster.revision}-{period}-{zlib.crc32(sync_state.encode())}"


def render_cluster_page(
    request: HttpRequest, cluster: Cluster, template: str, context: dict[str, Any] | None = None, status: int = 200
) -> HttpResponse:
    """Renders a template that extends cluster_base.html, adding the context for its top bar and notices."""
    visible_clusters = Cluster.objects.visible_to(request.user).order_by("name")
    versions = cluster.versions.only("cluster", "number")
    shown_revision = request.headers.get("X-Shown") or str(cluster.revision)
    is_operator = cluster.is_operated_by(request.user)
    shared_context = {
        "cluster": cluster,
        "cluster_names": visible_clusters.values_list("name", flat=True)[:CLUSTERS_IN_SWITCHER],
        "sections": SECTIONS,
        "own_draft": versions.own_draft(request.user),
        "version_being_applied": versions.being_applied(),
        "is_operator": is_operator,
        "can_draft": (is_operator or cluster.require_approval) and cluster.version_id is not None,
        "can_replay": is_operator and cluster.version_id is not None,
        "page_revision": page_revision(cluster),
        "shown_revision": shown_revision,
        "has_newer_data": shown_revision != str(cluster.revision),
        "sync_delay": describe_delay(cluster),
    }
    return render(request, template, shared_context | (context or {}), status=status)


@contextmanager
def errors_as_messages(request: HttpRequest) -> Iterator[None]:
    """Catches bad input and scheduler errors in the block, and shows them as a message on the next page."""
    try:
        yield
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    except (UnusableInput, SchedulerError) as error:
        messages.error(request, str(error))
