"""A second person's approval of a draft. It holds for one text: `workflow` takes it away at any edit."""

from contextlib import suppress

from django.core.exceptions import PermissionDenied

from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.changes.transitions import Action, transition
from scheduler_ui.clusters.models import ConfigVersion
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.permissions import person_behind
from scheduler_ui.schedulers.model import UnusableInput


class DoneAlready(Exception):
    """Leaves a transition without a second event, as after a double click."""


def ask(draft: ConfigVersion, user: Visitor, digest: str | None = None, note: str = "") -> None:
    """Says that a draft is ready to be approved. It does nothing if that was said already."""
    if not draft.cluster.require_approval:
        raise UnusableInput(f"Changes to {draft.cluster} need no approval.")
    drafts.require_storable(note)
    with suppress(DoneAlready), transition(draft, Action.ASK, user):
        workflow.require_ready(draft, user, digest)
        if draft.awaits_approval or draft.approved_by:
            raise DoneAlready
        draft.awaits_approval = True
        draft.note = note or draft.note


def approve(version: ConfigVersion, user: Visitor, digest: str) -> None:
    """Approves the text with this digest, for an operator who has not edited it. The first approval stands."""
    with suppress(DoneAlready), transition(version, Action.APPROVE, user):
        if has_edited(version, user):
            raise PermissionDenied(f"You have edited {version}, so another operator has to approve it.")
        workflow.require_ready(version, user, digest)
        if version.approved_by:
            raise DoneAlready
        version.awaits_approval = False
        version.approved_by = user.get_username()


def has_edited(version: ConfigVersion, user: Visitor) -> bool:
    return person_behind(user.get_username()) in map(person_behind, version.editors)
