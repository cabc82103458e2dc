"""One web process: Waitress, run as a Gunicorn worker.

Waitress reads a whole request before it gives it a thread, and sends the reply after the thread is done. A slow
client therefore holds no thread and no database connection.
"""

import os
import resource
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from gunicorn.workers.base import Worker
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server
from waitress.task import WSGITask
from waitress.utilities import Error

from scheduler_ui.runtime.bulkhead import RETRY_SECONDS
from scheduler_ui.runtime.quotas import reply_files, upload_files
from scheduler_ui.runtime.threads import request_threads

IDLE_SECONDS = 120  # A client that neither sends nor reads for this long is disconnected.
IDLE_SECONDS_WHEN_SHORT_OF_SPACE = 10
SHUTDOWN_SECONDS = 5
OPEN_FILES = 8192  # Each connection can need temporary files besides its socket.
WAITRESS_OPTIONS: dict[str, Any] = {
    "connection_limit": 1000,
    "asyncore_use_poll": True,  # The default, select(), fails above 1,023 open files.
    "max_request_header_size": 256 << 10,
    "max_request_body_size": settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1,  # The smallest size that is refused.
    "recv_bytes": 256 << 10,
    "outbuf_high_watermark": sys.maxsize,  # A long reply goes to a temporary file, and never blocks its thread.
    "clear_untrusted_proxy_headers": False,  # We check them against SCHEDULER_UI_PROXIES ourselves.
    "log_socket_errors": False,
}


class WaitressHandler(WSGIHandler):
    """Django's WSGI application, which hands each body to Waitress in the form that it sends best."""

    def __call__(self, environ: Any, start_response: Any) -> Any:
        response = super().__call__(environ, start_response)
        body_reader = vars(response).pop("body_reader", None)
        if environ["REQUEST_METHOD"] == "HEAD":  # Waitress would send the body.
            response.close()
            return []
        if body_reader:
            response.close()
            return environ["wsgi.file_wrapper"](body_reader)
        return response


class Task(WSGITask):
    def build_response_header(self) -> bytes:
        """Restores the usual spelling of two headers that Waitress changes. Shell scripts may match it exactly."""
        header = super().build_response_header()
        return header.replace(b"\r\nEtag:", b"\r\nETag:").replace(b"\r\nWww-", b"\r\nWWW-")


class ServiceUnavailable(Error):
    code = 503
    reason = "Service Unavailable"

    def to_response(self, ident: str | None = None) -> Any:
        status, headers, body = super().to_response(ident)
        return status, [*headers, ("Retry-After", str(RETRY_SECONDS))], body


class RequestParser(HTTPRequestParser):
    """Reads one request. Refuses it if its body needs a temporary file, and other uploads have filled the quota."""

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        if self.body_bytes_received >= self.adj.inbuf_overflow:
            upload_files.set_size(self, self.body_bytes_received)
            if upload_files.is_full():
                self.error = ServiceUnavailable("Too many uploads are under way. Try again shortly.")
                self.completed = True
                self.close()
        return consumed

    def close(self) -> None:
        super().close()
        upload_files.release(self)


class Channel(HTTPChannel):
    """One client's connection."""

    task_class = Task
    parser_class = RequestParser
    requests: Any
    requests_lock: threading.Lock

    def service(self) -> None:
        """Answers the next request. If the client has pipelined more, closes the connection after this one.

        HTTP has the client send the others again. Otherwise it could make us buffer thousands of replies.
        """
        with self.requests_lock:
            if len(self.requests) > 1:
                self.requests[0].headers["CONNECTION"] = "close"
        super().service()

    def handle_close(self) -> None:
        """Closes the connection, and deletes its unfinished upload at once."""
        super().handle_close()
        if self.request:
            self.request.close()


class WaitressWorker(Worker):
    def run(self) -> None:
        """Serves until Gunicorn stops this process or is killed, then lets the requests under way finish."""
        allow_more_open_files()
        listener = self.sockets[0].sock
        server: Any = create_server(self.wsgi, sockets=[listener], _dispatcher=request_threads, **WAITRESS_OPTIONS)
        server.channel_class = Channel
        network_loop = threading.Thread(target=server.run, daemon=True)
        network_loop.start()
        while self.alive and os.getppid() == self.ppid and network_loop.is_alive():
            self.notify()
            close_idle_connections(server)
            time.sleep(0.5)
        server.del_channel()
        listener.close()
        wait_for_replies(server)


def allow_more_open_files() -> None:
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = max(soft_limit, OPEN_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard_limit), hard_limit))


def close_idle_connections(server: Any) -> None:
    """Disconnects the clients that have stalled. Waitress's own timeout misses one that has stopped reading."""
    is_short_of_space = max(upload_files.used_fraction(), reply_files.used_fraction()) > 0.5
    allowed_seconds = IDLE_SECONDS_WHEN_SHORT_OF_SPACE if is_short_of_space else IDLE_SECONDS
    for channel in list(server.active_channels.values()):
        idle_seconds = abs(time.time() - channel.last_activity)
        if idle_seconds > allowed_seconds and not channel.requests:
            with suppress(AttributeError, OSError):  # The network loop has just closed it.
                channel.socket.shutdown(socket.SHUT_RDWR)


def wait_for_replies(server: Any) -> None:
    """Waits until every request has its whole reply, or for `SHUTDOWN_SECONDS`."""
    deadline = time.monotonic() + SHUTDOWN_SECONDS
    for channel in list(server.active_channels.values()):
        while (channel.requests or channel.total_outbufs_len) and time.monotonic() < deadline:
            time.sleep(0.05)
