"""Applies random edits to a real ResourceManager, one after another, and compares each with our prediction.

An edit that we refuse is sent all the same, to hear the scheduler's verdict.
"""

import random
from collections import Counter
from collections.abc import Iterator
from typing import Any

from scheduler_ui.clusters import setup
from scheduler_ui.clusters.changes import drafts, preview, workflow
from scheduler_ui.clusters.changes.diff import diff
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.live import Credentials, SchedulerRefused
from scheduler_ui.schedulers.model import Edit, Evaluation
from tests.support.resource_manager import MUTABLE, ask, kill, resource_manager, submit
from tests.support.users import ANA

YARN = get_scheduler("yarn")
NAMES = ["etl", "ml", "bi", "a", "a_b", "b", "adhoc", "prod", "dev", "Risk", "hive-llap"]
NODES = 7
NODE_MB = 262144
NODE_CORES = 64
AUTO = "root.auto"  # Holds auto-created queues, where the mode has weights.
STYLES = {
    "percent": ["percent"],
    "weight": ["percent", "weight"],
    "absolute": ["absolute"],
    "vector": ["percent", "weight", "absolute", "mixed"],
}
SETTINGS = {
    "maximum-capacity": ["100", "80", "45.5", ""],
    "user-limit-factor": ["0.5", "4", ""],
    "maximum-am-resource-percent": ["0.3", "0.8", ""],
    "acl_submit_applications": [" ", " staff", "ana,bo <&>", ""],
    "state": ["STOPPED", "STOPPED", "RUNNING", ""],
}
MISTAKES = {
    "capacity": ["120", "-5", "abc", "17", "3w", "[memory=1024,vcores=1]"],
    "maximum-capacity": ["150", "1"],
    "state": ["PAUSED"],
    "maximum-allocation-mb": ["999999", "4096"],
    "ordering-policy": ["fair", "drf"],
    "default-node-label-expression": ["gpu"],
}


def first_config(mode: str) -> dict[str, str]:
    half = f"[memory={NODES * NODE_MB // 2},vcores={NODES * NODE_CORES // 2}]" if mode == "absolute" else "50"
    config = {"root.queues": "etl,ml", "root.etl.capacity": half, "root.ml.capacity": half}
    if "weight" in STYLES[mode]:
        config |= {"root.queues": "etl,auto", f"{AUTO}.capacity": config.pop("root.ml.capacity")}
        config[f"{AUTO}.auto-queue-creation-v2.enabled"] = "true"
    if mode in ("absolute", "vector"):
        config["resource-calculator"] = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
    if mode == "vector":
        config["legacy-queue-mode.enabled"] = "false"
    return config


class Editor:
    """Changes a config as an operator might, mistakes included."""

    def __init__(self, seed: int, mode: str) -> None:
        self.random = random.Random(seed)
        self.styles = STYLES[mode]
        self.config = ""
        self.history: list[str] = []

    def next(self, config: str) -> tuple[str, str]:
        """Makes one random edit to the config, and returns the kind of edit and the new config."""
        self.config = config
        self.history.append(config)
        weights = {
            self.reshare: 4,
            self.add: 5,
            self.remove: 2,
            self.flatten: 1,
            self.tune: 5,
            self.mistake: 3,
            self.restore: 1,
        }
        while YARN.same_config(self.config, config):
            edit = self.random.choices(list(weights), list(weights.values()))[0]
            edit(self.random.choice([path for path in self.paths("root") if path != "root"]))
        return edit.__name__, self.config

    def paths(self, path: str) -> list[str]:
        """Returns the path of this queue and of all below it."""
        return [path, *(each for child in YARN.settings_of_children(self.config, path) for each in self.paths(child))]

    def change(self, *edits: Edit) -> None:
        self.config = YARN.edit(self.config, edits)

    def reshare(self, path: str) -> None:
        """Gives this queue and its siblings new capacities."""
        self.share_out(path.rpartition(".")[0])

    def share_out(self, parent: str) -> None:
        """Divides a parent among its children at random."""
        children = list(YARN.settings_of_children(self.config, parent))
        scale = self.random.choice([1, 1, 10, 100])
        cuts = sorted(self.random.sample(range(1, 100 * scale), max(len(children) - 1, 0)))
        style = self.random.choice(self.styles)
        for child, low, high in zip(children, [0, *cuts], [*cuts, 100 * scale], strict=False):
            if "mixed" in self.styles:
                style = self.random.choice(self.styles)
            elif parent == AUTO:
                style = "weight"
            self.change(Edit("set", child, "capacity", self.capacity(style, (high - low) / scale, parent.count("."))))

    def capacity(self, style: str, percent: float, depth: int) -> str:
        weight = f"{self.random.choice([0.5, 1, 2, 3, 10])}w"
        nodes = NODES * percent / 100 / 8**depth  # Deeper queues get less, so that they mostly fit their parents.
        memory = int(NODE_MB * nodes)
        cores = int(NODE_CORES * nodes)
        return {
            "percent": f"{percent:g}",
            "weight": weight,
            "absolute": f"[memory={memory},vcores={cores}]",
            "mixed": f"[memory={self.random.choice([memory, f'{percent:g}%'])},vcores={weight}]",
        }[style]

    def add(self, path: str) -> None:
        """Adds a queue beside this one or below it, which may turn a leaf into a parent."""
        parent = path if path.count(".") < 3 and self.random.random() < 0.5 else path.rpartition(".")[0]
        new = f"{parent}.{self.random.choice(NAMES)}"
        if new not in YARN.settings_of_children(self.config, parent):
            self.change(Edit("add", new))
            self.share_out(parent)

    def remove(self, path: str) -> None:
        if path != AUTO:
            self.change(Edit("remove", path))
            self.reshare(path)

    def flatten(self, path: str) -> None:
        """Removes a queue's children, which makes it a leaf."""
        self.change(*(Edit("remove", child) for child in YARN.settings_of_children(self.config, path)))

    def tune(self, path: str, choices: dict[str, list[str]] = SETTINGS) -> None:
        """Gives one of a queue's settings a random value."""
        setting = self.random.choice(list(choices))
        self.change(Edit("set", path, setting, self.random.choice(choices[setting])))

    def mistake(self, path: str) -> None:
        """Makes an edit that the scheduler will probably refuse."""
        if self.random.random() < 0.7:
            self.tune(path, MISTAKES)
        else:  # The scheduler finds a bad mapping last, when it has already changed its queues.
            self.random.choice([self.add, self.remove, self.flatten])(path)
            self.change(Edit("set", "", "queue-mappings", "u:ana:root.nowhere"))

    def restore(self, path: str) -> None:
        self.config = self.random.choice(self.history[-10:])


def reported(url: str) -> dict[str, Any]:
    """Returns each queue's state, guarantee and maximum by path, read without the product's client."""

    def walk(queue: dict[str, Any], path: str) -> Iterator[tuple[str, Any]]:
        (sizes,) = (each for each in queue["capacities"]["queueCapacitiesByPartition"] if not each["partitionName"])
        amounts = (
            sizes[f"effective{bound}Resource"][name] for bound in ("Min", "Max") for name in ("memory", "vCores")
        )
        yield path, (queue.get("state", "RUNNING").lower(), *amounts)
        for child in (queue.get("queues") or {}).get("queue", []):
            yield from walk(child, f"{path}.{child['queueName']}")

    return dict(walk(ask(url, "scheduler").json()["scheduler"]["schedulerInfo"], "root"))


def predicted(evaluation: Evaluation) -> dict[str, Any]:
    """Returns the same figures as `reported`, from our evaluation."""
    figures = {}
    for queue in evaluation.queues:
        share = queue.partitions[""]
        amounts = (size[name] for size in (share.guaranteed, share.maximum) for name in ("memory-mb", "vcores"))
        figures[queue.path] = (queue.state, *amounts)
    return figures


def differences(ours: dict[str, Any], theirs: dict[str, Any]) -> list[str]:
    paths = (path for path in ours | theirs if ours.get(path) != theirs.get(path))
    return [f"{path} is {theirs.get(path)}, not {ours.get(path)}" for path in paths]


def in_force(cluster: Cluster) -> str:
    assert cluster.version
    return cluster.version.config


def try_edit(cluster: Cluster, config: str, tally: Counter[str]) -> list[str]:
    """Applies one edit, and returns what we got wrong about it."""
    url = cluster.urls[0]
    base = in_force(cluster)
    draft = workflow.create(drafts.propose(cluster, config), ANA)
    prediction = predicted(preview.predict(cluster, config, base)[1])
    if not draft.valid:
        tally["refused"] += 1
        workflow.discard(draft, ANA)
        wrong = send_anyway(cluster, base, config)
        if not wrong and is_running(cluster, config):
            wrong.append(f"we refused it: {draft.findings[0].message}")
        return wrong
    workflow.apply(draft, ANA)
    while draft.status == "applying":
        sync_now(cluster)
        draft.refresh_from_db()
    tally.update({"applied": 1, "in several steps": len(draft.steps) > 1, "queues compared": len(prediction)})
    wrong = [draft.outcome] if not draft.outcome.startswith("Verified") or cluster.version != draft else []
    return wrong + [mismatch.message for mismatch in draft.mismatches[:1]] + differences(prediction, reported(url))


def send_anyway(cluster: Cluster, base: str, config: str) -> list[str]:
    """Sends a config that we would refuse, and returns what the scheduler's refusal did not leave as it was."""
    before = {path: figures[0] for path, figures in reported(cluster.urls[0]).items()}
    with cluster.connect() as client:
        try:
            while not client.config_writer(base, config).advance(lambda edits: None).done:
                pass
        except SchedulerRefused as refusal:
            after = {path: figures[0] for path, figures in reported(cluster.urls[0]).items()}
            is_undone = str(refusal).endswith("as it was.") and is_running(cluster, base)
            return differences(before, after) + ([] if is_undone else [str(refusal)])
    return []


def is_running(cluster: Cluster, config: str) -> bool:
    sync_now(cluster)
    return YARN.same_config(in_force(cluster), config)


def as_lines(config: str) -> str:
    return YARN.export(config, "properties").text.replace("yarn.scheduler.capacity.", "")


def run(seed: int, count: int, mode: str, release: str = "3.5.0") -> tuple[Counter[str], list[str]]:
    """Tries `count` edits in a migrated database. Returns the counts, and a report of each that we got wrong."""
    editor = Editor(seed, mode)
    tally = Counter[str]()
    wrong = []
    with resource_manager(first_config(mode), MUTABLE, release, nodes=NODES, apps=0) as url:
        if "weight" in STYLES[mode]:
            for leaf in ("ana", "bo", "team.cy"):
                kill(url, submit(url, f"{AUTO}.{leaf}"))
        cluster = setup.add_live(f"{mode}-{seed}", [url], Credentials(user="admin"), ANA, allow_apply=True)
        sync_now(cluster)
        for number in range(1, count + 1):
            base = in_force(cluster)
            kind, config = editor.next(base)
            if errors := try_edit(cluster, config, tally):
                changed_lines = diff(as_lines(base), as_lines(config))
                wrong.append("\n".join([f"Edit {number} ({kind}):", *errors, *changed_lines]))
                print(wrong[-1], end="\n\n", flush=True)
    return tally, wrong
