#!/usr/bin/env python3
"""Prints random replay cases for `run replay`, in pairs: one workload, before and after an operator's edit."""

import argparse
import collections
import json
import math
import pathlib
import random
import runpy

import replay_families

HOUR = 360  # In steps, so that a shorter step gives a shorter run of the same shape.
NAMES = [
    "etl",
    "adhoc",
    "ml",
    "prod",
    "dev",
    "batch",
    "stream",
    "bi",
    "risk",
    "ads",
    "search",
    "ops",
    "qa",
    "finance",
    "growth",
    "ingest",
    "reports",
    "research",
    "billing",
    "fraud",
    "mobile",
    "web",
    "audit",
    "geo",
    "video",
    "email",
    "retail",
    "media",
    "health",
    "travel",
    "games",
    "legal",
    "sales",
    "support",
]
USERS = [
    "ana",
    "bo",
    "cy",
    "dee",
    "eli",
    "fay",
    "gus",
    "hal",
    "ivy",
    "jo",
    "kai",
    "lu",
    "max",
    "nia",
    "oz",
    "pia",
    "quin",
    "raj",
    "sol",
    "tia",
    "uma",
    "vic",
    "wen",
    "xia",
    "yan",
    "zoe",
]
KINDS = {  # What a queue is used for. Tasks are (GiB, cores); `rate` is how many applications it gets.
    "pipeline": {
        "users": (1, 3),
        "tasks": [(4, 1), (4, 1), (8, 2), (2, 1)],
        "stages": (1, 4),
        "rate": 1.0,
        "arrivals": {"hourly": 5, "nightly": 3, "steady": 2},
    },
    "interactive": {
        "users": (4, 10),
        "tasks": [(2, 1), (4, 1), (4, 2), (6, 1)],
        "stages": (1, 2),
        "rate": 2.0,
        "arrivals": {"daytime": 8, "steady": 2},
    },
    "training": {
        "users": (2, 4),
        "tasks": [(8, 2), (16, 4), (12, 2), (8, 4)],
        "stages": (1, 2),
        "rate": 0.5,
        "arrivals": {"steady": 5, "daytime": 3, "nightly": 2},
    },
}


def split(rng, total, parts):
    cuts = sorted(rng.sample(range(1, total), parts - 1))
    return [b - a for a, b in zip([0, *cuts], [*cuts, total], strict=True)]


def grow(rng, names, leaves, levels):
    """{name: {"share": fraction of the parent, in whole percents, "children": {...}}} with this many leaves."""
    sizes = [1] * leaves if levels == 1 else split(rng, leaves, rng.randint(2, min(leaves, 5)))
    weights = [size * rng.uniform(1, 4) for size in sizes]
    percents = [max(1, int(100 * weight / sum(weights))) for weight in weights]
    percents[percents.index(max(percents))] += 100 - sum(percents)
    return {
        names.pop(): {"share": percent / 100, "children": grow(rng, names, size, levels - 1) if size > 1 else {}}
        for size, percent in zip(sizes, percents, strict=True)
    }


def walk(tree, parent="root", share=1.0):
    """Every queue below root, as (path, queue, share of the cluster)."""
    for name, queue in tree.items():
        yield f"{parent}.{name}", queue, share * queue["share"]
        yield from walk(queue["children"], f"{parent}.{name}", share * queue["share"])


def arrival(rng, pattern, length):
    if pattern == "hourly" and length > HOUR:
        return rng.randrange(0, length, HOUR) + int(rng.expovariate(1 / 6))
    if pattern == "nightly":
        return length // 12 + int(rng.expovariate(40 / length))
    if pattern == "daytime":
        return int(rng.triangular(0.25 * length, length, 0.6 * length))
    return rng.randrange(length)


def sketch(rng, kind, users, largest_task, length):
    """An application whose stages have relative sizes, as (tasks, steps, waves)."""
    size, pace = min(rng.lognormvariate(0, 1), 12), min(rng.lognormvariate(0, 0.8), 8)
    pattern = rng.choices(list(kind["arrivals"]), list(kind["arrivals"].values()))[0]
    return {
        "at": arrival(rng, pattern, length),
        "master": (rng.choice([1, 2, 2, 2, 4]), 1),
        "user": rng.choices(users, [1 / rank**1.3 for rank in range(1, len(users) + 1)])[0],
        "task": rng.choice([task for task in kind["tasks"] if task[0] <= largest_task] or [(2, 1)]),
        "shape": [
            (
                size * rng.lognormvariate(0, 0.5) * 0.6**index,
                pace * rng.lognormvariate(0, 0.5),
                rng.choice([1, 1, 1, 2, 3, 5]),
            )
            for index in range(rng.randint(*kind["stages"]))
        ],
    }


def fill(applications, work, length):
    """Gives the applications stages, as (count, steps, at once), that add up to about `work` GiB-steps."""
    low, high = 0.01, 1000
    for _ in range(20):
        scale, total = math.sqrt(low * high), 0
        for application in applications:
            application["stages"] = []
            for tasks, steps, waves in application["shape"]:
                count = min(600, math.ceil(tasks * scale))
                steps = max(1, min(round(steps * scale * 3), length // (3 * waves * len(application["shape"]))))
                application["stages"].append((count, steps, math.ceil(count / waves)))
                total += steps * (count * application["task"][0] + waves * application["master"][0])
        low, high = (scale, high) if total < work else (low, scale)


def workload(rng, count, span, work_factor):
    """A queue tree, a node's (GiB, cores), the number of nodes, and applications timed in steps."""
    leaves, nodes, node = rng.randint(4, 20), rng.randint(10, 40), rng.choice([(64, 24), (96, 32), (128, 40)])
    if count:  # A few applications cannot keep a large cluster busy.
        leaves, nodes = min(leaves, max(4, count // 10)), min(nodes, max(4, count // 5))
    tree = grow(rng, rng.sample(NAMES, len(NAMES)), leaves, rng.randint(1 if leaves <= 10 else 2, 3))
    count = count or rng.randint(200, 600)
    length = span or count * rng.randint(6, 16)
    load = work_factor * rng.uniform(0.5, 0.9)
    shares = {path: share for path, queue, share in walk(tree) if not queue["children"]}
    kinds = {
        path: KINDS[rng.choice(["pipeline", "pipeline", "interactive", "interactive", "training"])] for path in shares
    }
    queues = rng.choices(list(shares), [shares[path] ** 0.7 * kinds[path]["rate"] for path in shares], k=count)
    demand = {path: share * rng.lognormvariate(0, 0.35) for path, share in shares.items() if path in queues}
    applications = []
    for path in demand:
        users = rng.sample(USERS, rng.randint(*kinds[path]["users"]))
        own = [
            sketch(rng, kinds[path], users, shares[path] * nodes * node[0] / 6, length) | {"queue": path}
            for _ in range(queues.count(path))
        ]
        fill(own, load * nodes * node[0] * length * demand[path] / sum(demand.values()), length)
        applications += own
    return tree, node, nodes, sorted(applications, key=lambda application: application["at"])


def written(number, application, step, amounts):
    stages = [
        {"count": count, "resources": amounts(*application["task"]), "seconds": steps * step}
        | ({"at_once": at_once} if at_once < count else {})
        for count, steps, at_once in application["stages"]
    ]
    return {
        "id": f"a{number}",
        "at": application["at"] * step,
        "user": application["user"],
        "groups": ["staff"],
        "queue": application["queue"],
        "master": amounts(*application["master"]),
        "stages": stages,
    }


def yarn_amounts(memory, cores):
    return {"memory-mb": memory * 1024, "vcores": cores}


def yarn_configs(rng, tree, nodes, applications, step):
    """The family, the name of the edit, and (config, site, number of nodes) before and after it."""
    family = rng.choice(["percent", "weight", "dominant", "preempt"])
    unit = "w" if family == "weight" or (family != "percent" and rng.random() < 0.4) else ""
    config = {"root.queues": ",".join(tree), "maximum-am-resource-percent": rng.choice([0.1, 0.1, 0.2, 0.3])}
    site = {"yarn.scheduler.maximum-allocation-mb": "32768", "yarn.scheduler.maximum-allocation-vcores": "8"}
    if family == "dominant" or (family == "preempt" and rng.random() < 0.3):
        config["resource-calculator"] = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
    if family == "preempt":
        site["yarn.resourcemanager.scheduler.monitor.enable"] = "true"
        site["yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval"] = str(step * 1000)

    def maybe(share, key, *values):
        if rng.random() < share:
            config[key] = rng.choice(values)

    for path, queue, _ in walk(tree):
        percent = config[path + ".capacity"] = round(100 * queue["share"])
        maybe(0.5, path + ".maximum-capacity", *(min(100, int(percent * times)) for times in (1.5, 2, 3)))
        if queue["children"]:
            config[path + ".queues"] = ",".join(queue["children"])
            continue
        maybe(0.8, path + ".user-limit-factor", 1.5, 2, 2, 3, 4, 10, -1)
        maybe(0.4, path + ".minimum-user-limit-percent", 10, 20, 25, 50)
        maybe(0.25, path + ".maximum-am-resource-percent", 0.02, 0.05, 0.2, 0.4)
        maybe(0.2, path + ".max-parallel-apps", 2, 3, 5, 10)
        maybe(0.35, path + ".ordering-policy", "fair")

    work = collections.Counter()
    for each in applications:
        work[each["queue"]] += each["task"][0] * sum(count * steps for count, steps, _ in each["stages"])
    pressure = {path: (work[path] / share) ** 4 * share for path, _, share in walk(tree) if path in work}
    after, nodes_after, edit = dict(config), nodes, None
    while after == config and nodes_after == nodes:
        # Most fail to apply.
        edit = rng.choices(["move", "maximum", "ulf", "am", "ordering", "nodes"], [9, 12, 4, 6, 1, 1])[0]
        leaf = rng.choices(list(pressure), list(pressure.values()))[0]  # Crowded queues get the attention.
        path = leaf.rsplit(".", rng.randrange(leaf.count(".")))[0]
        if edit == "move":
            parent = path.rpartition(".")[0]
            donor = rng.choice([f"{parent}.{name}" for name in config[parent + ".queues"].split(",")])
            points = rng.randint(10, 20)
            if donor != path and config[donor + ".capacity"] >= 1.5 * points:
                after[donor + ".capacity"] -= points
                after[path + ".capacity"] += points
                if path + ".maximum-capacity" in config:
                    after[path + ".maximum-capacity"] = min(100, config[path + ".maximum-capacity"] + points)
        elif edit == "maximum" and config.get(path + ".maximum-capacity", 100) < min(
            100, 2.1 * config[path + ".capacity"]
        ):
            after[path + ".maximum-capacity"] = min(100, config[path + ".maximum-capacity"] + rng.choice([20, 30, 100]))
        elif edit == "ulf" and 0 < config.get(leaf + ".user-limit-factor", 1) <= 2:
            after[leaf + ".user-limit-factor"] = rng.choice([3, 4, 10])
        elif (
            edit == "am"
            and config.get(leaf + ".maximum-am-resource-percent", config["maximum-am-resource-percent"]) <= 0.05
        ):
            after[leaf + ".maximum-am-resource-percent"] = rng.choice([0.2, 0.3, 0.4])
        elif edit == "ordering":
            after[leaf + ".ordering-policy"] = "fifo" if leaf + ".ordering-policy" in config else "fair"
        elif edit == "nodes":
            nodes_after = round(nodes * rng.choice([0.8, 0.9, 1.15, 1.25]))

    def as_text(values):
        return {
            "yarn.scheduler.capacity." + key: f"{value}{unit if key.endswith('.capacity') else ''}"
            for key, value in values.items()
        }

    return (
        family,
        edit,
        ({"config": as_text(config), "site": site}, nodes),
        ({"config": as_text(after), "site": site}, nodes_after),
    )


def yunikorn_amounts(memory, cores):
    return {"memory": memory * 2**30, "vcore": cores * 1000}


def yunikorn_configs(rng, tree, nodes, node):
    configs = runpy.run_path(str(pathlib.Path(__file__).parent / "yunikorn" / "replay_configs.py"))["configs"]
    before, after = configs(rng, tree, yunikorn_amounts(nodes * node[0], nodes * node[1]))
    family = "nested" if any(queue["children"] for queue in tree.values()) else "flat"
    return family, "edit", ({"config": before}, nodes), ({"config": after}, nodes)


def pair(rng, name, scheduler, count, step, span=None, work_factor=1):
    tree, node, nodes, applications = workload(rng, count, span, work_factor)
    if scheduler == "yarn":
        amounts, (family, edit, *sides) = yarn_amounts, yarn_configs(rng, tree, nodes, applications, step)
    else:
        amounts, (family, edit, *sides) = yunikorn_amounts, yunikorn_configs(rng, tree, nodes, node)
    applications = [written(number, each, step, amounts) for number, each in enumerate(applications, 1)]
    for side, (settings, nodes) in zip(["before", "after"], sides, strict=True):
        yield {
            "id": f"{family}/{name}-{edit}/{side}",
            "scheduler": scheduler,
            **settings,
            "nodes": [{"count": nodes, "resources": amounts(*node)}],
            "step": step,
            "applications": applications,
        }


def varied_pair(number, args):
    """A pair in the family that `args` names, if any. The plain pair that it starts from depends only on the seed."""
    rng = random.Random(f"{args.seed}/{number}")
    cases = list(pair(rng, f"{args.seed}-{number}", args.scheduler, args.applications, args.step, args.span, args.work))
    match args.family, args.scheduler:
        case "auto", "yarn":
            replay_families.auto_create_on_yarn(rng, cases)
        case "auto", "yunikorn":
            replay_families.auto_create_on_yunikorn(rng, cases)
        case "partitions", "yarn":
            replay_families.add_label(rng, cases)
        case "partitions", "yunikorn":
            replay_families.add_partition(
                cases, list(pair(rng, "", args.scheduler, args.applications, args.step, args.span, args.work))
            )
        case "gpu", _:
            replay_families.add_gpus(rng, cases)
    if args.uneven:
        replay_families.make_uneven(rng, cases)
    if args.family:
        for case in cases:
            case["id"] = f"{args.family}/{case['id'].replace('/', '-', 1)}"
    return cases


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheduler", choices=["yarn", "yunikorn"], required=True)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, default=10, help="pairs")
    parser.add_argument("--applications", type=int, help="in each case; otherwise 200 to 600")
    parser.add_argument("--step", type=int, default=10, help="seconds; arrivals last 6 to 16 steps an application")
    parser.add_argument("--span", type=int, help="how many steps the arrivals last, whatever their number")
    parser.add_argument("--work", type=float, default=1, help="times the usual work, which fills 50 to 90%% of memory")
    parser.add_argument("--family", choices=["auto", "partitions", "gpu"], help="adds that feature to every pair")
    parser.add_argument("--uneven", action="store_true", help="gives each task of a stage its own length")
    args = parser.parse_args()
    for number in range(args.count):
        for case in varied_pair(number, args):
            print(json.dumps(case))
