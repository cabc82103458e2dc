"""The `work` command, which does the background work of a site that has no Redis."""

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

from scheduler_ui.clusters.tasks import due_work, run_replay, tell_receiver
from scheduler_ui.operations.models import Heartbeat

logger = logging.getLogger(__name__)

CHECK_INTERVAL_SECONDS = 0.25
PAUSE_AFTER_FAILURE_SECONDS = 2
SUBJECTS = {run_replay: "replay", tell_receiver: "receiver"}  # Every other task works on a cluster.


class Command(BaseCommand):
    help = "Runs the background tasks without a broker, for as long as its parent lives. `serve` starts it."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--parent", type=int, default=os.getppid(), help="the process id of its parent")

    def handle(self, *, parent: int, **options: Any) -> None:
        gc.freeze()  # Keeps the garbage collector from walking all of Django at every sync.
        dispatcher = threading.Thread(target=keep_dispatching, daemon=True)
        dispatcher.start()
        while os.getppid() == parent and dispatcher.is_alive():
            time.sleep(CHECK_INTERVAL_SECONDS)
        os._exit(0)  # Does not wait for running tasks, since each is safe to cut short.


def keep_dispatching() -> None:
    """Runs the tasks that are due in a thread pool, for ever. Each cluster, replay and receiver has one at a time."""
    pool = ThreadPoolExecutor(settings.CELERY_WORKER_CONCURRENCY)
    running: dict[tuple[str, int], Future[None]] = {}
    while True:
        try:
            running = {subject: future for subject, future in running.items() if not future.done()}
            for task, row_id in due_work():
                subject = (SUBJECTS.get(task, "cluster"), row_id)
                if subject not in running:
                    running[subject] = pool.submit(run_task, task, row_id)
            Heartbeat.record()
        except Exception:
            logger.exception("Cannot look for work")
            connection.close()
            time.sleep(PAUSE_AFTER_FAILURE_SECONDS)
        time.sleep(CHECK_INTERVAL_SECONDS)


def run_task(task: Callable[[int], None], row_id: int) -> None:
    """Runs one task. After a failure, logs it and pauses, so that it is not retried at once."""
    try:
        task(row_id)
    except Exception:
        logger.exception("%s(%s) failed", task.__name__, row_id)
        time.sleep(PAUSE_AFTER_FAILURE_SECONDS)
    finally:
        connection.close()
