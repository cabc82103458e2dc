"""Starts `plan` and `apply`. With `--server` they run from here, and without it as Django's commands."""

import math
import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing

from scheduler_ui.cli import apply, plan, terminal
from scheduler_ui.cli.remote import RemoteTarget
from scheduler_ui.cli.site_client import SiteClient
from scheduler_ui.cli.target import FAILED, CommandFailed
from scheduler_ui.runtime.folders import data_folder
from scheduler_ui.schedulers.model import UnusableInput

COMMANDS = {"plan": plan, "apply": apply}


def prepare_or_run(name: str, arguments: list[str]) -> None:
    """With `--server`, runs the command and exits. Otherwise returns, and Django is to run it."""
    options = build_parser(name).parse_args(arguments)
    terminal.tolerate_narrow_encodings()
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # So that `apply` can say what it left.
    if options.server is not None:
        sys.exit(run_on_server(name, options))
    _require_database()


def build_parser(name: str) -> ArgumentParser:
    command = COMMANDS[name]
    parser = ArgumentParser(prog=f"scheduler-ui {name}", description=command.HELP)
    command.add_arguments(parser)
    parser.add_argument("--server", metavar="URL", help="use this site's API, with the token in $SCHEDULER_UI_TOKEN")
    return parser


def run_on_server(name: str, options: Namespace) -> int:
    """Runs a command over the API, and returns its exit status."""
    token = os.environ.get("SCHEDULER_UI_TOKEN", "").strip()
    site = SiteClient(options.server, token, vars(options).get("timeout", math.inf))
    try:
        with closing(site):
            COMMANDS[name].run(RemoteTarget(site, options.name), options)
    except (CommandFailed, UnusableInput) as error:
        terminal.show(f"error: {error}", sys.stderr)
        return error.status if isinstance(error, CommandFailed) else FAILED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def _require_database() -> None:
    """Exits if this machine has no site, before Django would make an empty one."""
    is_named = os.environ.get("DATABASE_URL") or os.environ.get("DATABASE_URL_FILE")
    if not is_named and not any(data_folder().glob("*.sqlite3")):
        sys.exit(
            f"There is no site's database in {data_folder()}. Give --server URL, with a token in SCHEDULER_UI_TOKEN. "
            "On the site's own machine, set SCHEDULER_UI_DATA or DATABASE_URL as the site has it."
        )
