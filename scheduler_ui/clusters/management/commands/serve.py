import gc
import os
import subprocess
import sys
import threading
import time
from typing import Any

from django.conf import settings
from django.core.management import CommandParser, call_command
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication

from scheduler_ui.accounts.first_admin import first_password
from scheduler_ui.commands import ProductCommand

THREADS = 8


class Command(ProductCommand):
    help = "Runs the site. Without REDIS_URL it also does the background work."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--workers", type=int, default=min(os.cpu_count() or 1, 4), help="web processes")
        parser.add_argument("--demo", action="store_true", help="add example clusters")

    def handle(self, *, host: str, port: int, workers: int, demo: bool, **options: Any) -> None:
        if demo:
            call_command("demo")
        host = f"[{host}]" if ":" in host else host
        settings.ALLOWED_HOSTS.append(host)
        Server(
            bind=f"{host}:{port}",
            workers=workers,
            threads=THREADS,
            worker_class="gthread",
            preload_app=True,
            loglevel="warning",
            graceful_timeout=5,
            when_ready=lambda server: self.announce(f"http://{host}:{port}/"),
        ).run()

    def announce(self, address: str) -> None:
        """Runs once the port is ours, so that a failed start does not use up the first password."""
        self.stdout.write(f"Scheduler UI is at {address}")
        if password := first_password():
            self.stdout.write(f"Sign in as admin, with this password, which is shown once.\nPassword: {password}")
        connection.close()  # A connection must not cross a fork.
        if settings.REDIS_URL:
            self.stdout.write(
                "Background work needs `celery -A scheduler_ui worker` and `celery -A scheduler_ui beat`."
            )
        else:
            threading.Thread(target=keep_working, daemon=True).start()
        self.stdout.flush()


def keep_working() -> None:
    while True:
        subprocess.run([sys.executable, "-m", "scheduler_ui", "work"], start_new_session=True, check=False)
        time.sleep(1)


class Server(BaseApplication):
    def __init__(self, **options: Any) -> None:
        self.options = options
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
