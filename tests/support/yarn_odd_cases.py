"""Generates cases with the odd values and mistakes that real configs have, and the judge's own generator lacks.

To have the real scheduler answer some:

    python -m tests.support.yarn_odd_cases SEED COUNT [RELEASE] | tests/judges/yarn/run answer
"""

import json
import random
import sys

from tests.judges.yarn.cases import DOMINANT, USERS, V2, Case, prefixed

LABELS = "accessible-node-labels"
SCHEDULER = "org.apache.hadoop.yarn.server.resourcemanager.scheduler."
CAPACITIES = [
    *("0", "100", " 50 ", "1e1", "50f", "0x1p3", "NaN", "5.", "1w", "0w", "-1w", "1w ", " 2w", "1.5.2w", "1e1w", "w"),
    *("[memory=10GB,vcores=2]", "[memory=2G,vcores=1]", "[memory-mb=2048,vcores=1]", "[memory=1.5Gi]", "[memory=0]"),
    *("[memory= 1024]", "[ memory=1024, vcores=1 ]", " [memory=1024,vcores=1]", "[memory=2w,vcores=2w]", "[]", "[a]"),
    *("[memory=50%,vcores=50%]", "[memory=4096,vcores=1,disk=3]", "[memory=-5,vcores=1]", "[memory=4096]", "${share}"),
]
ON_QUEUE = {
    "capacity": CAPACITIES,
    "maximum-capacity": [*CAPACITIES, "-1", "-2", "30", "250", "[memory=8192,vcores=2]", "[memory=1w,vcores=5]"],
    "state": ["STOPPED", "RUNNING", "running", "Stopped", "RUNNING "],
    LABELS: ["*", " ", "ssd", "ssd,gpu", "gpu, *", ","],
    f"{LABELS}.ssd.capacity": ["0", "100", "50", "1w", "[memory=1024,vcores=1]"],
    f"{LABELS}.ssd.maximum-capacity": ["50", "-1", "2w", "0", "[memory=4096,vcores=2]"],
    f"{LABELS}.ssd.maximum-am-resource-percent": ["0.7", "x"],
    f"{LABELS}.gpu.capacity": ["0", "100"],
    f"{LABELS}.ssd": ["50"],
    "default-node-label-expression": ["ssd", " ", "gpu", "ssd && gpu", " ssd "],
    "maximum-application-lifetime": ["0", "60", "-1", "0x10", "3000000000"],
    "default-application-lifetime": ["0", "30", "600", "-1", "1.0"],
    "maximum-allocation": [
        *("memory-mb=4096,vcores=2", "memory-mb=4096", "memory=2G,vcores=1", "memory=4096,vcores=1", "vcores=9"),
        *("[memory=4096,vcores=2]", "memory-mb=2Gi", "memory-mb=2 g, vcores=1,", "memory-mb=2048,vcores=1,gpu=1"),
    ],
    "maximum-allocation-mb": ["512", "2048", "8192", "-1", "-5", "2g"],
    "maximum-allocation-vcores": ["0", "2", "5"],
    "ordering-policy": [
        *("fifo", " fair ", "fifo-with-partitions", "fifo-for-pending-apps", "utilization", "priority-utilization"),
        SCHEDULER + "policy.FairOrderingPolicy",
        SCHEDULER + "capacity.policy.PriorityUtilizationQueueOrderingPolicy",
    ],
    "ordering-policy.fair.enable-size-based-weight": ["true", "yes"],
    "acl_application_max_priority": [
        *("*", "[user=ana max_priority=3]", "[user=* max_priority=1 default_priority=2]", "[user=ana]", "[x=1]"),
        *("[group=staff max_priority=2]", "[user=cy group=ml max_priority=4 default_priority=1]", "[max_priority=2]"),
    ],
    "acl_submit_applications": ["ana ", " *", "* ", "ana, cy", "  staff", "bo.li", "hive  ml,etl", "ana,*"],
    "acl_administer_queue": ["cy", " etl", "*"],
    "default-application-priority": ["3", "high"],
    "priority": ["2", "1.5"],
    "max-parallel-apps": ["0", "1", " 2", "0x2"],
    "maximum-applications": ["0", "2", "-3", " 0x10 ", "3000000000"],
    "user-limit-factor": ["0", "-2", "1e-3", "Infinity", "two", "1d"],
    "minimum-user-limit-percent": ["0", "150", "-10", "0.01"],
    "maximum-am-resource-percent": ["0", "10", "-0.1", "10%"],
    "user-settings.bo.li.weight": ["1", "2", "0", "x"],
    "allow-zero-capacity-sum": ["true", "TRUE ", "yes"],
    "multi-node-sorting.policy": ["default", "busy"],
    "reservable": ["true"],
    "auto-create-child-queue.enabled": ["true", "false"],
    V2[1:] + "enabled": ["true", "false", "1"],
    V2[1:] + "maximum-queue-depth": ["0", "1", "4", "deep"],
}
ON_TEMPLATE = {
    "maximum-capacity": ["0", "40", "-1", "[memory=4096,vcores=2]"],
    "maximum-applications": ["0", "1"],
    "acl_submit_applications": ["ana", " staff", "*"],
    "acl_administer_queue": ["cy"],
    "state": ["STOPPED"],
    "minimum-user-limit-percent": ["20"],
    "maximum-am-resource-percent": ["0.3"],
    "maximum-allocation-mb": ["512"],
    f"{LABELS}.ssd.capacity": ["0", "0w", "2w"],
    f"{LABELS}.ssd.maximum-capacity": ["60"],
    V2[1:] + "max-queues": ["1"],
}
GLOBAL = {
    "legacy-queue-mode.enabled": ["true", "false", "no"],
    "resource-calculator": [DOMINANT, f" {DOMINANT}\n", "DominantResourceCalculator"],
    "maximum-applications": ["0", "2", "-1", "1e4"],
    "global-queue-max-application": ["0", "1", "99999"],
    "minimum-user-limit-percent": ["25", "x"],
    "max-parallel-apps": ["1", "x"],
    "user.max-parallel-apps": ["1"],
    "node-locality-delay": ["-1", "soon"],
    "queue-mappings-override.enable": ["true"],
    "mapping-rule-format": ["json", "JSON", "legacy "],
    "workflow-priority-mappings": ["w:root.a:2", "w:2", "w:root.a:x"],
    "multi-node-sorting.policy.names": ["default", "busy"],
    "multi-node-sorting.policy.busy.class": [SCHEDULER + "placement.ResourceUsageMultiNodeLookupPolicy", "Busy"],
    V2[1:] + "maximum-queue-depth": ["1", "3"],
}
SITE = {
    "yarn.scheduler.minimum-allocation-mb": ["100", "2048", "0", "9000"],
    "yarn.scheduler.minimum-allocation-vcores": ["2"],
    "yarn.scheduler.maximum-allocation-mb": ["4096", "65536"],
    "yarn.resource-types.memory-mb.minimum-allocation": ["256"],
    "yarn.resource-types.vcores.maximum-allocation": ["16"],
    "yarn.cluster.max-application-priority": ["5"],
}


class OddCase(Case):
    """A case from the judge's generator, which `mutate` changes at random."""

    def __init__(self, rng, release):
        super().__init__(rng, release)
        self.extra = {"share": "${env.NO_SUCH_SHARE:-${none}}", "none": "0"}

    def set_random(self, options, into, prefix=""):
        """Sets one of the settings in `options` to one of its values."""
        setting = self.rng.choice(list(options))
        into[prefix + setting] = self.rng.choice(options[setting])

    def random_queue(self):
        return self.rng.choice(self.leaves + self.parents + self.dynamic)

    def mutate_setting(self):
        self.set_random(ON_QUEUE, self.config, self.random_queue() + ".")

    def mutate_capacity(self):
        setting = self.rng.choice(["capacity", "maximum-capacity"])
        self.config[f"{self.random_queue()}.{setting}"] = self.rng.choice(ON_QUEUE[setting])

    def mutate_global(self):
        self.set_random(GLOBAL, self.config)

    def mutate_site(self):
        self.set_random(SITE, self.site)

    def mutate_template(self):
        for parent in self.dynamic:
            managed = parent + ".auto-create-child-queue.enabled" in self.config
            kind = self.rng.choice(["template.", "leaf-template.", "parent-template."])
            self.set_random(ON_TEMPLATE, self.config, parent + (".leaf-queue-template." if managed else V2 + kind))
            self.maybe(0.3, parent + ".auto-create-child-queue.fail-on-exceeding-parent-capacity", "true")
            self.maybe(0.2, parent + ".u1.user-limit-factor", "3")

    def mutate_names(self):
        key = self.rng.choice(self.parents) + ".queues"
        first = self.config.get(key, "").split(",")[0]
        self.config[key] = self.config.get(key, "") + self.rng.choice([f",{first}", ",x.y", ", ", ",root", ",\n z"])

    def mutate_size(self):
        label = self.rng.choice(list(self.resources))
        self.resources[label] = self.resources[label] | {self.names[-1]: 0}
        self.resources.setdefault(self.rng.choice(["", "ssd"]), self.size())

    def drop_key(self):
        del self.config[self.rng.choice([key for key in self.config if key != "root.queues"])]

    def drop_label(self):
        owner = self.random_queue()
        self.config = {k: v for k, v in self.config.items() if not (k.startswith(owner) and f"{LABELS}.ssd" in k)}

    def change_capacity_kind(self):
        parent = self.rng.choice(self.parents)
        names = [name.strip() for name in self.config.get(parent + ".queues", "").split(",")]
        weights = self.chance(0.4)
        for name, percent in zip(names, self.percents(len(names)), strict=True):
            self.config[f"{parent}.{name}.capacity"] = self.weight() if weights else f"{percent:g}"

    def mutate_rules(self):
        parent = self.rng.choice(self.dynamic or self.parents)
        leaf = self.rng.choice(self.leaves or ["default"])
        name = parent.rpartition(".")[2]
        targets = [
            leaf,
            leaf + ".",
            f"{name}.%user",
            f"{parent}.%application",
            f"{parent}.%secondary_group",
            "%specified",
        ]
        targets += [
            f"{parent}.x.%user",
            f"{parent}.%secondary_group.%user",
            "%default",
            f"{parent}.u_%user",
            f"{parent}.a.b",
        ]
        first, second = self.rng.sample(targets, 2)
        self.config["queue-mappings"] = self.rng.choice([f"u:bo.li:{first}", f"g:%primary_group:{first}\nu::cy:{leaf}"])
        self.extra["yarn.scheduler.queue-placement-rules.app-name"] = f"train:{second},%application:{first}"
        for submission in self.submit:
            submission["queue"] = self.rng.choice(["default", "default", f"{name}.u1", leaf, ""])
            submission["groups"] = self.rng.choice([submission["groups"], [], ["a.b", "u1", "etl"]])

    def map_to_managed_parent(self):
        """Makes a leaf a managed parent, with the mappings that Hadoop 3.3 needs to create queues there."""
        parent = self.leaves.pop() if self.leaves else self.random_queue()
        name = parent.rpartition(".")[2]
        self.add_managed_parent(parent, self.rng.choice(["percent", "percent", self.family]), self.resources[""])
        targets = [f"{parent}.%user", f"{name}.%user", f"{parent}.%primary_group", f"{name}.u1", "%primary_group.%user"]
        targets += ["%user", "%secondary_group", f"{parent}.%secondary_group", self.target()]
        sources = ["u:%user", "u:%user", "u:ana", "g:staff"]
        rules = [f"{self.rng.choice(sources)}:{self.rng.choice(targets)}" for _ in range(self.rng.randint(1, 3))]
        self.config["queue-mappings"] = ",".join(rules)
        self.maybe(0.3, "queue-mappings-override.enable", "true")
        if self.chance(0.3):
            self.site["yarn.scheduler.queue-placement-rules"] = self.rng.choice(["app-name,user-group", "app-name"])
            self.extra["yarn.scheduler.queue-placement-rules.app-name"] = f"%application:{name}.%application"
        for user in self.rng.choices(list(USERS), k=6):
            queue = self.rng.choice(["default", "default", "default", user, self.target()])
            self.submit.append({"user": user, "groups": USERS[user], "queue": queue, "name": "train"})

    def add_acls_and_submissions(self):
        self.site["yarn.acl.enable"] = "true"
        self.maybe(0.7, "root.acl_administer_queue", " ")
        self.maybe(0.7, "root.acl_submit_applications", " ", "hive")
        self.submit += [
            {"user": user, "groups": USERS[user], "queue": self.target()} for user in self.rng.choices(list(USERS), k=4)
        ]
        self.submit += self.submit[-3:]

    def mutate(self):
        """Makes one to three random changes."""
        # A change that is listed several times is that much likelier.
        changes = [self.mutate_setting] * 6 + [self.mutate_template] * 3
        changes += [self.mutate_capacity, self.mutate_rules, self.add_acls_and_submissions] * 2
        changes += [self.mutate_global, self.mutate_site, self.mutate_names, self.mutate_size]
        changes += [self.drop_key, self.drop_label, self.change_capacity_kind]
        for change in self.rng.choices(changes, k=self.rng.randint(1, 3)):
            change()


def odd_case(seed, number, release=""):
    """Returns the case with this seed and number. About a third of the cases are refreshes."""
    case = OddCase(random.Random(f"odd/{seed}/{number}"), release)
    if case.is_3_3 and case.chance(0.4):
        case.map_to_managed_parent()
    running = {}
    if case.chance(0.35):
        if case.chance(0.4):
            case.mutate()
        running = {"current": prefixed(case.config) | case.extra}
    case.mutate()
    config = prefixed(case.config) | case.extra
    cluster = {"site": case.site, "resources": case.resources, "submit": case.submit}
    if release:
        cluster["release"] = release
    return {"id": f"odd/{number}", "scheduler": "yarn", "config": config, **cluster, **running}


if __name__ == "__main__":
    for number in range(int(sys.argv[2])):
        print(json.dumps(odd_case(sys.argv[1], number, *sys.argv[3:])))
