"""Random queues.yaml files for replay cases, each with one edit that an operator might make. See ../workloads.py."""

import copy
import json

GIB = 2**30
FLOOR = {"memory": 48 * GIB, "vcore": 16000}  # No limit is lower, so that a task fits beside a few drivers.
DRIVER = {"memory": 4 * GIB, "vcore": 1000}  # The largest that workloads have.
TASK = {"memory": 16 * GIB, "vcore": 4000}


def configs(rng, tree, total_resources):
    """The text before and after the edit. Its first line is a comment that names the family and the edit."""
    small = total_resources["memory"] <= 1700 * GIB  # On a larger cluster, preemption costs the judge minutes a case.
    family = rng.choice(
        ["preempt", "quota", "limits", "preempt"] if small else ["guaranteed", "quota", "limits", "guaranteed"]
    )
    before = {
        "preempt": family == "preempt",
        "nodes": rng.choice(["fair", "fair", "binpacking"]),
        "queues": dict(plan(rng, family, tree)),
    }
    after, name = before, None
    while written(after, tree, total_resources) == written(before, tree, total_resources):
        after = copy.deepcopy(before)
        name = edit(rng, after, small)
    return tuple(f"# {family}: {name}\n" + written(side, tree, total_resources) for side in (before, after))


def plan(rng, family, tree, parent="root", parent_share=1.0):
    """Each queue's settings. Amounts are fractions of the cluster, and None is unset."""

    def maybe(chance, *values):
        return rng.choice(values) if rng.random() < chance else None

    for name, queue in tree.items():
        path, share, leaf = f"{parent}.{name}", parent_share * queue["share"], not queue["children"]
        limited = 0.6 if family == "limits" else 0.15
        yield (
            path,
            {
                "share": share,
                "leaf": leaf,
                "guaranteed": None if family == "quota" else share,
                "max": maybe(0.85 if family == "quota" else 0.45, *(share * times for times in (1.5, 2, 3))),
                "applications": maybe(limited * leaf, *(running(share, times) for times in (1, 1.5, 2))),
                "user_max": maybe(limited * leaf, *(share * times for times in (1, 1.25, 1.5))),
                "user_applications": maybe(limited * leaf / 2, *(running(share, times) for times in (0.7, 1))),
                "sort": maybe(0.35 * leaf, "fair"),
                "delay": maybe(0.25 * leaf * (family == "preempt"), "10s", "1m", "5m"),
            },
        )
        yield from plan(rng, family, queue["children"], path, share)


def running(share, times):
    """A limit on applications: a multiple of how many a queue of this size runs when it is busy."""
    return round(times * (2 + 30 * share))


def edit(rng, config, small):
    """Tries one edit, which may change nothing, and returns its name."""
    queues = config["queues"]
    path = rng.choices(list(queues), [queue["share"] for queue in queues.values()])[
        0
    ]  # Large queues get the attention.
    queue = queues[path]
    name = rng.choice(
        [
            "move",
            "move",
            "raise",
            "raise",
            "raise",
            "cap",
            "applications",
            "applications",
            "user",
            "user",
            "sort",
            "nodes",
            "preemption",
        ]
    )
    if name == "move" and queue["guaranteed"]:
        taker = rng.choice([other for other in queues if other.rpartition(".")[0] == path.rpartition(".")[0]])
        moved = queue["share"] * rng.choice([0.3, 0.5, 0.7])
        if taker != path:
            for top, factor in (path, 1 - moved / queue["share"]), (taker, 1 + moved / queues[taker]["share"]):
                for other in queues:
                    if f"{other}.".startswith(f"{top}."):
                        queues[other]["guaranteed"] *= factor
    elif name == "raise" and queue["max"]:
        queue["max"] = rng.choice([queue["max"] * 1.5, queue["max"] * 2, None])
    elif name == "cap":
        queue["max"] = queue["share"] * rng.choice([1, 1.2])
    elif name == "applications" and queue["leaf"]:
        queue["applications"] = (
            queue["applications"] * 2 if queue["applications"] else running(queue["share"], rng.choice([0.7, 1]))
        )
    elif name == "user" and queue["leaf"]:
        queue["user_max"] = queue["user_max"] * 2 if queue["user_max"] else queue["share"] * rng.choice([0.6, 0.8])
    elif name == "sort" and queue["leaf"]:
        queue["sort"] = None if queue["sort"] else "fair"
    elif name == "nodes" and rng.random() < 0.3:
        config["nodes"] = "binpacking" if config["nodes"] == "fair" else "fair"
    elif name == "preemption" and queue["guaranteed"] and small:
        config["preempt"] = not config["preempt"]
    return name


def written(config, tree, total):
    lines = [
        "partitions:",
        "  - name: default",
        f"    preemption: {{enabled: {json.dumps(config['preempt'])}}}",
        f"    nodesortpolicy: {{type: {config['nodes']}}}",
        "    queues:",
        "      - name: root",
        "        submitacl: '*'",
    ]
    return "\n".join([*lines, *children(config, tree, total, "root", total, " " * 8), ""])


def children(config, tree, total, parent, parent_max, indent):
    def amounts(share):
        return {name: int(share * total[name]) for name in FLOOR}

    def limit(share, ceiling):
        return {name: min(max(amount, FLOOR[name]), ceiling[name]) for name, amount in amounts(share).items()}

    def drivers(maximum):
        """How many applications may run before their drivers could leave no room for a task."""
        return min((maximum[name] - TASK[name]) // DRIVER[name] for name in FLOOR)

    def text(amount):
        return f"{{memory: {amount['memory'] // 2**20}Mi, vcore: {amount['vcore']}m}}"

    yield indent + "queues:"
    for name, node in tree.items():
        path = f"{parent}.{name}"
        queue, fields = config["queues"][path], []
        maximum = limit(max(queue["max"], queue["guaranteed"] or 0), parent_max) if queue["max"] else parent_max
        if queue["guaranteed"] or queue["max"]:
            fields.append("resources:")
        if queue[
            "guaranteed"
        ]:  # A little less at each level, so that rounding never lifts children above their parent.
            fields.append("  guaranteed: " + text(amounts(queue["guaranteed"] * 0.999 ** path.count("."))))
        if queue["max"]:
            fields.append("  max: " + text(maximum))
        applications = queue["applications"]
        if queue["leaf"] and drivers(maximum) < 25:
            applications = min(applications or 25, drivers(maximum))
        if applications:
            fields.append(f"maxapplications: {applications}")
        properties = {"application.sort.policy": queue["sort"], "preemption.delay": queue["delay"]}
        if any(properties.values()):
            fields += ["properties:", *(f"  {key}: {value}" for key, value in properties.items() if value)]
        user_applications = queue["user_applications"]
        if queue["user_max"] or user_applications:
            fields += ["limits:", "  - limit: each user", "    users: ['*']"]
        if queue["user_max"]:
            user_max = limit(queue["user_max"], maximum)
            fields.append("    maxresources: " + text(user_max))
            if drivers(user_max) < 25:
                user_applications = min(user_applications or 25, drivers(user_max))
        if user_applications:
            fields.append(f"    maxapplications: {min(user_applications, applications or user_applications)}")
        yield f"{indent}  - name: {name}"
        yield from (f"{indent}    {field}" for field in fields)
        if node["children"]:
            yield from children(config, node["children"], total, path, maximum, indent + "    ")
