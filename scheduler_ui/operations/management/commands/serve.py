"""The `serve` command."""

import errno
import os
import socket
import subprocess
import time
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.db import connection

from scheduler_ui.accounts.first_admin import set_first_password
from scheduler_ui.cli.base import ProductCommand
from scheduler_ui.runtime.server import PROGRAM, Server, Supervisor
from scheduler_ui.runtime.site_lock import mark_site_as_running

PORT_WAIT_SECONDS = 4  # The web processes of a killed `serve` take a moment to end.


class Command(ProductCommand):
    help = "Runs the site. Without REDIS_URL it also does the background work."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--workers", type=int, default=min(os.cpu_count() or 1, 4), help="web processes")
        parser.add_argument("--demo", action="store_true", help="add example clusters")

    def handle(self, *, host: str, port: int, workers: int, demo: bool, **options: Any) -> None:
        if workers < 1 or not 0 <= port < 2**16:
            raise CommandError("--workers must be 1 or more, and --port from 0 to 65535.")
        listener = listen(host, port)  # First, so that a failed start does not use up the first password.
        mark_site_as_running()
        if demo:
            add_example_clusters()
        address, port = listener.getsockname()[:2]
        host = f"[{host}]" if ":" in host else host
        answers_any_name = not (ip_address(address).is_loopback or settings.PUBLIC_URL.netloc)
        settings.ALLOWED_HOSTS.append("*" if answers_any_name else host)
        supervisor = Supervisor(Server(listener, workers))
        self.announce(f"http://{host}:{port}/", answers_any_name)
        connection.close()  # The forked web processes must not share it.
        supervisor.run()

    def announce(self, address: str, answers_any_name: bool) -> None:
        """Prints the site's address, what else it needs and, on the first start, the password of `admin`."""
        write = self.stdout.write
        public_url = settings.PUBLIC_URL.geturl()
        if public_url:
            write(f"Scheduler UI is at {public_url}/, listening on {address}")
        else:
            write(f"Scheduler UI is at {address}")
        if answers_any_name:
            write("Other machines reach it over plain HTTP. Put an HTTPS proxy before it, and set SCHEDULER_UI_URL.")
        if settings.REDIS_URL:
            write("Background work needs `celery -A scheduler_ui worker` and `celery -A scheduler_ui beat`.")
        if password := set_first_password():
            write(f"Sign in as admin, with this password, which is shown once.\nPassword: {password}")
        self.stdout.flush()


def add_example_clusters() -> None:
    """Runs `demo` in a process of its own, so that the web processes inherit none of its threads or memory."""
    if subprocess.call([*PROGRAM, "demo"]) != 0:
        raise CommandError("The example clusters could not be added.")


def listen(host: str, port: int) -> socket.socket:
    """Returns a listening socket. If the port is in use, keeps trying for a few seconds."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    deadline = time.monotonic() + PORT_WAIT_SECONDS
    while True:
        try:
            return socket.create_server((host, port), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                reason = str(error.strerror).partition(" (")[0]
                raise CommandError(f"Cannot listen on {host}:{port}: {reason}. Change --host or --port.") from None
        time.sleep(0.1)
