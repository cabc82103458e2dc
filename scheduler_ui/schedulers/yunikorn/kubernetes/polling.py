"""Adds to a poll what the ConfigMaps tell: the config's own text, who manages it, and whether we can change it."""

import time
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from scheduler_ui.schedulers.files.secrets import redact_comments
from scheduler_ui.schedulers.live import KubernetesAccess, Poll, SchedulerRefused, SchedulerUnreachable
from scheduler_ui.schedulers.yunikorn.config.export import CONFIGS
from scheduler_ui.schedulers.yunikorn.kubernetes import api
from scheduler_ui.schedulers.yunikorn.kubernetes.config_maps import DEFAULTS, ConfigMaps
from scheduler_ui.schedulers.yunikorn.live.identity import RunningConfig

STATE_KEY = "config_maps"
READ_EVERY_SECONDS = 60  # And whenever the scheduler has loaded another text.
NOT_RELOADED = "YuniKorn loads its ConfigMaps only when it starts, because service.enableConfigHotRefresh is false."


class LastRead(Struct):
    """What one read of the ConfigMaps leaves for the polls until the next."""

    at: float = 0
    checksum: str = ""  # Of the config that the scheduler ran then.
    warning: str = ""


def add_config_maps(
    poll: Poll, access: KubernetesAccess, running: RunningConfig | None, state: Mapping[str, Any]
) -> None:
    """Completes a poll from the ConfigMaps, if a read is due. No failure of Kubernetes fails the poll."""
    last = msgspec.convert(state.get(STATE_KEY, {}), LastRead)
    now = time.time()
    if running and (running.checksum != last.checksum or abs(now - last.at) >= READ_EVERY_SECONDS):
        last = LastRead(now, running.checksum, _read_into(poll, access, running))
    else:
        poll.identity.config_access_known = False
    poll.identity.access_warning = last.warning
    poll.state[STATE_KEY] = msgspec.to_builtins(last)


def describe_mismatch(access: KubernetesAccess, found: ConfigMaps) -> str:
    if found.are_absent:
        return f"The namespace {access.namespace} has neither {DEFAULTS} nor {CONFIGS}. Check that YuniKorn runs there."
    return (
        f"YuniKorn does not run the config that the ConfigMaps in the namespace {access.namespace} hold. "
        "Either it has refused that config, or they belong to another YuniKorn."
    )


def _read_into(poll: Poll, access: KubernetesAccess, running: RunningConfig) -> str:
    """Reads the ConfigMaps into the poll. Returns a warning about what would stop an apply, or ""."""
    try:
        found = api.read(access)
    except SchedulerUnreachable as error:
        poll.identity.config_access_known = False
        return str(error)
    except SchedulerRefused as refusal:
        return str(refusal)
    poll.identity.writable = found.is_reloaded
    poll.identity.config_key = found.key
    poll.identity.config_owner = found.describe_owner()
    if not running.is_loaded_from(found.text):
        return describe_mismatch(access, found) if found.is_reloaded else NOT_RELOADED
    poll.config = redact_comments(found.text)
    poll.is_config_verbatim = True
    if found.are_absent:  # A stock YuniKorn in another namespace runs the same built-in config.
        return describe_mismatch(access, found)
    return "" if found.is_reloaded else NOT_RELOADED
