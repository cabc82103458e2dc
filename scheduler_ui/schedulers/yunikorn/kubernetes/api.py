"""Calls the Kubernetes API, and turns its failures into a scheduler's errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

import httpx2
import msgspec
from lightkube import ApiError, Client, ConfigError
from lightkube.models.meta_v1 import ObjectMeta
from lightkube.resources.core_v1 import ConfigMap
from lightkube.types import PatchType

from scheduler_ui.schedulers.live import KubernetesAccess, SchedulerError, SchedulerRefused, SchedulerUnreachable
from scheduler_ui.schedulers.yunikorn.config.export import CONFIGS, FIELD_MANAGER
from scheduler_ui.schedulers.yunikorn.kubernetes import credentials
from scheduler_ui.schedulers.yunikorn.kubernetes.config_maps import DEFAULTS, REMOVAL_MARK, ConfigMaps

READ_SECONDS = 5
WRITE_SECONDS = 35  # An admission webhook may take 30.
PASSING_FAILURES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
RBAC_REFUSAL = re.compile(r'User ".*" cannot \w+ resource "configmaps" in API group')


class ChangedMeanwhile(SchedulerUnreachable):
    """Someone else has written the ConfigMap since we read it, so our write was not made."""


def read(access: KubernetesAccess) -> ConfigMaps:
    with _connect(access, READ_SECONDS) as client:
        return ConfigMaps(_get(client, DEFAULTS), _get(client, CONFIGS))


def write(access: KubernetesAccess, found: ConfigMaps, text: str | None) -> None:
    """Gives the config's key in yunikorn-configs this text, or removes it, if that map is still as we found it."""
    data, binary_data = found.entries_for(text)
    with _connect(access, WRITE_SECONDS) as client:
        if found.configs is None:
            # Unlike a POST, a server-side apply names the object, so a Role can allow creating just this one.
            # It is not forced, so it is a conflict if someone else has set the key first.
            client.apply(ConfigMap(metadata=ObjectMeta(name=CONFIGS), data=data, binaryData=binary_data))
            return
        mark = found.resource_version if text is None else None
        patch = {
            "metadata": {"resourceVersion": found.resource_version, "annotations": {REMOVAL_MARK: mark}},
            "data": dict.fromkeys([found.key]) | data,  # A null removes a key.
            "binaryData": dict.fromkeys(found.binary_keys) | binary_data,
        }
        client.patch(ConfigMap, CONFIGS, patch, patch_type=PatchType.MERGE)


def _get(client: Client, name: str) -> ConfigMap | None:
    try:
        return client.get(ConfigMap, name)
    except ApiError as error:
        if error.status.reason == "NotFound":
            return None
        raise


@contextmanager
def _connect(access: KubernetesAccess, seconds: float) -> Iterator[Client]:
    """Yields a new client. It reads the credentials afresh, so a token may be rotated at any time."""
    try:
        config = credentials.load(access)
        with Client(config, access.namespace, httpx2.Timeout(seconds), field_manager=FIELD_MANAGER) as client:
            yield client
    except ApiError as error:
        raise _describe_refusal(error) from None
    except httpx2.HTTPError as error:
        raise SchedulerUnreachable(f"Kubernetes did not answer: {error}") from None
    except msgspec.DecodeError:
        raise SchedulerUnreachable("Kubernetes answered with something other than a ConfigMap.") from None
    except (ConfigError, OSError) as error:
        raise SchedulerUnreachable(f"Cannot sign in to Kubernetes: {error}") from None
    except (AssertionError, KeyError, ValueError, httpx2.InvalidURL):  # Their text could quote a token.
        raise SchedulerUnreachable("Cannot sign in to Kubernetes with the kubeconfig's server and user.") from None


def _describe_refusal(error: ApiError) -> SchedulerError:
    status = error.response.status_code
    message = (error.status.message or f"status {status}")[:2000]
    if "denied the request" in message:  # An admission webhook may choose any status.
        return SchedulerRefused(f"Kubernetes refused the change: {message}")
    if status == HTTPStatus.CONFLICT:
        return ChangedMeanwhile(f"Someone else has just changed {CONFIGS}. Reading it again.")
    if status in PASSING_FAILURES or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return SchedulerUnreachable(f"Kubernetes answered {status}: {message}")
    if status == HTTPStatus.FORBIDDEN and RBAC_REFUSAL.search(message):
        needed = f"We need a Role with get on {DEFAULTS}, and with get, create and patch on {CONFIGS}."
        return SchedulerRefused(f"Kubernetes does not allow it: {message}. {needed}")
    return SchedulerRefused(f"Kubernetes refused: {message}")
