"""The options of `scheduler-ui check`."""

import argparse
from pathlib import Path

from scheduler_ui.schedulers.codes import require_warning_codes
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.release_names import require_release


def parse_options(argv: list[str]) -> argparse.Namespace:
    """Returns the options. If one is wrong, says why and exits with 2."""
    parser = _build_parser()
    options = parser.parse_intermixed_args(argv)
    if options.upgrade_to and not options.release:
        parser.error("--upgrade-to needs --release, the release that runs now")
    if options.upgrade_to and options.current:
        parser.error("--upgrade-to compares two starts on one config, so it takes no --current")
    return options


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scheduler-ui check",
        description="Says whether the scheduler would take a config, and what each queue gets.",
        epilog="Exit status: 0 valid, 1 refused, 2 unreadable. With several files, the highest.",
    )
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="capacity-scheduler.xml, queues.yaml, or a file around one")
    add(
        "--resources",
        action="append",
        default=[],
        metavar="[PARTITION:]NAME=AMOUNT,...",
        help="the cluster's size, such as memory=512Gi,cores=64; repeat it for each partition",
    )
    add("--site", type=Path, metavar="FILE", help="yarn-site.xml")
    add("--current", type=Path, metavar="FILE", help="the config now running: judge a refresh, and show what changes")
    add("--release", type=parse_release, default="", help="the scheduler's release, such as 3.3.6")
    add("--upgrade-to", type=parse_release, default="", metavar="RELEASE", help="show what this upgrade changes")
    add("--strict", action="store_true", help="exit with 1 on warnings too; with --current, only on new ones")
    add(
        "--ignore",
        action="extend",
        type=_parse_codes,
        default=[],
        metavar="CODE,...",
        help="leave out the warnings with these codes, such as lone-user-limit",
    )
    add(
        "--format",
        choices=("text", "json", "markdown"),
        default="text",
        help="json prints one line for each file, and markdown a comment for a pull request",
    )
    return parser


def _parse_codes(text: str) -> list[str]:
    codes = text.replace(",", " ").split()
    try:
        require_warning_codes(codes)
    except UnusableInput as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return codes


def parse_release(text: str) -> str:
    try:
        require_release(text)
    except UnusableInput as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text
