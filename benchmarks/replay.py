"""Measures the simulator: how close it comes to a real scheduler's answers, and how fast it plays a large week.

    python -m benchmarks.replay answers FILE...      # the output of a judge's `run replay`, plain or .gz
    python -m benchmarks.replay week yarn|yunikorn [--step 1] [--load 0.7] [--preempt] [--dominant]

Times are CPU seconds. It exits with 1 if a figure misses its target.
"""

import argparse
import json
import math
import random
import resource
import sys
import time
from collections import Counter
from functools import partial
from typing import Any

from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.replay.simulation import simulate
from scheduler_ui.schedulers.replay.workload import NodeGroup, Stage, Workload, WorkloadApplication
from tests.judges import compare_replay
from tests.support.simulator import TARGETS, in_units_of, read_case, replay_case

TASKS_A_SECOND = 100_000
WEEK_SECONDS = 30
WEEK_MEGABYTES = 500

DAY = 24 * 3600
APPLICATIONS = 50_000
NODES = 600
NODE = (128, 40)  # GiB and cores.
TASKS = [(2, 1), (4, 1), (4, 1), (8, 2), (16, 4)]
PARENTS = 20
LEAVES = 14  # Of each parent, which makes 300 queues below root.


def measure_answers(path: str) -> bool:
    """Prints the errors and the speed on a file of answered cases. Returns whether they meet the targets."""
    cases = compare_replay.read_cases(path)
    figures = compare_replay.score(cases, replay_case)
    inputs = list(map(read_case, cases))
    started = time.process_time()
    for scheduler, scenario, workload in inputs:
        simulate(scheduler, scenario, workload)
    speed = sum(workload.tasks for _, _, workload in inputs) / (time.process_time() - started)
    print(path)
    for family, each in figures.items():
        errors = f"error median {each['median']:.1%}, 90th percentile {each['p90']:.1%}"
        print(f"  {family}: {each['cases']} cases, {errors}, direction right in {each['right']} of {each['moved']}")
    print(f"  {speed:,.0f} tasks a second, in one run of each")
    return TARGETS[cases[0]["scheduler"]].are_met_by(figures["all"]) and speed >= TASKS_A_SECOND


def make_week(scheduler: str, step: int, load: float) -> Workload:
    """Returns a week of about 2.5 million tasks that fill this share of the memory, most of them by day."""
    rng = random.Random(0)
    amounts = partial(in_units_of, scheduler)
    leaves = [f"root.p{parent}.q{parent}-{leaf}" for parent in range(PARENTS) for leaf in range(LEAVES)]
    demand = [rng.lognormvariate(0, 0.5) for _ in leaves]
    applications = []
    for number, leaf in enumerate(rng.choices(leaves, demand, k=APPLICATIONS)):
        time_of_day = rng.triangular(0, DAY, 0.6 * DAY) if rng.random() < 0.6 else rng.uniform(0, DAY)
        at = int(rng.randrange(7) * DAY + time_of_day) // step * step
        task = amounts(*rng.choice(TASKS))
        stages = []
        for _ in range(rng.randint(1, 3)):
            count = math.ceil(rng.lognormvariate(2.7, 1))
            at_once = math.ceil(count / rng.choice([1, 1, 1, 2, 3, 5]))
            seconds = math.ceil(load * rng.lognormvariate(7.65, 0.7) / step) * step
            stages.append(Stage(count, task, seconds, at_once))
        user = f"user{rng.randrange(4)}"
        applications.append(WorkloadApplication(f"a{number}", at, user, ["staff"], leaf, amounts(2, 1), stages))
    return Workload(nodes=[NodeGroup(NODES, amounts(*NODE))], step=step, applications=applications)


def yarn_scenario(options: argparse.Namespace) -> Scenario:
    rng = random.Random(0)
    settings = {"root.queues": ",".join(f"p{parent}" for parent in range(PARENTS)), "maximum-applications": "100000"}
    for parent in range(PARENTS):
        names = [f"q{parent}-{leaf}" for leaf in range(LEAVES)]
        settings[f"root.p{parent}.queues"] = ",".join(names)
        settings[f"root.p{parent}.capacity"] = "1w"
        settings[f"root.p{parent}.maximum-capacity"] = rng.choice(["10", "20", "100"])
        for name in names:
            path = f"root.p{parent}.{name}"
            settings[f"{path}.capacity"] = "1w"
            settings[f"{path}.user-limit-factor"] = rng.choice(["2", "4", "10", "-1"])
            settings[f"{path}.minimum-user-limit-percent"] = rng.choice(["100", "100", "25"])
            settings[f"{path}.ordering-policy"] = rng.choice(["fifo", "fifo", "fair"])
    if options.dominant:
        settings["resource-calculator"] = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
    site = {
        "yarn.scheduler.maximum-allocation-mb": "32768",
        "yarn.resourcemanager.scheduler.monitor.enable": str(options.preempt).lower(),
    }
    return Scenario({f"yarn.scheduler.capacity.{key}": value for key, value in settings.items()}, site=site)


def yunikorn_scenario(options: argparse.Namespace) -> Scenario:
    rng = random.Random(0)

    def make_queue(name: str, share: float, maximum: float, **others: Any) -> dict[str, Any]:
        sizes = {"guaranteed": share, "max": maximum}
        resources = {
            key: {"memory": f"{int(NODES * NODE[0] * part)}Gi", "vcore": str(int(NODES * NODE[1] * part))}
            for key, part in sizes.items()
        }
        return {"name": name, "resources": resources, **others}

    parents = []
    for parent in range(PARENTS):
        share = 1 / PARENTS / LEAVES
        leaves = [make_queue(f"q{parent}-{leaf}", share, share * rng.choice([4, 10, 25])) for leaf in range(LEAVES)]
        parents.append(make_queue(f"p{parent}", 1 / PARENTS, rng.choice([0.1, 0.2, 1]), queues=leaves))
    root = {"name": "root", "submitacl": "*", "queues": parents}
    partition = {"name": "default", "preemption": {"enabled": options.preempt}, "queues": [root]}
    return Scenario(json.dumps({"partitions": [partition]}))


def measure_week(options: argparse.Namespace) -> bool:
    """Prints the time and memory that the week takes. Returns whether they meet the targets."""
    workload = make_week(options.scheduler, options.step, options.load)
    scenario = {"yarn": yarn_scenario, "yunikorn": yunikorn_scenario}[options.scheduler](options)
    started = time.process_time()
    outcome = simulate(get_scheduler(options.scheduler), scenario, workload)
    seconds = time.process_time() - started
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    finished = sum(each.finished is not None for each in outcome.applications)
    print(f"{workload.tasks:,} tasks in {seconds:.1f} s and {megabytes:.0f} MB")
    print(
        f"{finished:,} of {APPLICATIONS:,} applications finished, and {outcome.preempted:,} containers were preempted"
    )
    waited: Counter[str] = Counter()
    for each in outcome.applications:
        waited.update(each.waited)
    print("Hours waited:", ", ".join(f"{reason} {total // 3600:,}" for reason, total in waited.most_common()))
    return seconds <= WEEK_SECONDS and megabytes <= WEEK_MEGABYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("answers").add_argument("files", nargs="+")
    week = commands.add_parser("week")
    week.add_argument("scheduler", choices=TARGETS)
    week.add_argument("--step", type=int, default=10, help="all times are multiples of this")
    week.add_argument("--load", type=float, default=0.7, help="the share of the memory that the work needs")
    week.add_argument("--preempt", action="store_true")
    week.add_argument("--dominant", action="store_true", help="use YARN's dominant resource calculator")
    options = parser.parse_args()
    results = list(map(measure_answers, options.files)) if options.command == "answers" else [measure_week(options)]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
