"""Starts the real schedulers on loopback, for tests and benchmarks."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

JUDGES = Path(__file__).parents[1] / "judges"
PROGRAMS = {"yarn": ("java", "javac", "mvn"), "yunikorn": ("go",)}


def require(*programs):
    """Skips the test unless these programs are installed."""
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"needs {', '.join(missing)}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(probe, seconds=60):
    """Calls `probe` until it returns a true value, and returns that. Fails after `seconds`."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still {value!r} after {seconds} s"
        time.sleep(0.1)
    return value


@contextmanager
def scheduler(kind, *options, port=None, **environment):
    """Yields the address of a running `yarn` or `yunikorn`. See judges/README.md for the options."""
    require(*PROGRAMS[kind])
    command = [JUDGES / kind / "run", "serve", "--port", str(port or free_port()), *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            ready = next((line for line in process.stdout if line.startswith("ready ")), None)
            assert ready, f"{kind} did not start"
            yield ready.split()[1]
        finally:
            process.kill()


def answers(kind, cases):
    """Returns the cases, each with the real scheduler's result under `answer`."""
    require(*PROGRAMS[kind])
    lines = "".join(json.dumps(case) + "\n" for case in cases)
    done = subprocess.run([JUDGES / kind / "run", "answer"], input=lines, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def generated_cases(kind, seed, count):
    command = [JUDGES / kind / "cases.py", "--seed", str(seed), "--count", str(count)]
    return [json.loads(line) for line in subprocess.check_output(command).splitlines()]
