"""What users do to applications. Callers have checked who the user is."""

from collections.abc import Callable

from django.db import transaction
from django.utils import timezone

from scheduler_ui.clusters.changes.applying import require_changes_allowed
from scheduler_ui.clusters.changes.scenarios import placement_of
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.sync.recompute import NOTHING_RUNS, recompute
from scheduler_ui.clusters.sync.store import store_applications
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.model import Submission, UnusableInput


@transaction.atomic
def submit(cluster: Cluster, submission: Submission) -> Application:
    """Places an application on a planned cluster, auto-creating its queue as the scheduler would."""
    if cluster.is_live:
        raise UnusableInput(f"{cluster} is live: submit applications to its scheduler.")
    cluster.lock()
    queue, reason = placement_of(cluster, submission)
    if queue is None:
        raise UnusableInput(f"The scheduler would reject this application. {reason}")
    name = f"planned-{cluster.applications.count() + 1:04}"
    report = live.Application(
        key=name,
        fingerprint=0,
        id=name,
        name=submission.name,
        user=submission.user,
        queue=queue,
        partition=cluster.scheduler.default_partition,
        state=cluster.scheduler.waiting_state,
        phase="waiting",
        tags=[f"{key}={value}" for key, value in submission.tags.items()],
        submitted_at=timezone.now(),
        waiting=NOTHING_RUNS,
        document=b"",
    )
    application = Application.from_report(cluster, report, None)
    application.submission = submission
    application.save()
    cluster.record_change(recompute=True)
    recompute(cluster)
    return application


def find_application(cluster: Cluster, application_id: str, *, ask_scheduler: bool) -> Application | None:
    """The newest run with this id. One that we have not seen yet is looked up on the scheduler, if it answers."""
    if "\0" in application_id:
        return None
    stored = cluster.applications.newest_run(application_id)
    if stored or not (ask_scheduler and cluster.is_live):
        return stored
    try:
        with cluster.connect() as client:
            report = client.find_application(application_id)
    except live.SchedulerError:
        return None
    if report is None:
        return None
    if report.phase == "waiting":
        report.waiting = live.Waiting("unknown", "It is new to us. The next sync will say why it waits.")
    with transaction.atomic():
        cluster.lock()
        if not cluster.applications.filter(key=report.key).exists():
            store_applications(cluster, [report])
            cluster.record_change()
    return cluster.applications.newest_run(report.id)


def kill(cluster: Cluster, application_id: str, by: str) -> live.Reply:
    return _forward(cluster, application_id, "kill", by, lambda client: client.kill(application_id))


def move(cluster: Cluster, application_id: str, queue: str, by: str) -> live.Reply:
    return _forward(cluster, application_id, f"move to {queue}", by, lambda client: client.move(application_id, queue))


def _forward(
    cluster: Cluster, application_id: str, action: str, by: str, send: Callable[[live.Client], live.Reply]
) -> live.Reply:
    """Recorded before it is sent, so that a crash leaves a trace."""
    require_changes_allowed(cluster)
    if not cluster.is_live:
        raise UnusableInput(f"{cluster} is planned: nothing runs on it.")
    record = cluster.actions.create(application_id=application_id, action=action, user=by, outcome="No answer yet.")
    try:
        with cluster.connect() as client:
            reply = send(client)
        record.outcome = f"The scheduler answered {reply.status}."
    except live.SchedulerError as error:
        record.outcome = str(error)
        raise
    finally:
        record.save()
    cluster.update(sync_due_at=timezone.now())
    return reply
