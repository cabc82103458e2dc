"""YuniKorn's two ConfigMaps, read as its Kubernetes shim reads them."""

import base64
import gzip
import io
import zlib
from datetime import datetime

from lightkube.resources.core_v1 import ConfigMap

from scheduler_ui.schedulers.files.secrets import redact_comments
from scheduler_ui.schedulers.model import MAX_CONFIG_BYTES
from scheduler_ui.schedulers.yunikorn.config.configuration import BUILT_IN_CONFIG
from scheduler_ui.schedulers.yunikorn.config.export import CONFIGS, DEFAULT_POLICY_GROUP, MAX_PLAIN_BYTES, compress

DEFAULTS = "yunikorn-defaults"
GO_FALSE = ("0", "f", "false")
# How the labels, annotations and field managers that each tool leaves begin. Those that may run Helm come before it.
OWNER_MARKS = {
    "Argo CD": ("argocd",),
    "Flux": ("kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/"),
    "Helm": ("helm", "meta.helm.sh/"),
}


class ConfigMaps:
    """yunikorn-defaults, and yunikorn-configs, whose keys override it. Either may be absent."""

    def __init__(self, defaults: ConfigMap | None, configs: ConfigMap | None) -> None:
        self.defaults = defaults
        self.configs = configs
        self._default_settings = _flatten(defaults)
        self._own_settings = _flatten(configs)
        settings = self._default_settings | self._own_settings
        self.key = settings.get("service.policyGroup", DEFAULT_POLICY_GROUP) + ".yaml"
        self.text = settings.get(self.key) or BUILT_IN_CONFIG
        self.is_reloaded = settings.get("service.enableConfigHotRefresh", "").lower() not in GO_FALSE

    def holds(self, config: str) -> bool:
        """Checks whether this is the config's text. We store that without the secrets in its comments."""
        return config in (self.text, redact_comments(self.text))

    def falls_back_to(self, config: str) -> bool:
        """Checks whether this would be the config's text if yunikorn-configs had none."""
        return ConfigMaps(self.defaults, None).holds(config)

    @property
    def resource_version(self) -> str | None:
        return self.configs.metadata.resourceVersion if self.configs and self.configs.metadata else None

    @property
    def binary_keys(self) -> list[str]:
        """The keys in the `binaryData` of yunikorn-configs that stand for the config."""
        binary_data = self.configs.binaryData if self.configs else None
        return [key for key in binary_data or {} if key.rpartition(".")[0] == self.key]

    @property
    def written_at(self) -> datetime | None:
        """When the config in yunikorn-configs was last written, by the clock of Kubernetes."""
        metadata = self.configs.metadata if self.configs else None
        entries = metadata.managedFields if metadata else None
        times = [entry.time for entry in entries or [] if entry.time and f"f:{self.key}" in str(entry.fieldsV1)]
        return max(times, default=None)

    def entries_for(self, text: str | None) -> tuple[dict[str, str], dict[str, str]]:
        """Returns the `data` and `binaryData` that hold a text. It is gzipped if it is large, or the last one was."""
        if text is None:
            return {}, {}
        if self.binary_keys or len(text.encode()) > MAX_PLAIN_BYTES:
            return {}, {f"{self.key}.gz": compress(text)}
        return {self.key: text}, {}

    def describe_owner(self) -> str:
        """Returns a warning if another tool manages the config, or else ""."""
        advice = "To keep one source, export the draft and put it where that tool reads it."
        if owner := _find_owner(self.configs):
            return f"{owner} manages the ConfigMap {CONFIGS}, and may undo a change that is applied here. {advice}"
        is_from_defaults = self.key in self._default_settings and self.key not in self._own_settings
        if is_from_defaults and (owner := _find_owner(self.defaults)):
            return (
                f"{owner} sets the queues in {DEFAULTS}. A change that is applied here goes to {CONFIGS}, "
                f"which then overrides all queues that {owner} sets, now or later. {advice}"
            )
        return ""


def _flatten(config_map: ConfigMap | None) -> dict[str, str]:
    """Returns a ConfigMap's settings. A binary key loses its last suffix, and wins over the plain key of that name."""
    if config_map is None:
        return {}
    settings = dict(config_map.data or {})
    for key, value in (config_map.binaryData or {}).items():
        name, _, suffix = key.rpartition(".")
        if suffix.lower() != "gz":
            settings[name] = ""
        elif (text := _decompress(value)) is not None:
            settings[name] = text
    return settings


def _decompress(value: str) -> str | None:
    try:
        with gzip.open(io.BytesIO(base64.b64decode(value))) as file:
            return file.read(MAX_CONFIG_BYTES).decode(errors="replace")
    except (OSError, EOFError, zlib.error):
        return None


def _find_owner(config_map: ConfigMap | None) -> str:
    """Returns the name of the tool that manages a ConfigMap, or ""."""
    if config_map is None or config_map.metadata is None:
        return ""
    metadata = config_map.metadata
    labels = metadata.labels or {}
    managers = [entry.manager or "" for entry in metadata.managedFields or []]
    marks = [*labels, *(metadata.annotations or {}), *managers]
    for tool, prefixes in OWNER_MARKS.items():
        if any(mark.startswith(prefixes) for mark in marks):
            return tool
    return labels.get("app.kubernetes.io/managed-by", "")
