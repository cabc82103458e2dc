"""Holds a live scheduler's queues against what a config gives."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db import transaction

from scheduler_ui.clusters import models
from scheduler_ui.clusters.changes import drafts
from scheduler_ui.clusters.changes.preview import OTHER_FIGURES, figure_text, in_hindsight, nonzero
from scheduler_ui.clusters.changes.scenarios import scenario_for
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.schedulers.model import Evaluation, Finding, Queue

SEEN_RUNNING = "The scheduler reports the queues that this config gives. It does not reveal its other settings."


class Figure(NamedTuple):
    path: str
    name: str
    partition: str = ""


Figures = dict[Figure, Any]


def _figures(queues: Iterable[Queue | models.Queue]) -> Figures:
    """Leaves out auto-created queues, whose sizes can depend on their applications and their age."""
    figures: Figures = {}
    for queue in queues:
        if queue.creation_method == "static":
            figures |= {Figure(queue.path, label): getattr(queue, field) for field, label in OTHER_FIGURES.items()}
            state = queue.state.replace("draining", "stopped")
            figures[Figure(queue.path, "state")] = state if "." in queue.path else None  # Root reports none.
            for partition, share in queue.partitions.items():
                figures[Figure(queue.path, "guarantee", partition)] = nonzero(share.guaranteed)
                figures[Figure(queue.path, "maximum", partition)] = nonzero(share.maximum)
    return figures


def _reported(cluster: Cluster, predicted: Evaluation) -> Figures:
    """A queue that has left the config may stay until it is empty."""
    paths = {queue.path for queue in predicted.queues}
    rows = cluster.queues.present().defer("explanation", "limits", "templates", "properties")
    return _figures(row for row in rows if row.path in paths or row.state != "draining")


def mismatches(cluster: Cluster, predicted: Evaluation) -> list[Finding]:
    """Where the reported queues differ from the predicted ones."""
    if not predicted.valid:
        return [Finding("warning", "The scheduler runs a config that we would expect it to refuse.")]
    ours, theirs = _figures(predicted.queues), _reported(cluster, predicted)
    found = []
    for figure in ours | theirs:
        path, name, partition = figure
        if figure not in ours or figure not in theirs:
            where = "in the config, but not on the scheduler" if figure in ours else "on the scheduler only"
            found += [Finding("warning", f"{path} is {where}.", path)] * (name == "type")
        elif ours[figure] != theirs[figure] and name != OTHER_FIGURES["max_applications"]:  # That differs by release.
            place = f" in {partition}" if partition not in ("", cluster.scheduler.default_partition) else ""
            message = (
                f"The {name} of {path}{place} is {figure_text(theirs[figure])} on the scheduler, "
                f"where the config gives {figure_text(ours[figure])}."
            )
            found.append(Finding("warning", message, path))
    return found


def drift(cluster: Cluster) -> list[Finding]:
    """The running queues may follow from a start or from a refresh. They have drifted if neither explains them."""
    if not (cluster.is_live and cluster.version):
        return []
    config, candidates = cluster.version.config, []
    for current in (None, config):
        if (evaluation := cluster.scheduler.evaluate(scenario_for(cluster, config, current))).valid:
            candidates.append(mismatches(cluster, evaluation))
            if not candidates[-1]:
                break
    return min(candidates, key=len, default=[])


def notice_rollout(cluster: Cluster) -> None:
    """Where the scheduler hides its config, a draft counts as applied once the queues are the draft's own."""
    if not cluster.is_live or cluster.writable or cluster.version is None:
        return
    base = cluster.version
    open_drafts = cluster.versions.filter(status__in=ConfigVersion.OPEN, base_number=base.number).order_by("-number")
    before = _figures(in_hindsight(cluster, base.config, base.config).queues) if open_drafts else {}
    for draft in open_drafts:
        if any(_is_running(cluster, in_hindsight(cluster, draft.config, old), before) for old in (base.config, None)):
            with transaction.atomic():
                cluster.lock()
                if open_drafts.filter(pk=draft.pk, config=draft.config).exists() and cluster.version_id == base.pk:
                    draft.cluster = cluster
                    drafts.record_seen(draft, SEEN_RUNNING)
            return


def _is_running(cluster: Cluster, predicted: Evaluation, before: Figures) -> bool:
    after, reported = _figures(predicted.queues), _reported(cluster, predicted)
    telling = [
        figure
        for figure in before | after
        if before.get(figure) != after.get(figure) and (figure in reported or figure.name == "type")
    ]
    is_seen = bool(telling) and all(reported.get(figure) == after.get(figure) for figure in telling)
    return is_seen and not mismatches(cluster, predicted)
