"""Gives an example's queues their limits, and explains the waits that the simulator found, with those limits."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import asdict, replace

from scheduler_ui.clusters.advice.backlog import with_use
from scheduler_ui.clusters.models import Cluster, Queue
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.scenarios import scenario_for
from scheduler_ui.dashboard.demo.applications import ExampleApplication
from scheduler_ui.dashboard.demo.descriptions import Example, LimitKind, resources_for
from scheduler_ui.dashboard.presenters.formatting import REASON_LABELS
from scheduler_ui.schedulers.live import NO_LIMIT, Check, Limit, Request, Waiting
from scheduler_ui.schedulers.waiting import Demand

Limits = dict[str, list[Limit]]  # By queue path.

LIMIT_MESSAGES = {
    "queue_app_limit": "Queue {queue} has reached its limit on running applications.",
    "queue_am_limit": "Queue {queue} has reached its limit for application masters (AMs).",
    "user_am_limit": "User {user} has reached the AM limit for one user of {queue}.",
    "queue_maximum": "Queue {queue} has reached its maximum.",
    "user_limit": "User {user} has reached the limit for one user of {queue}.",
}
IN_LINE = Waiting("in_line", "Earlier applications of its queue are served first.")
NO_ROOM = Waiting("cluster_full", "No node has room for what it needs next.")


def find_limits(cluster: Cluster, example: Example, config: str, unfinished: list[ExampleApplication]) -> Limits:
    """Returns the limits of each queue that has unfinished applications, with what those use of them."""
    rows = {row.path: row for row in cluster.queues.present()}
    queues = with_use(cluster.scheduler.evaluate(scenario_for(cluster, config)).queues, rows)
    by_queue: dict[str, list[ExampleApplication]] = defaultdict(list)
    for run in unfinished:
        for path in lineage(run.report.queue)[1:]:
            by_queue[path].append(run)
    limits: Limits = {}
    for path in by_queue.keys() & queues.keys():
        limits[path] = list(_measure_limits(cluster, example.limits, rows[path], by_queue[path]))
    predicted = cluster.scheduler.predict_limits(config, queues, limits, cluster.release)
    for path, of_queue in limits.items():
        for limit, allowed in zip(of_queue, predicted[path], strict=True):
            limit.allowed = allowed
            if limit.reason == "queue_am_limit" and any(run.record.reason == limit.reason for run in by_queue[path]):
                # The scheduler checks this limit only now and then, so what holds may differ from today's figure.
                limit.allowed = limit.used
        limits[path] = [limit for limit in of_queue if limit.allowed != NO_LIMIT]
    return limits


def _measure_limits(
    cluster: Cluster, kinds: list[LimitKind], queue: Queue, runs: list[ExampleApplication]
) -> Iterator[Limit]:
    """Yields a queue's limits with their use. What they allow is still to be worked out."""
    memory = cluster.scheduler.memory
    for kind in kinds:
        if queue.type == "parent" and kind.reason != "queue_maximum":
            continue
        users = sorted({run.report.user for run in runs}) if kind.reason.startswith("user_") else [""]
        for user in users:
            counted = [run for run in runs if user in ("", run.report.user)]
            yield Limit(
                used=sum(_use_of(run, kind, memory) for run in counted),
                allowed=NO_LIMIT,
                resource="" if kind.reason == "queue_app_limit" else memory,
                user=user,
                partition=cluster.scheduler.default_partition,
                step=resources_for(cluster, 1)[memory],
                has_demand=any(run.record.reason for run in counted),
                **asdict(kind),
            )


def _use_of(run: ExampleApplication, kind: LimitKind, memory: str) -> int:
    """Returns how much an application counts against a limit of this kind."""
    if kind.reason == "queue_app_limit":
        return int(run.record.started is not None or run.record.reason != kind.reason)
    if kind.reason.endswith("am_limit"):
        is_activated = run.record.started is not None or not run.record.reason.endswith(("am_limit", "app_limit"))
        return run.record.master[memory] if is_activated else 0
    return run.report.allocated.get(memory, 0)


def explain_wait(cluster: Cluster, example: Example, config: str, run: ExampleApplication, limits: Limits) -> Waiting:
    """Explains a wait by a limit that has the simulator's reason, and that the application's next request exceeds."""
    candidates = []
    for path in lineage(run.report.queue):
        for limit in limits.get(path, []):
            if limit.reason == run.record.reason and limit.user in ("", run.report.user):
                candidates.append((path, limit))
    request = Request(run.next_request, run.report.partition)
    if not candidates and run.record.reason != IN_LINE.reason:
        return replace(NO_ROOM, request=replace(request, has_node=False))
    reached = [(path, limit) for path, limit in candidates if _is_reached(limit, run)]
    if not reached:
        return replace(IN_LINE, request=request)

    path, limit = reached[-1]
    value = cluster.scheduler.written_settings(config, path).get(limit.setting, "not set")
    waiting = Waiting(
        limit.reason or "unknown",
        LIMIT_MESSAGES[run.record.reason].format(queue=path, user=run.report.user),
        setting=limit.setting,
        queue=path,
        user_advice="Wait for an application in this queue to finish.",
        operator_advice=f"Raise {limit.setting} (now {value}) on {path}.",
        checks=_list_checks(example.limits, run.record.reason),
        request=request,
    )
    if not limit.resource:
        waiting.arithmetic = f"{limit.used} running + 1 asked > {limit.allowed}"
        return waiting
    name = limit.resource
    return Demand({name: run.next_request[name]}, {name: limit.used}, {name: limit.allowed}).add_shortfall_to(waiting)


def _is_reached(limit: Limit, run: ExampleApplication) -> bool:
    asked = run.next_request[limit.resource] if limit.resource else 1
    return limit.used + asked > limit.allowed


def _list_checks(kinds: list[LimitKind], blocking_reason: str) -> list[Check]:
    """Returns the scheduler's checks: those that pass, the one that blocks, and those that it does not reach."""
    checks = []
    is_blocked = False
    for kind in kinds:
        label = REASON_LABELS[kind.reason]
        name = label[0].upper() + label[1:]
        if kind.reason == blocking_reason:
            is_blocked = True
            checks.append(Check(name, "blocked"))
        else:
            checks.append(Check(name, "not reached" if is_blocked else "ok"))
    return checks
