"""Small replay cases, one for each of YuniKorn's rules. The real scheduler has only one way to play each."""

import json

from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.replay.simulation import simulate
from scheduler_ui.schedulers.replay.workload import read_workload
from scheduler_ui.schedulers.yunikorn import scheduler

GI = 1 << 30
GPU = "nvidia.com/gpu"


def gib(count):
    return {"memory": count * GI}


def queue(name, *children, guaranteed=0, max=0, **settings):
    """Returns a queue's section. Amounts are GiB."""
    amounts = {"guaranteed": guaranteed, "max": max}
    resources = {key: {"memory": f"{amount}Gi"} for key, amount in amounts.items() if amount}
    section = {"name": name, "queues": list(children), "resources": resources, **settings}
    return {key: value for key, value in section.items() if value}


def partition(*queues, name="default", preempts=False, **settings):
    root = queue("root", *queues, submitacl="*", parent=True)
    return {"name": name, "queues": [root], "preemption": {"enabled": preempts}, **settings}


def job(leaf, tasks=1, size=1, seconds=100, at=0, **fields):
    """Returns an application with a driver of 1 GiB and one stage."""
    stage = {"count": tasks, "resources": gib(size) | fields.pop("extra", {}), "seconds": seconds}
    return {"at": at, "user": "ana", "queue": f"root.{leaf}", "master": gib(1), "stages": [stage], **fields}


def nodes(count, size, **fields):
    return {"count": count, "resources": gib(size), **fields}


def case(partitions, node_groups, *jobs):
    applications = [{"id": f"a{number}", **each} for number, each in enumerate(jobs)]
    config = json.dumps({"partitions": partitions})
    return {"scheduler": "yunikorn", "config": config, "nodes": node_groups, "step": 10, "applications": applications}


def play(played, **options):
    return simulate(scheduler, Scenario(played["config"]), read_workload(played), **options)


def on_one_node(size, queues, *jobs, **settings):
    return case([partition(*queues, **settings)], [nodes(1, size)], *jobs)


def late_claim(claimant, borrower, *others):
    """Returns a case in which `b` has filled the cluster for 1000 seconds when a job with no stages comes to `a`."""
    jobs = job("b", tasks=9, seconds=1000), job("a", at=10, stages=[])
    return on_one_node(10, [claimant, borrower, *others], *jobs, preempts=True)


def limit(kind, name, **settings):
    return {"limit": name, kind: [name], **settings}


def quota(gibibytes):
    return {"namespace.resourcequota": json.dumps({"resources": {"memory": {"value": gibibytes * GI}}})}


CREATE = [{"name": "provided", "create": True}]
TWO_GIB = {"maxresources": {"memory": "2Gi"}}
THREE_GIB = {"maxresources": {"memory": "3Gi"}}
FAIR = {"application.sort.policy": "fair"}

CASES = {}
TIMES = {}  # When each application of a case starts and finishes.


def add(name, played, *times):
    CASES[name] = played
    TIMES[name] = list(times)


add(
    "a maximum makes tasks run in waves",
    on_one_node(20, [queue("a", max=3)], job("a", tasks=6)),
    (0, 300),
)
add(
    "a parent's maximum holds its children",
    on_one_node(20, [queue("p", queue("a"), queue("b"), max=4)], job("p.a", tasks=3), job("p.b", at=10)),
    (0, 100), (100, 200),
)  # fmt: skip
add(
    "a pod that does not fit holds up nobody",
    on_one_node(20, [queue("a", max=5)], job("a", size=8), job("a", at=10)),
    (0, None), (10, 110),
)  # fmt: skip
add(
    "the queue with the least use for its guarantee goes first",
    on_one_node(10, [queue("a", guaranteed=7), queue("b", guaranteed=3)], job("a", tasks=12), job("b", tasks=12)),
    (0, 200), (0, 300),
)  # fmt: skip
add(
    "without a guarantee, use is measured against the maximum",
    on_one_node(10, [queue("a", max=21), queue("b", max=9)], job("a", tasks=12), job("b", tasks=12)),
    (0, 200), (0, 300),
)  # fmt: skip
add(
    "a queue with a higher priority goes first",
    on_one_node(
        10, [queue("a"), queue("b", properties={"priority.offset": "1"})], job("a", tasks=8), job("b", tasks=8)
    ),
    (0, 200), (0, 100),
)  # fmt: skip
add(
    "the oldest application goes first",
    on_one_node(10, [queue("a")], job("a", tasks=8), job("a", tasks=8)),
    (0, 100), (0, 200),
)  # fmt: skip
add(
    "fair applications share their queue",
    on_one_node(10, [queue("a", properties=FAIR)], job("a", tasks=8), job("a", tasks=8)),
    (0, 200), (0, 200),
)  # fmt: skip
add(
    "maxapplications frees a slot as an application ends",
    on_one_node(20, [queue("a", maxapplications=1)], job("a"), job("a"), job("a")),
    (0, 100), (100, 200), (200, 300),
)  # fmt: skip
add(
    "each user has their own allowance",
    on_one_node(
        20, [queue("a", limits=[limit("users", "*", **THREE_GIB)])], job("a", tasks=4), job("a", tasks=2, user="bo")
    ),
    (0, 200), (0, 100),
)  # fmt: skip
add(
    "a named user's limit replaces everyone's",
    on_one_node(
        20,
        [queue("a", limits=[limit("users", "bo", maxapplications=2), limit("users", "*", maxapplications=1)])],
        job("a"), job("a"), job("a", user="bo"), job("a", user="bo"),
    ),
    (0, 100), (100, 200), (0, 100), (0, 100),
)  # fmt: skip
add(
    "a group shares one allowance",
    on_one_node(
        20,
        [queue("a", limits=[limit("groups", "data", maxapplications=1)])],
        job("a", groups=["data"]), job("a", user="bo", groups=["web", "data"]), job("a", user="cy", groups=["web"]),
    ),
    (0, 100), (100, 200), (0, 100),
)  # fmt: skip
add(
    "limits on a queue with capitals are not enforced",
    on_one_node(20, [queue("A", limits=[limit("users", "*", **TWO_GIB)])], job("a", tasks=4)),
    (0, 100),
)
SMALL_THEN_LARGE = job("a"), job("a", size=4, at=10)
add(
    "fair node sorting spreads pods",
    case([partition(queue("a"))], [nodes(2, 4)], *SMALL_THEN_LARGE),
    (0, 100), (10, 200),
)  # fmt: skip
add(
    "bin packing keeps a node free for a large pod",
    case([partition(queue("a"), nodesortpolicy={"type": "binpacking"})], [nodes(2, 4)], *SMALL_THEN_LARGE),
    (0, 100), (10, 110),
)  # fmt: skip
add(
    "reserved nodes take no other pod",
    case(
        [partition(queue("a"))],
        [nodes(2, 6)],
        job("a", tasks=2), job("a", tasks=2, size=5, at=10), job("a", at=30, stages=[]),
    ),
    (0, 100), (10, 200), (100, 100),
)  # fmt: skip
add(
    "a queue that a rule creates gets its parent's template",
    on_one_node(
        20,
        [queue("p", parent=True, childtemplate={"resources": {"max": {"memory": "3Gi"}}})],
        job("p.x", tasks=4), job("p.y", tasks=2),
        placementrules=CREATE,
    ),
    (0, 200), (0, 100),
)  # fmt: skip
add(
    "a namespace's quota limits its queue, and a later one replaces it",
    on_one_node(20, [], job("x", tasks=4, tags=quota(2)), job("x", at=50, tags=quota(9)), placementrules=CREATE),
    (0, 150), (50, 150),
)  # fmt: skip
add(
    "an application without a queue is rejected",
    on_one_node(20, [queue("a")], job("missing"), job("a")),
    (None, None), (0, 100),
)  # fmt: skip
add(
    "partitions have their own nodes",
    case(
        [partition(queue("a")), partition(queue("a"), name="fast")],
        [nodes(1, 2), nodes(1, 9, partition="fast")],
        job("a", tasks=3), job("a", tasks=3, partition="fast"),
    ),
    (0, 300), (0, 100),
)  # fmt: skip
add(
    "only the last partition's user limits hold, and in every partition",
    case(
        [
            partition(queue("a", limits=[limit("users", "*", **TWO_GIB)])),
            partition(queue("a", limits=[limit("users", "*", **THREE_GIB)]), name="fast"),
        ],
        [nodes(1, 20)],
        job("a", tasks=4),
    ),
    (0, 200),
)
add(
    "a pod runs only where its GPU is",
    case(
        [partition(queue("a"))],
        [nodes(2, 20), {"count": 1, "resources": gib(20) | {GPU: 2}}],
        job("a", tasks=4, extra={GPU: 1}),
    ),
    (0, 200),
)
add(
    "a queue below its guarantee preempts after 30 seconds",
    late_claim(queue("a", guaranteed=5), queue("b", guaranteed=5)),
    (0, 1040), (40, 40),
)  # fmt: skip
add(
    "preemption waits for the queue's delay",
    late_claim(queue("a", guaranteed=5, properties={"preemption.delay": "1m30s"}), queue("b")),
    (0, 1100), (100, 100),
)  # fmt: skip
add(
    "a pod preempts once its queue has fallen far enough below its guarantee",
    on_one_node(
        10,
        [queue("a", guaranteed=4), queue("b")],
        job("a"), job("b", tasks=7, seconds=1000), job("a", at=10, master=gib(4), stages=[]),
        preempts=True,
    ),
    (0, 100), (0, 1100), (100, 100),
)  # fmt: skip
NO_PREEMPTION = (0, 1000), (1000, 1000)
add("a queue without a guarantee does not preempt", late_claim(queue("a"), queue("b", guaranteed=5)), *NO_PREEMPTION)
add(
    "a queue within its guarantee is not preempted",
    late_claim(queue("a", guaranteed=5), queue("b", guaranteed=10)),
    *NO_PREEMPTION,
)
add(
    "a queue can opt out of being preempted",
    late_claim(queue("a", guaranteed=5), queue("b", properties={"preemption.policy": "disabled"})),
    *NO_PREEMPTION,
)
add(
    "a fence keeps preemption inside it",
    late_claim(queue("a", guaranteed=5, properties={"preemption.policy": "fence"}), queue("b")),
    *NO_PREEMPTION,
)
add(
    "a queue with a higher priority is not preempted",
    late_claim(queue("a", guaranteed=5), queue("b", properties={"priority.offset": "1"})),
    *NO_PREEMPTION,
)
add(
    "siblings preempt under a full parent",
    on_one_node(
        20,
        [queue("p", queue("a", guaranteed=2), queue("b"), max=5)],
        job("p.b", tasks=4, seconds=1000), job("p.a", at=10, stages=[]),
        preempts=True,
    ),
    (0, 1040), (40, 40),
)  # fmt: skip
add(
    "a reservation that a maximum holds ends after an hour",
    case(
        [partition(queue("a", max=7), queue("b"))],
        [nodes(2, 8)],
        job("b", tasks=2, size=3), job("a", tasks=2, size=6, seconds=9000, at=10), job("b", size=4, at=200),
    ),
    (0, 100), (10, 18100), (200, 3720),
)  # fmt: skip
