"""Measures the server time, gzipped size and query count of every page, admin list and API list.

Usage: python -m benchmarks.pages [--queues 2000] [--applications 500000] [--data FOLDER]

For PostgreSQL, set DATABASE_URL to a scratch database.
"""

import argparse
import math
import os
import statistics
import tempfile
import time
from typing import Any

import django

from scheduler_ui.runtime.folders import prepare_process

PAGE_BUDGET_MS = 100
API_BUDGET_MS = 50
ROUNDS = 7
API_LISTS = [
    "queues/",
    "queues/?page_size=1000",
    "queues/root.team-1/applications/",
    "queues/root.team-0.queue-0/history/",
    "applications/",
    "applications/?page_size=1000",
    "applications/?ordering=memory",
    "applications/?state=failed",
    "applications/?user=user-7",
    "applications/?user=nobody",
    "applications/?queue=root.team-0.queue-0",
    "applications/?reason=queue_am_limit",
    "applications/?user=user-7&state=running&ordering=-memory",
    "applications/?state=killed",
    "applications/?tag=none",
    "applications/?waited_for=queue_am_limit",
    "applications/?waited_for=gang",
    "applications/?search=no-such-name",
]


def measure(client: Any, address: str, budget_ms: int, budget_bytes: float = math.inf) -> None:
    """Prints one line for an address. It says `slow` or `large` if the reply is over a budget."""
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    headers = {"Accept-Encoding": "gzip"}
    with CaptureQueriesContext(connection) as queries:
        response = client.get(address, headers=headers)
    assert response.status_code == 200, f"{address} answered {response.status_code}"
    query_count = len(queries)
    size = len(response.content)
    durations = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        client.get(address, headers=headers)
        durations.append(time.perf_counter() - started)
    milliseconds = statistics.median(durations) * 1000
    slow = "slow" if milliseconds > budget_ms else ""
    large = "large" if size > budget_bytes else ""
    print(f"{milliseconds:6.0f} ms {slow:4} {size / 1000:5.1f} kB {large:5} {query_count:3} queries {address}")


def run(queues: int, applications: int) -> None:
    """Builds the cluster if it is missing, and measures each address. Django must be set up before these imports."""
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.db import connection
    from django.test import Client

    from scheduler_ui.clusters.models import Cluster
    from tests.support.large_cluster import addresses, computed_addresses, large_cluster
    from tests.support.page_checks import PAGE_BUDGET_BYTES

    call_command("migrate", verbosity=0)
    cluster = Cluster.objects.filter(name="large").first() or large_cluster(queues // 50, applications)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # As autovacuum would have, while the rows came in.
    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.get_or_create(username="benchmark", is_staff=True, is_superuser=True)[0])
    print(f"{cluster.queues.count():,} queues, {cluster.applications.count():,} applications")
    for address in addresses(cluster) + computed_addresses(cluster):
        measure(client, address, PAGE_BUDGET_MS, PAGE_BUDGET_BYTES)
    for address in API_LISTS:
        measure(client, f"/api/v1/clusters/large/{address}", API_BUDGET_MS)
    started = time.perf_counter()
    export: Any = client.get("/api/v1/clusters/large/applications/?format=csv")
    size = sum(map(len, export.streaming_content))
    print(f"{time.perf_counter() - started:6.0f} s for every application as CSV, which is {size / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queues", type=int, default=2000)
    parser.add_argument("--applications", type=int, default=500_000)
    parser.add_argument("--data", help="a folder that keeps the cluster for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SCHEDULER_UI_DATA"] = options.data or scratch
        prepare_process()
        django.setup()
        run(options.queues, options.applications)


if __name__ == "__main__":
    main()
