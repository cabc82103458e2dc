"""Random queues with tight limits on a real ResourceManager, and applications that run into them."""

from contextlib import contextmanager

from scheduler_ui.clusters.changes import workflow
from tests.support.changes import until_ended
from tests.support.resource_manager import MUTABLE, add_label, apps_in, ask, resource_manager, submit
from tests.support.users import ANA

STYLES = ("percent", "weight", "absolute", "vector", "3.3")
GIB = 1024
CASE_GIB = 64  # The guarantee of each case, in each partition that it uses.
NODE_GIB = 256
GIB_PER_CORE = 4
LABEL = "gpu"
ON_LABEL = f"accessible-node-labels.{LABEL}."
DOMINANT = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
SITE = {"yarn.scheduler.maximum-allocation-mb": NODE_GIB * GIB, **MUTABLE}
TEMPLATES = {"legacy": "leaf-queue-template.", "flexible": "auto-queue-creation-v2.template."}


@contextmanager
def running(rng, style, case_count):
    """Starts a ResourceManager, submits the applications of every case, and yields the `Cluster`."""
    nodes = case_count // 2 + 2  # In each partition. Half of it stays spare.
    config = Config(rng, style, nodes * NODE_GIB)
    cases = [config.add_case(f"c{number}") for number in range(case_count)]
    release = "3.3.6" if style == "3.3" else "3.5.0"
    with resource_manager(config.finish(), SITE, release, nodes=2 * nodes, apps=0) as url:
        add_label(url, LABEL, range(nodes))
        # Absolute amounts on a label count only from the first refresh after it has nodes.
        ask(url, "scheduler-conf", "PUT", json={}).raise_for_status()
        yield Cluster(url, [[submit(url, **job) for job in jobs] for jobs in cases])


class Cluster:
    """A running ResourceManager, with the ids of each case's applications."""

    def __init__(self, url, cases):
        self.url = url
        self.cases = cases

    def count_unmet(self):
        """Returns how many containers each application lacks. Its AM counts for more than all others."""
        unmet = {}
        for app in apps_in(ask(self.url, "apps", params={"states": "ACCEPTED,RUNNING"}).content):
            asked = sum(
                each["numContainers"] for each in app.get("resourceRequests", []) if each["resourceName"] == "*"
            )
            unmet[app["id"]] = asked if app["runningContainers"] > 0 else 1000
        return unmet

    def put_in_force(self, draft):
        workflow.apply(draft, ANA)
        return until_ended(draft).status == "applied"


class Config:
    """Builds the properties of a config, one case at a time."""

    def __init__(self, rng, style, partition_gib):
        self.rng = rng
        self.style = style
        self.partition_gib = partition_gib
        self.properties = {"maximum-applications": 1_000_000, f"root.{ON_LABEL}capacity": 100}
        self.names = []
        self.mappings = []
        self.labelled_count = 0
        if style == "vector":
            self.properties["legacy-queue-mode.enabled"] = "false"
        if style in ("weight", "vector"):
            self.properties["resource-calculator"] = DOMINANT

    def finish(self):
        """Adds the queue that has the rest of each partition, and returns all properties."""
        for prefix, count in (("", len(self.names)), (ON_LABEL, self.labelled_count)):
            rest = self.partition_gib - count * CASE_GIB
            self.properties[f"root.spare.{prefix}capacity"] = self.capacity(rest, self.partition_gib)
        self.properties["root.queues"] = ",".join([*self.names, "spare"])
        if self.mappings:
            self.properties["queue-mappings"] = ",".join(self.mappings)
        return self.properties

    def add_case(self, name):
        """Adds a top-level queue with two leaves, and returns the submissions for them."""
        rng = self.rng
        top = f"root.{name}"
        kind = rng.choice(self.kinds_of_leaf())
        label = LABEL if rng.random() < 0.3 else ""
        prefixes = ["", ON_LABEL] if label else [""]
        self.names.append(name)
        self.labelled_count += bool(label)
        top_gib = rng.choice([CASE_GIB, CASE_GIB, 96, self.partition_gib])
        for prefix in prefixes:
            self.properties[f"{top}.{prefix}capacity"] = self.capacity(CASE_GIB, self.partition_gib)
            self.properties[f"{top}.{prefix}maximum-capacity"] = self.maximum(top_gib, self.partition_gib)
        if rng.random() < 0.2:
            self.properties[f"{top}.max-parallel-apps"] = rng.randint(1, 4)

        leaves = [f"{name}a", f"{name}b"]
        own_gib = rng.choice([16, 24, 32])
        if kind == "static":
            self.properties[f"{top}.queues"] = ",".join(leaves)
            self.add_leaf(f"{top}.{leaves[0]}.", own_gib, top_gib, prefixes)
            self.add_leaf(f"{top}.{leaves[1]}.", CASE_GIB - own_gib, top_gib, prefixes)
            if label and rng.random() < 0.4:
                self.take_label_share(*(f"{top}.{leaf}.{ON_LABEL}" for leaf in leaves))
        else:
            flag = "auto-create-child-queue.enabled" if kind == "legacy" else "auto-queue-creation-v2.enabled"
            self.properties[f"{top}.{flag}"] = "true"
            self.add_leaf(f"{top}.{TEMPLATES[kind]}", own_gib, top_gib, prefixes, kind)

        queues = {f"{name}u{number}": f"{top}.{leaves[number // 2]}" for number in range(3)}  # By user.
        if rng.random() < 0.2:
            self.properties[f"user.{name}u0.max-parallel-apps"] = rng.randint(1, 2)
        if kind == "legacy":  # Only a mapping can send applications there.
            self.mappings += [f"u:{user}:{path.removeprefix('root.')}" for user, path in queues.items()]
            queues = dict.fromkeys(queues, "default")
        return [self.make_job(queues, label, is_first=not number) for number in range(rng.randint(3, 6))]

    def kinds_of_leaf(self):
        if self.style == "3.3":
            return ["static", "legacy"]
        if self.style == "absolute":  # Flexible auto-creation needs weights.
            return ["static", "static", "legacy"]
        return ["static", "flexible"] if self.style == "weight" else ["static", "legacy", "flexible"]

    def add_leaf(self, start, gib, parent_max_gib, prefixes, kind="static"):
        """Writes the settings of a leaf or of a template, whose keys begin with `start`."""
        rng = self.rng
        capacity = self.capacity(gib, CASE_GIB, may_mix=kind == "static")
        for prefix in prefixes:
            self.properties[f"{start}{prefix}capacity"] = "1w" if kind == "flexible" else capacity
            if rng.random() < 0.5:
                most = min(gib + rng.choice([0, 4, 16]), parent_max_gib)
                self.properties[f"{start}{prefix}maximum-capacity"] = self.maximum(most, parent_max_gib)
        choices = {
            "maximum-am-resource-percent": [0.1, 0.25, 0.5, 1],
            "user-limit-factor": [0.5, 1, 2] if self.style == "3.3" else [0.25, 0.5, 1, 2, -1],
            "minimum-user-limit-percent": [25, 50, 100],
            "max-parallel-apps": [1, 2, 3, 100],
            "ordering-policy": ["fifo", "fifo", "fair"],
        }
        for setting, values in choices.items():
            if rng.random() < 0.5:
                self.properties[start + setting] = rng.choice(values)

    def take_label_share(self, loser, winner):
        """Leaves one leaf with no guarantee on the label."""
        self.properties[f"{loser}capacity"] = self.capacity(0, CASE_GIB)
        self.properties[f"{winner}capacity"] = self.capacity(CASE_GIB, CASE_GIB)
        self.properties.pop(f"{winner}maximum-capacity", None)

    def make_job(self, queues, label, is_first):
        rng = self.rng
        [user] = rng.choices(list(queues), weights=[4, 2, 1])
        job = {"queue": queues[user], "user": user, "label": label}
        job["memory"] = rng.choice([1, 2, 2, 3, 4, 4, 6, 8, 12, 20, 36]) * GIB
        if is_first and rng.random() < 0.5:
            job["memory"] = 2 * GIB
            job["tags"] = [f"asks:{rng.randint(2, 8)}x{rng.choice([2, 4, 8]) * GIB}:{label}"]
        return job

    def capacity(self, gib, parent_gib, may_mix=False):
        if self.style == "absolute" or (self.style == "vector" and may_mix and gib % 16 == 0):
            return format_amounts(gib)
        return f"{gib / 8:g}w" if self.style == "weight" else f"{gib / parent_gib * 100:.8f}"

    def maximum(self, gib, parent_gib):
        if self.style == "absolute" or (self.style == "vector" and self.rng.random() < 0.5):
            return format_amounts(gib)
        if self.style == "3.3" and gib < CASE_GIB:  # It refuses a percentage that is below the capacity's.
            parent_gib = CASE_GIB
        return f"{gib / parent_gib * 100:.8f}"


def format_amounts(gib):
    return f"[memory={gib * GIB},vcores={gib // GIB_PER_CORE}]"
