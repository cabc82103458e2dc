"""Runs `scheduler-ui tune` on generated workloads, and measures its gain on the real scheduler.

Run it as `python -m benchmarks.tuning yarn --folder FOLDER`, or with `yunikorn`. Every result is kept in the folder, so
a run that was stopped goes on where it was. It exits with 1 if the median gain is below the target, or if over 3% of
the queues are worse off than allowed, beyond what two runs of the real scheduler differ by.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

from scheduler_ui.schedulers.replay.delays import allowed_rise
from scheduler_ui.schedulers.yarn.config.parsing import write_xml
from tests.judges import compare_replay
from tests.support.replays import answered, generated_pairs

REQUIRED_GAINS = {"yarn": 0.5, "yunikorn": 0.3}
MAX_WORSE_SHARE = 0.03
OTHER_TIES = {"yarn": ["--shuffle", "1"], "yunikorn": []}  # YuniKorn breaks ties at random anyway.

Case = dict[str, Any]
Delays = dict[str, list[int]]  # By queue.


class Pair(NamedTuple):
    """A workload under its own config, and under the one that the search proposes."""

    folder: Path
    before: Case
    after: Case


class Run(NamedTuple):
    """What the real scheduler made of a pair."""

    before: Delays
    after: Delays

    @property
    def gain(self) -> float:
        return 1 - sum(map(sum, self.after.values())) / max(sum(map(sum, self.before.values())), 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scheduler", choices=REQUIRED_GAINS)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=20, help="workloads")
    parser.add_argument("--seconds", type=float, default=45, help="for each search")
    parser.add_argument("--answers", type=Path, help="answered cases: use those before their edit, not new ones")
    options = parser.parse_args()
    if options.answers:
        cases = compare_replay.read_cases(options.answers)
    else:
        cases = generated_pairs(options.scheduler, options.seed, options.count)
    cases = [case for case in cases if case["id"].endswith("/before") and case["scheduler"] == options.scheduler]

    pairs = [tune(case, options.folder, options.seconds) for case in cases[: options.count]]
    first_runs = play(pairs, "first")
    suspects = {folder: list_worse_off([run]) for folder, run in first_runs.items()}
    flagged = [pair for pair in pairs if suspects[pair.folder]]  # Only for these is the judge's noise worth measuring.
    second_runs = play(flagged, "second", *OTHER_TIES[options.scheduler])
    worse = {folder: list_worse_off([first_runs[folder], run]) for folder, run in second_runs.items()}

    for folder, run in first_runs.items():
        print(f"{folder.name}: delay cut by {run.gain:.0%}; worse off: {', '.join(worse.get(folder, [])) or 'none'}")
    gain = median(run.gain for run in first_runs.values())
    queues = sum(len(run.before) for run in first_runs.values())
    worse_count = sum(map(len, worse.values()))
    suspect_count = sum(map(len, suspects.values()))
    print(f"{len(pairs)} workloads: the median cut is {gain:.0%}.")
    print(f"Of {queues} queues, {worse_count} are worse off beyond the noise, and {suspect_count} in single runs.")
    return int(gain < REQUIRED_GAINS[options.scheduler] or worse_count > MAX_WORSE_SHARE * queues)


def list_worse_off(runs: list[Run]) -> list[str]:
    """Returns the queues that lose an application, or wait too much longer in every run after than in any before."""
    worse = []
    for queue, delays in runs[0].before.items():
        if len(runs[0].after.get(queue, [])) < len(delays):
            worse.append(queue)
            continue
        before = max(fmean(run.before[queue]) for run in runs)
        after = min(fmean(run.after[queue]) for run in runs)
        if after - before > allowed_rise(before):
            worse.append(queue)
    return worse


def tune(case: Case, results_folder: Path, seconds: float) -> Pair:
    """Runs the command on a case, unless its folder has the result."""
    folder = results_folder / case["scheduler"] / case["id"].removesuffix("/before").replace("/", "-")
    folder.mkdir(parents=True, exist_ok=True)
    question = {key: value for key, value in case.items() if key != "answer"}
    config = case["config"] if isinstance(case["config"], str) else write_xml(case["config"])
    if not (folder / "tuned").exists():
        (folder / "config").write_text(config)
        (folder / "case.json").write_text(json.dumps(question))
        files = [folder / "config", "--workload", folder / "case.json", "--output", folder / "tuned"]
        command = [sys.executable, "-m", "scheduler_ui", "tune", *map(str, files), "--seconds", str(seconds)]
        (folder / "report.txt").write_bytes(subprocess.check_output(command))
        print(f"Tuned {folder.name}.", flush=True)
    if "answer" in case:
        (folder / "first-before.json").write_text(json.dumps(case))
    return Pair(folder, question, question | {"config": (folder / "tuned").read_text()})


def play(pairs: list[Pair], name: str, *judge_options: str) -> dict[Path, Run]:
    """Has one real scheduler play both sides of every pair, apart from those whose answers are in their folders."""
    cases = {}
    for pair in pairs:
        cases[pair.folder / f"{name}-before.json"] = pair.before
        cases[pair.folder / f"{name}-after.json"] = pair.after
    missing = {file: case for file, case in cases.items() if not file.exists()}
    if missing:
        played = answered(pairs[0].before["scheduler"], list(missing.values()), *judge_options)
        for file, case in zip(missing, played, strict=True):
            file.write_text(json.dumps(case))
    runs = {}
    for pair in pairs:
        before = read_delays(pair.folder / f"{name}-before.json")
        after = read_delays(pair.folder / f"{name}-after.json")
        runs[pair.folder] = Run(before, after)
    return runs


def read_delays(file: Path) -> Delays:
    case = json.loads(file.read_text())
    delays: Delays = compare_replay.delays(case, case["answer"]["applications"])
    return delays


if __name__ == "__main__":
    sys.exit(main())
