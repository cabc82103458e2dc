"""The life of a config version. Every change of its status happens here, for a user, and is recorded.

draft ── apply ──> applying ── finish ──> applied
  │  <─ roll back ─┘   └── fail ──> failed, which is still a draft
  ├── schedule ──> scheduled, from which it is applied, fails, or is a draft again
  ├── record ──> applied (the scheduler runs it, though we did not apply it)
  └── discard ──> discarded
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.db import transaction

from scheduler_ui.clusters import activity
from scheduler_ui.clusters.changes.errors import Overtaken
from scheduler_ui.clusters.models import Cluster, ConfigVersion, Event
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.permissions import (
    require_admin,
    require_editor,
    require_operator,
    require_scheduler_access,
)

Action = Event.Action
Status = ConfigVersion.Status


class Transition(NamedTuple):
    sources: tuple[Status, ...]
    target: Status | None  # None leaves the status as it is.
    check_permission: Callable[[Cluster, Visitor], None] | None  # None admits whoever may edit the draft.


OPEN = ConfigVersion.OPEN
TRANSITIONS = {
    Action.EDIT: Transition(OPEN, None, None),
    Action.REBASE: Transition(OPEN, None, None),
    Action.DISCARD: Transition(OPEN, Status.DISCARDED, None),
    Action.ASK: Transition(OPEN, None, None),
    Action.APPROVE: Transition((*OPEN, Status.SCHEDULED), None, require_operator),
    Action.SCHEDULE: Transition(OPEN, Status.SCHEDULED, require_scheduler_access),
    Action.UNSCHEDULE: Transition((Status.SCHEDULED,), Status.DRAFT, require_operator),
    Action.SKIP: Transition((Status.SCHEDULED,), Status.FAILED, require_admin),
    Action.APPLY: Transition((*OPEN, Status.SCHEDULED), Status.APPLYING, require_scheduler_access),
    Action.CANCEL: Transition((Status.APPLYING,), None, require_operator),
    Action.ROLL_BACK: Transition((Status.APPLYING,), Status.DRAFT, require_admin),
    Action.FAIL: Transition((Status.APPLYING,), Status.FAILED, require_admin),
    Action.FINISH: Transition((Status.APPLYING,), Status.APPLIED, require_admin),
    Action.RECORD: Transition(OPEN, Status.APPLIED, require_operator),
    Action.FOUND: Transition(OPEN, Status.APPLIED, require_admin),
    Action.ERASE: Transition((Status.APPLIED, Status.DISCARDED), None, require_admin),
}
# Another process may have written these since a version was loaded.
PROGRESS_FIELDS = [
    "status",
    "awaits_approval",
    "approved_by",
    "cancelling",
    "outcome",
    "applied_by",
    "applied_at",
    "mismatches",
    "restart_edits",
    "draining",
]


@contextmanager
def transition(version: ConfigVersion, action: Action, user: Visitor, detail: str = "") -> Iterator[None]:
    """Checks that the user may take this action now, runs the block, then saves the version and records the event."""
    rule = TRANSITIONS[action]
    cluster = version.cluster
    with transaction.atomic():
        cluster.lock()
        if rule.check_permission:
            rule.check_permission(cluster, user)
        else:
            require_editor(version, user)
        version.refresh_from_db(fields=PROGRESS_FIELDS)
        if version.status not in rule.sources:
            raise Overtaken(f"Nothing was done, because the status of {version} is now {version.status}.")
        if not cluster.versions.filter(pk=version.pk, digest=version.digest, base_number=version.base_number).exists():
            raise Overtaken(f"Nothing was done, because someone else has just changed {version}.")
        yield
        version.status = rule.target or version.status
        version.save()
        activity.record(cluster, action, user, detail, version=version)
