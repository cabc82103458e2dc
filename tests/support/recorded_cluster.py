"""A small live cluster with a record to replay, in which one limit makes jobs wait."""

from datetime import timedelta

from django.utils import timezone

from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.models import Application, Replay
from scheduler_ui.clusters.replays import actions, computing, launching
from scheduler_ui.schedulers.model import Edit
from scheduler_ui.schedulers.record import Demand, Record, Stretch, Wait, to_datetime, to_seconds
from tests.support.factories import report, yarn_config
from tests.support.users import ANA

NEVER = "2999-01-01T00:00Z"
ONE_AT_A_TIME = yarn_config(
    {
        "root.queues": "etl,ml",
        "root.etl.capacity": "50",
        "root.ml.capacity": "50",
        "root.ml.max-parallel-apps": "1",
        "root.ml.maximum-am-resource-percent": "0.5",
    }
)
MASTER = {"memory-mb": 1024, "vcores": 1}
HELD = {"memory-mb": 3072, "vcores": 2}
JOB_SECONDS = 600
DAYS = 6
JOBS_A_DAY = 3


def make_recorded_cluster(plan, monkeypatch):
    """Returns a live cluster named `plan`. Each day, three jobs came at once and ran one after another."""
    monkeypatch.setattr(launching, "compute_in_child", computing.compute)  # A child would not see the test's database.
    cluster = plan(ONE_AT_A_TIME)
    now = timezone.now().replace(microsecond=0)
    cluster.update(urls=["http://127.0.0.1:1"], sync_due_at=NEVER, synced_at=now, sync_seconds=86_400)
    cluster.versions.update(applied_at=now - timedelta(days=30))
    for number in range(4):
        cluster.nodes.create(name=f"node-{number}", state="RUNNING", capacity={"memory-mb": 25600, "vcores": 25})
    for number in range(DAYS * JOBS_A_DAY):
        day, place = divmod(number, JOBS_A_DAY)
        submitted = to_seconds(now - timedelta(days=DAYS - day))
        record = _record_of_job(submitted, started=submitted + place * JOB_SECONDS)
        times = {"submitted_at": to_datetime(submitted), "finished_at": to_datetime(record.ended)}
        row = Application.from_report(cluster, report(number, name=f"<b>job {number}", phase="finished", **times), None)
        row.set_record(record)
        row.save()
    return cluster


def _record_of_job(submitted, started):
    ended = started + JOB_SECONDS
    used = {name: amount * JOB_SECONDS for name, amount in HELD.items()}
    waits = [Wait(submitted, started, "root.ml", "queue_app_limit", started - submitted)] if started > submitted else []
    stretches = [Stretch(started, ended, "root.ml", used, Demand(HELD, 2))]
    return Record(submitted, ended, "root.ml", started, ended, stretches, waits, MASTER)


def draft_with_limit(cluster, limit="3"):
    config = cluster.scheduler.edit(cluster.version.config, [Edit("set", "root.ml", "max-parallel-apps", limit)])
    return workflow.create(drafts.propose(cluster, config), ANA)


def ask_for_replay(version, days=7, source=None, user=ANA):
    return actions.submit(actions.propose(version, Replay.Kind.COMPARE, source, days), user)
