"""Keeps requests that wait for one scheduler from holding up any other request."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from weakref import WeakValueDictionary

from scheduler_ui.runtime.threads import request_threads
from scheduler_ui.schedulers.live import SchedulerUnreachable

# These limits are for one scheduler, in one web process.
MAX_CALLS = 4
MAX_REQUESTS = 100  # Those that are calling it, and those that wait for their turn.
MAX_WAIT_SECONDS = 15


class Bulkhead:
    """Counts the requests that need one scheduler."""

    def __init__(self) -> None:
        self.requests = threading.Semaphore(MAX_REQUESTS)
        self.calls = threading.Semaphore(MAX_CALLS)


_bulkheads = WeakValueDictionary[tuple[str, ...], Bulkhead]()
_bulkheads_lock = threading.Lock()


@contextmanager
def calling_scheduler(urls: Sequence[str]) -> Iterator[None]:
    """Wraps a call that a web request makes to the scheduler at these addresses.

    Raises `SchedulerUnreachable`, before the block runs, if too many earlier calls to it are unanswered.
    """
    with _bulkheads_lock:
        bulkhead = _bulkheads.setdefault(tuple(urls), Bulkhead())
    with (
        _acquired(bulkhead.requests, seconds=0),
        request_threads.replacing_this_thread(),
        _acquired(bulkhead.calls, seconds=MAX_WAIT_SECONDS),
    ):
        yield


@contextmanager
def _acquired(semaphore: threading.Semaphore, seconds: float) -> Iterator[None]:
    if not semaphore.acquire(timeout=seconds):
        raise SchedulerUnreachable("The scheduler has not answered earlier requests, so this one was not sent.")
    try:
        yield
    finally:
        semaphore.release()
