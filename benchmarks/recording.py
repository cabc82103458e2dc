"""Plays a workload on a real scheduler in real time, mirrors it, and compares our records with what really ran.

Our server is killed part of the way through, and started again after an outage. A run takes 5 to 15 minutes.

Usage: python -m benchmarks.recording {yarn,yunikorn} --seed N [--applications 20] [--outage 45]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from tests.support.real import JUDGES, scheduler
from tests.support.site import Site

SYNC_SECONDS = 10
ALLOWED_ERROR = {"yarn": 0.01, "yunikorn": 0.05}
CLUSTER = "/api/v1/clusters/real"

Case = dict[str, Any]


class Truth(NamedTuple):
    """What the scheduler or the workload says of one application."""

    user: str
    wait: float | None
    used: Counter[str]
    has_ended: bool


def yarn_truths(url: str, case: Case) -> dict[str, Truth]:
    """Returns the ResourceManager's own figures, by id."""
    truths = {}
    for app in httpx.get(f"{url}/ws/v1/cluster/apps", timeout=60).json()["apps"].get("app", []):
        used = Counter({entry["key"]: entry["value"] for entry in app["resourceSecondsMap"]["entry"]})
        wait = (app["launchTime"] - app["startedTime"]) / 1000 if app["launchTime"] > 0 else None
        truths[app["id"]] = Truth(app["user"], wait, used, app["finishedTime"] > 0)
    return truths


def yunikorn_truths(url: str, case: Case) -> dict[str, Truth]:
    """Returns the workload's tasks plus each driver for as long as YuniKorn ran it, by id."""
    listed: dict[str, Any] = {}
    for name in ("active", "completed", "rejected"):
        reply = httpx.get(f"{url}/ws/v1/partition/default/applications/{name}", timeout=60).json()
        listed |= {app["applicationID"]: app for app in reply or []}
    truths = {}
    for application in case["applications"]:
        if app := listed.get(application["id"]):
            times = {change["applicationState"]: change["time"] / 1e9 for change in app.get("stateLog", [])}
            wait = times["Running"] - app["submissionTime"] / 1e9 if "Running" in times else None
            used = Counter[str]()
            if "Completing" in times:
                used = workload_use(application, times["Completing"] - times["Running"])
            has_ended = bool(times.keys() & {"Completing", "Rejected"})
            truths[application["id"]] = Truth(application["user"], wait, used, has_ended)
    return truths


def workload_use(application: dict[str, Any], seconds: float) -> Counter[str]:
    used = Counter({name: round(amount * seconds) for name, amount in application["master"].items()})
    for stage in application["stages"]:
        for name, amount in stage["resources"].items():
            used[name] += amount * stage["count"] * stage["seconds"]
    return used


def generate_case(kind: str, seed: int, applications: int) -> Case:
    options = ["--scheduler", kind, "--seed", seed, "--count", 1, "--applications", applications, "--step", 1]
    lines = subprocess.check_output([sys.executable, JUDGES / "workloads.py", *map(str, options)])
    return json.loads(lines.splitlines()[0])


def compare(site: Site, truths: dict[str, Truth], allowed_error: float) -> bool:
    """Prints the worst errors in users' resource-seconds and in waits. Returns whether both are small enough."""
    real: dict[str, Counter[str]] = defaultdict(Counter)
    for truth in truths.values():
        real[truth.user].update(truth.used)
    now = datetime.now(UTC)
    period = {"start": (now - timedelta(days=1)).isoformat(), "end": now.isoformat(), "by": "user"}
    rows = site.api.get(f"{CLUSTER}/usage/", params=period).raise_for_status().json()["results"]
    ours = {row["key"]: row["resource_seconds"] for row in rows}
    errors = [abs(ours[user].get(name, 0) / amount - 1) for user in real for name, amount in (+real[user]).items()]

    wait_errors = []
    reasons = Counter[str]()
    for row in site.api.get(f"{CLUSTER}/applications/", params={"page_size": 1000}).json()["results"]:
        reasons.update(row["waited"])
        if (wait := truths[row["id"]].wait) is not None:
            recorded = datetime.fromisoformat(row["started_at"]) - datetime.fromisoformat(row["submitted_at"])
            wait_errors.append(abs(recorded.total_seconds() - wait))
    print(f"{len(truths)} applications of {len(real)} users. Seconds waited: {dict(reasons)}")
    print(f"Worst error in a user's resource-seconds: {max(errors):.3%}. In a wait: {max(wait_errors):.1f} s")
    return max(errors) <= allowed_error and max(wait_errors) <= SYNC_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=ALLOWED_ERROR)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--applications", type=int, default=20)
    parser.add_argument("--outage", type=int, default=45, help="seconds")
    parser.add_argument("--folder", help="keeps the data here")
    options = parser.parse_args()
    case = generate_case(options.kind, options.seed, options.applications)
    read_truths = yarn_truths if options.kind == "yarn" else yunikorn_truths
    last_arrival = max(application["at"] for application in case["applications"])

    with tempfile.TemporaryDirectory() as folder:
        workload = Path(folder) / "case.json"
        workload.write_text(json.dumps(case))
        site = Site(options.folder or folder, PYTHONPATH=str(Path(__file__).parents[1]))
        with scheduler(options.kind, "--workload", workload) as url:
            with site.serve():
                site.run("cluster", "add", "real", "--url", url)
                time.sleep(last_arrival / 2)
            time.sleep(options.outage)
            with site.serve():
                truths: dict[str, Truth] = {}
                while sum(truth.has_ended for truth in truths.values()) < len(case["applications"]):
                    time.sleep(SYNC_SECONDS)
                    truths = read_truths(url, case)
                time.sleep(2 * SYNC_SECONDS)
                is_close = compare(site, read_truths(url, case), ALLOWED_ERROR[options.kind])
    sys.exit(not is_close)


if __name__ == "__main__":
    main()
