"""Finds amounts of vcores that the cluster's resource calculator does not treat as their author expects."""

from collections.abc import Iterator

from scheduler_ui.schedulers.model import Finding
from scheduler_ui.schedulers.yarn.checks.warnings import listed_queues
from scheduler_ui.schedulers.yarn.config.configuration import on_label, warning
from scheduler_ui.schedulers.yarn.config.keys import setting_for_label
from scheduler_ui.schedulers.yarn.config.settings import DOMINANT_CALCULATOR
from scheduler_ui.schedulers.yarn.engine.tree import Tree


def find_unenforced_vcores(tree: Tree) -> Iterator[Finding]:
    """Yields a warning for each queue with a maximum of vcores, if the calculator counts only memory."""
    if tree.cluster.uses_dominant_calculator:
        return
    for queue in listed_queues(tree):
        for label, quota in queue.quotas.items():
            if "vcores" not in quota.max_capacity.text:
                continue
            maximum = quota.effective_max[1]
            in_partition = tree.cluster.partition_size(label)[1]
            if not in_partition or 0 < maximum < in_partition:
                yield warning(
                    f"{queue.path} can go past its maximum of vcores{on_label(label)}: the default calculator does not "
                    f"enforce vcores, only memory. Set resource-calculator to {DOMINANT_CALCULATOR}.",
                    queue.path,
                    setting_for_label(label, "maximum-capacity"),
                    code="vcores-not-enforced",
                )


def find_guarantees_without_cores(tree: Tree) -> Iterator[Finding]:
    """Yields a warning for each leaf that is guaranteed memory and no cores, if the calculator counts both."""
    if not tree.cluster.uses_dominant_calculator:
        return
    for leaf in listed_queues(tree):
        if leaf.kind != "leaf" or leaf.stopped:
            continue
        for label, quota in leaf.quotas.items():
            memory, cores = quota.effective_min[:2]
            if not memory or cores or not tree.cluster.partition_size(label)[1]:
                continue
            outcome = "has no cores" if "[" in quota.capacity.text else "rounds down to no cores"
            # See YARN-11073.
            yield warning(
                f"The guarantee of {leaf.path}{on_label(label)} is {tree.cluster.format((memory,))} and {outcome}, "
                "so it may starve on a full cluster, even with preemption. Raise its capacity.",
                leaf.path,
                setting_for_label(label, "capacity"),
                code="no-cores",
            )
