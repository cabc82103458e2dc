"""Times Scheduler UI against the real schedulers: python -m benchmarks.side_by_side [GROUP ...]

It runs `scheduler-ui serve` on a scratch folder. For PostgreSQL, set DATABASE_URL to a scratch database.
"""

import argparse
import gc
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import django
import httpx

from benchmarks.pair import ROUNDS, Pair, mirrored, signed_in
from benchmarks.timing import Call, Times, alternate, race, seconds_per_reply, with_peak_megabytes
from scheduler_ui.schedulers.yarn.config.parsing import write_xml
from tests.support.real import eventually, scheduler
from tests.support.site import Site
from tests.support.yunikorn import Driver
from tests.support.yunikorn_replies import canonical

QUEUE_APPLICATIONS = "partition/default/queue/root.default/applications"
ON_POSTGRESQL = bool(os.environ.get("DATABASE_URL"))


class Row(NamedTuple):
    work: str
    times: Times
    target: float  # How many times faster we mean to be.
    note: str = ""

    def __str__(self) -> str:
        theirs, ours = self.times
        figures = f"{theirs * 1000:>9.1f} ms{ours * 1000:>9.1f} ms{theirs / ours:>8.2f}x"
        verdict = "met" if theirs / ours >= self.target else "MISSED"
        return f"{self.work:<62}{figures}  {self.target:g}x {verdict} {self.note}".rstrip()


def add_pods(pair: Pair, percent: float) -> Callable[[], None]:
    """Makes a function that gives this share of YuniKorn's applications one more running pod."""
    driver = Driver(pair.url, httpx.Client(base_url=pair.url, trust_env=False, timeout=60))
    ids = [application["applicationID"] for application in driver.get(QUEUE_APPLICATIONS)]
    count = round(len(ids) * percent / 100)

    def change() -> None:
        for _ in range(count):
            driver.ask(ids.pop(), amounts={"memory": 1}, nodeID="node-0000")

    return change


def one_sync(pair: Pair, change: Callable[[], object]) -> Times:
    """Times one sync. The scheduler's share is its time to send the list, and all the rest counts as ours."""
    from scheduler_ui.clusters.leases import leased
    from scheduler_ui.clusters.sync.poll import sync

    the_list = Call(f"{pair.url}/ws/v1/partition/default/applications/active", {"Accept-Encoding": "identity"})

    def whole_sync() -> float:
        change()
        with leased(pair.cluster) as cluster:
            # Left to itself, it would ask for the changed ones by id, and read the nodes about once a minute.
            cluster.poll_state |= {"full_read_at": 0, "nodes_at": time.time()}
            started = time.perf_counter()
            sync(cluster)
            return time.perf_counter() - started

    gc.freeze()  # As `work` does.
    theirs, whole = alternate(lambda: the_list().seconds, whole_sync, ROUNDS)
    return Times(theirs, whole - theirs)


def yunikorn_list(site: Site) -> Iterator[Row]:
    with mirrored(site, "yunikorn", "--nodes", 500, "--apps", 5000, "--pods-per-app", 10) as pair:
        change = add_pods(pair, 1)
        calls = pair.calls(QUEUE_APPLICATIONS)
        first = pair.first(QUEUE_APPLICATIONS, change, canonical)
        yield Row("YuniKorn queue applications, 5,000 x 10 pods, first", first, 30)
        yield Row("The same, repeated", race(*calls, 15, warm_up=8), 50)
        pair.sync(poll_state={})  # So that the memory of a worker that has read everything counts.
        theirs = seconds_per_reply(calls[0], clients=8, seconds=8)
        ours, pss, rss = with_peak_megabytes(
            site.process.pid, lambda: seconds_per_reply(calls[1], clients=8, seconds=8)
        )
        memory = f"in {pss:.0f} MB of 500 (the sum of resident sizes is {rss:.0f} MB)"
        yield Row("The same, 8 clients at once, time between replies", Times(theirs, ours), 30, memory)
        unpolled = pair.unpolled(QUEUE_APPLICATIONS)
        yield Row("The same, at an address that nobody polls", unpolled, 7)
        sync = one_sync(pair, change)
        yield Row("One sync of that list with 1% changed, each side's share", sync, 1)
        with_list = Times(sync.theirs, sync.ours + unpolled.ours)
        yield Row("The same, with one web process building the polled list", with_list, 1)


def yunikorn_many(site: Site) -> Iterator[Row]:
    with mirrored(site, "yunikorn", "--nodes", 500, "--apps", 50_000, "--pods-per-app", 1) as pair:
        first = pair.first(QUEUE_APPLICATIONS, add_pods(pair, 0.1), canonical)
        yield Row("YuniKorn queue applications, 50,000 x 1 pod, first", first, 30)


def yunikorn_config(site: Site) -> Iterator[Row]:
    lines = ["partitions:", "  - name: default", "    queues:"]
    for team in range(40):
        lines += [f"      - name: team{team}", "        resources: {max: {memory: 1Ti, vcore: 256}}", "        queues:"]
        for leaf in range(24):
            sizes = f"{{guaranteed: {{memory: {leaf + 1}Gi, vcore: 1}}, max: {{memory: 100Gi, vcore: 32}}}}"
            lines += [f"          - name: leaf{leaf}", f"            resources: {sizes}"]
    size = {"default": {"memory": 1 << 46, "vcore": 20_000_000}}

    def calls(number: int) -> tuple[Call, Call]:
        config = "\n".join(lines).replace("vcore: 256", f"vcore: {256 + number}")
        return Call(f"{url}/ws/v1/validate-conf", body=config.encode()), evaluation(site, "yunikorn", config, size)

    with scheduler("yunikorn") as url:
        theirs, ours = calls(0)
        assert theirs().json()["allowed"] and ours().json()["valid"]
        yield Row("evaluate against YuniKorn's validate-conf, 1,000 queues", race_on_new_configs(calls, 15), 1 / 5)


def race_on_new_configs(calls: Callable[[int], tuple[Call, Call]], rounds: int) -> Times:
    """Times both sides on another config in each round, so that no cache can help."""
    theirs, ours = map(list, zip(*map(calls, range(1, rounds + 1)), strict=True))
    return alternate(lambda: theirs.pop()().seconds, lambda: ours.pop()().seconds, rounds)


def evaluation(site: Site, kind: str, config: str, resources: dict[str, dict[str, int]]) -> Call:
    body = json.dumps({"scheduler": kind, "config": config, "resources": resources})
    return Call(f"{site.url}/api/v1/evaluate/", signed_in(site), body.encode())


def kill_one(pair: Pair) -> None:
    address = f"{pair.url}/ws/v1/cluster/apps"
    with httpx.Client(params={"user.name": "benchmark"}, trust_env=False, timeout=60) as http:
        victim = http.get(address, params={"states": "RUNNING", "limit": 1}).json()["apps"]["app"][0]["id"]
        eventually(lambda: http.put(f"{address}/{victim}/state", json={"state": "KILLED"}).json()["state"] == "KILLED")


def without_clocks(value: Any) -> Any:
    """Returns a YARN reply without the fields that change by the second, and with its lists sorted."""
    if isinstance(value, dict):
        ticking = ("elapsedTime", "memorySeconds", "vcoreSeconds", "resourceSecondsMap", "health")
        return {name: without_clocks(item) for name, item in value.items() if name not in ticking}
    return sorted(map(without_clocks, value), key=repr) if isinstance(value, list) else value


def yarn_list(site: Site) -> Iterator[Row]:
    keep_all = "yarn.resourcemanager.max-completed-applications=10000"
    with mirrored(site, "yarn", "--finished", 9980, "--apps", 20, "--set", keep_all) as pair:
        yield Row("YARN apps, 10,000, first", pair.first("cluster/apps", lambda: kill_one(pair), without_clocks), 40)
        yield Row("The same, at an address that nobody polls", pair.unpolled("cluster/apps"), 10)
        theirs, ours = pair.calls("cluster/apps?limit=100")
        assert len(theirs().json()["apps"]["app"]) == len(ours().json()["apps"]["app"]) == 100
        yield Row("YARN apps?limit=100", race(theirs, ours, 101, warm_up=200), 1)
        theirs, ours = pair.calls(f"cluster/apps/{ours().json()['apps']['app'][0]['id']}")
        assert without_clocks(theirs().json()) == without_clocks(ours().json())
        yield Row("YARN, one application", race(theirs, ours, 101, warm_up=200), 0.8)
        ours.headers["If-None-Match"] = ours().headers["ETag"]
        ours.status = 304
        yield Row("The same, against our 304", race(theirs, ours, 101), 1)


def yarn_queues(site: Site) -> Iterator[Row]:
    properties = {"root.queues": ",".join(f"team{team}" for team in range(40))}
    for team in range(40):
        properties[f"root.team{team}.queues"] = ",".join(f"leaf{team}x{leaf}" for leaf in range(49))
        properties[f"root.team{team}.capacity"] = "2.5"
        properties |= {f"root.team{team}.leaf{team}x{leaf}.capacity": "2" if leaf else "4" for leaf in range(49)}
    properties = {f"yarn.scheduler.capacity.{key}": value for key, value in properties.items()}
    (file := site.folder / "capacity-scheduler.xml").write_text(write_xml(properties))

    def calls(number: int) -> tuple[Call, Call]:
        key, value = "yarn.scheduler.capacity.maximum-applications", str(20_000 + number)
        entry = f"<entry><key>{key}</key><value>{value}</value></entry>"
        edit = f"<sched-conf><global-updates>{entry}</global-updates></sched-conf>".encode()
        theirs = Call(f"{pair.url}/ws/v1/cluster/scheduler-conf/validate", {"Content-Type": "application/xml"}, edit)
        return theirs, evaluation(site, "yarn", write_xml(properties | {key: value}), pair.cluster.get().resources)

    with mirrored(site, "yarn", "--config", file, "--set", "yarn.scheduler.configuration.store.class=memory") as pair:
        first = pair.first("cluster/scheduler", lambda: kill_one(pair), without_clocks)
        yield Row("YARN scheduler, 2,000 queues, first", first, 20)
        theirs, ours = calls(0)
        race(theirs, ours, 1, warm_up=2)
        assert ours().json()["valid"]
        yield Row("evaluate against YARN's scheduler-conf/validate, 2,000 queues", race_on_new_configs(calls, 7), 10)


GROUPS = {
    group.__name__.replace("_", "-"): group
    for group in (yunikorn_list, yunikorn_many, yunikorn_config, yarn_list, yarn_queues)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}; all by default")
    chosen = parser.parse_args().groups or GROUPS
    if unknown := set(chosen) - set(GROUPS):
        parser.error(f"There is no group {unknown.pop()}.")
    database = {"DATABASE_URL": os.environ["DATABASE_URL"]} if ON_POSTGRESQL else {}
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder), **database).serve() as site:
        os.environ.update(site.environment, DJANGO_SETTINGS_MODULE="scheduler_ui.settings")
        django.setup()
        title = f"Medians, on {'PostgreSQL' if ON_POSTGRESQL else 'SQLite'}"
        print(f"{title:<62}   Scheduler          Us    Ratio  Target")
        for name in chosen:
            for row in GROUPS[name](site):
                print(row, flush=True)


if __name__ == "__main__":
    main()
