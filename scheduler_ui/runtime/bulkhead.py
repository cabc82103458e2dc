"""Keeps slow requests of one kind, such as those for a hung scheduler, from holding up any other request."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from weakref import WeakValueDictionary

from scheduler_ui.runtime.threads import request_threads
from scheduler_ui.schedulers.live import SchedulerUnreachable

# These limits are for one bulkhead, in one web process.
MAX_SCHEDULER_CALLS = 4
MAX_REQUESTS = 100  # Those that run, and those that wait for their turn.
MAX_WAIT_SECONDS = 15
RETRY_SECONDS = 10  # The `Retry-After` of a request that is past a limit.


class BulkheadFull(Exception):
    """Too many earlier requests of the same kind are unfinished."""


class Bulkhead:
    """Lets a few requests of one kind run at a time. The others wait outside the web server's pool of threads."""

    def __init__(self, max_running: int) -> None:
        self.admitted = threading.Semaphore(MAX_REQUESTS)
        self.running = threading.Semaphore(max_running)

    @contextmanager
    def turn(self, before_waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Runs the block when its turn comes. Raises `BulkheadFull` if the line or the wait is too long.

        A request that has to wait loses its database connection, so `before_waiting` must close any open cursor.
        """
        if not self.admitted.acquire(blocking=False):
            raise BulkheadFull
        try:
            if not self.running.acquire(blocking=False):
                before_waiting()
                self._wait_for_turn()
            try:
                yield
            finally:
                self.running.release()
        finally:
            self.admitted.release()

    def _wait_for_turn(self) -> None:
        with request_threads.replacing_this_thread():
            if not self.running.acquire(timeout=MAX_WAIT_SECONDS):
                raise BulkheadFull


_by_scheduler = WeakValueDictionary[tuple[str, ...], Bulkhead]()
_by_scheduler_lock = threading.Lock()


@contextmanager
def calling_scheduler(urls: Sequence[str]) -> Iterator[None]:
    """Wraps a call that a web request makes to the scheduler at these addresses.

    Raises `SchedulerUnreachable`, before the block runs, if too many earlier calls to it are unanswered.
    """
    with _by_scheduler_lock:
        bulkhead = _by_scheduler.setdefault(tuple(urls), Bulkhead(MAX_SCHEDULER_CALLS))
    try:
        with bulkhead.turn(), request_threads.replacing_this_thread():  # The call itself only waits, too.
            yield
    except BulkheadFull:
        raise SchedulerUnreachable(
            "The scheduler has not answered earlier requests, so this one was not sent."
        ) from None
