"""Reads the credentials for Kubernetes, from a kubeconfig or the pod's service account."""

import json
import os
import signal
import subprocess

import yaml
from lightkube import ConfigError, KubeConfig
from lightkube.config.models import UserExec

from scheduler_ui.schedulers.live import KubernetesAccess
from scheduler_ui.schedulers.yunikorn.kubernetes import SERVICE_ACCOUNT, kubeconfig_of

PLUGIN_SECONDS = 10


def load(access: KubernetesAccess) -> KubeConfig:
    """Returns credentials that are ready to use. Raises `ConfigError` with a message that quotes no token."""
    path = kubeconfig_of(access)
    if not path:
        return KubeConfig.from_service_account(SERVICE_ACCOUNT)
    if not access.kubeconfig and os.pathsep in path:
        raise ConfigError("$KUBECONFIG lists several files, and we take one. Name that one, or give --kubeconfig.")
    try:
        config = KubeConfig.from_file(path)
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError):  # Their text could quote a token.
        raise ConfigError(f"{path} is not a kubeconfig.") from None
    context = config.get()
    user = context.user if context else None
    if user and user.exec and not (user.token or user.token_file):
        user.token = _fetch_token(user.exec)  # lightkube would wait for the plugin for ever.
    return config


def _fetch_token(plugin: UserExec) -> str:
    output = _run(plugin)
    try:
        return str(json.loads(output)["status"]["token"])
    except (KeyError, TypeError, ValueError):
        raise ConfigError(f"The kubeconfig's plugin {plugin.command} returned no token.") from None


def _run(plugin: UserExec) -> bytes:
    """Returns a plugin's output. If it takes too long, it is ended, with the programs that it has started."""
    command = [plugin.command, *(plugin.args or [])]
    environment = os.environ | {variable.name: variable.value for variable in plugin.env or []}
    name = f"The kubeconfig's plugin {plugin.command}"
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=pipe, process_group=0) as process:
        try:
            output, errors = process.communicate(timeout=PLUGIN_SECONDS)
        except subprocess.TimeoutExpired:
            raise ConfigError(f"{name} did not finish within {PLUGIN_SECONDS} seconds.") from None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise ConfigError(f"{name} ended with status {process.returncode}: {errors.decode(errors='replace')[:2000]}")
    return output
