"""Applies random edits to a real YuniKorn through a real Kubernetes API server, and compares each with our prediction.

We sign in with the chart's own Role. Between edits, another writer changes other keys, and now and then the config.
"""

import random
from collections import Counter
from collections.abc import Iterator
from typing import Any

from scheduler_ui.clusters import setup
from scheduler_ui.clusters.changes import drafts, preview, workflow
from scheduler_ui.clusters.changes.diff import diff
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.live import Credentials
from scheduler_ui.schedulers.model import Edit
from tests.support.kubernetes import CONFIGS, DEFAULTS, Install
from tests.support.random_edits import differences, in_force
from tests.support.real import eventually
from tests.support.users import ANA
from tests.support.yunikorn import Driver

YUNIKORN = get_scheduler("yunikorn")
NAMES = ["etl", "ml", "bi", "a", "a_b", "adhoc", "prod", "dev", "Risk", "spark-sql"]
SETTINGS = {
    "resources.guaranteed": ["memory: 2Gi", "memory: 16Gi, vcore: 4", "vcore: 500m", "memory: 100G", ""],
    "resources.max": ["memory: 200Gi", "memory: 64Gi, vcore: 32", "memory: 8Gi", "nvidia.com/gpu: 2", ""],
    "maxapplications": ["1", "20", "500", ""],
    "submitacl": ["*", "ana,bo staff", " admins", ""],
    "properties.application.sort.policy": ["fair", "fifo"],
}
CONFLICT_EVERY = 10


def paths(config: str, path: str = "root") -> list[str]:
    """Returns the path of this queue and of all below it."""
    return [path, *(each for child in YUNIKORN.settings_of_children(config, path) for each in paths(config, child))]


def random_edit(chance: random.Random, config: str) -> str:
    """Returns the config with a queue added, removed or changed. It may be one that the scheduler refuses."""
    edited = config
    while YUNIKORN.same_config(edited, config):
        queues = paths(config)
        path = chance.choice(queues)
        action = chance.choices(["add", "remove", "set"], [3, 1, 5])[0]
        new = f"{path}.{chance.choice(NAMES)}"
        if action == "add" and new.lower() not in map(str.lower, queues):
            edited = YUNIKORN.edit(config, [Edit("add", new)])
        elif action == "remove" and path != "root":
            edited = YUNIKORN.edit(config, [Edit("remove", path)])
        elif action == "set" and path != "root":
            setting = chance.choice(list(SETTINGS))
            edited = YUNIKORN.edit(config, [Edit("set", path, setting, chance.choice(SETTINGS[setting]))])
    return edited


def reported(real: Driver) -> dict[str, Any]:
    """Returns the figures of each queue below root that is not draining, read without the product's client."""

    def walk(parent: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        for queue in parent.get("children", []):
            if queue["status"] != "Draining":
                sizes = (queue.get("guaranteedResource", {}), queue.get("maxResource", {}))
                yield queue["queuename"], (queue["isLeaf"], *sizes, queue.get("maxRunningApps"))
                yield from walk(queue)

    return dict(walk(real.get("partition/default/queues")))


def predicted(cluster: Cluster, config: str) -> dict[str, Any]:
    """Returns the same figures as `reported`, from our evaluation."""
    figures = {}
    for queue in preview.predict(cluster, config, in_force(cluster))[1].queues[1:]:
        share = queue.partitions["default"]
        figures[queue.path] = (queue.type == "leaf", share.guaranteed, share.maximum, queue.max_applications)
    return figures


def run_to_end(draft: ConfigVersion) -> ConfigVersion:
    """Syncs until the draft's apply has ended."""

    cluster = draft.cluster

    def has_ended() -> bool:
        sync_now(cluster)
        draft.refresh_from_db()
        return draft.status != "applying"

    eventually(has_ended)
    return draft


def try_edit(cluster: Cluster, install: Install, real: Driver, config: str, tally: Counter[str]) -> list[str]:
    """Applies one edit, and returns what we got wrong about it."""
    draft = workflow.create(drafts.propose(cluster, config), ANA)
    if draft.valid != real.http.post("/ws/v1/validate-conf", content=config).json()["allowed"]:
        return [f"we called it valid: {draft.valid}"]
    if not draft.valid:
        tally["refused by both"] += 1
        workflow.discard(draft, ANA)
        return []
    prediction = predicted(cluster, config)
    workflow.apply(draft, ANA)
    run_to_end(draft)
    tally.update({"applied": 1, "queues compared": len(prediction)})
    wrong = [] if draft.outcome.startswith("Verified") and cluster.version == draft else [draft.outcome]
    if install.config() != config:
        wrong.append("the ConfigMap holds another text")
    return wrong + [mismatch.message for mismatch in draft.mismatches[:1]] + differences(prediction, reported(real))


def try_conflict(cluster: Cluster, install: Install, number: int) -> list[str]:
    """Has another writer change the config once an apply has begun, and returns what we got wrong about that."""
    base = in_force(cluster)
    draft = workflow.create(drafts.propose(cluster, YUNIKORN.edit(base, [Edit("add", "root.ours")])), ANA)
    theirs = f"# Changed with kubectl.\n{YUNIKORN.edit(base, [Edit('add', f'root.theirs-{number}')])}"
    workflow.apply(draft, ANA)
    install.put(CONFIGS, {"queues.yaml": theirs})
    run_to_end(draft)
    if not draft.outcome.startswith("Conflict") or install.config() != theirs:
        return [f"another writer gave no conflict: {draft.outcome}"]
    eventually(lambda: sync_now(cluster) is None and in_force(cluster) == theirs)
    return []


def run(install: Install, real: Driver, seed: int, count: int) -> tuple[Counter[str], list[str]]:
    """Tries edits until `count` are applied. Returns the counts, and a report of each that we got wrong."""
    chance = random.Random(seed)
    tally = Counter[str]()
    wrong = []
    access = {"namespace": install.namespace, "kubeconfig": str(install.kubeconfig)}
    cluster = setup.add_live(f"random-{seed}", [real.url], Credentials(), ANA, allow_apply=True, **access)
    sync_now(cluster)
    defaults = install.get(DEFAULTS)
    other_keys = {}
    while tally["applied"] < count and len(wrong) < count:
        base = in_force(cluster)
        config = random_edit(chance, base)
        errors = try_edit(cluster, install, real, config, tally)
        if not other_keys.items() <= install.get().get("data", {}).items() or install.get(DEFAULTS) != defaults:
            errors.append("other keys have changed")
        if tally["applied"]:  # The first apply creates the ConfigMap.
            other_keys[f"log.{chance.choice(NAMES)}.level"] = chance.choice(["DEBUG", "INFO", "WARN"])
            install.put(CONFIGS, other_keys)
        if tally["applied"] > tally["conflicts"] * CONFLICT_EVERY:
            tally["conflicts"] += 1
            errors += try_conflict(cluster, install, tally["conflicts"])
        if errors:
            wrong.append("\n".join([*errors, *diff(base, config)]))
            print(wrong[-1], end="\n\n", flush=True)
    return tally, wrong
