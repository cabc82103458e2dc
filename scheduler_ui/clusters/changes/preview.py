"""Predicts what a config would do to a cluster as it is today."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_ui.clusters.changes.unblocked import affected_queues, changed_limits, queues_with_waits
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.scenarios import scenario_for, what_if
from scheduler_ui.schedulers.base import Step
from scheduler_ui.schedulers.caching import ask
from scheduler_ui.schedulers.changes.effects import Change, ChangedLimits, changes_between, is_resized, nonzero
from scheduler_ui.schedulers.changes.settings import changed_settings, removed_queues
from scheduler_ui.schedulers.model import Evaluation, Queue, Scenario
from scheduler_ui.schedulers.resources import Resources


class Preview(NamedTuple):
    evaluation: Evaluation
    changes: list[Change]  # Biggest loss first.
    steps: list[Step]


def preview(
    cluster: Cluster,
    config: str,
    base: str | None,
    scale: float = 1,
    new_queues: Sequence[str] = (),
    *,
    is_for_now: bool = False,
) -> Preview:
    """Compares the config `base` on today's cluster with `config`.

    For a what-if, `config` meets a cluster that is `scale` times as large and has also auto-created `new_queues`.
    A preview that `is_for_now` must not be stored: it lacks the new limits of resized queues in which nothing waits.
    """
    scheduler = cluster.scheduler
    scenario = scenario_for(cluster, config, base)
    steps, rolled_out = _plan_rollout(cluster, scenario)
    evaluation = ask(scheduler.evaluate, what_if(rolled_out, scale, new_queues))
    if not evaluation.valid or base is None:
        return Preview(evaluation, [], steps)
    before = {queue.path: queue for queue in ask(scheduler.evaluate, replace(scenario, config=base)).queues}
    after = {queue.path: queue for queue in evaluation.queues}
    limits: ChangedLimits = {}
    if cluster.runs_applications and cluster.version and cluster.version.config == base:
        rows = cluster.queues.present().values_at(before.keys(), "type", "partitions")
        reported = {path: Queue(path, kind, partitions=shares) for path, kind, shares in rows}
        _use_reported_sizes(before, after, reported)
        paths = affected_queues(scheduler, (base, before), (config, after))
        if is_for_now:
            with_waits = queues_with_waits(cluster)
            paths = {path for path in paths if path in with_waits or not is_resized(before[path], after[path])}
        limits = changed_limits(cluster, paths, reported, (base, before), (config, after))
    return Preview(evaluation, changes_between(scheduler, before.values(), after.values(), limits), steps)


def predict(cluster: Cluster, config: str, base: str | None) -> tuple[list[Step], Evaluation]:
    """Returns the steps that take a live scheduler from `base` to `config`, and the evaluation after the last."""
    steps, scenario = _plan_rollout(cluster, scenario_for(cluster, config, base))
    return steps, ask(cluster.scheduler.evaluate, scenario)


def scenarios_around(cluster: Cluster, base: str, config: str) -> tuple[Scenario, Scenario]:
    """Returns the cluster as it is on `base`, and as it would be once `config` is rolled out."""
    scenario = scenario_for(cluster, config, base)
    _, after = _plan_rollout(cluster, scenario)
    return replace(scenario, config=base), after


def evaluate_as_running(cluster: Cluster, config: str, base: str | None) -> Evaluation:
    """Evaluates a config that is already running. If a refresh from `base` would refuse it, assumes a restart."""
    scenario = replace(scenario_for(cluster, config, base), stopped=[])
    _, scenario = _plan_rollout(cluster, scenario)
    evaluation = ask(cluster.scheduler.evaluate, scenario)
    if evaluation.valid or base is None:
        return evaluation
    return evaluate_as_running(cluster, config, None)


def queues_of(version: ConfigVersion) -> list[Queue]:
    """Returns the queues that a version gives on today's cluster."""
    if version.status == ConfigVersion.Status.APPLIED:
        return evaluate_as_running(version.cluster, version.config, version.config).queues
    _, evaluation = predict(version.cluster, version.config, version.base_config)
    return evaluation.queues


def next_queues(cluster: Cluster, parent: str, count: int) -> Preview:
    """Previews what `count` more auto-created leaves under `parent` would get, and what their siblings would lose."""
    config = cluster.version.config if cluster.version else ""
    return preview(cluster, config, config, new_queues=new_queue_paths(parent, count), is_for_now=True)


def new_queue_paths(parent: str, count: int) -> list[str]:
    return [f"{parent}.new-{number + 1}" for number in range(count)]


def _plan_rollout(cluster: Cluster, scenario: Scenario) -> tuple[list[Step], Scenario]:
    if scenario.current is None:
        return [], scenario
    return ask(cluster.scheduler.rollout_plan, _without_orphans(cluster, scenario))


def _without_orphans(cluster: Cluster, scenario: Scenario) -> Scenario:
    """Leaves out the auto-created queues below a queue that the new config removes. They drain and go with it."""
    if not scenario.auto_created or scenario.current == scenario.config:
        return scenario
    removed = removed_queues(changed_settings(cluster.scheduler, str(scenario.current), str(scenario.config)))
    return replace(scenario, auto_created=[path for path in scenario.auto_created if removed.isdisjoint(lineage(path))])


def _use_reported_sizes(before: Mapping[str, Queue], after: Mapping[str, Queue], reported: Mapping[str, Queue]) -> None:
    """Overwrites the computed sizes in `before` with those that the scheduler reports.

    They can differ: a scheduler that was never refreshed rounds differently, and an uploaded config may be out of date.
    """
    for path, queue in before.items():
        # An auto-created queue's size can come from its applications, which no config shows.
        is_auto_created = queue.creation_method != "static"
        is_untouched = is_auto_created and path in after and queue.partitions == after[path].partitions
        if is_untouched or path not in reported:
            continue
        for partition, ours in queue.partitions.items():
            theirs = reported[path].partitions.get(partition, ours)
            if _differ(ours.guaranteed, theirs.guaranteed):
                ours.guaranteed = theirs.guaranteed
            if _differ(ours.maximum, theirs.maximum):
                ours.maximum = theirs.maximum
                ours.ceiling = theirs.ceiling


def _differ(one: Resources, other: Resources) -> bool:
    return one != other and nonzero(one) != nonzero(other)
