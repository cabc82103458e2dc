"""Runs a real YuniKorn, sends it applications and nodes in place of Kubernetes, and polls it with our client."""

import itertools
import json
from contextlib import closing, contextmanager
from pathlib import Path

import httpx

from scheduler_ui.schedulers.live import Credentials, KnownApplication
from scheduler_ui.schedulers.yunikorn.live.client import YuniKornClient
from tests.support.real import eventually, scheduler

GIB = 1 << 30
# The judge's default size.
NODES = 4
NODE_GIB = 128
CONFIG = Path(__file__).parent / "yunikorn-queues.yaml"
TWO_PARTITIONS = CONFIG.with_name("yunikorn-partitions.yaml")
# The scheduler interface's codes for what happens to a node.
ADD = 1
CORDON = 3
REMOVE = 4
UNCORDON = 5

serials = itertools.count()


@contextmanager
def yunikorn(*options, config=CONFIG, port=None):
    """Runs a real YuniKorn with no applications, and yields its `Driver`."""
    with (
        scheduler("yunikorn", "--config", config, "--apps", 0, *options, port=port) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=60) as http,
    ):
        driver = Driver(url, http)
        driver.send(completingMillis=50)
        yield driver


def resources(amounts):
    return {"resources": {name: {"value": amount} for name, amount in amounts.items()}}


class Driver:
    """Tells a real YuniKorn about applications, pods and nodes, as the Kubernetes shim would."""

    def __init__(self, url, http):
        self.url = url
        self.http = http

    def send(self, **orders):
        self.http.post("/judge", json=orders).raise_for_status()

    def get(self, path):
        return self.http.get(f"/ws/v1/{path}").json()

    def state(self, application, partition="default"):
        return self.get(f"partition/{partition}/application/{application}").get("applicationState")

    def submit(self, queue="root.default", user="zed", group="staff", id=None, partition="default", **fields):
        """Submits an application with no pods, which stays in the state New, and returns its id."""
        id = id or f"app-{next(serials)}"
        owner = {"user": user, "groups": [group]}
        request = {"applicationID": id, "queueName": queue, "partitionName": partition, "ugi": owner}
        self.send(applications=[request | fields])
        return id

    def ask(self, application, gib=1, key="pod", tags=None, amounts=None, partition="default", **fields):
        """Asks for one more pod for an application, and returns the application's id."""
        pod = {
            "allocationKey": f"{key}-{next(serials)}",
            "applicationID": application,
            "partitionName": partition,
            "resourcePerAlloc": resources(amounts or {"memory": gib * GIB}),
            "allocationTags": tags or {},
        }
        self.send(pods=[pod | fields])
        return application

    def run(self, gib=1, tags=None, **submission):
        """Submits an application with one pod, waits until it runs, and returns its id."""
        application = self.ask(self.submit(**submission), gib, tags=tags)
        eventually(lambda: self.state(application) == "Running")
        return application

    def finish(self, application):
        pods = self.get(f"partition/default/application/{application}")["allocations"]
        release = {"applicationID": application, "partitionName": "default", "terminationType": 1}
        self.send(releases=[release | {"allocationKey": pod["allocationKey"]} for pod in pods])
        eventually(lambda: self.state(application) is None)

    def remove(self, *applications):
        self.send(removals=[{"applicationID": id, "partitionName": "default"} for id in applications])

    def clear(self):
        """Removes every active application."""
        # Waiting ones go first: YuniKorn leaks a pod that it places while it removes the pod's application.
        active = sorted(self.get("partition/default/applications/active"), key=lambda found: "requests" not in found)
        self.remove(*(found["applicationID"] for found in active))

    def node(self, name, action, gib=NODE_GIB):
        node = {"nodeID": name, "action": action, "schedulableResource": resources({"memory": gib * GIB})}
        self.send(nodes=[node | {"attributes": {"si/node-partition": "default"}}])


class Poller:
    """Polls with our client, and remembers the results in memory as the database would."""

    def __init__(self, url):
        self.url = url
        self.state = {}
        self.applications = {}  # By key, also those no longer listed.
        self.listed = set()
        self.paths = []  # What the last poll asked for.

    def poll(self):
        listed = (self.applications[key] for key in self.listed)
        known = {found.key: KnownApplication(found.fingerprint, found.finished_at is not None) for found in listed}
        self.paths = []
        with closing(YuniKornClient([self.url], Credentials())) as client:
            hooks = client._connection._client.event_hooks
            hooks["request"].append(lambda request: self.paths.append(request.url.path))
            poll = client.poll(self.state, known)
        poll.applications = list(poll.applications)
        self.state = json.loads(json.dumps(poll.state))
        self.listed = poll.listed
        self.applications |= {found.key: found for found in poll.applications}
        return poll

    def settle(self):
        """Polls until a poll reads no list."""
        eventually(lambda: self.poll() and not self.asked_for("application") and not self.asked_for("nodes"))

    def asked_for(self, part):
        return [path for path in self.paths if part in path]

    def runs(self, application):
        """Polls, and returns every run of the application with this id."""
        self.poll()
        found = (found for found in self.applications.values() if found.id == application)
        return sorted(found, key=lambda run: run.key)

    def only(self, application):
        """Polls, and returns the application with this id, which must have exactly one run."""
        (found,) = self.runs(application)
        return found
