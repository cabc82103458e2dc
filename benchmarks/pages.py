"""Server time, size and query count of every page and admin list. Exits 1 if one is over its budget.

Usage: python -m benchmarks.pages [--queues 2000] [--applications 500000] [--data FOLDER]

The time is this process's CPU time, which other load hardly moves. On SQLite it includes the database's.
"""

import argparse
import os
import statistics
import tempfile
import time
from typing import Any

import django

from scheduler_ui.folders import prepare_process

BUDGET_MS = BUDGET_KB = 100
ROUNDS = 7


def measure(client: Any, address: str) -> bool:
    """Prints a row, and returns whether it is within the budget."""
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    with CaptureQueriesContext(connection) as queries:
        response = client.get(address)
    assert response.status_code == 200, f"{address} answered {response.status_code}"
    count, times = len(queries), []
    for _ in range(ROUNDS):
        started = time.process_time()
        client.get(address, headers={"Accept-Encoding": "gzip"})
        times.append(time.process_time() - started)
    milliseconds, kilobytes = statistics.median(times) * 1000, len(response.content) / 1000
    is_within = milliseconds <= BUDGET_MS and kilobytes <= BUDGET_KB
    print(f"{milliseconds:6.0f} ms {kilobytes:5.0f} kB {count:3} queries {'    ' if is_within else 'over'} {address}")
    return is_within


def run(queues: int, applications: int) -> bool:
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.test import Client

    from scheduler_ui.clusters.models import Cluster
    from tests.dashboard.large import addresses, computed_addresses, large_cluster

    call_command("migrate", verbosity=0)
    cluster = Cluster.objects.filter(name="large").first() or large_cluster(queues // 50, applications)
    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.get_or_create(username="benchmark", is_staff=True, is_superuser=True)[0])
    print(f"{cluster.queues.count():,} queues, {cluster.applications.count():,} applications")
    within = [measure(client, address) for address in addresses(cluster)]
    print("Outside the budget: these run the engine, or hold the whole file.")
    for address in computed_addresses(cluster):
        measure(client, address)
    return all(within)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queues", type=int, default=2000)
    parser.add_argument("--applications", type=int, default=500_000)
    parser.add_argument("--data", help="a folder that keeps the cluster for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SCHEDULER_UI_DATA"] = options.data or scratch
        os.environ.pop("DATABASE_URL", None)
        prepare_process()
        django.setup()
        raise SystemExit(0 if run(options.queues, options.applications) else 1)


if __name__ == "__main__":
    main()
