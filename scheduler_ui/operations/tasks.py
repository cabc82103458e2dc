"""The Celery task behind `/readyz`."""

from scheduler_ui.celery import app
from scheduler_ui.operations.models import Heartbeat


@app.task
def heartbeat() -> None:
    """Records a heartbeat. That this task ran shows that beat, Redis and a worker all work."""
    Heartbeat.record()
