"""Compares the queues that a live scheduler reports with those that a config gives."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from scheduler_ui.clusters import models
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.scenarios import scenario_for
from scheduler_ui.schedulers.changes.effects import COMPARED_FIELDS, format_figure, nonzero
from scheduler_ui.schedulers.model import Evaluation, Finding, Queue


class Figure(NamedTuple):
    """Names one value that is compared, such as the guarantee of `root.etl` in one partition."""

    path: str
    name: str
    partition: str = ""


Figures = dict[Figure, Any]


def mismatches(cluster: Cluster, predicted: Evaluation) -> list[Finding]:
    """Returns a warning for each way in which the reported queues differ from the predicted ones."""
    if not predicted.valid:
        return [Finding("warning", "The scheduler runs a config that we would expect it to refuse.", code="drift")]
    ours = _figures_of(predicted.queues)
    theirs = _reported_figures(cluster, predicted)
    findings = []
    for figure in ours | theirs:
        if message := _describe_mismatch(cluster, figure, ours, theirs):
            findings.append(Finding("warning", message, figure.path, code="drift"))
    return findings


def drift(cluster: Cluster) -> list[Finding]:
    """Returns how a live scheduler's queues differ from the config in force.

    We do not know whether the scheduler started on that config or refreshed to it, so the closer of the two counts.
    """
    if not (cluster.is_live and cluster.version):
        return []
    config = cluster.version.config
    candidates = []
    for current in (None, config):
        evaluation = cluster.scheduler.evaluate(scenario_for(cluster, config, current))
        if not evaluation.valid:
            continue
        findings = mismatches(cluster, evaluation)
        if not findings:
            return []
        candidates.append(findings)
    return min(candidates, key=len, default=[])


def is_running(cluster: Cluster, predicted: Evaluation, before: Evaluation) -> bool:
    """Returns whether the prediction changes something visible, and the scheduler reports all of it."""
    after = _figures_of(predicted.queues)
    reported = _reported_figures(cluster, predicted)
    visible = _visible_changes(_figures_of(before.queues), after, reported)
    if not visible or any(reported.get(figure) != after.get(figure) for figure in visible):
        return False
    return not mismatches(cluster, predicted)


def still_as_before(cluster: Cluster, predicted: Evaluation, before: Evaluation) -> list[str]:
    """Returns a sentence for each figure that the prediction changes, and that the scheduler reports unchanged."""
    old = _figures_of(before.queues)
    after = _figures_of(predicted.queues)
    reported = _reported_figures(cluster, predicted)
    unchanged = [figure for figure in _visible_changes(old, after, reported) if reported.get(figure) == old.get(figure)]
    return list(filter(None, (_describe_mismatch(cluster, figure, after, reported) for figure in unchanged)))


def _visible_changes(before: Figures, after: Figures, reported: Figures) -> list[Figure]:
    changed = [figure for figure in before | after if before.get(figure) != after.get(figure)]
    return [figure for figure in changed if figure in reported or figure.name == "type"]


def _figures_of(queues: Iterable[Queue | models.Queue]) -> Figures:
    """Returns the values to compare. Auto-created queues have none, since their applications can set their sizes."""
    figures: Figures = {}
    for queue in queues:
        if queue.creation_method != "static":
            continue
        for field, label in COMPARED_FIELDS.items():
            figures[Figure(queue.path, label)] = getattr(queue, field)
        is_root = "." not in queue.path  # Root reports no state.
        figures[Figure(queue.path, "state")] = None if is_root else queue.state.replace("draining", "stopped")
        for partition, share in queue.partitions.items():
            figures[Figure(queue.path, "guarantee", partition)] = nonzero(share.guaranteed)
            figures[Figure(queue.path, "maximum", partition)] = nonzero(share.maximum)
    return figures


def _reported_figures(cluster: Cluster, predicted: Evaluation) -> Figures:
    """Returns the scheduler's own values, without those of queues that have left the config and are draining."""
    paths = {queue.path for queue in predicted.queues}
    rows = cluster.queues.present().defer("explanation", "limits", "templates", "properties")
    return _figures_of(row for row in rows if row.path in paths or row.state != "draining")


def _describe_mismatch(cluster: Cluster, figure: Figure, ours: Figures, theirs: Figures) -> str:
    """Returns a sentence about a figure that differs, or "" if there is nothing to say."""
    path, name, partition = figure
    if figure not in ours or figure not in theirs:
        if name != "type":  # Every queue has a type, so a missing queue is named once.
            return ""
        where = "in the config, but not on the scheduler" if figure in ours else "on the scheduler only"
        return f"{path} is {where}."
    if ours[figure] == theirs[figure]:
        return ""
    place = "" if partition in ("", cluster.scheduler.default_partition) else f" in {partition}"
    return (
        f"The {name} of {path}{place} is {format_figure(theirs[figure])} on the scheduler, "
        f"where the config gives {format_figure(ours[figure])}."
    )
