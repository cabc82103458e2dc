"""The `scheduler-ui` command. Imports are late so that commands which need no database start without Django."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

USAGE = """usage: scheduler-ui COMMAND [options]

  serve     run the site and its background work
  check     show what a config file would do, with no cluster and no database
  replay    show how long a workload's jobs would wait under a config, likewise
  tune      search for the few edits of a config that cut that waiting most
  cluster   add, list or sync clusters
  plan      preview a config file on a cluster, here or with --server from anywhere
  apply     put a config file in force on a cluster, likewise
  token     create an API token
  backup    write everything to one file, while the site runs
  restore   load such a file, into SQLite or PostgreSQL

Each takes --help. `scheduler-ui help` also lists Django's commands, such as changepassword.
`scheduler-ui --version` prints the version."""
COMMANDS_WITHOUT_DJANGO = {"replay", "tune"}
DJANGO_COMMANDS_THAT_NEED_TABLES = {"changepassword", "createsuperuser", "dumpdata", "loaddata", "shell"}


@contextmanager
def _exiting_quietly() -> Iterator[None]:
    """Exits with a shell's status and no traceback after Ctrl-C, or once a reader such as `head` has had enough."""
    try:
        try:
            yield
        finally:
            print(end="", flush=True)  # A short output is still in the buffer, and would fail only as Python exits.
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it once more as it exits.
        sys.exit(128 + signal.SIGPIPE)


@_exiting_quietly()
def main() -> None:
    match sys.argv[1:]:
        case [] | ["-h" | "--help"]:
            print(USAGE)
        case ["--version"]:
            from importlib.metadata import version

            print(version("scheduler-ui"))
        case ["check", *arguments]:
            from scheduler_ui.cli import check

            sys.exit(check.main(arguments))
        case arguments:
            manage(["scheduler-ui", *arguments])


@_exiting_quietly()
def manage(argv: list[str]) -> None:
    """Runs a management command, ours or Django's."""
    command = argv[1] if len(argv) > 1 else ""
    if command in COMMANDS_WITHOUT_DJANGO:
        sys.exit(import_module(f"scheduler_ui.cli.{command}").main(argv[2:]))
    if command in ("plan", "apply"):
        from scheduler_ui.cli import launch

        launch.prepare_or_run(command, argv[2:])

    from django.core.management import execute_from_command_line

    from scheduler_ui.runtime.folders import prepare_process

    prepare_process()
    if command in DJANGO_COMMANDS_THAT_NEED_TABLES:
        _migrate_first()
    execute_from_command_line(argv)


def _migrate_first() -> None:
    """Migrates the database for one of Django's commands, as our own commands do for themselves."""
    import django
    from django.core.management import CommandError

    from scheduler_ui.cli.base import one_line_errors
    from scheduler_ui.runtime.migrations import migrate

    django.setup()
    try:
        with one_line_errors():
            migrate()
    except CommandError as error:
        sys.exit(str(error))
