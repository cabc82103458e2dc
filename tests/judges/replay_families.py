"""Turns a plain pair of replay cases into one with auto-created queues, partitions, GPUs or uneven tasks.

Each function changes the pair in place. Its two cases share one list of applications. See workloads.py.
"""

import math
import re

PREFIX = "yarn.scheduler.capacity."
DOMINANT = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
LEAF_SETTINGS = [
    "user-limit-factor",
    "minimum-user-limit-percent",
    "maximum-am-resource-percent",
    "max-parallel-apps",
    "ordering-policy",
]
GPU = {"yarn": "yarn.io/gpu", "yunikorn": "nvidia.com/gpu"}
PARTITION = "fast"


def some_leaves(rng, applications, fraction):
    """Picks about this fraction of the queues that get applications, and at least two if there are two."""
    leaves = sorted({application["queue"] for application in applications})
    return rng.sample(leaves, min(len(leaves), max(2, round(fraction * len(leaves)))))


def task_seconds(applications):
    return sum(stage["count"] * stage["seconds"] for each in applications for stage in each["stages"])


def make_uneven(rng, pair):
    """Gives each task its own length. A stage's longest task takes about three times the mean."""
    step = pair[0]["step"]
    for application in pair[0]["applications"]:
        for stage in application["stages"]:
            factors = [rng.lognormvariate(0, 0.5) for _ in range(stage["count"])]
            scale = stage["seconds"] / step * len(factors) / sum(factors)
            stage["lengths"] = [step * max(1, round(factor * scale)) for factor in factors]


def auto_create_on_yarn(rng, pair):
    """Makes some leaves parents that create a queue for each user, by either method, mapped or asked for by name."""
    applications = pair[0]["applications"]
    mappings = []
    for path in some_leaves(rng, applications, 0.5):
        has_weight = pair[0]["config"][f"{PREFIX}{path}.capacity"].endswith("w")
        is_legacy = not has_weight and rng.random() < 0.4
        if is_legacy:
            switch = "auto-create-child-queue.enabled"
            template = "leaf-queue-template"
            capacity = rng.choice(["20", "25", "50"])
        else:
            switch = "auto-queue-creation-v2.enabled"
            template = "auto-queue-creation-v2.leaf-template"
            capacity = rng.choice(["1w", "2w"])
        for case in pair:
            config = case["config"]
            config[f"{PREFIX}{path}.{switch}"] = "true"
            config[f"{PREFIX}{path}.{template}.capacity"] = capacity
            for setting in LEAF_SETTINGS:
                if f"{PREFIX}{path}.{setting}" in config:
                    config[f"{PREFIX}{path}.{template}.{setting}"] = config.pop(f"{PREFIX}{path}.{setting}")

        group = path.rpartition(".")[2]
        is_mapped = is_legacy or rng.random() < 0.5
        if is_mapped:
            mappings.append(f"g:{group}:{path}.%user")
        for application in [each for each in applications if each["queue"] == path]:
            application["user"] += f"-{group}"  # A user has the same groups in every application.
            application["groups"] = [group]
            application["queue"] = "default" if is_mapped else f"{path}.{application['user']}"
    if mappings:
        for case in pair:
            case["config"][PREFIX + "queue-mappings"] = ",".join(mappings)


def auto_create_on_yunikorn(rng, pair):
    """Makes some leaves parents that create a queue for each user, asked for by name or placed by a namespace tag."""
    applications = pair[0]["applications"]
    for path in some_leaves(rng, applications, 0.5):
        template = [f"maxapplications: {rng.choice([2, 3, 5])}"]
        if rng.random() < 0.6:
            gibibytes = rng.choice([64, 96, 192])
            template.append(f"resources: {{max: {{memory: {gibibytes}Gi, vcore: {gibibytes // 3}}}}}")
        if rng.random() < 0.3:
            template.append("properties: {application.sort.policy: fair}")
        fields = rf"\g<0>\1  parent: true\n\1  childtemplate: {{{', '.join(template)}}}\n"
        for case in pair:
            case["config"] = re.sub(rf"( +)- name: {path.rpartition('.')[2]}\n", fields, case["config"])

        is_tagged = rng.random() < 0.5
        for application in [each for each in applications if each["queue"] == path]:
            if is_tagged:
                application["tags"] = {"namespace": path}
            application["queue"] = "" if is_tagged else f"{path}.{application['user']}"
    rules = [
        "    placementrules:",
        "      - {name: provided, create: true}",
        "      - {name: user, create: true, parent: {name: tag, value: namespace}}",
    ]
    for case in pair:
        case["config"] = case["config"].replace("\n    queues:\n", "\n".join(["", *rules, "    queues:", ""]))


def add_label(rng, pair):
    """Gives some YARN nodes an exclusive label, on which some leaves run most of their applications."""
    applications = pair[0]["applications"]
    leaves = some_leaves(rng, applications, 0.5)
    settings = label_shares(rng, pair[0]["config"], "root", leaves)
    settings[f"root.accessible-node-labels.{PARTITION}.capacity"] = "100"
    settings[f"{leaves[0]}.default-node-label-expression"] = PARTITION
    for application in applications:
        if application["queue"] in leaves[1:] and rng.random() < 0.7:
            application["partition"] = PARTITION

    labelled = [each for each in applications if "partition" in each or each["queue"] == leaves[0]]
    share = task_seconds(labelled) / task_seconds(applications)
    for case in pair:
        case["config"] |= {PREFIX + key: value for key, value in settings.items()}
        (nodes,) = case["nodes"]
        count = max(2, round(share * nodes["count"]))
        case["nodes"] = [
            nodes | {"count": max(2, nodes["count"] - count)},
            nodes | {"count": count, "partition": PARTITION},
        ]


def label_shares(rng, config, parent, leaves):
    """Returns the settings that share the label among these leaves, for the queues below `parent`."""
    children = [f"{parent}.{name}" for name in config[f"{PREFIX}{parent}.queues"].split(",")]
    sharing = [path for path in children if any(f"{leaf}.".startswith(f"{path}.") for leaf in leaves)]
    unit = "w" if config[f"{PREFIX}{children[0]}.capacity"].endswith("w") else ""
    weights = [rng.uniform(1, 3) for _ in sharing]
    percents = [int(100 * weight / sum(weights)) for weight in weights]
    percents[0] += 100 - sum(percents)

    settings = {f"{path}.accessible-node-labels": PARTITION if path in sharing else " " for path in children}
    for path, percent in zip(sharing, percents, strict=True):
        settings[f"{path}.accessible-node-labels.{PARTITION}.capacity"] = f"{percent}{unit}"
        if rng.random() < 0.4:
            settings[f"{path}.accessible-node-labels.{PARTITION}.maximum-capacity"] = str(min(100, 2 * percent))
        if path not in leaves:
            settings |= label_shares(rng, config, path, leaves)
    return settings


def add_partition(pair, other_pair):
    """Adds the queues, nodes and applications of another YuniKorn pair's first case, as a second partition."""
    other = other_pair[0]
    tree = other["config"].partition("  - name: default\n")[2]
    for case in pair:
        case["config"] += f"  - name: {PARTITION}\n{tree}"
        case["nodes"] += [group | {"partition": PARTITION} for group in other["nodes"]]
    applications = pair[0]["applications"]
    for application in other["applications"]:
        applications.append(application | {"id": f"{PARTITION}-{application['id']}", "partition": PARTITION})
    applications.sort(key=lambda application: application["at"])


def add_gpus(rng, pair):
    """Gives a third of the nodes GPUs, and has each task of some leaves ask for one."""
    applications = pair[0]["applications"]
    scheduler = pair[0]["scheduler"]
    leaves = some_leaves(rng, applications, 0.3)
    training = [application for application in applications if application["queue"] in leaves]
    for application in training:
        for stage in application["stages"]:
            stage["resources"][GPU[scheduler]] = 1

    wanted = task_seconds(training) / max(1, applications[-1]["at"]) / rng.uniform(0.4, 0.8)
    count = math.ceil(pair[0]["nodes"][0]["count"] / 3)
    on_each = max(2, round(wanted / count))
    for case in pair:
        (nodes,) = case["nodes"]
        with_gpus = {"count": count, "resources": nodes["resources"] | {GPU[scheduler]: on_each}}
        case["nodes"] = [nodes | {"count": nodes["count"] - count}, with_gpus]
        if scheduler == "yarn":
            case["config"][PREFIX + "resource-calculator"] = DOMINANT
        else:
            case["config"] = limit_gpus(case["config"], leaves[0], math.ceil(0.6 * count * on_each))


def limit_gpus(config, leaf, limit):
    """Returns a queues.yaml in which GPUs are part of the leaf's maximum, if it has one."""
    up_to_maximum = rf"- name: {leaf.rpartition('.')[2]}\n +resources:\n( +guaranteed: .*\n)? +max: \{{"
    return re.sub(up_to_maximum, rf"\g<0>{GPU['yunikorn']}: {limit}, ", config)
