"""The configs and small helpers that many tests share."""

import gzip
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.yarn.config.parsing import write_xml
from tests.judges.compare import read_cases

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)
SIZE = "memory-mb=102400,vcores=100"


def yarn_config(properties):
    """Returns a capacity-scheduler.xml with these properties, whose keys are given without their prefix."""
    lines = [
        f"  <property><name>yarn.scheduler.capacity.{key}</name><value>{value}</value></property>\n"
        for key, value in properties.items()
    ]
    return f"<configuration>\n{''.join(lines)}</configuration>\n"


TWO_TEAMS = yarn_config(
    {
        "root.queues": "etl,ml",
        "root.etl.capacity": "75",
        "root.ml.capacity": "25",
        "root.etl.queues": "daily,backfill",
        "root.etl.daily.capacity": "50",
        "root.etl.backfill.capacity": "50",
    }
)


def work():
    """Runs the tasks that are due, as a worker would."""
    from scheduler_ui.clusters.tasks import due_work  # Late, so that benchmarks can use this file without Django.

    for task, cluster_id in due_work():
        task(cluster_id)


def body_of(response):
    """Returns a response's whole body, unzipped if it was gzipped."""
    body = response.getvalue()
    return gzip.decompress(body) if response.get("Content-Encoding") == "gzip" else body


def every_row(client, address):
    """Follows `next` to the end of a list."""
    rows = []
    while address:
        page = json.loads(body_of(client.get(address)))
        rows += page["results"]
        address = page["next"]
    return rows


def report(number, **fields):
    """Returns an application as a scheduler's client would report it."""
    usual = {
        "key": f"app-{number}",
        "fingerprint": 0,
        "id": f"app-{number}",
        "name": f"job {number}",
        "user": "ana",
        "queue": "root.ml",
        "state": "RUNNING",
        "phase": "running",
        "submitted_at": NOON + timedelta(seconds=number),
        "document": b"{}",
    }
    return live.Application(**usual | fields)


def core_cases():
    """Returns six cases of auto-creation by id, with what the real ResourceManager answered."""
    cases = read_cases(Path(__file__).parents[1] / "schedulers" / "yarn" / "engine" / "recorded.jsonl.gz")
    return {case["id"]: case for case in cases if case["id"].startswith("core/")}


def mixed_config():
    """Returns a config with mixed capacity vectors, and common, leaf, parent and wildcard templates."""
    return write_xml(core_cases()["core/mixed-1"]["config"])
