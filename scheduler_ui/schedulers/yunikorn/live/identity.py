"""Finds out what a YuniKorn scheduler is and what it lets us read: its release and its config."""

import hashlib
import re
from http import HTTPStatus
from typing import NamedTuple

from scheduler_ui.schedulers.http import Connection
from scheduler_ui.schedulers.live import Identity, SchedulerUnreachable
from scheduler_ui.schedulers.yunikorn.config.export import DEFAULT_POLICY_GROUP, same_config
from scheduler_ui.schedulers.yunikorn.live import replies

CHECKSUM = re.compile(r"^checksum: (\S+)", re.MULTILINE)
# What the reply adds after the config itself. YuniKorn's parser would refuse or recompute it, and `extra` holds the
# scheduler's other settings, which we must not store.
APPENDIX = re.compile(r"^(checksum|extra|deadlock\w+):.*", re.MULTILINE | re.DOTALL)
POLICY_GROUP = re.compile(r'^ {2,4}service\.policyGroup: "?([\w.-]+)"?$', re.MULTILINE | re.ASCII)  # In `extra`.


class RunningConfig(NamedTuple):
    text: str
    checksum: str
    policy_group: str

    def is_loaded_from(self, text: str) -> bool:
        """Checks whether the scheduler has loaded this very text, or one with the same settings."""
        return hashlib.sha256(text.encode()).hexdigest() == self.checksum.lower() or same_config(text, self.text)


def describe_identity(clusters: list[replies.Cluster], config: RunningConfig | None) -> Identity:
    """Returns the scheduler's identity. YuniKorn itself never hides its config, so a failed read proves nothing."""
    versions = (build.get("buildVersion", "") for build in clusters[0].rm_build_information if build)
    release = next(versions, "").removeprefix("v")
    if config is None:
        return Identity(release, config_access_known=False)
    return Identity(release, reveals_config=True, config_key=f"{config.policy_group}.yaml")


def decode_clusters(body: bytes) -> list[replies.Cluster]:
    """Decodes a reply to `clusters`. Raises `SchedulerUnreachable` while the scheduler has no partition."""
    clusters = replies.decode(body, list[replies.Cluster])
    if not clusters:
        raise SchedulerUnreachable("YuniKorn has no partitions yet. It may still be starting.")
    return clusters


def read_config(connection: Connection) -> RunningConfig | None:
    """Returns the config in force, or None if the reply holds no whole config, as when a gateway hides it."""
    try:
        reply = connection.request("GET", "ws/v1/config", headers={"Accept": "application/x-yaml"})
    except SchedulerUnreachable:
        return None
    text = reply.body.decode(errors="replace")
    checksum = CHECKSUM.search(text)  # It follows the config, so it also shows that nothing was cut off.
    if reply.status != HTTPStatus.OK or not checksum:
        return None
    policy_group = POLICY_GROUP.search(text, checksum.end())
    return RunningConfig(APPENDIX.sub("", text), checksum[1], policy_group[1] if policy_group else DEFAULT_POLICY_GROUP)
