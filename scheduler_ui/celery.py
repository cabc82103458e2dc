from typing import Any

from celery import Celery, signals
from django.conf import settings
from django.db import connection

from scheduler_ui.cli.base import migrate
from scheduler_ui.runtime.folders import prepare_process

prepare_process()
app = Celery("scheduler_ui", include=["scheduler_ui.clusters.tasks", "scheduler_ui.operations.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")


@signals.celeryd_init.connect
@signals.beat_init.connect
def require_redis(**context: Any) -> None:
    if not settings.REDIS_URL:
        raise SystemExit("Celery needs REDIS_URL. Without it, `scheduler-ui serve` does the background work itself.")


@signals.celeryd_init.connect
def make_tables(**context: Any) -> None:
    """If the database is down, Celery logs that and starts all the same."""
    migrate()
    connection.close()
