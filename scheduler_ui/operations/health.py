"""The health checks, `/healthz` and `/readyz`."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse

from scheduler_ui.operations.models import MAX_AGE, Heartbeat
from scheduler_ui.runtime.middleware import text_response


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    """Answers 200 whenever the web process serves. It does not use the database."""
    return text_response("ok")


@login_not_required
def readyz(request: HttpRequest) -> HttpResponse:
    """Answers 200 if the heartbeat is recent. That shows that the database, beat, Redis and a worker all work."""
    if Heartbeat.is_within(MAX_AGE):
        return text_response("ok")
    return text_response(f"No worker has looked for work in the last {MAX_AGE.seconds} seconds.", 503)
