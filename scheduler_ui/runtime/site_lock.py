"""A lock on the data folder that keeps a running site and a restore apart. It ends with the process that holds it."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.management import CommandError

from scheduler_ui.runtime.folders import data_folder

SITE_IS_RUNNING = "The site is running. Stop `serve` and every Celery worker, then restore. Nothing was changed."
WAIT_SECONDS = 2  # The processes of a site that was just stopped take a moment to end.


def mark_site_as_running() -> None:
    """Shares the lock for the life of this process and its forks. If a restore is under way, waits for it first."""
    fcntl.flock(_open_lock_file(), fcntl.LOCK_SH)


@contextmanager
def keeping_site_stopped() -> Iterator[None]:
    """Keeps the site from starting during the block. Raises `CommandError` if it runs on this data folder."""
    deadline = time.monotonic() + WAIT_SECONDS
    with os.fdopen(_open_lock_file()) as file:
        while not _try_to_lock(file.fileno()):
            if time.monotonic() > deadline:
                raise CommandError(SITE_IS_RUNNING)
            time.sleep(0.1)
        yield


def _open_lock_file() -> int:
    return os.open(data_folder() / "site.lock", os.O_RDWR | os.O_CREAT, 0o600)


def _try_to_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
