"""The threads that run requests in a web process."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection
from waitress.task import ThreadedTaskDispatcher

MAX_THREADS = 8  # Each keeps one database connection.


class RequestThreads(ThreadedTaskDispatcher):
    """Waitress's thread pool, which starts threads as they are needed, and more while some of them only wait."""

    def __init__(self) -> None:
        super().__init__()
        self.size = 0  # It stays 0 outside `serve`.
        self.started = 0  # Without those that replace a waiting thread.
        self.size_lock = threading.Lock()

    def add_task(self, task: Any) -> None:
        """Queues a request, and starts a thread only if none is idle. A used thread has a warm database connection."""
        with self.lock:
            idle_threads = len(self.threads) - self.stop_count - self.active_count
            needs_thread = idle_threads <= len(self.queue) and self.started < MAX_THREADS
            if needs_thread:
                self.started += 1
        if needs_thread:
            self._resize_by(1)
        super().add_task(task)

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
