import gc
import logging
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from django.db import connection

from scheduler_ui.clusters.tasks import due_work
from scheduler_ui.operations.models import Heartbeat

logger = logging.getLogger(__name__)

LOOK_EVERY_SECONDS = 0.25
PAUSE_AFTER_FAILURE_SECONDS = 2


class Command(BaseCommand):
    help = "Runs the background tasks without a broker, for as long as its parent lives. `serve` starts it."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--parent", type=int, default=os.getppid(), help="its process id")

    def handle(self, *, parent: int, **options: Any) -> None:
        gc.freeze()  # Spares every sync a walk over all that Django has imported.
        loop = threading.Thread(target=keep_dispatching, daemon=True)
        loop.start()
        while os.getppid() == parent and loop.is_alive():
            time.sleep(LOOK_EVERY_SECONDS)
        os._exit(0)  # Without waiting for tasks: each is safe to cut short.


def keep_dispatching() -> None:
    pool = ThreadPoolExecutor(settings.CELERY_WORKER_CONCURRENCY)
    running: dict[int, Future[None]] = {}
    while True:
        try:
            for task, cluster_id in due_work():
                if cluster_id not in running or running[cluster_id].done():
                    running[cluster_id] = pool.submit(run, task, cluster_id)
            Heartbeat.record()
        except Exception:
            logger.exception("Cannot look for work")
            connection.close()
            time.sleep(PAUSE_AFTER_FAILURE_SECONDS)
        time.sleep(LOOK_EVERY_SECONDS)


def run(task: Callable[[int], None], cluster_id: int) -> None:
    try:
        task(cluster_id)
    except Exception:
        logger.exception("%s failed for cluster %s", task.__name__, cluster_id)
        time.sleep(PAUSE_AFTER_FAILURE_SECONDS)
    finally:
        connection.close()
