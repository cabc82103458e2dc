"""Gunicorn as `serve` runs it. It starts the web processes and the background process, and replaces any that dies."""

import gc
import socket
import subprocess
import sys
from typing import Any

from django.conf import settings
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter

from scheduler_ui.runtime.web_worker import SHUTDOWN_SECONDS, WaitressHandler, WaitressWorker

PROGRAM = (sys.executable, "-P", "-m", "scheduler_ui")  # -P: import nothing from the working folder.
GUNICORN_OPTIONS = {
    "worker_class": WaitressWorker,
    "preload_app": True,
    "loglevel": "warning",
    "graceful_timeout": SHUTDOWN_SECONDS,
    "timeout": 120,
    "control_socket_disable": True,
}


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
