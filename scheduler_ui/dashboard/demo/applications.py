"""Makes up the applications of an example cluster. The limits that make them wait come from its real config."""

import math
import random
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone

from scheduler_ui.clusters.advice.fixes import Fixer
from scheduler_ui.clusters.models import Application, Cluster, Queue
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.dashboard.demo.descriptions import Example, Workload, resources_for
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.model import Submission
from scheduler_ui.schedulers.resources import format_amount

FIRST_NUMBER = 2101
ENDED_JOBS_PER_WORKLOAD = 14
FAILURE_RATE = 0.08
CHECK_NAMES = {  # In the order in which the scheduler checks them.
    "queue_app_limit": "Running applications",
    "queue_am_limit": "Queue AM limit",
    "queue_maximum": "Queue maximum",
}
LIMIT_DESCRIPTIONS = {
    "queue_app_limit": "its limit on running applications",
    "queue_am_limit": "its limit for application masters (AMs)",
    "queue_maximum": "its maximum",
}


class Bottleneck(NamedTuple):
    """The limit that a workload's jobs run into."""

    reason: live.Reason
    resource: str  # "" for a count of applications.
    per_job: int
    allowed: int
    setting_value: str


def replace_applications(cluster: Cluster, example: Example) -> None:
    """Replaces the cluster's made-up applications with running, waiting and ended ones for each workload."""
    cluster.applications.filter(key__startswith="example-").delete()
    queues = {queue.path: queue for queue in cluster.queues.present()}
    jobs: list[live.Application] = []
    for workload in example.workloads:
        running_count = workload.jobs
        waiting = None
        if workload.blocked and workload.queue in queues:
            running_count, waiting = _apply_limit(cluster, queues[workload.queue], workload, workload.blocked)
        jobs += _make_jobs(cluster, workload, running_count, waiting)

    jobs.sort(key=lambda job: job.submitted_at)
    applications = []
    for number, job in enumerate(jobs, FIRST_NUMBER):
        job.key = f"example-{number}"
        job.id = example.ids.format(number)
        job.state = example.states[job.phase]
        applications.append(Application.from_report(cluster, job, None))
    _request_auto_created_queues(applications, queues)
    Application.objects.bulk_create(applications)
    cluster.record_change(recompute=True)
    recompute(cluster)
    fixer = Fixer(cluster)
    fixer.update(seconds=math.inf)
    fixer.save()


def _request_auto_created_queues(applications: list[Application], queues: dict[str, Queue]) -> None:
    """Gives one running application of each unlisted queue a submission, from which the engine creates that queue."""
    one_per_queue = {application.queue: application for application in applications if application.phase == "running"}
    for path, application in one_per_queue.items():
        if path not in queues or queues[path].creation_method != "static":
            namespace = path.rpartition(".")[2]
            application.submission = Submission(application.user, queue=None, tags={"namespace": namespace})


def _apply_limit(cluster: Cluster, queue: Queue, workload: Workload, reason: live.Reason) -> tuple[int, live.Waiting]:
    """Stores a workload's limit on its queue. Returns how many jobs fit under it, and why the next one waits."""
    bottleneck = _find_bottleneck(cluster, queue, workload, reason)
    running_count = min(bottleneck.allowed // bottleneck.per_job, workload.jobs)
    used = running_count * bottleneck.per_job
    partition = cluster.scheduler.default_partition
    limit = live.Limit(CHECK_NAMES[reason], used, bottleneck.allowed, bottleneck.resource, workload.setting)
    limit.reason = reason
    limit.partition = partition
    queue.limits = [limit]
    queue.save(update_fields=["limits"])

    has_am_limit = bool(queue.partitions[partition].am_limit)
    waiting = _explain_wait(queue.path, workload.setting, bottleneck, used)
    waiting.checks = _list_checks(reason, has_am_limit)
    waiting.request = live.Request(resources_for(cluster, workload.master or workload.size), partition)
    return running_count, waiting


def _find_bottleneck(cluster: Cluster, queue: Queue, workload: Workload, reason: live.Reason) -> Bottleneck:
    scheduler = cluster.scheduler
    config = cluster.version.config if cluster.version else ""
    setting_value = scheduler.written_settings(config, queue.path).get(workload.setting, "")
    if reason == "queue_app_limit":
        allowed = int(setting_value) if setting_value.isdecimal() else workload.jobs
        return Bottleneck(reason, "", 1, allowed, setting_value)

    share = queue.partitions[scheduler.default_partition]
    if workload.master:
        per_job = resources_for(cluster, workload.master)
        limit = share.am_limit or {}
    else:
        per_job = resources_for(cluster, workload.size)
        limit = share.ceiling
    memory = scheduler.memory
    return Bottleneck(reason, memory, per_job[memory], limit.get(memory, 0), setting_value)


def _explain_wait(path: str, setting: str, bottleneck: Bottleneck, used: int) -> live.Waiting:
    reason, resource, per_job, allowed, setting_value = bottleneck

    def describe(amount: int) -> str:
        return format_amount(resource, amount) if resource else str(amount)

    message = f"Queue {path} has reached {LIMIT_DESCRIPTIONS[reason]}."
    shortfall = {}
    if resource:
        shortfall[resource] = used + per_job - allowed
        message += f" It is {describe(shortfall[resource])} short."
    return live.Waiting(
        reason,
        message,
        setting=setting,
        queue=path,
        shortfall=shortfall,
        arithmetic=f"{describe(used)} in use + {describe(per_job)} asked > {describe(allowed)}",
        user_advice="Wait for an application in this queue to finish.",
        operator_advice=f"Raise {setting} (now {setting_value or 'not set'}) on {path}.",
    )


def _list_checks(blocking_reason: live.Reason, has_am_limit: bool) -> list[live.Check]:
    """Returns the scheduler's checks: those that pass, the one that blocks, and those that it does not reach."""
    checks = []
    is_blocked = False
    for reason, name in CHECK_NAMES.items():
        if reason == "queue_am_limit" and not has_am_limit:
            continue
        if reason == blocking_reason:
            is_blocked = True
            checks.append(live.Check(name, "blocked"))
        else:
            checks.append(live.Check(name, "not reached" if is_blocked else "ok"))
    return checks


def _make_jobs(
    cluster: Cluster, workload: Workload, running_count: int, waiting: live.Waiting | None
) -> Iterator[live.Application]:
    """Yields a workload's running jobs, then its waiting ones, then some that have ended. They have no ids yet."""
    rng = random.Random(workload.queue)
    now = timezone.now()
    size = resources_for(cluster, workload.size)
    for index in range(workload.jobs + ENDED_JOBS_PER_WORKLOAD):
        job = live.Application(
            key="",
            fingerprint=0,
            id="",
            name=f"{rng.choice(workload.names)}-{rng.randrange(100, 1000)}",
            user=rng.choice(workload.users),
            queue=workload.queue,
            state="",
            phase="running",
            submitted_at=now,
            document=b"",
            partition=cluster.scheduler.default_partition,
        )
        if index < running_count:
            job.allocated = size
            age_minutes = workload.minutes + rng.uniform(1, 150)
        elif index < workload.jobs:
            job.phase = "waiting"
            job.pending = size
            job.waiting = waiting
            age_minutes = workload.minutes * (workload.jobs - index) / (workload.jobs - running_count)
        else:
            job.phase = "failed" if rng.random() < FAILURE_RATE else "finished"
            age_minutes = rng.uniform(180, 2000)
            run_minutes = rng.uniform(20, 170)
            job.finished_at = now - timedelta(minutes=age_minutes - run_minutes)
        job.submitted_at = now - timedelta(minutes=age_minutes)
        yield job
