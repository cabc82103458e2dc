"""The `scheduler-ui replay` command, which plays a workload under a config. It needs no Django."""

import argparse
from pathlib import Path

from scheduler_ui.cli import terminal
from scheduler_ui.cli.check import print_json
from scheduler_ui.cli.replay_inputs import (
    FOREGROUND_CORES,
    Inputs,
    build_parser,
    make_number_parser,
    read_inputs,
    run_command,
    showing_progress,
)
from scheduler_ui.cli.replay_tables import describe_comparison, describe_replay
from scheduler_ui.cli.report import Report
from scheduler_ui.schedulers.replay.comparison import compare
from scheduler_ui.schedulers.replay.delays import Setup
from scheduler_ui.schedulers.replay.results import WhatIf
from scheduler_ui.schedulers.replay.spare_nodes import find_spare_nodes
from scheduler_ui.schedulers.replay.what_if import MAX_PERCENT


def main(argv: list[str]) -> int:
    parser = build_parser("replay", "Says how long a workload's applications would wait under a config.")
    parser.add_argument("--current", type=Path, metavar="CONFIG", help="the config now running: show before and after")
    size = parser.add_mutually_exclusive_group()
    size.add_argument(
        "--nodes",
        type=make_number_parser(float, 1, MAX_PERCENT),
        default=100,
        metavar="PERCENT",
        help="compare with this percentage of the nodes, such as 80",
    )
    size.add_argument("--spare-nodes", action="store_true", help="find how many nodes could be given back")
    parser.add_argument(
        "--load",
        type=make_number_parser(float, 100, MAX_PERCENT),
        default=100,
        metavar="PERCENT",
        help="compare with this percentage of the applications, such as 120",
    )
    return run_command(_replay, parser.parse_args(argv))


def _replay(options: argparse.Namespace) -> None:
    inputs = read_inputs(options, options.current)
    result, report = _run(inputs, WhatIf(options.nodes, options.load), options.spare_nodes)
    if options.format == "json":
        print_json(result)
    else:
        terminal.print_report(report)


def _run(inputs: Inputs, what_if: WhatIf, finds_spare_nodes: bool) -> tuple[object, Report]:
    """Returns the result as it is printed in JSON, and as it is printed for people."""
    scheduler, after, current, workload, *_ = inputs
    sides = (scheduler, current or after, after, workload)
    with showing_progress("Replaying") as on_progress:
        if finds_spare_nodes:
            load = what_if.load_percent
            spare = find_spare_nodes(*sides, load_percent=load, on_progress=on_progress, cores=FOREGROUND_CORES)
            report = describe_comparison(spare.comparison)
            return spare, report._replace(verdict=f"{spare.headline} {report.verdict}")
        if current or what_if != WhatIf():
            comparison = compare(*sides, what_if=what_if, on_progress=on_progress, cores=FOREGROUND_CORES)
            return comparison, describe_comparison(comparison)
        replay = Setup(scheduler.name, after, workload).report(on_progress)
        return replay, describe_replay(replay)
