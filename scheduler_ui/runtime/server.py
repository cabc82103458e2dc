"""The web server that `serve` runs: Gunicorn keeps the processes alive, and Waitress speaks HTTP in each.

Waitress reads a whole request before it gives it a thread, and sends the reply after the thread is done. A slow
client therefore holds no thread and no database connection.
"""

import gc
import os
import resource
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.workers.base import Worker
from waitress.server import create_server

from scheduler_ui.runtime.threads import request_threads

PROGRAM = (sys.executable, "-P", "-m", "scheduler_ui")  # -P: import nothing from the working folder.
IDLE_SECONDS = 120  # A client that neither sends nor reads for this long is disconnected.
SHUTDOWN_SECONDS = 5
OPEN_FILES = 8192  # Each connection can need two temporary files besides its socket.
GUNICORN_OPTIONS = {
    "worker_class": "scheduler_ui.runtime.server.WaitressWorker",
    "preload_app": True,
    "loglevel": "warning",
    "graceful_timeout": SHUTDOWN_SECONDS,
    "timeout": 120,
    "control_socket_disable": True,
}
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


class Server(BaseApplication):
    """Gunicorn's settings, and the Django application that its processes serve."""

    def __init__(self, listener: socket.socket, workers: int) -> None:
        self.options = GUNICORN_OPTIONS | {"bind": f"fd://{listener.detach()}", "workers": workers}
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        """Loads Django and every view before the fork, so that the web processes share that memory."""
        application = WaitressHandler()
        get_resolver().check()
        gc.freeze()
        return application


class Supervisor(Arbiter):
    """Gunicorn's main process. Without Redis, it also keeps one `scheduler-ui work` process running."""

    background: "subprocess.Popen[bytes] | None" = None

    def manage_workers(self) -> None:
        super().manage_workers()
        is_running = self.background is not None and self.background.poll() is None
        if not settings.REDIS_URL and not is_running:
            self.background = subprocess.Popen([*PROGRAM, "work", f"--parent={self.pid}"], start_new_session=True)


class WaitressWorker(Worker):
    """One web process. It runs Waitress until Gunicorn stops it or is killed."""

    def run(self) -> None:
        allow_more_open_files()
        listener = self.sockets[0].sock
        request_threads.start()
        server: Any = create_server(self.wsgi, sockets=[listener], _dispatcher=request_threads, **WAITRESS_OPTIONS)
        network_loop = threading.Thread(target=server.run, daemon=True)
        network_loop.start()
        while self.alive and os.getppid() == self.ppid and network_loop.is_alive():
            self.notify()
            close_idle_connections(server)
            time.sleep(0.5)
        server.accepting = False
        request_threads.shutdown(timeout=SHUTDOWN_SECONDS)


def allow_more_open_files() -> None:
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = max(soft_limit, OPEN_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard_limit), hard_limit))


def close_idle_connections(server: Any) -> None:
    """Disconnects the clients that have stalled. Waitress's own timeout misses one that has stopped reading."""
    for channel in list(server.active_channels.values()):
        idle_seconds = abs(time.time() - channel.last_activity)
        if idle_seconds > IDLE_SECONDS and not channel.requests:
            with suppress(AttributeError, OSError):  # The network loop has just closed it.
                channel.socket.shutdown(socket.SHUT_RDWR)
