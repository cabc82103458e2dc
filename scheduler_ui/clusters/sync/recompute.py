"""Brings a cluster's rows up to date with its config and size."""

from django.db import transaction
from msgspec.structs import asdict, replace

from scheduler_ui.clusters.changes import by_hand, drafts, drift
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.application import UNFINISHED
from scheduler_ui.clusters.models.fields import is_storable
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.scenarios import planned_applications, scenario_for
from scheduler_ui.clusters.sync import rows
from scheduler_ui.schedulers.findings import without_ignored
from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.model import Evaluation
from scheduler_ui.schedulers.resources import total

MAX_FINDINGS = 100
NOTHING_RUNS = Waiting("no_nodes", "This cluster is planned: it places applications, and runs none.")


def recompute(cluster: Cluster) -> None:
    """Evaluates the config in force and stores the result. If an edit comes in meanwhile, it stores nothing."""
    cluster.refresh_from_db()
    by_hand.notice_rollout(cluster)
    inputs = cluster.inputs
    evaluation = _evaluate(cluster)
    drifted = without_ignored(drift.drift(cluster), cluster.ignored_codes)
    with transaction.atomic():
        cluster.lock()
        if cluster.inputs != inputs:
            return
        if evaluation.valid and not cluster.is_live:
            _place_applications(cluster, evaluation)
            _add_use(cluster, evaluation)
            rows.store_queues(cluster, evaluation.queues, limits=None)
        _store_explanations(cluster, evaluation)
        templates = [asdict(template) for template in evaluation.templates if is_storable(template.path)]
        rows.replace(cluster, cluster.templates.all(), ["path", "kind"], templates)
        cluster.record_change(computed_inputs=inputs, findings=(drifted + evaluation.findings)[:MAX_FINDINGS])
    for draft in cluster.versions.open().filter(base_number=cluster.version_number):
        drafts.reassess(draft)


def _evaluate(cluster: Cluster) -> Evaluation:
    if cluster.version is None:
        return Evaluation(valid=False)
    scenario = scenario_for(cluster, cluster.version.config)
    explained = cluster.scheduler.evaluate(replace(scenario, explain=True))
    # Explanations alone can take a large config past the size limits. It then does without them.
    return explained if explained.valid else cluster.scheduler.evaluate(scenario)


def _place_applications(cluster: Cluster, evaluation: Evaluation) -> None:
    """Stores where each planned application lands, since a new config may move or reject it."""
    for application, queue in zip(planned_applications(cluster), evaluation.placements, strict=True):
        placed = {
            "queue": queue or application.queue,
            "state": cluster.scheduler.waiting_state if queue else cluster.scheduler.rejected_state,
            "phase": "waiting" if queue else "failed",
            "waiting": NOTHING_RUNS if queue else None,
            "reason": NOTHING_RUNS.reason if queue else "",
            "waiting_since": application.submitted_at if queue else None,
        }
        has_moved = any(getattr(application, field) != value for field, value in placed.items())
        if has_moved and application.phase != "running":
            Application.objects.filter(pk=application.pk).update(**placed)


def _add_use(cluster: Cluster, evaluation: Evaluation) -> None:
    """Adds what each unfinished application holds and asks for to its queue and to the queues above."""
    queues = {queue.path: queue for queue in evaluation.queues}
    unfinished = cluster.applications.filter(listed=True, phase__in=UNFINISHED)
    for leaf, partition, allocated, pending in unfinished.values_list("queue", "partition", "allocated", "pending"):
        for path in lineage(leaf):
            if path in queues and partition in queues[path].partitions:
                share = queues[path].partitions[partition]
                share.used = total([share.used, allocated])
                share.pending = total([share.pending, pending])


def _store_explanations(cluster: Cluster, evaluation: Evaluation) -> None:
    explained = {queue.path: queue.explanation for queue in evaluation.queues}
    present = cluster.queues.present()
    wanted = [{"path": path, "explanation": explained.get(path)} for path in present.values_list("path", flat=True)]
    rows.upsert(cluster, present, ["path"], wanted)
