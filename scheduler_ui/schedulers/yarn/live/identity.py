"""Finds out what a ResourceManager is and what it lets us read: its release, its site settings and its config."""

from enum import Enum, auto
from http import HTTPStatus
from typing import NamedTuple

from scheduler_ui.schedulers.http import Connection, NoCallerIdentity, is_remote_exception
from scheduler_ui.schedulers.live import Identity, Reply, SchedulerRefused, SchedulerUnreachable
from scheduler_ui.schedulers.yarn.config.releases import mark_back_ports
from scheduler_ui.schedulers.yarn.config.site import used_site_settings
from scheduler_ui.schedulers.yarn.live import replies
from scheduler_ui.schedulers.yarn.live.replies import API

CLOSED_STATUSES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
NOT_AN_ADMINISTRATOR = (
    "YARN's ACLs are on and the user that we connect as is not an administrator. The ResourceManager hides its config, "
    "and the times and requests of applications that this user may not view. "
    "Add the user to yarn.admin.acl, or connect as a user who is in it."
)


class ConfigAccess(Enum):
    """How the ResourceManager answered a request for its stored config."""

    OPEN = auto()
    CLOSED = auto()  # Its store is a file, or it has no authentication filter.
    ADMINS_ONLY = auto()
    UNKNOWN = auto()  # The request failed, or a gateway answered in its place.


class StoredConfig(NamedTuple):
    access: ConfigAccess
    properties: dict[str, str] | None = None


def describe_identity(
    info: replies.Info,
    site: dict[str, str],
    access: ConfigAccess,
    hides_applications: bool = False,
    root: replies.QueueInfo | None = None,
) -> Identity:
    is_restricted = hides_applications or access is ConfigAccess.ADMINS_ONLY
    return Identity(
        release=mark_back_ports(info.resource_manager_version, reports_weights=bool(root and root.mode)),
        site=site,
        writable=access is ConfigAccess.OPEN,  # The mutation API lets in the same callers for reads and for writes.
        reveals_config=access is ConfigAccess.OPEN,
        access_warning=NOT_AN_ADMINISTRATOR if is_restricted else "",
        config_access_known=access is not ConfigAccess.UNKNOWN,
    )


def decode_info(body: bytes) -> replies.Info:
    """Decodes a reply to `info`. Raises `SchedulerRefused` for a release before Hadoop 3."""
    info = replies.decode(body, replies.InfoReply).cluster_info
    release = info.resource_manager_version
    if release.startswith(("0.", "1.", "2.")):
        raise SchedulerRefused(
            f"This ResourceManager is Hadoop {release}, which does not report the sizes of queues. "
            "Scheduler UI needs Hadoop 3."
        )
    return info


def decode_root_queue(body: bytes) -> replies.QueueInfo:
    """Decodes a reply to `scheduler`. Raises `SchedulerRefused` for any scheduler but the Capacity Scheduler."""
    root = replies.decode(body, replies.SchedulerReply).scheduler.scheduler_info
    if root.type and root.type != "capacityScheduler":
        raise SchedulerRefused(f"This ResourceManager runs {root.type}, not the Capacity Scheduler.")
    if not (root.type and root.queue_name and root.queues):
        raise SchedulerUnreachable("The ResourceManager's reply about its scheduler holds no queues.")
    return root


def read_site(connection: Connection) -> dict[str, str] | None:
    """Returns the site settings that we use, from `/conf`. The others are dropped, since they include passwords.

    Returns {} if a gateway or an ACL closes that page, and None if the request failed and is worth repeating.
    """
    try:
        properties = replies.decode(connection.get("conf"), replies.SiteReply).properties
    except SchedulerRefused as refusal:
        return {} if refusal.status in CLOSED_STATUSES else None
    except SchedulerUnreachable:
        return None
    site = used_site_settings({entry.key: entry.value for entry in properties if entry.value})
    return dict(sorted(site.items())) or None


def read_stored_config(connection: Connection) -> StoredConfig:
    """Asks the mutation API for the config. A refusal ends any apply, so it counts only if it is given twice."""
    config = _ask_for_config(connection)
    if config.access in (ConfigAccess.CLOSED, ConfigAccess.ADMINS_ONLY):
        return _ask_for_config(connection)
    return config


def _ask_for_config(connection: Connection) -> StoredConfig:
    """Asks for the config once. Only the ResourceManager's own refusal shows that we cannot have it."""
    try:
        reply = connection.request("GET", f"{API}/scheduler-conf")
        if reply.status != HTTPStatus.OK:
            return StoredConfig(_access_shown_by(reply))
        properties = replies.decode(reply.body, replies.Properties).as_dict()
    except NoCallerIdentity:
        return StoredConfig(ConfigAccess.CLOSED)
    except SchedulerUnreachable:
        return StoredConfig(ConfigAccess.UNKNOWN)
    if not properties:  # A real store lists root's queues at least.
        return StoredConfig(ConfigAccess.UNKNOWN)
    return StoredConfig(ConfigAccess.OPEN, dict(sorted(properties.items())))


def _access_shown_by(error: Reply) -> ConfigAccess:
    if error.status == HTTPStatus.FORBIDDEN and is_remote_exception(error):
        return ConfigAccess.ADMINS_ONLY if b"admin" in error.body else ConfigAccess.CLOSED
    if error.status == HTTPStatus.BAD_REQUEST and (is_remote_exception(error) or b"mutable" in error.body.lower()):
        return ConfigAccess.CLOSED
    return ConfigAccess.UNKNOWN
