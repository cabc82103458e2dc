"""A small cluster whose jobs are held up by one limit, for tests of comparing and tuning."""

import msgspec

from scheduler_ui.schedulers.replay.processes import ignore_progress
from scheduler_ui.schedulers.replay.workload import read_workload
from tests.support.factories import yarn_config

YARN = "<!-- Ask ops first. -->\n" + yarn_config(
    {"root.queues": "etl,ml", "root.etl.capacity": "20", "root.ml.capacity": "80"}
)
YUNIKORN = """# Ask ops first.
partitions:
  - name: default
    queues:
      - name: root
        submitacl: '*'
        queues:
          - name: etl
            resources:
              max: {memory: 20Gi, vcore: 20}
          - name: ml
"""
CONFIGS = {"yarn": YARN, "yunikorn": YUNIKORN}


def amounts(kind, gib):
    return {"memory-mb": gib << 10, "vcores": gib} if kind == "yarn" else {"memory": gib << 30, "vcore": gib * 1000}


def small_case(kind, count=40, queues=("root.etl", "root.ml")):
    """Returns jobs that come one at a time to 100 GiB. Each needs 37 GiB, of which etl may have 20."""
    stages = [{"count": 9, "resources": amounts(kind, 4), "seconds": 100}]
    applications = [
        {"id": f"a{n}", "at": n * 1000, "queue": queues[n % len(queues)], "master": amounts(kind, 1), "stages": stages}
        for n in range(count)
    ]
    return {"nodes": [{"count": 10, "resources": amounts(kind, 10)}], "step": 10, "applications": applications}


def small_workload(kind, **options):
    return read_workload(small_case(kind, **options))


def as_stored(struct):
    return msgspec.json.decode(msgspec.json.encode(struct), type=type(struct))


class InProcessWorkers:
    """Stands in for `Workers`, whose processes take longer to start than these workloads to replay."""

    count = 2

    def __init__(self, cores):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def run(self, jobs, on_progress=None, deadline=None):
        return [job(ignore_progress) for job in jobs]


def replay_in_process(monkeypatch):
    for module in ("replay.comparison", "replay.spare_nodes", "tuning.search"):
        monkeypatch.setattr(f"scheduler_ui.schedulers.{module}.Workers", InProcessWorkers)
