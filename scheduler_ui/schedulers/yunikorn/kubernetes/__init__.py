"""Reads and writes the ConfigMaps in which YuniKorn keeps its config.

`api` talks to Kubernetes, `config_maps` knows how YuniKorn reads the two maps, `polling` adds them to a poll, and
`writer` applies a draft. Import those only for a cluster that has access: the client library is slow to load.
"""

import os
from pathlib import Path

from scheduler_ui.schedulers.live import KubernetesAccess

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def kubeconfig_of(access: KubernetesAccess) -> str:
    """Returns the path of the kubeconfig to use, or "" for the pod's service account."""
    return access.kubeconfig or os.environ.get("KUBECONFIG", "")


def has_credentials(access: KubernetesAccess) -> bool:
    return bool(kubeconfig_of(access)) or SERVICE_ACCOUNT.is_dir()
