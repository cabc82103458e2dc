"""The `scheduler-ui tune` command, which searches for edits that cut a workload's delay. It needs no Django."""

import argparse
import os
import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from scheduler_ui.cli import terminal
from scheduler_ui.cli.check import print_json
from scheduler_ui.cli.replay_inputs import (
    FOREGROUND_CORES,
    build_parser,
    make_number_parser,
    read_inputs,
    run_command,
    showing_progress,
)
from scheduler_ui.cli.replay_tables import describe_tuning
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.tuning.results import Options
from scheduler_ui.schedulers.tuning.search import tune


def main(argv: list[str]) -> int:
    parser = build_parser("tune", "Searches for the few edits of a config that cut a workload's delay most.")
    defaults = Options()
    add = parser.add_argument
    add("--output", type=Path, required=True, metavar="FILE", help="where to write the edited config")
    add(
        "--seconds",
        type=make_number_parser(float, 1, 86_400),
        default=defaults.seconds,
        help="the most time to take (default: %(default)s)",
    )
    add(
        "--max-edits",
        type=make_number_parser(int, 1, 50),
        default=defaults.max_edits,
        metavar="COUNT",
        help="the most settings to change (default: %(default)s)",
    )
    add("--pin-queue", action="append", default=[], metavar="PATH", help="leave a queue, and those below it, as it is")
    add("--pin-setting", action="append", default=[], metavar="NAME", help="leave a setting as it is in every queue")
    return run_command(_tune, parser.parse_args(argv))


def _tune(options: argparse.Namespace) -> None:
    started = time.monotonic()
    inputs = read_inputs(options)
    _check_output(options.output, [*inputs.paths, options.workload])
    allowed = Options(
        seconds=max(options.seconds - (time.monotonic() - started), 1),
        max_edits=options.max_edits,
        pinned_queues=tuple(options.pin_queue),
        pinned_settings=tuple(options.pin_setting),
    )
    with showing_progress("Searching") as on_progress:
        tuning = tune(
            inputs.scheduler, inputs.scenario, inputs.workload, allowed, on_progress=on_progress, cores=FOREGROUND_CORES
        )
    if options.format == "json":
        print_json(tuning)
    else:
        terminal.print_report(describe_tuning(tuning))
    _write_whole(options.output, tuning.config)
    if not inputs.is_whole_file:
        terminal.show(f"{options.output}: note: This is the scheduler's config alone, in one file.", sys.stderr)


def _check_output(output: Path, inputs: list[Path]) -> None:
    """Refuses, before the search begins, an output that cannot be written or that would replace an input."""
    if output.exists() and any(output.samefile(path) for path in inputs):
        raise UnusableInput(f"--output: {output} is one of the inputs. Name another file.")
    if output.exists() and not output.is_file():
        raise UnusableInput(f"--output: {output} is not a regular file. Name one.")
    if not os.access(output.resolve().parent, os.W_OK):
        raise UnusableInput(f"--output: The folder of {output} does not exist, or may not be written to.")


def _write_whole(output: Path, text: str) -> None:
    """Writes a file under another name and then renames it, so that it is never seen half written."""
    target = output.resolve()
    try:
        with TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.write_bytes(text.encode())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise UnusableInput(f"Cannot write {output}: {error.strerror}.") from None
