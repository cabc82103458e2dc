"""The `scheduler-ui apply` command, which makes a draft of a config file, for `following` to take into force."""

import math
import select
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import MAXYEAR, MINYEAR, UTC, datetime

from scheduler_ui.cli import plan, terminal
from scheduler_ui.cli.check import UNREADABLE
from scheduler_ui.cli.following import Follower, require_same_end
from scheduler_ui.cli.target import Basis, CommandFailed, Target

HELP = "Shows what a config file would do to a cluster, waits for any approval, then puts it in force and verifies it."
PIPED_ANSWER_SECONDS = 2


def add_arguments(parser: ArgumentParser) -> None:
    plan.add_cluster_and_file(parser)
    add = parser.add_argument
    add("--yes", action="store_true", help="ask for no confirmation")
    add("--note", type=_parse_note, default="", help="why, for the history")
    add("--at", type=_parse_time, metavar="TIME", help="apply it then, such as 2030-01-31T20:00+01:00")
    add("--until", type=_parse_time, metavar="TIME", help="revert just this change then")
    add("--timeout", type=int, default=math.inf, metavar="SECONDS", help="stop waiting then, and exit with 3")


def run(target: Target, options: Namespace) -> None:
    basis = target.basis()
    _require_possible(basis, options)
    planned = plan.plan_file(target, basis, options.file)
    number = planned.plan.under_way
    if number is None:
        terminal.print_report(planned.report)
        plan.require_valid(planned.plan)
        if planned.plan.in_force:
            require_same_end(planned.plan.until, options)
            return
        if not options.yes:
            _confirm(options.name)
        number = target.propose(planned.config, basis.base, options.note)
    Follower(target, basis, planned.plan, options, number).run()


def _require_possible(basis: Basis, options: Namespace) -> None:
    """Refuses now what would otherwise fail only after someone has approved the draft."""
    now = datetime.now(UTC)
    if options.until and options.until <= max(options.at or now, now):
        raise CommandFailed("--until must be in the future, and after --at.", UNREADABLE)
    if basis.obstacle:
        raise CommandFailed(basis.obstacle)
    if (options.at or options.until) and not basis.is_operator:
        raise CommandFailed(f"Only the operators of {options.name} can give --at or --until.")


def _confirm(cluster: str) -> None:
    terminal.show(f"Apply this to {cluster}? [y/N]")
    sys.stdout.flush()
    if _read_answer().strip().lower() not in ("y", "yes"):
        raise CommandFailed("Nothing was changed. Answer yes, or give --yes.")


def _read_answer() -> str:
    """Returns a line of input. It waits only for a terminal, since a CI runner may hold an empty pipe open."""
    if sys.stdin is None:
        return ""
    if sys.stdin.isatty() or select.select([sys.stdin], [], [], PIPED_ANSWER_SECONDS)[0]:
        return sys.stdin.readline()
    return ""


def _parse_note(text: str) -> str:
    """Replaces any bytes that are not UTF-8, which a commit's message may hold."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _parse_time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a time such as 2030-01-31T20:00+01:00") from None
    if time.tzinfo is None:
        raise ArgumentTypeError(f"{text!r} names no time zone. Add an offset such as +01:00, or Z for UTC")
    if time.year in (MINYEAR, MAXYEAR):  # It might have no counterpart in UTC.
        raise ArgumentTypeError(f"{text!r} is out of range")
    return time
