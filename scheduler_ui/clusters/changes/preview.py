"""Predicts what a config would do to a cluster as it is today."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_ui.clusters import models
from scheduler_ui.clusters.changes.scenarios import scenario_for, what_if
from scheduler_ui.clusters.changes.unblocked import changed_limits
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.schedulers.base import Step
from scheduler_ui.schedulers.changes.effects import Change, ChangedLimits, changes_between, nonzero
from scheduler_ui.schedulers.changes.settings import changed_settings, removed_queues
from scheduler_ui.schedulers.model import Evaluation, Queue, Scenario


class Preview(NamedTuple):
    evaluation: Evaluation
    changes: list[Change]  # Biggest loss first.
    steps: list[Step]


def preview(
    cluster: Cluster, config: str, base: str | None, scale: float = 1, new_queues: Sequence[str] = ()
) -> Preview:
    """Compares the config `base` on today's cluster with `config`.

    For a what-if, `config` meets a cluster that is `scale` times as large and has also auto-created `new_queues`.
    """
    steps, after = predict(cluster, config, base, scale, new_queues)
    if not after.valid or base is None:
        return Preview(after, [], steps)
    before = cluster.scheduler.evaluate(scenario_for(cluster, base, base)).queues
    limits: ChangedLimits = {}
    if cluster.runs_applications and cluster.version and cluster.version.config == base:
        reported = {row.path: row for row in cluster.queues.present().defer("explanation", "templates", "properties")}
        _use_reported_sizes(before, after.queues, reported)
        limits = changed_limits(cluster, reported, (base, before), (config, after.queues))
    return Preview(after, changes_between(cluster.scheduler, before, after.queues, limits), steps)


def predict(
    cluster: Cluster, config: str, base: str | None, scale: float = 1, new_queues: Sequence[str] = ()
) -> tuple[list[Step], Evaluation]:
    """Returns the steps that take a live scheduler from `base` to `config`, and the evaluation after the last."""
    steps, scenario = _plan_rollout(cluster, scenario_for(cluster, config, base))
    return steps, cluster.scheduler.evaluate(what_if(scenario, scale, new_queues))


def scenarios_around(cluster: Cluster, base: str, config: str) -> tuple[Scenario, Scenario]:
    """Returns the cluster as it is on `base`, and as it would be once `config` is rolled out."""
    _, after = _plan_rollout(cluster, scenario_for(cluster, config, base))
    return scenario_for(cluster, base, base), after


def evaluate_as_running(cluster: Cluster, config: str, base: str | None) -> Evaluation:
    """Evaluates a config that is already running. If a refresh from `base` would refuse it, assumes a restart."""
    scenario = replace(scenario_for(cluster, config, base), stopped=[])
    _, scenario = _plan_rollout(cluster, scenario)
    evaluation = cluster.scheduler.evaluate(scenario)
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
    return preview(cluster, config, config, new_queues=new_queue_paths(parent, count))


def new_queue_paths(parent: str, count: int) -> list[str]:
    return [f"{parent}.new-{number + 1}" for number in range(count)]


def _plan_rollout(cluster: Cluster, scenario: Scenario) -> tuple[list[Step], Scenario]:
    if scenario.current is None:
        return [], scenario
    return cluster.scheduler.rollout_plan(_without_orphans(cluster, scenario))


def _without_orphans(cluster: Cluster, scenario: Scenario) -> Scenario:
    """Leaves out the auto-created queues below a queue that the new config removes. They drain and go with it."""
    if not scenario.auto_created or scenario.current == scenario.config:
        return scenario
    removed = removed_queues(changed_settings(cluster.scheduler, str(scenario.current), str(scenario.config)))
    return replace(scenario, auto_created=[path for path in scenario.auto_created if removed.isdisjoint(lineage(path))])


def _use_reported_sizes(before: Iterable[Queue], after: Iterable[Queue], reported: Mapping[str, models.Queue]) -> None:
    """Overwrites the computed sizes in `before` with those that the scheduler reports.

    They can differ: a scheduler that was never refreshed rounds differently, and an uploaded config may be out of date.
    """
    predicted = {queue.path: queue.partitions for queue in after}
    for queue in before:
        # An auto-created queue's size can come from its applications, which no config shows.
        is_untouched = queue.creation_method != "static" and queue.partitions == predicted.get(queue.path)
        if is_untouched or queue.path not in reported:
            continue
        shares = reported[queue.path].partitions
        for partition in shares.keys() & queue.partitions.keys():
            ours = queue.partitions[partition]
            theirs = shares[partition]
            if nonzero(ours.guaranteed) != nonzero(theirs.guaranteed):
                ours.guaranteed = theirs.guaranteed
            if nonzero(ours.maximum) != nonzero(theirs.maximum):
                ours.maximum = theirs.maximum
                ours.ceiling = theirs.ceiling
