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

PORT_PATIENCE_SECONDS = 4  # The web processes of a killed `serve` take a moment to notice.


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
        if demo and subprocess.call([*PROGRAM, "demo"]):  # Apart, so that its threads and memory cross no fork.
            raise CommandError("The example clusters could not be added.")
        address, port, *_ = listener.getsockname()
        host = f"[{host}]" if ":" in host else host
        is_open = not (ip_address(address).is_loopback or settings.PUBLIC_URL.netloc)
        settings.ALLOWED_HOSTS.append("*" if is_open else host)
        supervisor = Supervisor(Server(listener, workers))
        self.announce(f"http://{host}:{port}/", is_open)
        connection.close()  # Nor must a connection.
        supervisor.run()

    def announce(self, address: str, is_open: bool) -> None:
        say = self.stdout.write
        public = settings.PUBLIC_URL.geturl()
        say(f"Scheduler UI is at {public}/, listening on {address}" if public else f"Scheduler UI is at {address}")
        if is_open:
            say("Other machines reach it over plain HTTP. Put an HTTPS proxy before it, and set SCHEDULER_UI_URL.")
        if settings.REDIS_URL:
            say("Background work needs `celery -A scheduler_ui worker` and `celery -A scheduler_ui beat`.")
        if password := set_first_password():
            say(f"Sign in as admin, with this password, which is shown once.\nPassword: {password}")
        self.stdout.flush()


def listen(host: str, port: int) -> socket.socket:
    deadline = time.monotonic() + PORT_PATIENCE_SECONDS
    while True:
        try:
            return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                reason = str(error.strerror).partition(" (")[0]
                raise CommandError(f"Cannot listen on {host}:{port}: {reason}. Change --host or --port.") from None
        time.sleep(0.1)
