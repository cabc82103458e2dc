"""Runs the product as users do, in processes of its own and on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import psycopg

from tests.support.real import eventually, free_port, require

# Debian keeps PostgreSQL's server programs off the PATH.
os.environ["PATH"] += "".join(f"{os.pathsep}{folder}" for folder in Path("/usr/lib/postgresql").glob("*/bin"))
os.environ["PATH"] += f"{os.pathsep}/usr/sbin"  # For pgbouncer.

OWN_SETTINGS = ("DJANGO_", "DATABASE_URL", "REDIS_URL", "SCHEDULER_UI_", "CELERY_")


def family(process):
    """Returns a running process and all its descendants."""
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def is_alive(member):
    with suppress(psutil.NoSuchProcess):
        return member.is_running() and member.status() != psutil.STATUS_ZOMBIE


def kill_tree(process):
    if process.poll() is None:
        for member in family(process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def running(*command, **options):
    process = subprocess.Popen([str(part) for part in command], **options)
    try:
        yield process
    finally:
        kill_tree(process)


def succeeds(call, *args):
    """Returns what the call returns, or None if its server is not up yet."""
    with suppress(ConnectionError, httpx.TransportError, psycopg.OperationalError):
        return call(*args)


class Site:
    """One installation: a data folder, and settings such as DATABASE_URL and REDIS_URL."""

    def __init__(self, folder, program=(sys.executable, "-m", "scheduler_ui"), **settings):
        self.folder = Path(folder)
        self.program = program
        self.token = None
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(OWN_SETTINGS)}
        self.environment = inherited | {"SCHEDULER_UI_DATA": str(self.folder / "data"), **settings}
        self.folder.mkdir(parents=True, exist_ok=True)

    def with_settings(self, **settings):
        """Returns the same installation, with more settings."""
        other = Site(self.folder, self.program)
        other.environment = self.environment | settings
        return other

    def run(self, *arguments, check=True, **options):
        command = [*self.program, *map(str, arguments)]
        done = subprocess.run(command, env=self.environment, cwd=self.folder, capture_output=True, text=True, **options)
        assert not (check and done.returncode), done.stderr
        return done

    @contextmanager
    def serve(self, *options, port=None):
        """Runs `serve`, and sets `url`, `process`, `log`, `api` (a client that may write) and the first `password`."""
        port = port or free_port()
        self.log = log = self.folder / f"serve-{port}.log"
        with (
            log.open("w") as output,
            running(
                *(*self.program, "serve", "--port", port, *options),
                env=self.environment,
                cwd=self.folder,
                stdout=output,
                stderr=output,
            ) as self.process,
        ):
            self.url = f"http://127.0.0.1:{port}"
            eventually(lambda: self.process.poll() is not None or succeeds(httpx.get, f"{self.url}/healthz"), 120)
            assert self.process.poll() is None, log.read_text()
            self.password = log.read_text().partition("Password: ")[2].partition("\n")[0]
            self.token = self.token or self.run("token", "create", "admin", "--write").stdout.strip()
            headers = {"Authorization": f"Bearer {self.token}"}
            with httpx.Client(base_url=self.url, headers=headers, timeout=120) as self.api:
                yield self

    @contextmanager
    def celery(self, role):
        """Runs Celery's `worker` or `beat`, which logs to a file of that name."""
        command = (sys.executable, "-m", "celery", "-A", "scheduler_ui", "--quiet", role)
        with (
            (self.folder / f"{role}.log").open("a") as log,
            running(*command, env=self.environment, cwd=self.folder, stdout=log, stderr=log) as process,
        ):
            yield process


@contextmanager
def redis(port=None, *options):
    require("redis-server")
    port = port or free_port()
    with running(
        "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", *options, stdout=subprocess.DEVNULL
    ):
        eventually(lambda: succeeds(socket.create_connection, ("127.0.0.1", port))).close()
        yield f"redis://127.0.0.1:{port}/0"


@contextmanager
def postgres(port=None, folder=None):
    """Runs PostgreSQL and yields its URL. Give the same port and folder again to restart it with its data."""
    require("initdb", "postgres")
    port = port or free_port()
    data = Path(folder or tempfile.mkdtemp())
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": data}
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
        shutil.chown(data, "postgres")
        quiet["user"] = "postgres"
    if not (data / "PG_VERSION").exists():
        subprocess.run(["initdb", "-D", data, "-U", "postgres", "-E", "UTF8", "--no-sync"], check=True, **quiet)
    url = f"postgres://postgres@127.0.0.1:{port}/postgres"
    try:
        with running("postgres", "-D", data, "-p", port, "-h", "127.0.0.1", "-k", "", **quiet) as server:
            eventually(lambda: succeeds(psycopg.connect, url)).close()
            yield url
            server.send_signal(signal.SIGQUIT)  # As abrupt as a crash, but it frees its shared memory.
            server.wait()
    finally:
        if not folder:
            shutil.rmtree(data, ignore_errors=True)


def new_database(server_url):
    """Creates an empty database on a running PostgreSQL, and returns its URL."""
    name = f"site_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
    return f"{server_url.rpartition('/')[0]}/{name}"


@contextmanager
def pgbouncer(database_url):
    """Runs PgBouncer with transaction pooling before a database, and yields the URL to use instead.

    It resets each connection after every transaction, so that any reliance on a session fails every time.
    """
    require("pgbouncer")
    database = urlsplit(database_url)
    port = free_port()
    with tempfile.NamedTemporaryFile("w", suffix=".ini") as config:
        config.write(
            f"[databases]\n* = host=127.0.0.1 port={database.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\nserver_reset_query_always = 1\n"
        )
        config.flush()
        Path(config.name).chmod(0o644)
        user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        with running("pgbouncer", config.name, user=user, stderr=subprocess.DEVNULL):
            url = f"postgres://postgres@127.0.0.1:{port}{database.path}"
            eventually(lambda: succeeds(psycopg.connect, url)).close()
            yield url
