"""Runs replays in child processes, so that they use every core and never hold the caller's GIL.

The children are new interpreters that `subprocess` starts. `multiprocessing` would not do: a Celery worker is daemonic
and may not use it, and a process with threads must not fork.
"""

import math
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from msgspec import Struct

PROGRAM = (sys.executable, "-P", "-m", "scheduler_ui.schedulers.replay.worker")
MAX_PROCESSES = 16  # Each holds a copy of the workload.
REPORT_SECONDS = 0.25

Result = TypeVar("Result")
OnProgress = Callable[[float], None]  # Takes the fraction that is done. It may raise, to cancel the work.
Job = Callable[[OnProgress], Result]  # It must be picklable, as is a `partial` of a module's function.


def ignore_progress(fraction: float) -> None:
    """Stands in for a caller that does not follow the progress."""


def _count_cores() -> int:
    """Returns how many cores this process may use. Only Linux can confine it to some."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class OutOfTime(Exception):
    """The deadline passed before the jobs were done."""


class ProcessKilled(Exception):
    """A child ended before its job did, which is no fault of the input."""


class Cores(Struct, frozen=True):
    """How much of the machine replays may take. By default that is every core, after all other work."""

    count: int = min(_count_cores(), MAX_PROCESSES)
    niceness: int = 10


ALL_CORES = Cores()


class Workers:
    """A pool of child processes, to be used in a `with` block. They end with the block, or with this process."""

    def __init__(self, cores: Cores = ALL_CORES) -> None:
        self.count = cores.count
        self._children = [_Child(cores.niceness) for _ in range(cores.count)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._children:
            child.close()

    def run(
        self, jobs: Sequence[Job[Result]], on_progress: OnProgress = ignore_progress, deadline: float = math.inf
    ) -> list[Result]:
        """Returns each job's result, or raises what a job raised. Raises `OutOfTime` at the `monotonic` deadline.

        `on_progress` is called in this thread, several times a second.
        """
        if time.monotonic() >= deadline:
            raise OutOfTime
        children = self._children[: len(jobs)]
        idle = SimpleQueue[_Child]()
        for child in children:
            child.start()
            idle.put(child)
        fractions = [0.0] * len(jobs)

        def run_job(index: int) -> Result:
            child = idle.get()
            try:
                return child.run(jobs[index], lambda fraction: fractions.__setitem__(index, fraction))
            finally:
                idle.put(child)

        with ThreadPoolExecutor(self.count) as threads:
            try:
                futures = [threads.submit(run_job, index) for index in range(len(jobs))]
                pending = set(futures)
                while pending:
                    seconds_left = deadline - time.monotonic()
                    if seconds_left <= 0:
                        raise OutOfTime
                    done, pending = wait(pending, min(seconds_left, REPORT_SECONDS), FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    on_progress(sum(fractions) / len(jobs))
            except BaseException:
                threads.shutdown(wait=False, cancel_futures=True)
                for child in children:
                    child.kill()
                raise
        return [future.result() for future in futures]


class _Child:
    """One child process, which runs one job at a time. `worker.py` is the other end of its pipes."""

    def __init__(self, niceness: int) -> None:
        self._niceness = niceness
        self._process: Any = None

    def start(self) -> None:
        """Starts the process, unless it is running."""
        if self._process and self._process.poll() is None:
            return
        self.close()
        self._process = subprocess.Popen(
            [*PROGRAM, str(self._niceness)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},  # So that it runs this code.
            process_group=0,  # Ctrl-C reaches only the parent, which ends its children.
        )

    def run(self, job: Job[Result], on_progress: OnProgress) -> Result:
        try:
            pickle.dump(job, self._process.stdin)
            self._process.stdin.flush()
            kind, value = pickle.load(self._process.stdout)
            while kind == "progress":
                on_progress(value)
                kind, value = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise ProcessKilled("The replay's process was killed. It may have run out of memory.") from None
        if kind == "error":
            raise value
        on_progress(1)
        result: Result = value
        return result

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def close(self) -> None:
        self.kill()
        if self._process:
            self._process.stdout.close()
            with suppress(OSError):  # Part of a job may still be in the buffer.
                self._process.stdin.close()
