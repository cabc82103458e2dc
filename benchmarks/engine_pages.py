"""Measures the CPU time of the requests that run the engine, on a live cluster of 2,000 queues for each scheduler.

Usage: python -m benchmarks.engine_pages [--only WORD]

Each request that takes a value brings one that no earlier request had. The comparison, the editor and the review take
none. "Warm" means that the process has served the same page before, and "cold" that it has kept nothing of any config.
A what-if is asked for as JavaScript does, without the editor, and also as a whole page.
"""

import argparse
import gc
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import django

from scheduler_ui.runtime.folders import prepare_process
from scheduler_ui.schedulers.caching import forget_answers
from scheduler_ui.schedulers.live import Limit
from scheduler_ui.schedulers.model import Edit

TEAMS = 40
APPLICATIONS = 2000
ROUNDS = 7
TEAM = "root.team-0"
LEAF = f"{TEAM}.queue-0"

Request = Callable[[], Any]


def yunikorn_config() -> str:
    lines = ["partitions:", "  - name: default", "    placementrules: [{name: provided, create: true}]"]
    lines += ["    queues:", "      - name: root", "        submitacl: '*'", "        queues:"]
    for team in range(TEAMS):
        lines += [f"          - name: team-{team}", "            resources: {max: {memory: 6Ti, vcore: 1600}}"]
        lines += ["            queues:"]
        for leaf in range(49):
            sizes = f"{{guaranteed: {{memory: {leaf + 1}Gi, vcore: 1}}, max: {{memory: 100Gi, vcore: 32}}}}"
            lines += [f"              - name: queue-{leaf}", f"                resources: {sizes}"]
    return "\n".join(lines)


def resize(kind: str, number: int) -> Edit:
    """Returns an edit that is different for each number. On YARN it resizes every queue."""
    if kind == "yarn":
        return Edit("set", TEAM, "capacity", f"{number}w")
    return Edit("set", TEAM, "resources.max.memory", f"{6200 + number}Gi")


def build_cluster(kind: str) -> Any:
    """Builds a live cluster in which version 2 is in force and version 3 is a draft."""
    from django.utils import timezone

    from scheduler_ui.clusters import setup
    from scheduler_ui.clusters.changes import drafts, workflow
    from scheduler_ui.clusters.sync.recompute import recompute
    from tests.support.large_cluster import add_applications, large_config
    from tests.support.users import ANA

    config = large_config(TEAMS) if kind == "yarn" else yunikorn_config()
    cluster = setup.add_planned(kind, config, ["memory=250Ti,cores=64000"], {}, ANA)
    add_applications(cluster, TEAMS, APPLICATIONS)
    second = drafts.propose(cluster, cluster.scheduler.edit(config, [resize(kind, 2)]))
    workflow.apply(workflow.create(second, ANA), ANA)
    recompute(cluster)
    add_limits(cluster)
    cluster.update(urls=["http://127.0.0.1:1"], synced_at=timezone.now(), sync_seconds=86_400, allow_apply=True)
    workflow.create(drafts.propose(cluster, cluster.scheduler.edit(config, [resize(kind, 3)])), ANA)
    return cluster


def add_limits(cluster: Any) -> None:
    """Gives every queue the limits that a scheduler reports even for an idle one."""
    memory = cluster.scheduler.memory
    partition = cluster.scheduler.default_partition
    queues = list(cluster.queues.all())
    for queue in queues:
        share = queue.partitions[partition]
        limit = partial(Limit, used=0, resource=memory, partition=partition)
        queue.limits = [limit("Maximum", allowed=share.maximum[memory], reason="queue_maximum")]
        if share.am_limit:
            queue.limits.append(limit("AM", allowed=share.am_limit[memory], reason="queue_am_limit", step=1024))
    cluster.queues.bulk_update(queues, ["limits"], batch_size=100)


def list_requests(client: Any, cluster: Any) -> dict[str, Callable[[int], Request]]:
    """Returns, by name, the functions that prepare a request with a given number in it."""
    from django.urls import reverse

    from tests.support.forms import PageForm

    site = reverse("overview", args=[cluster])
    config = cluster.version.config

    def get(path: str) -> Callable[[int], Request]:
        return lambda number: partial(client.get, site + path.format(number))

    def what_if(number: int) -> Request:
        headers = {"X-Editor": cluster.versions.get(number=3).digest}
        return partial(client.get, f"{site}versions/3/?nodes=-0.{number}", headers=headers)

    def save(key: str, value: str) -> Callable[[int], Request]:
        def prepare(number: int) -> Request:
            form = PageForm(client, f"{site}versions/3/?queue={TEAM}")
            return partial(form.submit, {"key": key, "value": value.format(number)}, follow=False)

        return prepare

    def evaluate(number: int) -> Request:
        edited = config.replace("queue-7", f"queue-7-{number}")
        question = {"scheduler": cluster.kind, "config": edited, "resources": cluster.resources}
        return partial(client.post, "/api/v1/evaluate/", question, content_type="application/json")

    is_yarn = cluster.kind == "yarn"
    return {
        "what-if": what_if,
        "what-if, whole page": get("versions/3/?nodes=-0.{}"),
        "next queues": get(f"queues/{TEAM}/?new={{}}"),
        "compare": get("versions/compare/?from=1&to=2"),
        "placement": get(f"queues/{LEAF}/?user=user-{{}}&asks={LEAF}"),
        "editor": get(f"versions/3/?queue={TEAM}"),
        "save a size": save("capacity", "3.{:03}w") if is_yarn else save("resources.max.memory", "7{:03}Gi"),
        "save an ACL": save("acl_submit_applications" if is_yarn else "submitacl", "user-{}"),
        "review": get("versions/3/review/"),
        "evaluate": evaluate,
    }


def forget_configs() -> None:
    """Empties every cache of the engines."""
    forget_answers()
    for each in gc.get_objects():
        if type(each).__name__ == "_lru_cache_wrapper" and each.__module__.startswith("scheduler_ui.schedulers"):
            each.cache_clear()


def cpu_milliseconds(request: Request, is_cold: bool) -> float:
    if is_cold:
        forget_configs()
    started = time.process_time()
    response = request()
    seconds = time.process_time() - started
    assert response.status_code in (200, 302), response.status_code
    return seconds * 1000


def signed_in_client() -> Any:
    from django.contrib.auth.models import User
    from django.test import Client

    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.get_or_create(username="benchmark", is_staff=True, is_superuser=True)[0])
    return client


def run(only: str) -> None:
    from django.core.management import call_command

    call_command("migrate", verbosity=0)
    client = signed_in_client()
    for kind in ("yarn", "yunikorn"):
        numbers = count(4)
        for name, prepare in list_requests(client, build_cluster(kind)).items():
            if only in f"{kind} {name}":
                warm = statistics.median(cpu_milliseconds(prepare(next(numbers)), False) for _ in range(ROUNDS))
                cold = statistics.median(cpu_milliseconds(prepare(next(numbers)), True) for _ in range(3))
                print(f"{warm:5.0f} ms warm {cold:5.0f} ms cold  {kind} {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a part of the names of the rows to measure")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SCHEDULER_UI_DATA"] = scratch
        prepare_process()
        django.setup()
        run(options.only)


if __name__ == "__main__":
    main()
