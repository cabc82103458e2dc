"""Times the reports on use, waits and demand, for a million applications over 90 days in 2,000 queues.

Usage: python -m benchmarks.usage [--applications 1000000] [--backup FILE]

For PostgreSQL, run it under `python -m tests.on_postgres`. The applications' records go through the real counting,
but get no rows of their own, as if they had been pruned: no report reads those.
"""

import argparse
import gc
import os
import random
import tempfile
import time
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import django
import numpy as np

from benchmarks.pages import PAGE_BUDGET_MS, measure
from scheduler_ui.runtime.folders import prepare_process
from scheduler_ui.schedulers.record import Record, Stretch, Wait, to_seconds

BUDGET_MS = 200
API = "/api/v1/clusters/large"
PAGES = "/clusters/large"
DAYS = 90
TEAMS = 40  # Each has 50 queues.
USERS = 1000
REASONS = ["queue_am_limit", "user_am_limit", "user_limit", "queue_maximum", "cluster_full", "in_line"]


def random_record(rng: random.Random, submitted: int, queue: str, now: int) -> Record:
    """Returns a finished run. Half are over in 5 minutes, the mean is 20, and one in a thousand takes over 13 hours."""
    wait = int(rng.lognormvariate(2, 2))
    started = min(submitted + wait, now - 1)
    ended = min(started + 1 + int(rng.lognormvariate(5.7, 1.65)), now)
    cores = rng.randint(1, 60) * (ended - started)
    used = {"memory-mb": cores * rng.randint(1024, 6144), "vcores": cores}
    if rng.random() < 0.05:
        used["yarn.io/gpu"] = ended - started
    waits = [Wait(submitted, started, queue, rng.choice(REASONS), started - submitted)] if started > submitted else []
    return Record(submitted, ended, queue, started, ended, [Stretch(started, ended, queue, used)], waits)


def build(count: int) -> None:
    """Makes the cluster and its totals. Every queue is used alike, and a third of the jobs have a tag of their own."""
    from scheduler_ui.clusters.usage import counting, coverage, sums
    from scheduler_ui.clusters.usage.hours import DAY, Job
    from tests.support.large_cluster import large_cluster

    rng = random.Random(1)
    cluster = large_cluster(TEAMS, 100)
    cluster.update(price_per_gib_hour=Decimal("0.005"), price_per_core_hour=Decimal("0.03"), currency="USD")
    queues = [path for path in cluster.queues.values_list("path", flat=True) if path.count(".") == 2]
    user_weights = list(accumulate(1 / (rank + 20) for rank in range(USERS)))
    now = to_seconds(cluster.synced_at)
    parts = []
    for number in range(count):
        submitted = now - DAYS * DAY + number * DAYS * DAY // count
        key = f"application_1767225600000_{number:06}"
        tags = [f"team={rng.randrange(TEAMS)}"]
        if number % 3 == 0:
            tags.append(f"hive_{rng.getrandbits(128):032x}")
        user = f"user-{rng.choices(range(USERS), cum_weights=user_weights)[0]}"
        record = random_record(rng, submitted, rng.choice(queues), now)
        name = f"orders-daily-{number * 7919 % 100_003}"
        job = Job(key, key, name, user, record.queue, rng.choice(["SPARK", "TEZ", "MAPREDUCE"]), tuple(tags))
        parts.append(counting.Uncounted(number, job, record, submitted, record.until))
        if len(parts) == counting.APPLICATIONS_AT_ONCE or number == count - 1:
            counting.store(cluster, parts)
            parts = []
    coverage.mark_seen(cluster, cluster.synced_at - timedelta(days=DAYS), cluster.synced_at)
    sums.add_missing(cluster, cluster.synced_at)
    cluster.update(counted_at=cluster.synced_at)


def add_demand(cluster: Any) -> None:
    """Stores random demand, which compresses worst. A queue joins every day, so no two days have the same ones."""
    from scheduler_ui.clusters.usage.demand import HOURS_PER_DAY, DemandHours, pack_day
    from scheduler_ui.clusters.usage.hours import HOUR

    rng = np.random.default_rng(1)
    all_ids = list(cluster.queues.order_by("pk").values_list("pk", flat=True))
    today = cluster.synced_at.replace(hour=0, minute=0, second=0, microsecond=0)
    for days_ago in range(DAYS + 1):
        queue_ids = all_ids[: len(all_ids) - days_ago]
        demand = rng.lognormal(11, 1, (len(queue_ids), HOURS_PER_DAY))
        guaranteed = np.outer(queue_ids, np.full(HOURS_PER_DAY, 128))
        cluster.demand_days.create(
            resource="memory-mb",
            start=today - timedelta(days=days_ago),
            recorded_until=cluster.synced_at,
            packed=pack_day(queue_ids, DemandHours(0, np.full(HOURS_PER_DAY, HOUR), demand, guaranteed)),
        )


def time_recording_demand(cluster: Any) -> None:
    """Prints the CPU time that working out one hour takes, if every queue changed in each of its minutes."""
    from scheduler_ui.clusters.models import UsageSample
    from scheduler_ui.clusters.models.queue import Load
    from scheduler_ui.clusters.usage.demand import record_hours

    hour = cluster.synced_at.replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)
    minutes = [hour + timedelta(minutes=minute) for minute in range(61)]
    for queue in cluster.queues.only("pk", "cluster"):
        UsageSample.objects.bulk_create(
            UsageSample(queue=queue, start=start, end=end, mean=Load({"memory-mb": start.minute}))
            for start, end in pairwise(minutes)
        )
    started = time.process_time()
    record_hours(cluster, minutes[-1])
    print(f"Working out an hour of {60 * cluster.queues.count():,} samples took {time.process_time() - started:.1f} s.")


def periods(now: datetime) -> list[dict[str, str]]:
    """Returns periods whose edges are in the worst place, and that are as long as each step of the chart allows."""
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    end = midnight - timedelta(seconds=77)
    starts = [end - timedelta(minutes=5)]
    starts += [midnight - timedelta(days=days, seconds=-77) for days in (1, 8, 32, DAYS // 2, DAYS)]
    return [{"start": f"{start:%Y-%m-%dT%H:%M:%S}", "end": f"{end:%Y-%m-%dT%H:%M:%S}"} for start in starts]


def print_sizes(cluster: Any, count: int) -> None:
    from django.db.models import Sum
    from django.db.models.functions import Length

    for name, rows in (("hours", cluster.usage_hours), ("sums", cluster.usage_sums)):
        size = rows.aggregate(size=Sum(Length("packed")))["size"]
        print(f"The {name} take {size / 1e6:.0f} MB, or {size / count:.0f} bytes for each application.")


def measure_reports(client: Any, now: datetime) -> None:
    from scheduler_ui.clusters.usage.figures import DIMENSIONS
    from tests.support.large_cluster import LEAF

    queries = [urlencode(period, safe=":") for period in periods(now)]
    for query in queries:
        for by in DIMENSIONS:
            for address in (f"{API}/usage/", f"{PAGES}/usage/", f"{PAGES}/usage/waits/"):
                measure(client, f"{address}?{query}&by={by}", BUDGET_MS)
        measure(client, f"{API}/demand/?{query}", BUDGET_MS)
        measure(client, f"{PAGES}/usage/guarantees/?{query}", BUDGET_MS)
    for address in ("usage/?parents=true&format=csv", "usage/?parents=true&largest_jobs=true", "demand/?format=csv"):
        measure(client, f"{API}/{address}&{queries[-1]}", BUDGET_MS)
    measure(client, f"{API}/queues/?format=csv", BUDGET_MS)
    for page in (f"queues/{LEAF}/", f"versions/3/?queue={LEAF}"):
        measure(client, f"{PAGES}/{page}", PAGE_BUDGET_MS)


def run(count: int, backup: Path | None) -> None:
    """Builds or restores the cluster, and measures each report. Django must be set up before these imports."""
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.db import connection
    from django.test import Client

    from scheduler_ui.clusters.models import Cluster

    call_command("migrate", verbosity=0)
    if backup and backup.exists():
        call_command("restore", backup)
    else:
        started = time.process_time()
        build(count)
        print(f"Building and counting took {time.process_time() - started:.0f} CPU seconds.")
        if backup:
            call_command("backup", backup)
    cluster = Cluster.objects.get(name="large")
    assert cluster.counted_at
    add_demand(cluster)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # As autovacuum would have, while the rows came in.
    print_sizes(cluster, count)
    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.get_or_create(username="benchmark", is_staff=True, is_superuser=True)[0])
    gc.freeze()  # As `serve` does.
    measure_reports(client, cluster.counted_at)
    time_recording_demand(cluster)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--applications", type=int, default=1_000_000)
    parser.add_argument("--backup", type=Path, help="a file that keeps the data for the next run, on either database")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SCHEDULER_UI_DATA"] = scratch
        prepare_process()
        django.setup()
        run(options.applications, options.backup)


if __name__ == "__main__":
    main()
