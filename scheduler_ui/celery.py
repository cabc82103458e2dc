from typing import Any

from celery import Celery, signals
from django.conf import settings

from scheduler_ui.folders import prepare_process

prepare_process()
app = Celery("scheduler_ui", include=["scheduler_ui.clusters.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")


@signals.celeryd_init.connect
@signals.beat_init.connect
def require_redis(**context: Any) -> None:
    if not settings.REDIS_URL:
        raise SystemExit("Celery needs REDIS_URL. Without it, `scheduler-ui serve` does the background work itself.")
