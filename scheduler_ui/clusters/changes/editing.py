"""Saves a user's changes into a draft, merged with whatever others have changed since the user's page was shown.

A form carries the `digest` of the text that it showed. Its view gets that text from `text_with_digest`, makes the
user's changes to it, and passes both texts to `save`. A stale form then changes only what its user changed, and a
second click changes nothing.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import ParamSpec, TypeVar

from django.db import transaction
from django.urls import reverse

from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.changes.errors import Conflict, Overtaken, WaitsForRevert
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.permissions import require_proposer
from scheduler_ui.clusters.timing import format_time
from scheduler_ui.schedulers.changes.merge import Choices, MergeConflict, merge
from scheduler_ui.schedulers.model import UnusableInput

MAX_ATTEMPTS = 10

P = ParamSpec("P")
R = TypeVar("R")


def retry_if_overtaken(function: Callable[P, R]) -> Callable[P, R]:
    """Decorates a function that merges before it takes the cluster's lock, so that it starts again after a race."""

    @wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        for _ in range(MAX_ATTEMPTS - 1):
            try:
                return function(*args, **kwargs)
            except Overtaken:
                continue
        return function(*args, **kwargs)

    return wrapper


def text_with_digest(cluster: Cluster, digest: str) -> str:
    """Returns the config that a page showed, even if its draft has been edited since."""
    for texts in (cluster.versions.filter(is_erased=False), cluster.earlier_texts):
        text = texts.filter(digest=digest).values_list("config", flat=True).first()
        if text is not None:
            return str(text)
    raise Conflict(
        "Nothing was saved, because the text with that digest is no longer kept. Start again from the draft as it is."
    )


def merge_into(version: ConfigVersion, shown: str, edited: str, choices: Choices | None = None) -> str:
    """Returns a version's text with the changes that turned `shown` into `edited`. Raises `MergeConflict`."""
    return merge(version.cluster.scheduler, shown, edited, version.config, choices)


@retry_if_overtaken
def save(
    cluster: Cluster,
    user: Visitor,
    shown: str,
    edited: str,
    draft: ConfigVersion | None = None,
    note: str = "",
    choices: Choices | None = None,
) -> ConfigVersion:
    """Saves the changes that turned `shown` into `edited`, and returns the draft that has them now.

    That is `draft` if it is still open, or else the user's own open draft, or else a new one. Answer a `MergeConflict`
    with a redirect to `conflict_url`.
    """
    require_proposer(cluster, user)
    update_own_draft(cluster, user, draft)
    target = merge_target(cluster, user, draft)
    config = merge_into(target, shown, edited, choices)
    if target.is_open:
        workflow.edit(target, config, user, note)
        return target
    if config == target.config:
        raise UnusableInput("Nothing was changed.")
    proposal = drafts.propose(cluster, config, note, base=target)
    with transaction.atomic():
        cluster.lock()
        if _current_own_draft(cluster, user):
            raise Overtaken("Nothing was done, because you have just started another draft.")
        return workflow.create(proposal, user)


@retry_if_overtaken
def save_into(draft: ConfigVersion, user: Visitor, shown: str, edited: str, choices: Choices | None = None) -> None:
    """Saves changes as `save` does, but only into this draft. Raises if it has been closed."""
    draft.refresh_from_db()
    workflow.require_open(draft)
    workflow.edit(draft, merge_into(draft, shown, edited, choices), user)


def merge_target(cluster: Cluster, user: Visitor, draft: ConfigVersion | None = None) -> ConfigVersion:
    """Returns the version that `save` merges into, as it is now: an open draft, or else the version in force."""
    in_force = version_in_force(cluster)
    still_open = cluster.versions.open().filter(pk=draft.pk).first() if draft else None
    return still_open or _current_own_draft(cluster, user) or in_force


def update_own_draft(cluster: Cluster, user: Visitor, draft: ConfigVersion | None = None) -> None:
    """Carries the user's outdated draft onto the version in force, if changes made elsewhere are about to go into it.

    Otherwise a change that restores a value of its old base would look like no change. A conflict leaves it outdated.
    """
    own_draft = cluster.versions.own_draft(user)
    is_edited_in_place = draft and cluster.versions.open().filter(pk=draft.pk).exists()
    if own_draft and not is_edited_in_place:
        with suppress(MergeConflict, WaitsForRevert):
            rebase(own_draft, user)


def conflict_url(
    cluster: Cluster, shown: str, edited: str, draft: ConfigVersion | None = None, note: str = "", applies: bool = False
) -> str:
    """Keeps the changes that `save` could not merge, and returns the address of the page that asks the user.

    With `applies`, that page puts the result in force at once, as the admin does on a planned cluster.
    """
    drafts.require_storable(edited)
    query = {"shown": cluster.earlier_texts.keep(shown), "edited": cluster.earlier_texts.keep(edited)}
    if draft and draft.pk:
        query["draft"] = str(draft.number)
    if note:
        query["note"] = note
    if applies:
        query["applies"] = "true"
    return reverse("conflicts", args=[cluster], query=query)


@retry_if_overtaken
def save_and_apply(
    cluster: Cluster, user: Visitor, shown: str, edited: str, note: str = "", choices: Choices | None = None
) -> ConfigVersion:
    """Merges changes into the config in force of a planned cluster, and returns the version that is in force then."""
    in_force = version_in_force(cluster)
    config = merge_into(in_force, shown, edited, choices)
    if config == in_force.config:
        return in_force
    proposal = drafts.propose(cluster, config, note, base=in_force)
    with transaction.atomic():
        workflow.apply(workflow.create(proposal, user), user)
    return proposal


@retry_if_overtaken
def rebase(draft: ConfigVersion, user: Visitor, choices: Choices | None = None) -> None:
    """Carries an outdated draft onto the version in force, with its edits. Raises `MergeConflict`."""
    cluster = draft.cluster
    require_proposer(cluster, user)
    draft.refresh_from_db()
    in_force = version_in_force(cluster)
    workflow.require_open(draft)
    if draft.base_number != in_force.number:
        _require_edits_survive(draft)
        config = merge(cluster.scheduler, draft.base_config, draft.config, in_force.config, choices)
        workflow.rebase(draft, in_force, config, user)


def _require_edits_survive(draft: ConfigVersion) -> None:
    """Raises if a timed change has one of the draft's edits in force. Carried over now, the draft would lose it."""
    edits = draft.settings
    for change in draft.cluster.timed_changes.overlapping(draft):
        if change.in_force and any(edit in edits for edit in change.in_force.settings):
            raise WaitsForRevert(
                f"Version {change.in_force.number} has edits of {draft} in force, until "
                f"{format_time(change.due_at)}. Carry the draft over after that, so that it keeps them."
            )


def revert(version: ConfigVersion, choices: Choices | None = None) -> ConfigVersion:
    """Returns an unsaved draft that undoes this version alone, and keeps the later ones. Raises `MergeConflict`."""
    cluster = version.cluster
    if version.status != ConfigVersion.Status.APPLIED:
        raise Conflict(f"Only an applied version can be reverted, and the status of {version} is {version.status}.")
    in_force = version_in_force(cluster)
    config = without_change(in_force, version, choices)
    if config == in_force.config:
        raise Conflict(f"Nothing of version {version.number} is still in force, so there is nothing to undo.")
    return drafts.propose(cluster, config, f"Revert version {version.number}", base=in_force)


def without_change(in_force: ConfigVersion, version: ConfigVersion, choices: Choices | None = None) -> str:
    """Returns the text in force with the change that `version` made undone. Raises `MergeConflict`."""
    if version.base is None:
        raise Conflict(f"Version {version.number} is the first that was recorded, so there is no change to undo.")
    return merge_into(in_force, drafts.config_of(version), drafts.config_of(version.base), choices)


@transaction.atomic
def create_once(draft: ConfigVersion, user: Visitor) -> ConfigVersion:
    """Stores a proposed draft, unless the user has one open with the same text, as after a double click.

    That one keeps its approval. If it is outdated, it gets the new base instead, and has to be approved again.
    """
    cluster = draft.cluster
    cluster.lock()
    workflow.require_base(cluster, draft.base_number)
    earlier = cluster.versions.filter(digest=draft.digest).own_draft(user)
    if earlier is None:
        return workflow.create(draft, user)
    if earlier.base_has_moved and draft.base:
        workflow.rebase(earlier, draft.base, draft.config, user)
    return earlier


def _current_own_draft(cluster: Cluster, user: Visitor) -> ConfigVersion | None:
    return cluster.versions.filter(base_number=cluster.version_number).own_draft(user)


def version_in_force(cluster: Cluster) -> ConfigVersion:
    cluster.refresh_from_db(fields=["version"])
    if cluster.version is None:
        raise UnusableInput(f"The config of {cluster} is not known. Upload the running config first.")
    return cluster.versions.get(pk=cluster.version.pk)
