"""The threads that run requests in a web process."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection
from waitress.task import ThreadedTaskDispatcher

THREADS = 8  # Each keeps one database connection.


class RequestThreads(ThreadedTaskDispatcher):
    """Waitress's thread pool, which can grow while some of its threads only wait."""

    def __init__(self) -> None:
        super().__init__()
        self.size = 0  # It stays 0 outside `serve`.
        self.size_lock = threading.Lock()

    def start(self) -> None:
        self._resize_by(THREADS)

    @contextmanager
    def replacing_this_thread(self) -> Iterator[None]:
        """Adds a thread to the pool for the block, and gives up the calling thread's database connection."""
        if not self.size:
            yield
            return
        if not connection.in_atomic_block:
            connection.close()
        self._resize_by(1)
        try:
            yield
        finally:
            self._resize_by(-1)

    def handler_thread(self, thread_no: int) -> None:
        """Runs requests until the pool shrinks, then closes the thread's database connection."""
        super().handler_thread(thread_no)
        connection.close()

    def _resize_by(self, change: int) -> None:
        with self.size_lock:
            self.size += change
            self.set_thread_count(self.size)


request_threads = RequestThreads()
