"""Stores all that an example cluster has done, from one run of the simulator, so that every page agrees."""

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from scheduler_ui.clusters.advice.fixes import Fixer
from scheduler_ui.clusters.batches import BATCH_SIZE
from scheduler_ui.clusters.models import Application, Cluster, Node
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.clusters.usage import counting, coverage, demand
from scheduler_ui.dashboard.demo.applications import ExampleApplication, describe_run
from scheduler_ui.dashboard.demo.descriptions import GIB_PER_NODE, Example, count_nodes, resources_for
from scheduler_ui.dashboard.demo.history import replace_history
from scheduler_ui.dashboard.demo.jobs import find_config_periods, play_jobs
from scheduler_ui.dashboard.demo.limits import find_limits
from scheduler_ui.dashboard.demo.waiting import explain_wait
from scheduler_ui.schedulers.record import to_datetime, to_seconds
from scheduler_ui.schedulers.resources import total

NODES_PER_RACK = 5
FIX_SECONDS = 30
EARLIER_KEY_PREFIX = "example-"  # Of the applications that earlier releases made up, which have no record.


def replace_activity(cluster: Cluster, example: Example) -> None:
    """Replaces an example's applications, nodes, history and totals. What users have submitted to it stays."""
    now = timezone.now().replace(microsecond=0)
    periods = find_config_periods(cluster, now)
    runs = [describe_run(cluster, example, played, to_seconds(now)) for played in play_jobs(cluster, example, periods)]
    unfinished = [run for run in runs if run.record.ended is None]
    with transaction.atomic():
        cluster.lock()
        if not cluster.version or cluster.version.config != periods[-1].config:
            return  # A version came into force meanwhile, which has made another refresh due.
        cluster.update(synced_at=now)
        _replace_applications(cluster, runs)
        _explain_waits(cluster, example, periods[-1].config, unfinished)
        _replace_nodes(cluster, example, unfinished)
        replace_history(cluster, [run.record for run in runs], periods)
        cluster.demand_days.all().delete()
        demand.record_hours(cluster, now)
        counting.forget(cluster)
        coverage.mark_seen(cluster, to_datetime(periods[0].start), now)
        counting.count_all(cluster)
        cluster.record_change()


def _replace_applications(cluster: Cluster, runs: list[ExampleApplication]) -> None:
    """Stores the applications, and the queues with what those use."""
    cluster.applications.filter(Q(record__isnull=False) | Q(key__startswith=EARLIER_KEY_PREFIX)).delete()
    rows = []
    created_queues = set()
    for run in runs:
        row = Application.from_report(cluster, run.report, None)
        row.set_record(run.record)
        # The engine creates a queue that no config lists from the submission of an application that runs in it.
        if row.phase == "running" and run.submission.queue is None and row.queue not in created_queues:
            row.submission = run.submission
            created_queues.add(row.queue)
        rows.append(row)
    Application.objects.bulk_create(rows, BATCH_SIZE)
    _recompute(cluster)


def _explain_waits(cluster: Cluster, example: Example, config: str, unfinished: list[ExampleApplication]) -> None:
    """Stores the queues' limits, why each waiting application waits, and the edits that would free it."""
    limits = find_limits(cluster, example, config, unfinished)
    for run in unfinished:
        if run.record.reason:
            waiting = explain_wait(cluster, example, config, run, limits)
            since = to_datetime(run.record.waits[-1].start) if run.record.started else run.report.submitted_at
            row = cluster.applications.filter(key=run.report.key)
            row.update(waiting=waiting, reason=waiting.reason, waiting_since=since)
    for path in cluster.queues.values_list("path", flat=True):
        cluster.queues.filter(path=path).update(limits=limits.get(path, []), fix_progress=None)
    _recompute(cluster)
    fixer = Fixer(cluster)
    fixer.update(FIX_SECONDS)
    fixer.save()


def _recompute(cluster: Cluster) -> None:
    cluster.record_change(recompute=True)
    recompute(cluster)


def _replace_nodes(cluster: Cluster, example: Example, unfinished: list[ExampleApplication]) -> None:
    """Stores equal nodes, and puts each container that runs now on the emptiest of them."""
    memory = cluster.scheduler.memory
    nodes = [
        Node(
            cluster=cluster,
            name=f"worker-{index + 1:02}.example.com",
            rack=f"/rack-{index // NODES_PER_RACK + 1}",
            partition=cluster.scheduler.default_partition,
            state=example.node_state,
            capacity=resources_for(cluster, GIB_PER_NODE),
        )
        for index in range(count_nodes(cluster))
    ]
    containers = []
    for run in unfinished:
        if count := run.record.demand.containers:
            containers += [run.record.master, *(run.task_size for _ in range(count - 1))]
    for size in sorted(containers, key=lambda size: size[memory], reverse=True):
        emptiest = min(nodes, key=lambda node: node.used.get(memory, 0))
        emptiest.used = total([emptiest.used, size])
        emptiest.containers += 1
    cluster.nodes.all().delete()
    Node.objects.bulk_create(nodes)
