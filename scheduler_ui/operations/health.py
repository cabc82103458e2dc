from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse

from scheduler_ui.operations.models import PATIENCE, Heartbeat
from scheduler_ui.runtime.middleware import text_response


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    return text_response("ok")


@login_not_required
def readyz(request: HttpRequest) -> HttpResponse:
    """A heartbeat that can be read proves the database, and a fresh one proves beat, Redis and a worker."""
    if Heartbeat.is_within():
        return text_response("ok")
    return text_response(f"No worker has looked for work in the last {PATIENCE.seconds} seconds.", 503)
