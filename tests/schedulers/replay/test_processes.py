import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.replay.processes import Cores, OutOfTime, ProcessKilled, Workers
from scheduler_ui.schedulers.size_limits import LimitExceeded

ONE = Cores(count=1, niceness=0)
PARENT = f"""
from {__name__} import *
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job would ignore it.
with Workers(ONE) as workers:
    print(workers.run([get_pid])[0], flush=True)
    workers.run([sleep])
"""


def get_pid(on_progress):
    return os.getpid()


def sleep(on_progress):
    time.sleep(60)


def refuse(limit, on_progress):
    raise LimitExceeded(limit, "queues")


def die(on_progress):
    os.kill(os.getpid(), signal.SIGKILL)


def is_running(pid):
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


@pytest.mark.slow
def test_a_pool_outlives_errors_deadlines_and_killed_children():
    with Workers(ONE) as workers:
        with pytest.raises(UnusableInput, match="limit of 5 queues"):
            workers.run([partial(refuse, 5)])
        with pytest.raises(ProcessKilled):
            workers.run([die])
        with pytest.raises(OutOfTime):
            workers.run([sleep, sleep], deadline=time.monotonic() + 0.1)
        [pid] = workers.run([get_pid])
    assert pid != os.getpid()
    assert not is_running(pid)


@pytest.mark.slow
def test_an_exception_from_the_callback_cancels():
    def cancel(fraction):
        raise InterruptedError

    with Workers(ONE) as workers:
        [pid] = workers.run([get_pid])
        with pytest.raises(InterruptedError):
            workers.run([sleep], cancel)
        assert not is_running(pid)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_child_ends_with_its_parent(stop):
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        pid = int(parent.stdout.readline())
        parent.send_signal(stop)
        parent.communicate(timeout=30)  # The child shares the standard error, which closes only when both have ended.
    time.sleep(0.1)
    assert not is_running(pid)
