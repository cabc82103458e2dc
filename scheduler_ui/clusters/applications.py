"""What users do to applications: submit, remove, find, kill and move."""

from http import HTTPStatus

from django.db import transaction
from django.utils import timezone

from scheduler_ui.clusters import activity
from scheduler_ui.clusters.models import Application, Cluster, Event
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.permissions import require_operator, require_scheduler_access
from scheduler_ui.clusters.scenarios import placement_of
from scheduler_ui.clusters.sync.recompute import NOTHING_RUNS, recompute
from scheduler_ui.clusters.sync.store import store_applications
from scheduler_ui.runtime.bulkhead import calling_scheduler
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.model import Submission, UnusableInput

PLANNED_PREFIX = "planned-"


@transaction.atomic
def submit_application(cluster: Cluster, submission: Submission, user: Visitor) -> Application:
    """Places an application on a planned cluster, auto-creating its queue as the scheduler would."""
    require_operator(cluster, user)
    if cluster.is_live:
        raise UnusableInput(f"{cluster} is live: submit applications to its scheduler.")
    cluster.lock()
    queue, reason = placement_of(cluster, submission)
    if queue is None:
        raise UnusableInput(f"The scheduler would reject this application. {reason}")
    name = _next_planned_id(cluster)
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


def _next_planned_id(cluster: Cluster) -> str:
    """Returns an id after that of the newest submission, since earlier ones may have been removed."""
    newest = cluster.applications.filter(key__startswith=PLANNED_PREFIX).order_by("pk").last()
    number = int(newest.key.removeprefix(PLANNED_PREFIX)) if newest else cluster.applications.count()
    return f"{PLANNED_PREFIX}{number + 1:04}"


@transaction.atomic
def remove_application(application: Application, user: Visitor) -> None:
    """Takes an application off a planned cluster. A queue that was auto-created for it alone goes with it."""
    cluster = application.cluster
    require_operator(cluster, user)
    if cluster.is_live:
        raise UnusableInput(f"{cluster} is live: kill the application instead.")
    cluster.lock()
    cluster.applications.filter(pk=application.pk).delete()
    cluster.record_change(recompute=True)
    recompute(cluster)


def find_application(cluster: Cluster, application_id: str, *, ask_scheduler: bool) -> Application | None:
    """Returns the newest run with this id. With `ask_scheduler`, one that no sync has brought yet is fetched now.

    Raises `SchedulerError` if the scheduler cannot be asked, since we then do not know that there is none.
    """
    if "\0" in application_id:
        return None
    stored = cluster.applications.newest_run(application_id)
    if stored or not (ask_scheduler and cluster.is_live):
        return stored
    with calling_scheduler(cluster.urls), cluster.connect() as client:
        report = client.find_application(application_id)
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


def kill_application(cluster: Cluster, application_id: str, user: Visitor) -> live.Reply:
    return _forward(cluster, application_id, None, user)


def move_application(cluster: Cluster, application_id: str, queue: str, user: Visitor) -> live.Reply:
    if "\0" in queue:
        raise UnusableInput("A queue's name cannot hold a NUL character.")
    return _forward(cluster, application_id, queue, user)


def require_accepted(reply: live.Reply) -> None:
    """Raises `SchedulerRefused`, with the scheduler's reason, if it refused a kill or a move."""
    if reply.status >= HTTPStatus.MULTIPLE_CHOICES:
        raise live.SchedulerRefused(f"The scheduler refused: {reply.refusal or reply.status}")


def _forward(cluster: Cluster, application_id: str, queue: str | None, user: Visitor) -> live.Reply:
    """Sends a move to the scheduler or, with no queue, a kill. It is recorded first, so that a crash leaves a trace."""
    require_scheduler_access(cluster, user)
    if not cluster.is_live:
        raise UnusableInput(f"{cluster} is planned: nothing runs on it.")
    action = Event.Action.KILL if queue is None else Event.Action.MOVE
    destination = "" if queue is None else f"To {queue}. "
    outcome = "No answer yet."
    event = activity.record(cluster, action, user, destination + outcome, application_id=application_id)
    try:
        with calling_scheduler(cluster.urls), cluster.connect() as client:
            reply = client.kill(application_id) if queue is None else client.move(application_id, queue)
        outcome = f"The scheduler answered {reply.status}."
    except live.SchedulerError as error:
        outcome = str(error).replace("\0", "")
        raise
    finally:
        event.detail = destination + outcome
        event.save()
        cluster.record_change()
    cluster.update(sync_due_at=timezone.now())
    return reply
