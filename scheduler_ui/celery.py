"""The Celery application, for `celery -A scheduler_ui worker` and `beat`."""

import logging
import time
from typing import Any

from celery import Celery, signals
from django.conf import settings
from django.db import OperationalError, connection

from scheduler_ui.runtime.folders import prepare_process
from scheduler_ui.runtime.migrations import migrate
from scheduler_ui.runtime.site_lock import mark_site_as_running

logger = logging.getLogger(__name__)

RETRY_SECONDS = 2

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
    """Migrates the database before a worker starts. If the database is down, waits for it.

    A worker that started anyway would record heartbeats in the old tables, and so pass for an older release.
    """
    mark_site_as_running()
    while True:
        try:
            migrate()
            return
        except OperationalError:
            logger.exception("Waiting for the database")
            time.sleep(RETRY_SECONDS)
        finally:
            connection.close()
