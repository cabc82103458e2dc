"""Records which config a cluster runs when we did not apply it: as a sync finds it, or as a user gives it."""

from django.db import transaction

from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.models.version import digest_of
from scheduler_ui.clusters.permissions import BACKGROUND, require_operator
from scheduler_ui.schedulers.changes.settings import changed_settings, in_layout_of
from scheduler_ui.schedulers.findings import format_list
from scheduler_ui.schedulers.model import UnusableInput


@transaction.atomic
def record_config(
    cluster: Cluster, config: str, user: Visitor = BACKGROUND, note: str = "", is_verbatim: bool = False
) -> ConfigVersion:
    """Records that the cluster runs `config`, as a user says or as a sync found. Returns the version in force.

    An open draft with the same settings becomes that version. Otherwise a new one is made. Where we know the running
    settings already, a user can only give us their own text for them. A config that a sync found takes the comments of
    the version in force, unless it `is_verbatim`.
    """
    cluster.lock()
    require_operator(cluster, user)
    in_force = cluster.version
    is_found = user is BACKGROUND
    keeps_our_layout = is_found and not is_verbatim
    if in_force and drafts.has_config(in_force, config):
        if keeps_our_layout or config == in_force.config:
            return in_force
        if not is_found and cluster.namespace and cluster.writable:
            raise UnusableInput(f"The text of {cluster} is that of its ConfigMap. To change comments, make a draft.")
        version = cluster.versions.open().filter(digest=digest_of(config)).last() if is_found else None
    else:
        if in_force and not is_found and not cluster.hides_config:
            raise UnusableInput(_describe_other_settings(in_force, config))
        open_drafts = cluster.versions.open().last_exported_first()
        version = next((draft for draft in open_drafts if drafts.has_config(draft, config)), None)
    if version is None:
        if in_force and keeps_our_layout:
            config = in_layout_of(cluster.scheduler, in_force.config, config)
        drafts.require_storable(config + note)
        version = ConfigVersion(cluster=cluster, config=config, note=note)
        workflow.insert(version, user)
    elif is_verbatim:
        version.config = config
    workflow.record_running(version, user, _describe_origin(cluster, user))
    return version


def _describe_origin(cluster: Cluster, user: Visitor) -> str:
    if not cluster.is_live:
        return ""
    if user is BACKGROUND:
        return "Found on the scheduler."
    return f"Uploaded by {user.get_username()} as the running config."


def _describe_other_settings(in_force: ConfigVersion, config: str) -> str:
    """Says why a file cannot stand for the config that a cluster is known to run."""
    changes = changed_settings(in_force.cluster.scheduler, config, in_force.config)
    names = format_list([f"{change.setting} of {change.queue or 'the whole config'}" for change in changes])
    return (
        f"This file is not what {in_force.cluster} runs. It differs in {names or 'its settings'}. "
        "To change the config, make a draft."
    )
