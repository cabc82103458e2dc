"""Who may change a cluster. Services call these checks themselves, so that no route can skip them."""

import getpass
import os

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied

from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.models.cluster import Visitor

COMMAND_LINE_SUFFIX = " (command line)"
SCHEDULED_SUFFIX = " (scheduled)"


def trusted_user(name: str) -> User:
    """Returns an unsaved admin, to act for code that has the database's own access and no signed-in user."""
    return User(username=name, is_superuser=True)


def person_behind(name: str) -> str:
    """Returns `ana` for `ana (command line)` or `ana (scheduled)`."""
    return name.partition(" (")[0]


def _system_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container can run as a user that has no name.
        return f"uid {os.getuid()}"


COMMAND_LINE = trusted_user(_system_user() + COMMAND_LINE_SUFFIX)
BACKGROUND = trusted_user("")


def require_admin(cluster: Cluster, user: Visitor) -> None:
    if not user.is_superuser:
        raise PermissionDenied(f"Only an admin can do this on {cluster}.")


def require_operator(cluster: Cluster, user: Visitor) -> None:
    if not cluster.is_operated_by(user):
        raise PermissionDenied(f"Only the operators of {cluster} can change it.")


def require_proposer(cluster: Cluster, user: Visitor) -> None:
    """Raises unless the user may make drafts. Where those need approval, viewers may too."""
    if not cluster.takes_drafts_from(user):
        raise PermissionDenied(f"Only the operators of {cluster} can change it.")


def require_editor(draft: ConfigVersion, user: Visitor) -> None:
    """Raises unless the user is an operator, or the draft is their own proposal."""
    require_proposer(draft.cluster, user)
    if draft.author != user.get_username() and not draft.cluster.is_operated_by(user):
        raise PermissionDenied(f"Only its author and the operators of {draft.cluster} can change {draft}.")


def require_scheduler_access(cluster: Cluster, user: Visitor) -> None:
    """Raises unless the user is an operator, and an admin has allowed changes to the scheduler behind the cluster."""
    require_operator(cluster, user)
    if cluster.is_live and not cluster.allow_apply:
        advice = "An admin can allow them in its settings."
        if not cluster.writable:
            advice += " Its scheduler would still take no config from us, so export drafts instead."
        raise PermissionDenied(f"Changes are not allowed on {cluster}. {advice}")
