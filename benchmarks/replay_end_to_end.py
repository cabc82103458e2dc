"""Measures how well a replay of a mirrored cluster predicts an edit, against the real scheduler under that edit.

Run it as `python -m benchmarks.replay_end_to_end yarn` or `yunikorn`. It plays workloads with uneven tasks in real
time, mirrors each at the default pace, and takes about 15 minutes. It exits with 1 if the median error is over 10%.
"""

import argparse
import copy
import json
import os
import statistics
import sys
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import django
from django.core.management import call_command
from django.utils import timezone

from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.replay.comparison import History, compare
from scheduler_ui.schedulers.replay.results import WhatIf
from tests.judges import compare_replay
from tests.support import real, replays

TARGET = 0.1
# Short, and yet with as much delay for each second of work as in the generator's long workloads.
WORKLOAD = ("--applications", 60, "--span", 150, "--work", 2, "--step", 1, "--uneven")
LONGEST_PLAY = 600  # Seconds. Workloads that take longer are skipped.

Case = dict[str, Any]
QueueDelays = dict[str, list[float]]

one_start_at_a_time = threading.Lock()  # Starting a scheduler takes a whole core, which the others need to keep time.


class Errors(NamedTuple):
    """The errors in one pair, each as `compare_replay.py` measures it."""

    predicted: float  # Of the predicted finishing times.
    shown: float  # Of the delays that users see. These also rest on our guess at how long a job takes with no wait.
    no_change: float  # Of assuming that the edit changes nothing.
    reproduced: float  # Of a plain replay of the config that ran, against the mirror.


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scheduler", choices=["yarn", "yunikorn"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=10, help="how many pairs to play, all at once")
    parser.add_argument("--keep", type=Path, help="a folder for the mirror. If it holds one, nothing is played again.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        start_site(folder)
        played = folder / "pairs.json"
        if not played.exists():
            pairs = choose_pairs(options.scheduler, options.seed, options.count)
            with ThreadPoolExecutor(len(pairs)) as threads:
                list(threads.map(lambda number: play_and_mirror(folder, number, pairs[number][0]), range(len(pairs))))
            played.write_text(json.dumps(pairs))
        return report(json.loads(played.read_text()))


def start_site(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("DATABASE_URL", "REDIS_URL"):
        os.environ.pop(name, None)
    os.environ["SCHEDULER_UI_DATA"] = str(folder)
    os.environ["DJANGO_SETTINGS_MODULE"] = "scheduler_ui.settings"
    django.setup()
    call_command("migrate", verbosity=0)


def choose_pairs(kind: str, seed: int, count: int) -> list[tuple[Case, Case]]:
    """Returns the first pairs that are short enough to play, each case with the scheduler's run in virtual time."""
    candidates = iter(in_pairs(replays.generated_pairs(kind, seed, 5 * count, *WORKLOAD)))
    pairs: list[tuple[Case, Case]] = []
    while len(pairs) < count:
        cases = [case for _ in range(count - len(pairs)) for case in next(candidates)]
        for before, after in in_pairs(replays.answered(kind, cases)):
            finishes = [row["finished"] for case in (before, after) for row in case["answer"]["applications"]]
            if None not in finishes and max(finishes) <= LONGEST_PLAY:
                pairs.append((before, after))
    return pairs


def in_pairs(cases: list[Case]) -> list[tuple[Case, Case]]:
    return list(zip(cases[::2], cases[1::2], strict=True))


def play_and_mirror(folder: Path, number: int, case: Case) -> None:
    """Plays a case in real time, and syncs a cluster with it whenever the product finds that due."""
    from scheduler_ui.clusters.models import Cluster  # Django must be set up first.
    from scheduler_ui.clusters.tasks import sync_cluster

    file = folder / f"case-{number}.json"
    file.write_text(json.dumps(case))
    with ExitStack() as stack:
        with one_start_at_a_time:
            url = stack.enter_context(real.scheduler(case["scheduler"], "--workload", file))
        cluster = Cluster.objects.create(name=f"pair-{number}", kind=case["scheduler"], urls=[url])
        deadline = time.monotonic() + 2 * LONGEST_PLAY
        while cluster.applications.filter(finished_at__isnull=False).count() < len(case["applications"]):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{case['id']} did not finish.")
            sync_cluster(cluster.pk)
            time.sleep(0.5)


def report(pairs: list[list[Case]]) -> int:
    rows = []
    print(f"{'':36}", *(f"{name:>11}" for name in Errors._fields))
    for number, (before, after) in enumerate(pairs):
        rows.append(measure(number, before, after))
        print(f"{before['id'].removesuffix('/before'):36}", *(f"{error:11.1%}" for error in rows[-1]))
    medians = Errors(*map(statistics.median, zip(*rows, strict=True)))
    print(f"{'median':36}", *(f"{error:11.1%}" for error in medians))
    return medians.predicted > TARGET


def measure(number: int, before: Case, after: Case) -> Errors:
    """Predicts the edit from the mirror alone, and compares that with the scheduler's own run under the edit."""
    from scheduler_ui.clusters.models import Cluster
    from scheduler_ui.clusters.replays.workload import first_submission, rebuild_period

    cluster = Cluster.objects.get(name=f"pair-{number}")
    period = rebuild_period(cluster, first_submission(cluster), timezone.now())
    comparison = compare(
        cluster.scheduler,
        Scenario(before["config"], site=before.get("site", {})),
        Scenario(after["config"], site=after.get("site", {})),
        period.workload,
        history=History(period.actual.applications),
        what_if=WhatIf(nodes_percent=round(100 * after["nodes"][0]["count"] / before["nodes"][0]["count"])),
    )

    # The measure takes a delay to be the time beyond the case's own ideal duration, and not beyond the rebuilt one.
    ideal = {each["id"]: compare_replay.earliest_finish(each) - each["at"] for each in before["applications"]}
    shown: QueueDelays = {change.queue: [change.after.total] for change in comparison.queues}
    predicted: QueueDelays = defaultdict(list, copy.deepcopy(shown))
    mirrored: QueueDelays = defaultdict(list)
    for application, outcome in zip(period.workload.applications, period.actual.applications, strict=True):
        true_ideal = ideal[application.id if application.id in ideal else application.name]
        predicted[outcome.queue].append(outcome.ideal_duration - true_ideal)
        mirrored[outcome.queue].append(outcome.finished - outcome.at - true_ideal)
    truth = compare_replay.delays(after, after["answer"]["applications"])
    return Errors(*(compare_replay.error(truth, each) for each in (predicted, shown, mirrored)), comparison.fit.error)


if __name__ == "__main__":
    sys.exit(main())
