"""Reads and edits a running site while it is being broken, and remembers what the site promised."""

from collections import Counter

import httpx
import pytest

from tests.support.factories import SIZE, TWO_TEAMS
from tests.support.real import eventually

PLAN = "/api/v1/clusters/plan"


def add_plan(site):
    """Adds the planned cluster that a `Witness` edits."""
    (site.folder / "plan.xml").write_text(TWO_TEAMS)
    site.run("cluster", "add", "plan", "--config", "plan.xml", "--resources", SIZE)


def sync_every_second(site):
    site.run("shell", "--command", "Cluster.objects.update(sync_seconds=1, sync_due_at='2000-01-01T00:00Z')")


class Witness(httpx.Client):
    """An API client that records every edit that the site accepts, to check later that none was lost."""

    def __init__(self, site, allowed=()):
        super().__init__(base_url=site.url, headers={"Authorization": f"Bearer {site.token}"}, timeout=120)
        self.allowed = allowed  # Statuses that are no error.
        self.counts = Counter()
        self.errors = []
        self.drafted = {}  # Notes, by version number.
        self.applied = set()

    def ask(self, method, path, **options):
        reply = self.request(method, path, **options)
        if reply.status_code in self.allowed:
            self.counts[f"replies with status {reply.status_code}"] += 1
            raise httpx.TransportError(reply.text)
        assert reply.is_success, f"{path} answered {reply.status_code}: {reply.text[:200]}"
        return reply.json()

    def queues(self, cluster):
        return {queue["path"]: queue for queue in self.ask("GET", f"/api/v1/clusters/{cluster}/queues/")["results"]}

    def shares(self):
        queues = self.queues("plan")
        return [queues[path]["partitions"][""]["absolute_capacity"] * 100 for path in ("root.etl", "root.ml")]

    def read(self, cluster, applications):
        """Reads a live and the planned cluster, and checks that the figures of each add up."""
        queues = self.queues(cluster)
        leaves = [queue for queue in queues.values() if queue["type"] == "leaf"]
        assert queues["root"]["waiting_count"] == sum(leaf["waiting_count"] for leaf in leaves)
        self.ask("GET", f"/clusters/{cluster}/ws/v1/{applications}")
        assert sum(self.shares()) == pytest.approx(100)
        self.counts["reads"] += 3

    def edit(self):
        """Gives etl another share, which the version's note records."""
        etl = 1 + len(self.drafted) % 98
        edits = [
            {"action": "set", "queue": queue, "setting": "capacity", "value": str(share)}
            for queue, share in [("root.etl", etl), ("root.ml", 100 - etl)]
        ]
        proposal = {"base": self.ask("GET", f"{PLAN}/")["version"], "edits": edits, "note": str(etl)}
        number = self.ask("POST", f"{PLAN}/versions/", json=proposal)["number"]
        self.drafted[number] = str(etl)
        self.ask("POST", f"{PLAN}/versions/{number}/apply/")
        self.applied.add(number)
        self.counts["edits"] += 1

    def check_edits(self, seconds=120):
        """Checks that every acknowledged draft and apply is stored, and the queues follow from the last."""
        eventually(lambda: not self.ask("GET", f"{PLAN}/")["recomputing"], seconds)
        stored = {each["number"]: each for each in self.ask("GET", f"{PLAN}/versions/?page_size=1000")["results"]}
        assert {number: stored[number]["note"] for number in self.drafted} == self.drafted
        assert {stored[number]["status"] for number in self.applied} == {"applied"}
        in_force = self.ask("GET", f"{PLAN}/")["version"]
        assert in_force >= max(self.applied)
        assert self.shares()[0] == pytest.approx(int(stored[in_force]["note"]))
