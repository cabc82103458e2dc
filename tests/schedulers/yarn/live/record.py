"""Records the replies in recorded/ from the real ResourceManagers: `pytest tests/schedulers/yarn/live/record.py`."""

import gzip
import json

from tests.support.resource_manager import MUTABLE, RECORDED, ask, resource_manager, submit

QUEUES = {
    "root.queues": "default,data,users",
    "root.default.capacity": "40",
    "root.data.capacity": "50",
    "root.data.queues": "etl,ml",
    "root.data.etl.capacity": "50",
    "root.data.etl.maximum-am-resource-percent": "0.01",
    "root.data.ml.capacity": "50",
    "root.data.ml.max-parallel-apps": "1",
    "root.users.capacity": "10",
    "root.users.auto-create-child-queue.enabled": "true",
    "root.users.leaf-queue-template.capacity": "25",
}
PATHS = ("info", "metrics", "scheduler", "nodes", "apps", "scheduler-conf")


def test_record():
    RECORDED.mkdir(exist_ok=True)
    for release in ("3.3.6", "3.4.2", "3.5.0"):
        with resource_manager(QUEUES, MUTABLE, release, nodes=1, finished=2, apps=9) as url:
            submit(url, "etl", tags=["nightly"])
            bodies = {path: ask(url, path).text for path in PATHS}
        (RECORDED / f"{release}.json.gz").write_bytes(gzip.compress(json.dumps(bodies).encode(), mtime=0))
