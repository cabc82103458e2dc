"""Gives an example's queues the limits that a real scheduler would report, with what their applications use of them."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import asdict, replace

from scheduler_ui.clusters.advice.backlog import with_use
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.scenarios import scenario_for
from scheduler_ui.dashboard.demo.applications import ExampleApplication
from scheduler_ui.dashboard.demo.descriptions import Example, LimitKind, resources_for
from scheduler_ui.schedulers.live import NO_LIMIT, Limit

Limits = dict[str, list[Limit]]  # By queue path.

# Each limit is named by the reason for which it makes an application wait.
COUNT_LIMITS = ("queue_app_limit", "user_app_limit")
AM_LIMITS = ("queue_am_limit", "user_am_limit")


def find_limits(cluster: Cluster, example: Example, config: str, unfinished: list[ExampleApplication]) -> Limits:
    """Returns the limits of each queue that has unfinished applications."""
    stored = {queue.path: queue for queue in cluster.queues.present()}
    evaluation = cluster.scheduler.evaluate(scenario_for(cluster, config))
    queues = with_use(evaluation.queues, stored)
    runs_by_queue = _group_by_queue(unfinished)

    measured: Limits = {}
    for path in runs_by_queue.keys() & queues.keys():
        kinds = example.limits
        if stored[path].type == "parent":
            kinds = [kind for kind in kinds if kind.reason == "queue_maximum"]
        measured[path] = [limit for kind in kinds for limit in _measure(cluster, kind, runs_by_queue[path])]

    allowed = cluster.scheduler.predict_limits(config, queues, measured, cluster.release)
    return {path: _with_allowed(measured[path], allowed[path], runs_by_queue[path]) for path in measured}


def _group_by_queue(runs: list[ExampleApplication]) -> dict[str, list[ExampleApplication]]:
    """Returns the applications in or below each queue but root, by path."""
    runs_by_queue = defaultdict(list)
    for run in runs:
        for path in lineage(run.report.queue)[1:]:
            runs_by_queue[path].append(run)
    return runs_by_queue


def _measure(cluster: Cluster, kind: LimitKind, runs: list[ExampleApplication]) -> Iterator[Limit]:
    """Yields a queue's limit of this kind, or one for each user, with its use. What it allows is not yet set."""
    memory = cluster.scheduler.memory
    runs_by_user = defaultdict(list)
    for run in runs:
        user = run.report.user if kind.reason.startswith("user_") else ""
        runs_by_user[user].append(run)
    for user, counted in sorted(runs_by_user.items()):
        yield Limit(
            used=sum(_use_of(run, kind, memory) for run in counted),
            allowed=NO_LIMIT,
            resource="" if kind.reason in COUNT_LIMITS else memory,
            user=user,
            partition=cluster.scheduler.default_partition,
            step=resources_for(cluster, 1)[memory],
            has_demand=any(run.record.reason for run in counted),
            **asdict(kind),
        )


def _use_of(run: ExampleApplication, kind: LimitKind, memory: str) -> int:
    """Returns how much an application counts against a limit. It does so once the scheduler has let it past that."""
    stopped_at = run.record.reason if run.record.started is None else ""
    if kind.reason in COUNT_LIMITS:
        return 0 if stopped_at in COUNT_LIMITS else 1
    if kind.reason in AM_LIMITS:
        return 0 if stopped_at in (*COUNT_LIMITS, *AM_LIMITS) else run.record.master[memory]
    return run.report.allocated.get(memory, 0)


def _with_allowed(limits: list[Limit], amounts: list[int], runs: list[ExampleApplication]) -> list[Limit]:
    """Returns a queue's limits with the amounts that they allow, without those that limit nothing."""
    reasons = {run.record.reason for run in runs}
    completed = []
    for limit, amount in zip(limits, amounts, strict=True):
        # The scheduler checks the AM limit only now and then, so what holds may differ from today's figure.
        is_holding_ams = limit.reason == "queue_am_limit" and limit.reason in reasons
        allowed = limit.used if is_holding_ams else amount
        if allowed != NO_LIMIT:
            completed.append(replace(limit, allowed=allowed))
    return completed
