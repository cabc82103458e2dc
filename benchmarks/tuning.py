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


class Result(NamedTuple):
    gain: float
    queues: int
    suspects: list[str]  # The queues that are worse off than allowed in the first runs.
    worse: list[str]  # Those that still are, once each side has had a second run.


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
    suspects = sum(len(result.suspects) for result in results)
    print(f"{len(results)} workloads: the median cut is {gain:.0%}.")
    print(f"Of {queues} queues, {worse} are worse off than allowed beyond the noise, and {suspects} in single runs.")
    return int(gain < REQUIRED_GAINS[options.scheduler] or worse > MAX_WORSE_SHARE * queues)


def measure(case: Case, folder: Path, seconds: float) -> Result:
    config = tune(case, folder, seconds)
    before = find_delays(case if "answer" in case else play(case, folder / "before.json"))
    if config is None:
        return Result(0, len(before), [], [])
    tuned = case | {"config": config}
    after = find_delays(play(tuned, folder / "after.json"))
    gain = 1 - sum(map(sum, after.values())) / max(sum(map(sum, before.values())), 1)
    lost = [queue for queue in before if len(after[queue]) != len(before[queue])]
    suspects = [queue for queue in before if queue not in lost and is_worse_off(queue, [before], [after])]
    worse = []
    if suspects:  # Only then is the real scheduler's noise worth two more runs.
        other_ties = OTHER_TIES[case["scheduler"]]
        before_again = find_delays(play(case, folder / "before-again.json", *other_ties))
        after_again = find_delays(play(tuned, folder / "after-again.json", *other_ties))
        worse = [queue for queue in suspects if is_worse_off(queue, [before, before_again], [after, after_again])]
    return Result(gain, len(before), lost + suspects, lost + worse)


def is_worse_off(queue: str, runs_before: list[Delays], runs_after: list[Delays]) -> bool:
    """Checks whether a queue's mean delay rises by more than allowed, from its worst run before to its best after."""
    before = max(fmean(run[queue]) for run in runs_before)
    after = min(fmean(run[queue]) for run in runs_after)
    return after - before > allowed_rise(before)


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


def find_delays(case: Case) -> Delays:
    delays: Delays = compare_replay.delays(case, case["answer"]["applications"])
    return delays


if __name__ == "__main__":
    sys.exit(main())
