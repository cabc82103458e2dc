"""Compares the cost of syncs, and the stored size of an application, with those of another checkout.

Both checkouts mirror the same real scheduler in turn. A sync is timed whole, as the background worker runs it.

Usage: python -m benchmarks.sync_cost {yarn,yunikorn} OTHER_CHECKOUT [--workload-seed N]
"""

import argparse
import gc
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

SYNC_SECONDS = 10
BUSY_CLUSTERS = {
    "yarn": ["--apps", 400, "--finished", 3000, "--churn", 1],
    "yunikorn": ["--apps", 1000, "--pods-per-app", 10, "--pending", 50, "--churn", 4],
}
# The bytes of the applications' rows and index entries, without the free space in their pages.
SIZE_QUERY = """
    SELECT sum(payload) / (SELECT count(*) FROM clusters_application) FROM dbstat
    WHERE name IN (SELECT name FROM sqlite_master WHERE tbl_name = 'clusters_application')
"""
CPU = "CPU ms"
CPU_WITHOUT_FIXES = "CPU ms without the search for fixes"
WALL = "wall ms"
SIZE = "bytes an application"

Figures = dict[str, float]


def serve_syncs(kind: str, url: str) -> None:
    """Runs inside a checkout. For each line of input it syncs the cluster of that name, and prints the figures."""
    import django

    django.setup()
    from django.core.management import call_command
    from django.db import connection

    from scheduler_ui.clusters.models import Cluster
    from scheduler_ui.clusters.sync import poll
    from tests.support.syncing import next_sync

    fix_seconds = []
    update_fixes = poll._update_fixes

    def time_fixes(*arguments: Any) -> None:
        started = time.process_time()
        update_fixes(*arguments)
        fix_seconds.append(time.process_time() - started)

    poll._update_fixes = time_fixes  # type: ignore[assignment]
    call_command("migrate", verbosity=0)
    gc.freeze()  # As `work` does.
    for line in sys.stdin:
        cluster, _ = Cluster.objects.get_or_create(name=line.strip(), defaults={"kind": kind, "urls": [url]})
        wall_before = time.monotonic()
        cpu_before = time.process_time()
        assert next_sync(cluster), cluster.sync_error
        cpu = time.process_time() - cpu_before
        wall = time.monotonic() - wall_before
        figures = {CPU: cpu * 1e3, CPU_WITHOUT_FIXES: (cpu - fix_seconds.pop()) * 1e3, WALL: wall * 1e3}
        figures[SIZE] = connection.cursor().execute(SIZE_QUERY).fetchone()[0] or 0
        print(json.dumps(figures), flush=True)


@contextmanager
def worker(checkout: Path, kind: str, url: str) -> Iterator[subprocess.Popen[str]]:
    """Runs `serve_syncs` on a checkout's code, with an empty database."""
    program = f"import runpy; runpy.run_path({__file__!r})['serve_syncs']({kind!r}, {url!r})"
    with tempfile.TemporaryDirectory() as folder:
        settings = {"SCHEDULER_UI_DATA": folder, "DJANGO_SETTINGS_MODULE": "scheduler_ui.settings", "DATABASE_URL": ""}
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [sys.executable, "-c", program], cwd=checkout, env=os.environ | settings, **pipes
        ) as child:
            yield child


def sync_each(workers: list[subprocess.Popen[str]], cluster: str) -> list[Figures]:
    figures = []
    for process in workers:
        assert process.stdin
        assert process.stdout
        print(cluster, file=process.stdin, flush=True)
        figures.append(json.loads(process.stdout.readline()))
    return figures


def sync_steadily(workers: list[subprocess.Popen[str]], cluster: str, count: int) -> list[list[Figures]]:
    rounds = []
    for _ in range(count):
        time.sleep(SYNC_SECONDS)
        rounds.append(sync_each(workers, cluster))
    return rounds


def print_means(label: str, rounds: list[list[Figures]], names: list[str]) -> None:
    for name in names:
        other = statistics.mean(figures[name] for figures, _ in rounds)
        ours = statistics.mean(figures[name] for _, figures in rounds)
        print(f"{label:14}{name:38}{other:8,.0f} ->{ours:8,.0f} {ours / other - 1:+6.0%}", flush=True)


def main() -> None:
    from benchmarks.recording import generate_case
    from tests.support.real import scheduler

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=BUSY_CLUSTERS)
    parser.add_argument("other_checkout", type=Path, help="as `git worktree add` makes")
    parser.add_argument("--workload-seed", type=int, help="plays a workload of 20 applications, not a busy cluster")
    parser.add_argument("--first-syncs", type=int, default=6)
    parser.add_argument("--syncs", type=int, default=12, help="how many follow the first; one in 12 counts usage")
    options = parser.parse_args()
    times = [CPU, CPU_WITHOUT_FIXES, WALL]

    with ExitStack() as stack:
        arguments = BUSY_CLUSTERS[options.kind]
        if options.workload_seed is not None:
            workload = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "case.json"
            workload.write_text(json.dumps(generate_case(options.kind, options.workload_seed, 20)))
            arguments = ["--workload", workload]
        url = stack.enter_context(scheduler(options.kind, *arguments))
        checkouts = [options.other_checkout, Path(__file__).parents[1]]
        workers = [stack.enter_context(worker(checkout, options.kind, url)) for checkout in checkouts]
        sync_each(workers, "steady")  # This also loads the code, and warms the scheduler up.
        rounds = sync_steadily(workers, "steady", options.syncs)
        print_means("later syncs", rounds, times)
        print_means("at the end", rounds[-1:], [SIZE])
        firsts = [sync_each(workers, f"first-{number}") for number in range(options.first_syncs)]
        print_means("first sync", firsts, times)


if __name__ == "__main__":
    main()
