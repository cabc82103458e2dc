"""Random queues with tight limits on a real YuniKorn, and applications that run into them."""

import json
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.changes import synced
from tests.support.yunikorn import ADD, GIB, resources, yunikorn

STYLES = ("one-partition", "two-partitions")
RELOAD_SECONDS = 30


@contextmanager
def running(rng, style, case_count):
    """Starts a YuniKorn, submits the applications of every case, and yields the `Cluster`."""
    names = ["default"] if style == "one-partition" else ["default", "gpu"]
    # YuniKorn drops the limits of users when it loads a second partition.
    cases = [Case(rng, f"c{number}", rng.choice(names), len(names) == 1) for number in range(case_count)]
    partitions = []
    for name in names:
        root = {"name": "root", "submitacl": "*", "queues": [case.top for case in cases if case.partition == name]}
        partitions.append({"name": name, "placementrules": [{"name": "provided", "create": True}], "queues": [root]})
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "queues.yaml"
        file.write_text(json.dumps({"partitions": partitions}))
        with yunikorn(config=file) as driver:
            size = resources({"memory": 256 * GIB, "vcore": 64_000})
            nodes = []
            for name in names:
                node = {"action": ADD, "schedulableResource": size, "attributes": {"si/node-partition": name}}
                nodes += [node | {"nodeID": f"{name}-{number}"} for number in range(case_count // 2)]
            driver.send(nodes=nodes)
            yield Cluster(driver, file, names, [case.submit_all(driver) for case in cases])


class Cluster:
    """A running YuniKorn, with the ids of each case's applications."""

    def __init__(self, driver, file, partitions, cases):
        self.url = driver.url
        self.driver = driver
        self.file = file
        self.partitions = partitions
        self.cases = cases

    def count_unmet(self):
        """Returns how many pods each application lacks. An incomplete gang lacks one, however many have a place."""
        unmet = {}
        for partition in self.partitions:
            for application in self.driver.get(f"partition/{partition}/applications/active"):
                pods = application.get("requests", [])
                unmet[application["applicationID"]] = 1 if any("placeholder" in pod for pod in pods) else len(pods)
        return unmet

    def put_in_force(self, draft):
        self.file.write_text(draft.config)
        deadline = time.monotonic() + RELOAD_SECONDS
        while synced(draft).status != "applied" and time.monotonic() < deadline:
            time.sleep(0.3)
        return draft.status == "applied"


class Case:
    """A top-level queue with two leaves, which are static or dynamic, and three users in two groups."""

    def __init__(self, rng, name, partition, has_user_limits):
        self.rng = rng
        self.partition = partition
        self.users = [f"{name}u{number}" for number in range(3)]
        self.groups = [f"{name}g0", f"{name}g0", f"{name}g1"]
        self.tags = {}
        self.leaves = [f"root.{name}.a", f"root.{name}.b"]

        self.top = self.make_queue(name, gib=rng.choice([12, 16, 24]), count=rng.randint(3, 5), is_top=True)
        top_count = self.top.get("maxapplications")
        [kind] = rng.choices(["static", "dynamic", "deep", "annotated"], weights=[10, 6, 2, 1])
        if kind == "static":
            self.top["queues"] = [
                self.make_queue(leaf, rng.choice([4, 8, 12]), rng.randint(1, 3), must_count=bool(top_count))
                for leaf in "ab"
            ]
        else:
            template = self.make_queue("", rng.choice([4, 8, 12]), rng.randint(1, 3))
            del template["name"]
            self.top |= {"parent": True, "childtemplate": template}
        if kind == "deep":
            self.leaves = [f"root.{name}.team.a", f"root.{name}.team.b"]
        if kind == "annotated":
            self.tags = {"namespace.resourcequota": json.dumps(resources({"memory": 10 * GIB}))}
        if has_user_limits and rng.random() < 0.6:
            holder = rng.choice([self.top, *self.top.get("queues", [])[:1]])
            holder["limits"] = self.make_limits()

    def make_queue(self, name, gib, count, must_count=False, is_top=False):
        rng = self.rng
        queue = {"name": name}
        if rng.random() < 0.6:
            queue["resources"] = {"max": {"memory": f"{gib}Gi"}}
            if rng.random() < 0.5:
                queue["resources"]["max"]["vcore"] = str(gib // 2)
            if rng.random() < 0.3:
                queue["resources"]["guaranteed"] = {"memory": f"{gib // 4 if is_top else 1}Gi"}
        if must_count or rng.random() < 0.4:
            queue["maxapplications"] = count
        if rng.random() < 0.15:
            queue["properties"] = {"application.sort.policy": "fair"}
        return queue

    def make_limits(self):
        rng = self.rng
        subjects = rng.choice(
            [
                [{"users": self.users[:1]}],
                [{"users": self.users[:2]}],
                [{"users": ["*"]}],
                [{"users": self.users[1:2]}, {"users": ["*"]}],
                [{"groups": self.groups[:1]}],
                [{"groups": self.groups[2:]}, {"groups": ["*"]}],
                [{"users": self.users[:1], "groups": self.groups[:1]}],
            ]
        )
        amounts = [{"maxresources": {"memory": "4Gi"}}, {"maxresources": {"memory": "3Gi", "vcore": "2"}}, {}]
        limits = []
        for subject in subjects:
            limit = subject | rng.choice(amounts)
            if "maxresources" not in limit or rng.random() < 0.4:
                limit["maxapplications"] = 1
            limits.append(limit)
        return limits

    def submit_all(self, driver):
        """Submits the case's applications with their pods, and returns their ids."""
        rng = self.rng
        ids = []
        for _ in range(rng.randint(3, 6)):
            [number] = rng.choices(range(3), weights=[4, 2, 1])
            [leaf] = rng.choices(self.leaves, weights=[4, 1])
            pod = {"memory": rng.choice([512, 1024, 1536, 2048, 3072, 4096, 9216]) << 20}
            pod["vcore"] = rng.choice([250, 500, 1000, 2000])
            count = rng.choice([1, 1, 2, 3])
            application = {"partition": self.partition, "tags": self.tags}
            fields = {}
            if count > 1 and rng.random() < 0.2:
                application["placeholderAsk"] = resources({name: amount * count for name, amount in pod.items()})
                fields = {"placeholder": True, "taskGroupName": "workers"}
            ids.append(driver.submit(leaf, self.users[number], self.groups[number], **application))
            for _ in range(count):
                driver.ask(ids[-1], amounts=pod, partition=self.partition, **fields)
        return ids
