"""Cases that the judge's own generator never makes: its configs, bent in the ways that real ones are.

python -m tests.support.yarn_odd_cases SEED COUNT | tests/judges/yarn/run answer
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
    def __init__(self, rng):
        super().__init__(rng)
        self.extra = {"share": "${env.NO_SUCH_SHARE:-${none}}", "none": "0"}

    def pick(self, options, into, prefix=""):
        setting = self.rng.choice(list(options))
        into[prefix + setting] = self.rng.choice(options[setting])

    def queue(self):
        return self.rng.choice(self.leaves + self.parents + self.dynamic)

    def odd_setting(self):
        self.pick(ON_QUEUE, self.config, self.queue() + ".")

    def odd_capacity(self):
        setting = self.rng.choice(["capacity", "maximum-capacity"])
        self.config[f"{self.queue()}.{setting}"] = self.rng.choice(ON_QUEUE[setting])

    def odd_global(self):
        self.pick(GLOBAL, self.config)

    def odd_site(self):
        self.pick(SITE, self.site)

    def odd_template(self):
        for parent in self.dynamic:
            managed = parent + ".auto-create-child-queue.enabled" in self.config
            kind = self.rng.choice(["template.", "leaf-template.", "parent-template."])
            self.pick(ON_TEMPLATE, self.config, parent + (".leaf-queue-template." if managed else V2 + kind))
            self.maybe(0.3, parent + ".auto-create-child-queue.fail-on-exceeding-parent-capacity", "true")
            self.maybe(0.2, parent + ".u1.user-limit-factor", "3")

    def odd_names(self):
        key = self.rng.choice(self.parents) + ".queues"
        first = self.config.get(key, "").split(",")[0]
        self.config[key] = self.config.get(key, "") + self.rng.choice([f",{first}", ",x.y", ", ", ",root", ",\n z"])

    def odd_size(self):
        label = self.rng.choice(list(self.resources))
        self.resources[label] = self.resources[label] | {self.names[-1]: 0}
        self.resources.setdefault(self.rng.choice(["", "ssd"]), self.size())

    def dropped_key(self):
        del self.config[self.rng.choice([key for key in self.config if key != "root.queues"])]

    def dropped_label(self):
        owner = self.queue()
        self.config = {k: v for k, v in self.config.items() if not (k.startswith(owner) and f"{LABELS}.ssd" in k)}

    def other_kind(self):
        parent = self.rng.choice(self.parents)
        names = [name.strip() for name in self.config.get(parent + ".queues", "").split(",")]
        weights = self.chance(0.4)
        for name, percent in zip(names, self.percents(len(names)), strict=True):
            self.config[f"{parent}.{name}.capacity"] = self.weight() if weights else f"{percent:g}"

    def odd_rules(self):
        home, leaf = self.rng.choice(self.dynamic or self.parents), self.rng.choice(self.leaves or ["default"])
        short = home.rpartition(".")[2]
        targets = [leaf, leaf + ".", f"{short}.%user", f"{home}.%application", f"{home}.%secondary_group", "%specified"]
        targets += [f"{home}.x.%user", f"{home}.%secondary_group.%user", "%default", f"{home}.u_%user", f"{home}.a.b"]
        first, second = self.rng.sample(targets, 2)
        self.config["queue-mappings"] = self.rng.choice([f"u:bo.li:{first}", f"g:%primary_group:{first}\nu::cy:{leaf}"])
        self.extra["yarn.scheduler.queue-placement-rules.app-name"] = f"train:{second},%application:{first}"
        for submission in self.submit:
            submission["queue"] = self.rng.choice(["default", "default", f"{short}.u1", leaf, ""])
            submission["groups"] = self.rng.choice([submission["groups"], [], ["a.b", "u1", "etl"]])

    def busy(self):
        self.site["yarn.acl.enable"] = "true"
        self.maybe(0.7, "root.acl_administer_queue", " ")
        self.maybe(0.7, "root.acl_submit_applications", " ", "hive")
        self.submit += [
            {"user": user, "groups": USERS[user], "queue": self.target()} for user in self.rng.choices(list(USERS), k=4)
        ]
        self.submit += self.submit[-3:]

    def bend(self):
        bends = [self.odd_setting] * 6 + [self.odd_template] * 3 + [self.odd_capacity, self.odd_rules, self.busy] * 2
        bends += [self.odd_global, self.odd_site, self.odd_names, self.odd_size]
        bends += [self.dropped_key, self.dropped_label, self.other_kind]
        for bend in self.rng.choices(bends, k=self.rng.randint(1, 3)):
            bend()


def odd_case(seed, number):
    case, running = OddCase(random.Random(f"odd/{seed}/{number}")), {}
    if case.chance(0.35):
        if case.chance(0.4):
            case.bend()
        running = {"current": prefixed(case.config) | case.extra}
    case.bend()
    config = prefixed(case.config) | case.extra
    cluster = {"site": case.site, "resources": case.resources, "submit": case.submit}
    return {"id": f"odd/{number}", "scheduler": "yarn", "config": config, **cluster, **running}


if __name__ == "__main__":
    for number in range(int(sys.argv[2])):
        print(json.dumps(odd_case(sys.argv[1], number)))
