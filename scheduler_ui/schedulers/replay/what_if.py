"""Changes a workload to have fewer or more nodes, or more applications."""

import random
from collections import defaultdict

from msgspec.structs import replace

from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.replay.results import WhatIf
from scheduler_ui.schedulers.replay.workload import NodeGroup, Workload, WorkloadApplication, check_workload

MAX_PERCENT = 1000
MAX_SHIFT_SECONDS = 900  # A copy comes at most this long after its original, so the peaks stay where they were.


def apply_what_if(workload: Workload, what_if: WhatIf) -> Workload:
    """Returns the workload with its nodes and load scaled. Added applications come after the recorded ones."""
    if not 1 <= what_if.nodes_percent <= MAX_PERCENT:
        raise UnusableInput(f"The nodes must be from 1% to {MAX_PERCENT}% of the workload's.")
    if not 100 <= what_if.load_percent <= MAX_PERCENT:
        raise UnusableInput(f"The load must be from 100% to {MAX_PERCENT}% of the workload's.")
    applications = _add_copies(workload, what_if.load_percent / 100 - 1)
    nodes = scale_nodes(workload.nodes, what_if.nodes_percent / 100)
    changed = replace(workload, nodes=nodes, applications=applications)
    check_workload(changed)
    return changed


def scale_nodes(groups: list[NodeGroup], factor: float) -> list[NodeGroup]:
    """Scales the nodes of each partition, which keeps at least one. Rounding carries over from group to group."""
    wanted: dict[str, float] = defaultdict(float)
    given: dict[str, int] = defaultdict(int)
    scaled = []
    for group in groups:
        if not group.count:
            continue
        wanted[group.partition] += group.count * factor
        count = max(round(wanted[group.partition]), 1) - given[group.partition]
        given[group.partition] += count
        if count:
            scaled.append(replace(group, count=count))
    return scaled


def _add_copies(workload: Workload, copies_of_each: float) -> list[WorkloadApplication]:
    """Returns the applications, and then copies that are spread evenly over each queue's.

    A comparison counts only the originals. So each takes a random one of its own and its copies' arrival times: if it
    always came first, a FIFO queue would make it wait for none of them.
    """
    rng = random.Random(0)
    owed: dict[str | None, float] = defaultdict(rng.random)
    originals = []
    copies: list[WorkloadApplication] = []
    for application in workload.applications:
        owed[application.queue] += copies_of_each
        times = [application.at]
        while owed[application.queue] >= 1:
            owed[application.queue] -= 1
            times.append(application.at + rng.randint(0, MAX_SHIFT_SECONDS // workload.step) * workload.step)
        rng.shuffle(times)
        originals.append(replace(application, at=times.pop()))
        for at in times:
            copies.append(replace(application, id=f"copy {len(copies) + 1}", at=at))
    return originals + copies
