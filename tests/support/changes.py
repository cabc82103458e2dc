"""Helpers that draft and apply changes, and that read or change a real ResourceManager's config directly."""

import httpx

from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.schedulers.model import Edit
from scheduler_ui.schedulers.yarn.config.keys import PREFIX
from tests.support.real import eventually
from tests.support.resource_manager import ask, stand_in
from tests.support.users import ANA

QUEUES = {
    "root.queues": "etl,ml,a,a_b,users",
    "root.etl.capacity": "40",
    "root.ml.capacity": "20",
    "root.a.capacity": "20",
    "root.a.queues": "b,c",
    "root.a.b.capacity": "50",
    "root.a.b.state": "RUNNING",
    "root.a.c.capacity": "50",
    "root.a_b.capacity": "10",
    "root.a_b.user-limit-factor": "3",
    "root.users.capacity": "10",
    "root.users.auto-queue-creation-v2.enabled": "true",
}


def setting(queue, name, value):
    return Edit("set", queue, name, str(value))


def capacities(**percents):
    return [setting(f"root.{name}", "capacity", percent) for name, percent in percents.items()]


RESHARE = capacities(etl=50, ml=10)
REMOVE_ML = [Edit("remove", "root.ml"), *capacities(etl=60)]
SPLIT_ML = [Edit("add", "root.ml.train"), setting("root.ml.train", "capacity", 100)]


def stored(url):
    """Returns the config in the scheduler's store, with keys as in QUEUES."""
    entries = ask(url, "scheduler-conf").json()["property"]
    return {entry["name"].removeprefix(PREFIX): entry["value"] for entry in entries}


def states(url):
    """Returns each queue's state on the scheduler, by path."""

    def walk(queue):
        yield queue["queuePath"], queue.get("state", "RUNNING")
        for child in queue.get("queues", {}).get("queue", []):
            yield from walk(child)

    return dict(walk(ask(url, "scheduler").json()["scheduler"]["schedulerInfo"]))


def change_elsewhere(url, values):
    """Changes the scheduler's config directly, as another tool would."""
    entries = "".join(f"<entry><key>{PREFIX}{key}</key><value>{value}</value></entry>" for key, value in values.items())
    body = f"<sched-conf><global-updates>{entries}</global-updates></sched-conf>"
    address = f"{url}/ws/v1/cluster/scheduler-conf?user.name=admin"
    httpx.put(address, content=body, headers={"Content-Type": "application/xml"}, timeout=60).raise_for_status()


def forward(url, request):
    """Sends a stand-in's request on to the real scheduler, and returns the reply as `stand_in` takes it."""
    headers = {name: request.headers[name] for name in ("Accept", "Content-Type") if name in request.headers}
    reply = httpx.request(request.command, url + request.path, headers=headers, content=request.body, timeout=60)
    return reply.status_code, reply.content, {"Content-Type": reply.headers.get("Content-Type", "")}


def relay(url, on_change=lambda send: send()):
    """Passes everything on to the scheduler. A change goes through `on_change`, which sends it."""

    def answer(request):
        return on_change(lambda: forward(url, request)) if request.command == "PUT" else forward(url, request)

    return stand_in(answer)


def changes_sent(server):
    return sum(request.command == "PUT" for request in server.requests)


def propose(cluster, edits):
    return drafts.propose(cluster, cluster.scheduler.edit(cluster.version.config, edits))


def draft(cluster, edits):
    return workflow.create(propose(cluster, edits), ANA)


def begin(cluster, edits):
    """Drafts these edits, starts to apply them, and returns the version."""
    version = draft(cluster, edits)
    workflow.apply(version, ANA)
    return version


def synced(version):
    """Syncs the version's cluster once, and returns the version with its new progress."""
    sync_now(version.cluster)
    version.refresh_from_db(fields=["status", "outcome", "mismatches", "summary"])
    return version


def until_waiting(version):
    """Syncs until the apply waits for applications to end, or has ended itself."""
    eventually(lambda: "to end" in synced(version).outcome or version.status != "applying")
    return version


def until_ended(version):
    """Syncs until the apply has ended, and then once more."""
    eventually(lambda: synced(version).status != "applying")
    sync_now(version.cluster)
    return version


def assert_verified(version, url=None):
    """Checks that the version is in force as predicted, that every queue runs, and that no other version was found."""
    assert (version.status, version.mismatches) == ("applied", [])
    assert version.outcome.startswith("Verified")
    assert version.cluster.version == version == version.cluster.versions.latest("number")
    assert set(states(url or version.cluster.urls[0]).values()) == {"RUNNING"}
