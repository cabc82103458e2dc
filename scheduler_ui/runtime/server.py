"""Gunicorn, as `serve` runs it."""

import gc
import socket
import subprocess
import sys
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter

PROGRAM = (sys.executable, "-P", "-m", "scheduler_ui")  # -P: import nothing from the working folder.
OPTIONS = {
    "worker_class": "gthread",
    "threads": 8,
    "preload_app": True,
    "loglevel": "warning",
    "graceful_timeout": 5,
    "timeout": 120,
    "limit_request_line": 8190,
    "limit_request_field_size": 64 << 10,  # Kerberos tickets and single sign-on cookies are long.
    "forwarded_allow_ips": "",  # The scheme and prefix come from SCHEDULER_UI_URL.
    "control_socket_disable": True,
}


class Server(BaseApplication):
    def __init__(self, listener: socket.socket, workers: int) -> None:
        self.options = OPTIONS | {"bind": f"fd://{listener.detach()}", "workers": workers}
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        """Imports every view before the fork, so that workers share the memory and no request pays for it."""
        application = get_wsgi_application()
        get_resolver().check()
        gc.freeze()
        return application


class Supervisor(Arbiter):
    """Without a broker, also keeps one `work` process alive. That ends by itself when this one does."""

    background: "subprocess.Popen[bytes] | None" = None

    def manage_workers(self) -> None:
        super().manage_workers()
        if not settings.REDIS_URL and (self.background is None or self.background.poll() is not None):
            self.background = subprocess.Popen([*PROGRAM, "work", f"--parent={self.pid}"], start_new_session=True)
