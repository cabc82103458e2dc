from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse

from scheduler_ui.operations.models import PATIENCE, Heartbeat
from scheduler_ui.runtime.middleware import plain


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    return plain("ok")


@login_not_required
def readyz(request: HttpRequest) -> HttpResponse:
    """A heartbeat that can be read proves the database, and a fresh one proves beat, Redis and a worker."""
    if Heartbeat.is_within():
        return plain("ok")
    return plain(f"No worker has looked for work in the last {PATIENCE.seconds} seconds.", 503)
