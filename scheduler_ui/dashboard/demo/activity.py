"""Made-up applications, nodes and history, with every limit taken from the engine's queues."""

import math
import random
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.utils import timezone
from msgspec import Struct

from scheduler_ui.clusters.models import Application, Cluster, Node, Queue, UsageSample
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.files import parse_resources
from scheduler_ui.schedulers.model import Submission
from scheduler_ui.schedulers.resources import Resources, format_amount, total

GIB_PER_CORE = 4
ENDED_PER_WORKLOAD = 14
STEP = timedelta(minutes=15)
STEPS = 4 * 36  # Far enough back to hold all of last night, at any time of day.
CHECKS = {
    "queue_app_limit": "Running applications",
    "queue_am_limit": "Queue AM limit",
    "queue_maximum": "Queue maximum",
}
LIMITS = {
    "queue_app_limit": "its limit on running applications",
    "queue_am_limit": "its limit for application masters (AMs)",
    "queue_maximum": "its maximum",
}


class Workload(Struct):
    queue: str
    users: list[str]
    names: list[str]
    size: int
    jobs: int
    blocked: live.Reason | None = None
    setting: str = ""
    master: int = 0
    minutes: int = 0  # How long the oldest has waited.
    nightly: bool = False


def sized(cluster: Cluster, gib: int) -> Resources:
    typed = f"memory={gib}Gi,cores={gib // GIB_PER_CORE}"
    return parse_resources([typed], cluster.scheduler)[cluster.scheduler.default_partition]


def add_workloads(cluster: Cluster, workloads: list[Workload], ids: str, states: dict[str, str]) -> None:
    """A queue that the config does not list is auto-created through the submission of one of its jobs."""
    cluster.applications.filter(key__startswith="example-").delete()
    queues = {queue.path: queue for queue in cluster.queues.present()}
    reports: list[live.Application] = []
    for workload in workloads:
        queue, running, waiting = queues.get(workload.queue), workload.jobs, None
        if queue and workload.blocked:
            running, waiting = hold_back(cluster, queue, workload, workload.blocked)
        reports += jobs_of(cluster, workload, running, waiting)
    rows = []
    for number, report in enumerate(sorted(reports, key=lambda report: report.submitted_at), 2101):
        report.key, report.id, report.state = f"example-{number}", ids.format(number), states[report.phase]
        rows.append(Application.from_report(cluster, report, None))
    for row in {row.queue: row for row in rows if row.phase == "running"}.values():
        if row.queue not in queues or queues[row.queue].creation_method != "static":
            row.submission = Submission(row.user, queue=None, tags={"namespace": row.queue.rpartition(".")[2]})
    Application.objects.bulk_create(rows)
    cluster.record_change(recompute=True)
    recompute(cluster)


def hold_back(cluster: Cluster, queue: Queue, workload: Workload, reason: live.Reason) -> tuple[int, live.Waiting]:
    """How many of the jobs fit under the limit, and why the next does not."""
    scheduler, share = cluster.scheduler, queue.partitions[cluster.scheduler.default_partition]
    written = scheduler.written(cluster.version.config if cluster.version else "", queue.path).get(workload.setting, "")
    if reason == "queue_app_limit":
        resource, each, allowed = "", 1, int(written) if written.isdecimal() else workload.jobs
    else:
        resource, each = scheduler.memory, sized(cluster, workload.master or workload.size)[scheduler.memory]
        allowed = ((share.am_limit or {}) if workload.master else share.ceiling).get(resource, 0)
    running = min(allowed // each, workload.jobs)
    used, short = running * each, (running + 1) * each - allowed
    in_use, asked, limit, missing = (
        format_amount(resource, n) if resource else n for n in (used, each, allowed, short)
    )
    queue.limits = [live.Limit(CHECKS[reason], used, allowed, resource, workload.setting, reason=reason)]
    queue.save(update_fields=["limits"])
    order = [name for name in CHECKS if share.am_limit or name != "queue_am_limit"]
    return running, live.Waiting(
        reason,
        f"Queue {queue.path} has reached {LIMITS[reason]}." + f" It is {missing} short." * bool(resource),
        setting=workload.setting,
        queue=queue.path,
        shortfall={resource: short} if resource else {},
        arithmetic=f"{in_use} in use + {asked} asked > {limit}",
        user_advice="Wait for an application in this queue to finish.",
        operator_advice=f"Raise {workload.setting} (now {written or 'not set'}) on {queue.path}.",
        checks=[
            live.Check(
                CHECKS[name], "blocked" if name == reason else "ok" if at < order.index(reason) else "not reached"
            )
            for at, name in enumerate(order)
        ],
    )


def jobs_of(
    cluster: Cluster, workload: Workload, running: int, waiting: live.Waiting | None
) -> Iterator[live.Application]:
    chance, now, size = random.Random(workload.queue), timezone.now(), sized(cluster, workload.size)
    for number in range(workload.jobs + ENDED_PER_WORKLOAD):
        name, user = f"{chance.choice(workload.names)}-{chance.randrange(100, 1000)}", chance.choice(workload.users)
        job = live.Application("", 0, "", name, user, workload.queue, "", "running", now, b"")
        job.partition = cluster.scheduler.default_partition
        if number < running:
            job.allocated, minutes = size, workload.minutes + chance.uniform(1, 150)
        elif number < workload.jobs:
            job.phase, job.pending, job.waiting = "waiting", size, waiting
            minutes = workload.minutes * (workload.jobs - number) / (workload.jobs - running)
        else:
            job.phase, minutes = "failed" if chance.random() < 0.08 else "finished", chance.uniform(180, 2000)
            job.finished_at = now - timedelta(minutes=minutes - chance.uniform(20, 170))
        job.submitted_at = now - timedelta(minutes=minutes)
        yield job


def add_history(cluster: Cluster, workloads: list[Workload]) -> None:
    """Ends at today's figures. Before that, nightly workloads swell after midnight and the others by day."""
    partition, now = cluster.scheduler.default_partition, timezone.now()
    queues = {queue.path: queue for queue in cluster.queues.present() if partition in queue.partitions}
    times = [now - STEP * step for step in range(STEPS, -1, -1)]
    samples: dict[tuple[str, datetime], UsageSample] = {}
    for path, queue in queues.items():
        share = queue.partitions[partition]
        for time in times:
            samples[path, time] = UsageSample(
                queue=queue, partition=partition, start=time, end=time + STEP if time < now else None,
                guaranteed=share.guaranteed, maximum=share.ceiling,
            )  # fmt: skip
    for workload in (workload for workload in workloads if workload.queue in queues):
        size, fitting = sized(cluster, workload.size), workload.jobs - queues[workload.queue].waiting_count
        for time, jobs in zip(times, demand(workload, times), strict=True):
            running = min(jobs, fitting) if workload.blocked else jobs
            for sample in (samples[path, time] for path in lineage(workload.queue)):
                sample.used = total([sample.used, *[size] * running])
                sample.pending = total([sample.pending, *[size] * (jobs - running)])
                sample.waiting += jobs - running
    UsageSample.objects.filter(queue__in=cluster.queues.all()).delete()
    UsageSample.objects.bulk_create(samples.values())


def demand(workload: Workload, times: list[datetime]) -> Iterator[int]:
    chance, peak_hour = random.Random(workload.queue), 2 if workload.nightly else 14
    for steps_left, time in zip(range(STEPS, -1, -1), times, strict=True):
        wave = (1 + math.cos((time.hour + time.minute / 60 - peak_hour) * math.pi / 12)) / 2
        usual = 0.2 + 0.7 * wave**2 + chance.uniform(-0.06, 0.06)
        yield round(workload.jobs * (usual + (1 - usual) * max(1 - steps_left / 10, 0)))


def add_nodes(cluster: Cluster, count: int) -> None:
    """Each running application sits whole on the emptiest node."""
    partition = cluster.scheduler.default_partition
    capacity = {name: amount // count for name, amount in cluster.resources.get(partition, {}).items()}
    nodes = [
        Node(cluster=cluster, name=f"worker-{number + 1:02}.example.com", partition=partition, state="running",
             rack=f"/rack-{number // 5 + 1}", capacity=capacity)
        for number in range(count)
    ]  # fmt: skip
    for allocated in (
        cluster.applications.filter(phase="running").order_by("-memory").values_list("allocated", flat=True)
    ):
        node = min(nodes, key=lambda node: node.used.get(cluster.scheduler.memory, 0))
        node.used, node.containers = total([node.used, allocated]), node.containers + 1
    cluster.nodes.all().delete()
    Node.objects.bulk_create(nodes)
