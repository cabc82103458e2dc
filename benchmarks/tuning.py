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


class Result(NamedTuple):
    gain: float
    queues: int
    worse: list[str]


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

    results = []
    for case in cases[: options.count]:
        folder = options.folder / options.scheduler / case["id"].removesuffix("/before").replace("/", "-")
        folder.mkdir(parents=True, exist_ok=True)
        result = measure(case, folder, options.seconds)
        results.append(result)
        print(f"{case['id']}: delay cut by {result.gain:.0%}; worse off: {result.worse or 'none'}", flush=True)
    gain = median(result.gain for result in results)
    queues = sum(result.queues for result in results)
    worse = sum(len(result.worse) for result in results)
    print(f"{len(results)} workloads: the median cut is {gain:.0%}, and {worse} of {queues} queues are worse off.")
    return int(gain < REQUIRED_GAINS[options.scheduler] or worse > MAX_WORSE_SHARE * queues)


def measure(case: Case, folder: Path, seconds: float) -> Result:
    config = tune(case, folder, seconds)
    before = find_delays(case if "answer" in case else play(case, folder / "before.json"))
    if config is None:
        return Result(0, len(before), [])
    after = find_delays(play(case | {"config": config}, folder / "after.json"))
    gain = 1 - sum(map(sum, after.values())) / max(sum(map(sum, before.values())), 1)
    excesses = {}
    for queue, delays in before.items():
        mean_after = fmean(after[queue]) if len(after[queue]) == len(delays) else float("inf")
        excesses[queue] = mean_after - fmean(delays) - allowed_rise(fmean(delays))
    worse = [queue for queue, excess in excesses.items() if excess > 0]
    if worse:  # Only then is the real scheduler's noise worth another run.
        again = find_delays(play(case, folder / "again.json", *OTHER_TIES[case["scheduler"]]))
        worse = [queue for queue in worse if excesses[queue] > abs(fmean(again[queue]) - fmean(before[queue]))]
    return Result(gain, len(before), worse)


def tune(case: Case, folder: Path, seconds: float) -> str | None:
    """Returns the config that the command proposes, or None if it changes nothing."""
    config = case["config"] if isinstance(case["config"], str) else write_xml(case["config"])
    if not (folder / "tuned").exists():
        (folder / "config").write_text(config)
        (folder / "case.json").write_text(json.dumps(case | {"answer": None}))
        files = [folder / "config", "--workload", folder / "case.json", "--output", folder / "tuned"]
        command = [sys.executable, "-m", "scheduler_ui", "tune", *map(str, files), "--seconds", str(seconds)]
        (folder / "report.txt").write_bytes(subprocess.check_output(command))
    tuned = (folder / "tuned").read_text()
    return None if tuned == config else tuned


def play(case: Case, file: Path, *judge_options: str) -> Case:
    """Returns a case with the real scheduler's answer, which is kept in the file."""
    if not file.exists():
        question = {key: value for key, value in case.items() if key != "answer"}
        [played] = answered(case["scheduler"], [question], *judge_options)
        file.write_text(json.dumps(played))
    kept: Case = json.loads(file.read_text())
    return kept


def find_delays(case: Case) -> dict[str, list[int]]:
    delays: dict[str, list[int]] = compare_replay.delays(case, case["answer"]["applications"])
    return delays


if __name__ == "__main__":
    sys.exit(main())
