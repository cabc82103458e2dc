"""Real processes, whose clock is set back while they run."""

import os
import sqlite3
import sys
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.real import eventually
from tests.support.site import Site, redis

pytestmark = pytest.mark.slow

SET_BACK_ON_REQUEST = """
import os, threading, time, time_machine

def watch():
    while not os.path.exists("set-back"):
        time.sleep(0.1)
    time_machine.travel(time.time() - 3600).start()

def start_watching():
    threading.Thread(target=watch, daemon=True).start()

start_watching()
os.register_at_fork(after_in_child=start_watching)
"""


def heartbeat_of(site):
    with closing(sqlite3.connect(site.folder / "data" / "scheduler-ui.sqlite3", timeout=60)) as database:
        (at,) = database.execute("SELECT at FROM operations_heartbeat").fetchone()
    return datetime.fromisoformat(at).replace(tzinfo=UTC)


@pytest.mark.parametrize("with_celery", [False, True], ids=["serve alone", "with Celery"])
def test_background_work_goes_on_when_the_clock_is_set_back(tmp_path, with_celery):
    (tmp_path / "sitecustomize.py").write_text(SET_BACK_ON_REQUEST)
    site = Site(tmp_path, PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path]))
    with ExitStack() as stack:
        if with_celery:
            site = site.with_settings(REDIS_URL=stack.enter_context(redis()))
            stack.enter_context(site.celery("worker"))
            stack.enter_context(site.celery("beat"))
        stack.enter_context(site.serve("--workers", 1))
        eventually(lambda: site.api.get("/readyz").is_success)
        (tmp_path / "set-back").touch()
        eventually(lambda: heartbeat_of(site) < datetime.now(UTC) - timedelta(minutes=59), 30)
        first = heartbeat_of(site)
        eventually(lambda: heartbeat_of(site) > first, 30)
        assert site.api.get("/readyz").is_success
