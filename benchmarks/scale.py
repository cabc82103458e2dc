"""Many clusters, and ten times the usual sizes. Prints wall time, CPU time and memory.

Usage: python -m benchmarks.scale {clusters,completed,pods,stored} [--postgres]
"""

import argparse
import gc
import os
import socket
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

import httpx
import psutil
import psycopg

from benchmarks.timing import Call
from tests.support.real import eventually, scheduler
from tests.support.site import Site, family, postgres, redis
from tests.support.witness import PLAN, add_plan
from tests.support.yunikorn import Driver, resources, yunikorn

CLUSTERS, HUNG, WATCH_SECONDS = 50, 5, 120
LISTED, STORED = (5_000, 50_000), (100_000, 1_000_000)  # Applications: the usual number, and ten times that.
COMPLETED = (1_000, 20_000)
SEARCHES = ["", "state=FAILED&user=user-7", "queue=root.ml&ordering=-memory", "search=job-77777", "search=no-such-name"]
# Seconds since each sync, the pause that the scheduler's own speed asked for, and seconds past the end of that pause.
FRESHNESS = """
    SELECT date_part('epoch', now() - synced_at), sync_pause, date_part('epoch', now() - sync_due_at)
    FROM clusters_cluster WHERE synced_at IS NOT NULL
"""
# Real clusters have a scheduler each. Here 25 share one, and would time each other if they all asked at once.
SPREAD = f"UPDATE clusters_cluster SET sync_due_at = now() + id * interval '10 s' / {CLUSTERS}"
ROOT = Path(__file__).parents[1]


@contextmanager
def installation(on_postgres: bool, **settings: str) -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        database = stack.enter_context(postgres()) if on_postgres else ""
        yield Site(folder, DATABASE_URL=database, PYTHONPATH=str(ROOT), **settings)


def measure(site: Site, label: str, *arguments: object) -> None:
    """One command, start-up included."""
    started = time.monotonic()
    command = [*site.program, *map(str, arguments)]
    process = subprocess.Popen(command, env=site.environment, cwd=site.folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{label} failed"
    cpu, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    print(f"  {label:44}{time.monotonic() - started:9.1f} s {cpu:8.1f} s of CPU {megabytes:7,.0f} MiB at peak")


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def peak_megabytes(processes: list[psutil.Process]) -> float:
    """Of the largest."""
    statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in processes]
    return max(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) / 1024


def time_request(site: Site, label: str, path: str, rounds: int) -> None:
    web = [process for process in family(site.process) if "serve" in process.cmdline()]
    call, before = Call(site.url + path, {"Authorization": f"Bearer {site.token}"}), cpu_seconds(web)
    wall = statistics.median(call().seconds for _ in range(rounds))
    cpu = (cpu_seconds(web) - before) / rounds
    print(f"  {label:44}{wall * 1e3:8,.0f} ms {cpu * 1e3:7,.0f} ms of CPU {peak_megabytes(web):7,.0f} MiB at peak")


def pods(on_postgres: bool) -> None:
    for applications in LISTED:
        print(f"{applications * 10:,} pods in one list")
        with installation(on_postgres) as site:
            with scheduler("yunikorn", "--apps", applications, "--pods-per-app", 10) as url:
                measure(site, "first sync", "cluster", "add", "big", "--url", url)
                measure(site, "full sync with no change", "cluster", "sync", "big")
            with site.serve("--workers", 1):
                for label, rounds in [("the whole list, first", 1), ("the whole list, again", 3)]:
                    time_request(site, label, "/ws/v1/partition/default/queue/root.default/applications", rounds)


def complete(real: Driver, count: int) -> None:
    """Has a real YuniKorn run this many applications of one pod to their end."""
    owner = {"user": "zed", "groups": ["staff"]}
    size = resources({"memory": 1 << 20})
    for start in range(0, count, 1000):
        ids = [f"done-{number}" for number in range(start, start + 1000)]
        applications = [{"applicationID": id, "partitionName": "default"} for id in ids]
        pods = [each | {"allocationKey": each["applicationID"]} for each in applications]
        real.send(applications=[each | {"queueName": "root.default", "ugi": owner} for each in applications])
        real.send(pods=[pod | {"resourcePerAlloc": size, "nodeID": "node-0000"} for pod in pods])
        real.send(releases=[pod | {"terminationType": 1} for pod in pods])
    eventually(lambda: real.get("partitions")[0]["applications"].get("Completed") == count)


def time_small_syncs(url: str) -> None:
    """Runs inside the site. Times the syncs that follow one start, one completion and no change."""
    from scheduler_ui.clusters.models import Cluster
    from tests.support.syncing import next_sync

    real = Driver(url, httpx.Client(base_url=url, trust_env=False))
    cluster = Cluster.objects.get()
    samples = defaultdict(list)

    def time_sync(label: str) -> None:
        before = time.process_time()
        assert next_sync(cluster), cluster.sync_error
        samples[label].append((time.process_time() - before, cluster.poll_state["scheduler_seconds"]))

    gc.freeze()  # As `work` does.
    for number in range(9):
        application = real.run(id=f"new-{number}")
        time_sync("a sync with one new application")
        real.finish(application)
        time_sync("a sync with one new completion")
        time_sync("a sync with no change")
    for label, times in samples.items():
        cpu, asking = map(statistics.median, zip(*times, strict=True))
        print(f"  {label:44}{cpu * 1e3:8,.0f} ms of CPU {asking * 1e3:7,.0f} ms until YuniKorn had answered")


def completed(on_postgres: bool) -> None:
    for count in COMPLETED:
        print(f"{count:,} completed applications that YuniKorn still lists")
        with installation(on_postgres) as site, yunikorn() as real:
            complete(real, count)
            measure(site, "first sync", "cluster", "add", "big", "--url", real.url)
            program = f"from benchmarks.scale import time_small_syncs; time_small_syncs({real.url!r})"
            print(site.run("shell", "--no-imports", "--command", program).stdout, end="")


def fill(count: int) -> None:
    """Runs inside the site. Stores applications that a scheduler has since dropped, with 1.5 kB documents."""
    from django.db import connection, transaction

    from scheduler_ui.clusters.models import Cluster
    from scheduler_ui.clusters.sync.store import store_applications
    from scheduler_ui.schedulers.live import Application

    random, now, cluster = Random(1), datetime.now(UTC), Cluster.objects.get()

    def report(number: int) -> Application:
        key, failed = f"application_1700000000000_{number:07}", random.random() < 0.1
        return Application(
            *(key, 0, key, f"job-{random.randrange(10**6)}", f"user-{random.randrange(200)}"),
            queue=random.choice(["root.ml", "root.etl.daily", "root.etl.backfill"]),
            state="FAILED" if failed else "FINISHED",
            phase="failed" if failed else "finished",
            submitted_at=now - timedelta(seconds=count - number),
            document=b'"%s"' % (random.randbytes(150).hex().encode() * 5),
        )

    for start in range(0, count, 10_000):
        with transaction.atomic():
            store_applications(cluster, [report(number) for number in range(start, start + 10_000)])
            cluster.applications.filter(listed=True).update(listed=False)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # As autovacuum soon would.


def stored(on_postgres: bool) -> None:
    for count in STORED:
        print(f"{count:,} stored applications")
        with installation(on_postgres) as site:
            add_plan(site)
            measure(site, "storing them", "shell", "--command", f"from benchmarks.scale import fill; fill({count})")
            with site.serve("--workers", 1):
                for search in SEARCHES:
                    time_request(site, f"applications/?{search}", f"{PLAN}/applications/?{search}", rounds=5)
                time_request(site, "metrics", "/metrics", rounds=5)
                measure(site, "backup", "backup", "backup.zip")
            measure(site, "restore", "restore", "backup.zip", "--replace")


def clusters(on_postgres: bool) -> None:
    """Half mirror a ResourceManager and half a YuniKorn, both under churn. A few more never get an answer."""
    with (
        redis() as broker,
        installation(on_postgres=True, REDIS_URL=broker) as site,
        scheduler("yarn", "--apps", 200, "--finished", 500, "--churn", 1) as yarn,
        scheduler("yunikorn", "--apps", 200, "--pending", 20, "--churn", 1) as kubernetes,
        socket.create_server(("127.0.0.1", 0)) as silent,
        psycopg.connect(site.environment["DATABASE_URL"], autocommit=True) as database,
    ):
        rows = [(f"hung-{n}", "yarn", f"http://127.0.0.1:{silent.getsockname()[1]}") for n in range(HUNG)]
        rows += [(f"live-{n}", *[("yarn", yarn), ("yunikorn", kubernetes)][n % 2]) for n in range(CLUSTERS)]
        site.run("token", "create", "admin")
        site.run("shell", "--command", f"for n, k, u in {rows}: Cluster.objects.create(name=n, kind=k, urls=[u])")

        with site.celery("worker") as one, site.celery("worker") as other, site.celery("beat"):
            eventually(lambda: database.execute(FRESHNESS).rowcount == CLUSTERS, 600)
            database.execute(SPREAD)
            time.sleep(20)
            workers = family(one) + family(other)
            before, seen, connections = cpu_seconds(workers), [], []
            for _ in range(WATCH_SECONDS):
                time.sleep(1)
                seen += database.execute(FRESHNESS).fetchall()
                connections += database.execute("SELECT sum(numbackends) FROM pg_stat_database").fetchone() or ()
            cores = (cpu_seconds(workers) - before) / WATCH_SECONDS
            print(f"{CLUSTERS} clusters and {HUNG} hung ones, synced every 10 s by two workers")
            ages, pauses, delays = zip(*seen, strict=True)
            print(f"  age of the data: median {statistics.median(ages):.1f} s, worst {max(ages):.1f} s")
            print(f"  pause between syncs: median {statistics.median(pauses):.1f} s, worst {max(pauses):.1f} s")
            print(f"  from due to stored: {max(delays):.1f} s at worst")
            print(f"  workers: {cores:.2f} cores in all, {peak_megabytes(workers):,.0f} MiB at peak for the larger")
            print(f"  PostgreSQL connections: {max(connections)} at most")


def main() -> None:
    parts = {part.__name__: part for part in (clusters, completed, pods, stored)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--postgres", action="store_true", help="instead of SQLite; `clusters` always uses it")
    options = parser.parse_args()
    parts[options.part](options.postgres)
    print(f"Load average: {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
