"""The Celery task behind `/readyz`."""

from scheduler_ui.celery import app
from scheduler_ui.operations.models import Heartbeat


@app.task
def heartbeat() -> None:
    """Records that beat, Redis and a worker are all at work."""
    Heartbeat.record()
