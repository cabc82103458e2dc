"""The program of a child that `processes.py` starts. It reads pickled jobs, and writes their progress and results."""

import os
import pickle
import sys
import threading
import time
import traceback
from queue import SimpleQueue

from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.replay.processes import REPORT_SECONDS, Job


def main() -> None:
    if niceness := int(sys.argv[1]):
        os.nice(niceness)
    jobs = SimpleQueue[Job[object]]()
    threading.Thread(target=_read_jobs, args=[jobs], daemon=True).start()
    while True:
        _run(jobs.get())


def _read_jobs(jobs: SimpleQueue[Job[object]]) -> None:
    """Passes jobs on until the pipe closes, and then ends this process at once, as its parent has gone."""
    try:
        while True:
            jobs.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _run(job: Job[object]) -> None:
    reported_at = time.monotonic()

    def report_progress(fraction: float) -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at >= REPORT_SECONDS:
            reported_at = time.monotonic()
            _send("progress", fraction)

    try:
        _send("result", job(report_progress))
    except UnusableInput as error:
        _send("error", UnusableInput(str(error)))  # Some of its subclasses cannot be unpickled.
    except Exception:
        _send("error", RuntimeError(traceback.format_exc()))


def _send(kind: str, value: object) -> None:
    try:
        sys.stdout.buffer.write(pickle.dumps((kind, value)))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os._exit(0)


if __name__ == "__main__":
    main()
