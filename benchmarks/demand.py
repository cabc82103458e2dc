"""Times the reports on demand against guarantees, for 2,000 queues that were all busy in every hour of 90 days.

Usage: python -m benchmarks.demand

For PostgreSQL, run it under `python -m tests.on_postgres`.
"""

import os
import tempfile
import time
from datetime import timedelta
from itertools import pairwise
from typing import Any

import django
import numpy as np

from benchmarks.pages import PAGE_BUDGET_MS, measure
from scheduler_ui.runtime.folders import prepare_process

BUDGET_MS = 200
DAYS = 90
TEAMS = 40  # Each has 50 queues.


def add_days(cluster: Any) -> None:
    """Stores random demand, which compresses worst. A queue joins every day, so no two days have the same ones."""
    from scheduler_ui.clusters.usage.demand import HOUR, HOURS_PER_DAY, Hours, pack_day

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
            packed=pack_day(queue_ids, Hours(0, np.full(HOURS_PER_DAY, HOUR), demand, guaranteed)),
        )


def time_recording(cluster: Any) -> None:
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


def run() -> None:
    """Builds the cluster, and measures each address. Django must be set up before these imports."""
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.test import Client

    from tests.support.large_cluster import LEAF, large_cluster

    call_command("migrate", verbosity=0)
    cluster = large_cluster(TEAMS, 100)
    add_days(cluster)
    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.create(username="benchmark", is_superuser=True))
    for days in (7, 30, DAYS):
        period = f"start={cluster.synced_at - timedelta(days=days):%Y-%m-%d}"
        measure(client, f"/api/v1/clusters/large/demand/?{period}", BUDGET_MS)
        measure(client, f"/api/v1/clusters/large/demand/?{period}&format=csv", BUDGET_MS)
        measure(client, f"/clusters/large/usage/guarantees/?{period}", BUDGET_MS)
    for page in (f"queues/{LEAF}/", f"versions/3/?queue={LEAF}"):
        measure(client, f"/clusters/large/{page}", PAGE_BUDGET_MS)
    measure(client, "/api/v1/clusters/large/queues/?format=csv", BUDGET_MS)
    time_recording(cluster)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SCHEDULER_UI_DATA"] = scratch
        prepare_process()
        django.setup()
        run()


if __name__ == "__main__":
    main()
