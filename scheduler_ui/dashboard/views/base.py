"""What every page shares: the visitor's time zone, the cluster and its bar, polling, and telling of failures."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, tzinfo
from functools import wraps
from typing import Any
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.cache import never_cache

from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.dashboard.presenters.formatting import ago
from scheduler_ui.schedulers.live import SchedulerError
from scheduler_ui.schedulers.model import UnusableInput

CLUSTERS_IN_SWITCHER = 20
AGES_HOLD_SECONDS = 60

View = Callable[..., HttpResponse]


def zone_of(request: HttpRequest) -> tzinfo:
    try:
        return ZoneInfo(unquote(request.COOKIES["zone"]))
    except (KeyError, ValueError, OSError):
        return UTC


def site_view(view: View) -> View:
    @never_cache
    @wraps(view)
    def wrapper(request: HttpRequest, **address: Any) -> HttpResponse:
        if "%00" in request.get_full_path():  # PostgreSQL refuses to look for it.
            raise Http404
        with timezone.override(zone_of(request)):
            return view(request, **address)

    return wrapper


def cluster_view(view: View) -> View:
    """Gives the view a cluster that the user may see. A poll that would bring nothing new stops here."""

    @site_view
    @wraps(view)
    def wrapper(request: HttpRequest, cluster: str, **address: Any) -> HttpResponse:
        found = get_object_or_404(Cluster.objects.visible_to(request.user), name=cluster)
        if request.headers.get("X-Seen") == stamp_of(found):
            return HttpResponse(status=204, headers={"X-Synced": ago(found.synced_at)} if found.synced_at else {})
        if found.is_live and not found.synced_at:
            return show(request, found, "clusters/first_sync.html")
        match request.headers.get("X-Part"):
            case "first-sync":  # It has ended, and the real page may need scripts of its own.
                return HttpResponse(status=204, headers={"HX-Refresh": "true"})
            case "frame":
                return show(request, found, "cluster_base.html")
        return view(request, found, **address)

    return wrapper


def stamp_of(cluster: Cluster) -> str:
    """Changes when a page would, and each minute for the ages on it."""
    states = (cluster.is_stale, cluster.sync_error, cluster.synced_at)
    return f"{cluster.revision}-{time.time() // AGES_HOLD_SECONDS:.0f}-" + "".join(
        str(int(bool(state))) for state in states
    )


def show(request: HttpRequest, cluster: Cluster, template: str, status: int = 200, **context: Any) -> HttpResponse:
    visible = Cluster.objects.visible_to(request.user).order_by("name")
    unfinished = cluster.versions.filter(status__in=[*ConfigVersion.OPEN, ConfigVersion.Status.APPLYING])
    is_operator = cluster.is_operated_by(request.user)
    frame = {
        "cluster": cluster,
        "cluster_names": visible.values_list("name", flat=True)[:CLUSTERS_IN_SWITCHER],
        "open_draft": unfinished.order_by("-number").values("number", "status").first(),
        "is_operator": is_operator,
        "can_draft": is_operator and cluster.version_id,
        "stamp": stamp_of(cluster),
    }
    return render(request, template, frame | context, status=status)


@contextmanager
def telling_failures(request: HttpRequest) -> Iterator[None]:
    """Bad input or a scheduler's refusal ends the block, and becomes a message on the next page shown."""
    try:
        yield
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    except (UnusableInput, SchedulerError) as error:
        messages.error(request, str(error))
