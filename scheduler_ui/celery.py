"""The Celery application, for `celery -A scheduler_ui worker` and `beat`."""

from typing import Any

from celery import Celery, signals
from django.conf import settings
from django.db import connection

from scheduler_ui.runtime.folders import prepare_process
from scheduler_ui.runtime.migrations import migrate
from scheduler_ui.runtime.site_lock import mark_site_as_running

prepare_process()
app = Celery("scheduler_ui", include=["scheduler_ui.clusters.tasks", "scheduler_ui.operations.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")


@signals.celeryd_init.connect
@signals.beat_init.connect
def require_redis(**context: Any) -> None:
    if not settings.REDIS_URL:
        raise SystemExit("Celery needs REDIS_URL. Without it, `scheduler-ui serve` does the background work itself.")


@signals.celeryd_init.connect
def prepare_worker(**context: Any) -> None:
    """Migrates the database before a worker starts. If the database is down, Celery logs that and starts anyway."""
    mark_site_as_running()
    migrate()
    connection.close()
