import logging
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand
from django.db import DatabaseError, connection

from scheduler_ui.clusters.tasks import due_work

logger = logging.getLogger(__name__)

LOOK_EVERY_SECONDS = 0.25


class Command(BaseCommand):
    help = "Runs the background tasks without a broker, for as long as its parent lives. `serve` starts it."
    requires_system_checks: list[str] = []

    def handle(self, **options: Any) -> None:
        parent = os.getppid()
        pool = ThreadPoolExecutor(settings.CELERY_WORKER_CONCURRENCY)
        running: dict[int, Future[None]] = {}
        while os.getppid() == parent:
            try:
                for task, cluster_id in due_work():
                    if cluster_id not in running or running[cluster_id].done():
                        running[cluster_id] = pool.submit(run, task, cluster_id)
            except DatabaseError as error:
                logger.error("Cannot read the database: %s", error)
                connection.close()
            time.sleep(LOOK_EVERY_SECONDS)
        os._exit(0)  # Without waiting for tasks: each is safe to cut short.


def run(task: Any, cluster_id: int) -> None:
    try:
        task(cluster_id)
    except Exception:
        logger.exception("%s failed for cluster %s", task.name, cluster_id)
    finally:
        connection.close()
