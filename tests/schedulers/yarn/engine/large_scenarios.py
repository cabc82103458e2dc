"""Large scenarios: real clusters that must be evaluated, and products of limits that must be refused.

To print the verdict, time and peak memory of one: python -m tests.schedulers.yarn.engine.large_scenarios NAME
"""

import json
import re
import sys
import time
from pathlib import Path

import msgspec

from scheduler_ui.schedulers.model import Submission
from scheduler_ui.schedulers.yarn import scheduler
from tests.support.yarn_configs import V2, VECTORS, scenario

DOMINANT = {"resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"}
SIZE = {"memory-mb": 10**9, "vcores": 10**6}
ACLS_ON = {"yarn.acl.enable": "true"}
AUTO_CREATING_ROOT = {f"root.{V2}enabled": "true", f"root.{V2}max-queues": "50000"}
# One character outside Latin-1 makes Python hold the whole text at four bytes a character.
LONG_NAME = "😀" + "n" * 1900


def names(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def partitions(label_count, size=SIZE):
    return dict.fromkeys(["", *names("label", label_count)], size)


def two_levels(parent_count, leaf_count, label_count=0):
    """Returns a config of weighted parents and leaves, each with a capacity on every label."""
    settings = {"root.queues": ",".join(names("department", parent_count))}
    paths = []
    for parent in names("root.department", parent_count):
        settings[f"{parent}.queues"] = ",".join(names("team", leaf_count))
        paths += [parent, *names(f"{parent}.team", leaf_count)]
    for path in paths:
        settings[f"{path}.capacity"] = "1w"
        for label in names("label", label_count):
            settings[f"{path}.accessible-node-labels.{label}.capacity"] = "1w"
    return settings


def under_one_parent(name, leaf_count):
    """Returns a short config with many leaves, which outside legacy queue mode need no keys."""
    return VECTORS | {"root.queues": name, f"root.{name}.queues": ",".join(names("q", leaf_count))}


def one_queue_each(count):
    return [Submission(user=user, queue=f"root.{user}") for user in names("user", count)]


def many_labels():
    settings = two_levels(40, 49, label_count=20) | DOMINANT
    return scenario(settings, settings, partitions(20, SIZE | {"yarn.io/gpu": 1000}), explain=True)


def many_queues():
    settings = two_levels(200, 248)
    return scenario(settings, settings, partitions(0), site=ACLS_ON, explain=True)


def many_submissions():
    rules = ",".join(f"u:{user}:root.{user}" for user in names("other", 500))
    settings = AUTO_CREATING_ROOT | {"queue-mappings": f"{rules},u:%user:root.%user"}
    submit = [Submission(user, names("group", 20)) for user in names("user", 10_000)]
    return scenario(settings, resources=partitions(0), submit=submit, site=ACLS_ON, explain=True)


def queues_times_partitions():
    return scenario(two_levels(100, 99), resources=partitions(255))


def queues_times_resource_types():
    size = SIZE | dict.fromkeys(names("device", 62), 1000)
    return scenario(two_levels(100, 99) | DOMINANT, resources=partitions(0, size))


def queues_times_labels_of_root():
    labels = {f"root.accessible-node-labels.{label}.capacity": "100" for label in names("label", 256)}
    return scenario(labels | {"root.queues": ",".join(names("q", 49_000))})


def queues_times_path_length():
    return scenario(under_one_parent(LONG_NAME, 49_000))


def queues_times_user_weights():
    settings = under_one_parent("a", 20_000)
    settings |= {f"root.user-settings.{user}.weight": "1" for user in names("user", 999)}
    settings |= {f"{path}.user-settings.ana.weight": "1" for path in names("root.a.q", 20_000)}
    return scenario(settings)


def queues_times_acl():
    settings = under_one_parent("a", 10_000) | {"root.acl_submit_applications": ",".join(names("user", 10_000))}
    return scenario(settings, site=ACLS_ON, explain=True)


def explanations_times_path_length():
    settings = {"root.queues": LONG_NAME, f"root.{LONG_NAME}.{V2}enabled": "true"}
    for label in names("label", 200):
        settings[f"root.{LONG_NAME}.{V2}template.accessible-node-labels.{label}.capacity"] = "1w"
    settings[f"root.{LONG_NAME}.capacity"] = "1w"
    return scenario(settings, auto_created=names(f"root.{LONG_NAME}.q", 700), explain=True)


def findings_times_path_length():
    settings = under_one_parent("n" * 1900, 10_000) | {f"root.{'n' * 1900}.default-node-label-expression": "x" * 1900}
    return scenario(settings | {f"root.{'n' * 1900}.accessible-node-labels": "gpu"})


def template_times_submissions():
    template = {f"root.{V2}template.{setting}": "1" for setting in names("s", 1000)}
    return scenario(AUTO_CREATING_ROOT | template, resources=partitions(0), submit=one_queue_each(10_000))


def template_times_auto_created():
    template = {f"root.{V2}template.{setting}": "1" for setting in names("s", 1000)}
    return scenario(AUTO_CREATING_ROOT | template, auto_created=names("root.user", 49_000))


def rules_times_groups_times_submissions():
    rule = {"type": "user", "matches": "*", "policy": "secondaryGroup"}
    settings = AUTO_CREATING_ROOT | {"mapping-rule-format": "json"}
    settings["mapping-rule-json"] = json.dumps({"rules": [rule] * 10_000})
    return scenario(settings, submit=[Submission(groups=names("group", 1000))] * 1000)


def variable_times_name_length():
    settings = AUTO_CREATING_ROOT | {"queue-mappings": f"u:{'%application' * 100}:root.a"}
    return scenario(settings, submit=[Submission(name="x" * 20_000_000)])


def list_items():
    acl = ",".join(["ab"] * 600_000)
    return scenario({f"{path}.acl_submit_applications": acl for path in names("root.q", 17)})


def blank_lines():
    return scenario("\n" * 30_000_000)


def tiny_properties():
    return scenario("".join(f"{key}=1\n" for key in names("k", 1_200_000)))


def empty_elements():
    return scenario(f"<configuration>{'<a/>' * 8_000_000}</configuration>")


def distinct_elements():
    elements = "".join(f"<{name}/>" for name in names("e", 1_500_000))
    return scenario(f"<configuration>{elements}</configuration>")


def long_text_with_emoji():
    return scenario("#😀" + "x" * 30_000_000)


def namespace_times_elements():
    elements = "".join(f"<{name}/>" for name in names("e", 2000))
    return scenario(f'<configuration xmlns="{"n" * 1_000_000}">{elements}</configuration>')


REALISTIC = [many_labels, many_queues, many_submissions]
# Each with words that its refusal must have.
OVERSIZED = {
    queues_times_partitions: "300,000 amounts",
    queues_times_resource_types: "300,000 amounts",
    queues_times_labels_of_root: "bytes of findings",
    queues_times_path_length: "30,000,000 steps",
    queues_times_user_weights: "1,000,000 settings",
    queues_times_acl: "bytes that describe its queues",
    explanations_times_path_length: "30,000,000 steps",
    findings_times_path_length: "bytes of findings",
    template_times_submissions: "1,000,000 settings",
    template_times_auto_created: "1,000,000 settings",
    rules_times_groups_times_submissions: "30,000,000 steps",
    variable_times_name_length: "2,000 characters in a submission",
    list_items: "500,000 list items",
    blank_lines: "1,250,000 lines",
    tiny_properties: "250,000 properties",
    empty_elements: "1,600,000 XML tags",
    distinct_elements: "200,000 XML comments, attributes and tags",
    long_text_with_emoji: "8,000,000 characters",
    namespace_times_elements: "100 characters in an XML namespace",
}


def peak_memory_mib():
    """Returns this process's peak resident memory. `getrusage` would include that of the process that started it."""
    status = Path("/proc/self/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) >> 10


def measure(question):
    """Evaluates a scenario and encodes the reply. Returns the verdict, the CPU time and this process's peak memory."""
    start = time.process_time()
    evaluation = scheduler.evaluate(question)
    reply = msgspec.json.encode(evaluation)
    return {
        "errors": [finding.message[:200] for finding in evaluation.findings if finding.level == "error"][:3],
        "queues": len(evaluation.queues),
        "reply_mib": len(reply) >> 20,
        "seconds": round(time.process_time() - start, 1),
        "peak_mib": peak_memory_mib(),
    }


if __name__ == "__main__":
    makers = {make.__name__: make for make in [*REALISTIC, *OVERSIZED]}
    print(json.dumps(measure(makers[sys.argv[1]]())))
